"""Runs the GPU tests, trials and benchmarks with no network: see docs/guides/gpu-kit.md."""
