"""Turn the benchmarks' results into the docs' table and chart.

Results from a GPU have a table of their own.
"""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.charts import BLUE, GREY, publish
from benchmarks.workloads import gan_flop, gibbs_flop, perplexity_flop

BACKENDS = {"torch": "PyTorch", "jax": "JAX"}
PEERS = {"onnx_runtime": "ONNX Runtime", "open_vino": "OpenVINO"}


def read(report):
    """Each benchmark's facts by name, with the seconds and rate of its fastest round."""
    return {
        each["name"].removeprefix("test_"): each["extra_info"]
        | {"seconds": (best := each["stats"]["min"]), "rate": each["extra_info"]["units"] / best}
        for each in report["benchmarks"]
    }


def peak_of(found):
    """The name of the benchmark that the others are measured against."""
    on_cpu = found["gibbs[torch]"]["device"] == "cpu"
    return "multiply_adds" if on_cpu and "multiply_adds" in found else "peak"


def peers_of(found):
    """The labels of those that ran. They use only a CPU."""
    on_cpu = found["gibbs[torch]"]["device"] == "cpu"
    return {name: label for name, label in PEERS.items() if on_cpu and name in found}


def rows(found):
    """The benchmark's name, its label, its speed, and how that compares."""
    plain, peak = found["plain_loop"]["rate"], found[top := peak_of(found)]["rate"]
    labels = {"multiply_adds": "Bare multiply-adds", "peak": "Bare matrix products"}
    for name in dict.fromkeys([top, "peak"]):
        rate = found[name]["rate"]
        share = "The peak" if name == top else f"{rate / peak:.0%} of the peak"
        yield name, labels[name], f"{rate / 1e9:,.0f} GFLOP/s", share
    yield "plain_loop", "Gibbs, plain loop", f"{plain:,.1f} tokens/s", ""
    for name, label in peers_of(found).items():
        rate = found[name]["rate"]
        yield (
            name,
            f"Gibbs, {label}",
            f"{rate:,.1f} tokens/s",
            f"{rate / plain:.2f}× the plain loop",
        )
    best = max((found[name]["rate"] for name in peers_of(found)), default=0)
    for backend, label in BACKENDS.items():
        rate = found[name := f"gibbs[{backend}]"]["rate"]
        ratios = f"{rate / plain:.2f}× the plain loop; {rate * gibbs_flop() / peak:.0%} of the peak"
        ratios = f"{rate / best:.2f}× the best peer; {ratios}" if best else ratios
        yield name, f"Gibbs, {label}", f"{rate:,.1f} tokens/s", ratios
    for backend, label in BACKENDS.items():
        rate = found[name := f"sweep[{backend}]"]["rate"]
        cost = found[f"gibbs[{backend}]"]["rate"] / rate
        yield name, f"Sweep, {label}", f"{rate:,.1f} passes/s", f"{cost:.2f}× a Gibbs pass's time"
    if found["gibbs[torch]"]["device"] == "cpu":
        gain = (rate := found["int8"]["rate"]) / found["sweep[torch]"]["rate"]
        yield "int8", "Sweep, PyTorch, int8", f"{rate:,.1f} passes/s", f"{gain:.2f}× float32"
    for command in "generate", "fill":
        for backend, label in BACKENDS.items():
            seconds = found[name := f"{command}_process[{backend}]"]["seconds"]
            yield name, f"The command `{command}`, {label}", f"{seconds:.1f} s", ""
    stock = 1000 / found["fill_mask_pipeline"]["rate"]
    yield "fill_mask_pipeline", "One gap, transformers' pipeline", f"{stock:,.1f} ms", ""
    for backend, label in BACKENDS.items():
        ours = 1000 / found[name := f"fill[{backend}]"]["rate"]
        yield (
            name,
            f"One gap, {label}",
            f"{ours:,.1f} ms",
            f"{ours / stock:.2f}× the pipeline's time",
        )
    loop = found["pipeline_loop"]["rate"]
    yield "pipeline_loop", "Variants, a loop over the pipeline", f"{loop:,.1f} texts/s", ""
    for backend, label in BACKENDS.items():
        rate = found[name := f"augment[{backend}]"]["rate"]
        yield name, f"Variants, {label}", f"{rate:,.1f} texts/s", f"{rate / loop:.1f}× the loop"
    if stock := found.get("trainer", {}).get("rate"):
        yield "trainer", "Masked-LM step, transformers' Trainer", f"{1 / stock:.3g} s", ""
    for backend, label in BACKENDS.items():
        rate = found[name := f"mlm_step[{backend}]"]["rate"]
        ratio = f"{rate / stock:.2f}× the Trainer" if stock else ""
        yield name, f"Masked-LM step, {label}", f"{1 / rate:.3g} s", ratio
    for backend, label in BACKENDS.items():
        seconds = found[name := f"gan_step[{backend}]"]["seconds"]
        yield (
            name,
            f"GAN step, {label}",
            f"{seconds:.3g} s",
            f"{gan_flop() / seconds / peak:.0%} of the peak",
        )
    for backend, label in BACKENDS.items():
        rate = found[name := f"perplexity[{backend}]"]["rate"]
        yield (
            name,
            f"Perplexity, {label}",
            f"{rate:,.1f} samples/s",
            f"{rate * perplexity_flop() / peak:.0%} of the peak",
        )
    nltk = 1000 / found["nltk"]["rate"]
    few, many = (found[f"ngrams[{count}]"]["seconds"] for count in (1000, 10_000))
    yield "nltk", "NLTK, 1,000 samples", f"{nltk:,.0f} s", "Extrapolated"
    yield "ngrams[1000]", "N-grams, 1,000 samples", f"{few:.2f} s", f"{nltk / few:,.0f}× NLTK"
    yield "ngrams[10000]", "N-grams, 10,000", f"{many:.2f} s", f"{many / few:.1f}× the time"


def table(found, machine):
    torch, cpu = found["gibbs[torch]"], machine["cpu"]
    yield (
        f"Measured on {cpu['count']} cores of {cpu['brand_raw']}. Device: `{torch['device']}`. "
        f"Sampling in {torch['precision']}.\n"
    )
    yield "| Work | Speed | Comparison | Warm-up, s | Memory, GB |\n|---|--:|---|--:|--:|"
    for name, label, speed, comparison in rows(found):
        facts = found[name]
        warm_up = max(0, facts["first_seconds"] - facts["seconds"])
        memory = f"{facts['host_bytes'] / 1e9:.1f}"
        if "_process" in name:
            memory = ""
        if "gpu_bytes" in facts:
            memory += f", and {facts['gpu_bytes'] / 1e9:.1f} on the GPU"
        yield f"| {label} | {speed} | {comparison} | {warm_up:.1f} | {memory} |"


def chart(found):
    rates = {"Plain loop": found["plain_loop"]["rate"]}
    rates |= {label: found[name]["rate"] for name, label in peers_of(found).items()}
    colours = [GREY] * len(rates) + [BLUE, BLUE, "#cccccc"]
    rates |= {f"bertgan, {label}": found[f"gibbs[{b}]"]["rate"] for b, label in BACKENDS.items()}
    rates["At the peak"] = found[peak_of(found)]["rate"] / gibbs_flop()
    figure = Figure(figsize=(6.5, 2.8))
    axes = figure.subplots()
    bars = axes.barh(list(rates), list(rates.values()), color=colours)
    axes.bar_label(bars, fmt="{:,.1f}", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("Gibbs sampling: tokens redrawn per second")
    return figure


def page(found):
    """The name of the table that these results may replace."""
    if any(facts.get("rehearsal") for facts in found.values()):
        raise ValueError("These results are of a rehearsal, and measure nothing. Use --print.")
    kinds = {facts["device"].startswith("cuda") for facts in found.values() if "device" in facts}
    if len(kinds) > 1:
        raise ValueError("One backend ran on a GPU and one did not. Install its CUDA build.")
    return "speed-gpu" if True in kinds else "speed"


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("results", type=Path, help="From pytest --benchmark-json, or the GPU kit.")
    parser.add_argument("--print", action="store_true", help="Show the table, and write nothing.")
    options = parser.parse_args(arguments)
    try:
        report = json.loads(options.results.read_text("utf-8"))
        found = read(report)
        name = None if options.print else page(found)
        lines = list(table(found, report["machine_info"]))
    except KeyError as error:
        parser.exit(2, f"{options.results} has no {error}. Run the benchmarks that are missing.\n")
    except (OSError, ValueError) as error:
        parser.exit(2, f"{options.results}: {error}\n")
    if name:
        publish(name, lines, chart(found) if name == "speed" else None)
        return
    if any(facts.get("rehearsal") for facts in found.values()):
        lines[0] = "A rehearsal. These figures measure nothing.\n"
    print("\n".join(lines))


if __name__ == "__main__":
    main()
