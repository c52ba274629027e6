"""Runs the GPU tests, trials and benchmarks on a machine with no network: see docs/gpu-kit.md."""
