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
PRECISIONS = "float32", "bfloat16", "int8"
WRITERS = {"t5": "T5-small", "distilgpt2": "DistilGPT2"}
#: The work, its unit, the name of our benchmark, and the peers' names and labels.
CONTESTS = [
    ("One gap", "fills", "fill", {"fill_mask_pipeline": "the pipeline"}),
    ("Variants", "texts", "augment", {"pipeline_loop": "a loop over the pipeline"}),
    ("Masked-LM training", "steps", "mlm_step", {"trainer": "`Trainer`"}),
    ("Training on pairs", "pairs", "pair_step", {"pair_trainer": "`Trainer`"}),
    ("Answering", "prompts", "answer", {"generate": "`generate`", "c_translate": "CTranslate2"}),
    ("Judging answers", "pairs", "judge", {"classifier": "transformers"}),
    *(
        (f"{work} {label}", unit, f"writer_{ours}[{name}]", {f"writer_{peer}[{name}]": called})
        for name, label in WRITERS.items()
        for work, unit, ours, peer, called in [
            ("Fine-tuning", "pairs", "step", "trainer", "`Trainer`"),
            ("Answering with", "prompts", "answer", "generate", "`generate`"),
        ]
    ),
    ("A step of `gan`", "samples", "policy_step", {"grpo_trainer": "TRL"}),
]
AGAINST_THE_PEAK = [
    ("GAN training", "steps", "gan_step", gan_flop()),
    ("Perplexity", "samples", "perplexity", perplexity_flop()),
]


def read(report):
    """Each benchmark's facts by name, with the seconds and rate of its fastest round."""
    return {
        each["name"].removeprefix("test_"): each["extra_info"]
        | {"seconds": (best := each["stats"]["min"]), "rate": each["extra_info"]["units"] / best}
        for each in report["benchmarks"]
    }


def peak_of(found, precision="float32"):
    """The rate that work at this precision is measured against."""
    names = f"gpu_peak[{precision}]", "multiply_adds", "peak"
    return found[next(filter(found.get, names), "peak")]["rate"]


def peak_rows(found):
    labels = {"multiply_adds": "Bare multiply-adds", "peak": "Bare matrix products"}
    labels |= {f"gpu_peak[{each}]": f"Bare matrix products, {each}" for each in PRECISIONS}
    for name in filter(found.get, labels):
        rate = found[name]["rate"]
        share = rate / peak_of(found) if name == "peak" else 1
        comparison = "The peak" if share == 1 else f"{share:.0%} of the peak"
        yield name, labels[name], f"{rate / 1e9:,.0f} GFLOP/s", comparison


def gibbs_rows(found, precision):
    """The peers' and then ours, by name, of those that ran."""
    theirs = {f"peer[{name}-{precision}]": label for name, label in PEERS.items()}
    name = "gibbs[{}]" if precision == "float32" else f"rounded[{{}}-{precision}]"
    ours = {name.format(backend): label for backend, label in BACKENDS.items()}
    return ({name: each[name] for name in each if name in found} for each in (theirs, ours))


def sampling_rows(found, peak):
    plain = found["plain_loop"]["rate"]
    yield "plain_loop", "Gibbs, plain loop", f"{_figure(plain)} tokens/s", ""
    for precision in PRECISIONS:
        theirs, ours = gibbs_rows(found, precision)
        best = max((found[name]["rate"] for name in theirs), default=0)
        for name, label in (theirs | ours).items():
            rate = found[name]["rate"]
            ratios = [f"{rate / best:.2f}× the best peer"] if best and name in ours else []
            if precision == "float32":
                ratios += [f"{rate / plain:.2f}× the plain loop"]
                ratios += [f"{rate * gibbs_flop() / peak:.0%} of the peak"] * (name in ours)
            elif name in ours:
                exact = name.replace("rounded", "gibbs").replace(f"-{precision}", "")
                ratios += [f"{rate / found[exact]['rate']:.2f}× float32"]
            yield (
                name,
                _named("Gibbs", label, precision),
                f"{_figure(rate)} tokens/s",
                "; ".join(ratios),
            )
    for backend, label in BACKENDS.items():
        rate = found[name := f"sweep[{backend}]"]["rate"]
        cost = found[f"gibbs[{backend}]"]["rate"] / rate
        speed = f"{_figure(rate)} passes/s"
        yield name, f"Sweep, {label}", speed, f"{cost:.2f}× a Gibbs pass's time"


def contest_rows(found, work, unit, ours, peers):
    """The peers, and each backend beside all of them."""
    rates = {label: found[name]["rate"] for name, label in peers.items() if name in found}
    for name in filter(found.get, peers):
        yield name, f"{work}, {peers[name]}", f"{_figure(found[name]['rate'])} {unit}/s", ""
    for name in (name for name in found if name == ours or name.startswith(f"{ours}[")):
        # A benchmark that names no backend is of work that only PyTorch does.
        backend, _, precision = (name[len(ours) + 1 : -1] or "torch").partition("-")
        rate = found[name]["rate"]
        rivals = rates
        if precision == "bfloat16":
            rivals = {"float32": found[name.replace(precision, "float32")]["rate"]}
        ratios = "; ".join(f"{rate / theirs:.2f}× {label}" for label, theirs in rivals.items())
        yield name, _named(work, BACKENDS[backend], precision), f"{_figure(rate)} {unit}/s", ratios


def _figure(rate):
    return f"{rate:,.0f}" if rate >= 100 else f"{rate:#.3g}"


def _named(work, label, precision):
    return f"{work}, {label}" + f", {precision}" * (precision in PRECISIONS[1:])


def rows(found):
    """The benchmark's name, its label, its speed, and how that compares."""
    yield from peak_rows(found)
    yield from sampling_rows(found, peak_of(found, found["gibbs[torch]"]["precision"]))
    for command in "generate", "fill":
        for backend, label in BACKENDS.items():
            seconds = found[name := f"{command}_process[{backend}]"]["seconds"]
            yield name, f"The command `{command}`, {label}", f"{seconds:.1f} s", ""
    for contest in CONTESTS:
        yield from contest_rows(found, *contest)
    for backend, label in BACKENDS.items():
        if (name := f"thesis[{backend}]") in found:
            yield name, f"A trial of `thesis`, {label}", f"{found[name]['seconds']:.0f} s", ""
    for work, unit, ours, flop in AGAINST_THE_PEAK:
        for backend, label in BACKENDS.items():
            rate = found[name := f"{ours}[{backend}]"]["rate"]
            share = f"{rate * flop / peak_of(found):.0%} of the peak"
            yield name, f"{work}, {label}", f"{_figure(rate)} {unit}/s", share
    if found["gibbs[torch]"]["device"] == "cpu":
        yield from ngram_rows(found)


def ngram_rows(found):
    nltk = 1000 / found["nltk"]["rate"]
    few, many = (found[f"ngrams[{count}]"]["seconds"] for count in (1000, 10_000))
    yield "nltk", "NLTK, 1,000 samples", f"{nltk:,.0f} s", "Extrapolated"
    yield "ngrams[1000]", "N-grams, 1,000 samples", f"{few:.2f} s", f"{nltk / few:,.0f}× NLTK"
    yield "ngrams[10000]", "N-grams, 10,000", f"{many:.2f} s", f"{many / few:.1f}× the time"


def table(found, machine):
    torch, cpu = found["gibbs[torch]"], machine["cpu"]
    yield (
        f"Measured on {cpu['count']} cores of {cpu['brand_raw']}. Device: `{torch['device']}`. "
        f"Sampling is in {torch['precision']} unless a row says otherwise.\n"
    )
    yield "| Work | Speed | Comparison | Warm-up, s | Memory, GB |\n|---|--:|---|--:|--:|"
    for name, label, speed, comparison in rows(found):
        facts = found[name]
        warm_up = max(0, facts["first_seconds"] - facts["seconds"])
        memory = f"{facts['host_bytes'] / 1e9:.1f}"
        if "_process" in name or name.startswith("thesis"):
            memory = ""
        if "gpu_bytes" in facts:
            memory += f", and {facts['gpu_bytes'] / 1e9:.1f} on the GPU"
        yield f"| {label} | {speed} | {comparison} | {warm_up:.1f} | {memory} |"


def chart(found):
    rates = {"Plain loop": found["plain_loop"]["rate"]}
    rates |= {
        label: found[name]["rate"] for name, label in next(gibbs_rows(found, "float32")).items()
    }
    colours = [GREY] * len(rates) + [BLUE, BLUE, "#cccccc"]
    rates |= {f"bertgan, {label}": found[f"gibbs[{b}]"]["rate"] for b, label in BACKENDS.items()}
    rates["At the peak"] = peak_of(found) / gibbs_flop()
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
