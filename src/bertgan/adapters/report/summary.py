"""The report's tables of samples and scores, and the warnings that go with them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from bertgan.adapters.report.arms import COLUMNS, Arm, published
from bertgan.adapters.report.contest import differing, gains
from bertgan.adapters.report.kinds import KINDS, uses_treebank
from bertgan.adapters.report.statistics import Estimate, change, mean
from bertgan.domain.display import escape_controls
from bertgan.domain.gan.comparison import VALIDATION

Cell = str | Estimate | None

CHANGE = "After − before"
_SAMPLES_SHOWN, _REFERENCES_SHOWN = 5, 2
# Maps each table's file name to its title and a pattern for the names of its scores.
_SCORE_TABLES = {
    "bleu": ("BLEU and Self-BLEU", KINDS["bleu"]),
    "texygen": ("Texygen's BLEU and Self-BLEU", KINDS["texygen"]),
    "answers": ("BLEU, chrF and coverage of the answers", KINDS["answers"]),
    "unique": ("Unique n-grams, %", "unique[234]/"),
    "perplexity": ("Perplexity", KINDS["perplexity"]),
    "copying": ("Copied 8-grams, %", KINDS["copying"]),
    "own": (
        "Your own scores",
        f"(?!{'|'.join(names for kind, names in KINDS.items() if kind != 'embedded')})",
    ),
}
_CRITIC_COLUMNS = {
    "AUC": "auc",
    "Accuracy": "accuracy",
    "Calibration error": "calibration_error",
    "Recovery's AUC": "recovery_auc",
    "Recovery's weight": "recovery_weight",
}
#: The names of all the tables that a report can have.
TABLE_NAMES = ("samples", "gan", *_SCORE_TABLES, "temperatures", "critic")


@dataclass(frozen=True)
class Table:
    """Rows that map the same headings to cells. ``None`` is an empty cell."""

    #: The name of the table's files, without a suffix.
    name: str
    title: str
    rows: list[dict[str, Cell]]
    #: Whether the table's values are means over trials, which have standard deviations.
    has_sd: bool = True

    @property
    def headings(self) -> list[str]:
        """The headings of the columns that are not empty."""
        return [key for key in self.rows[0] if any(row[key] is not None for row in self.rows)]

    def holds_figures(self, heading: str) -> bool:
        return any(isinstance(row[heading], Estimate) for row in self.rows)

    def texts(self) -> list[list[str]]:
        """Return each row's cells, formatted for display."""
        return [
            [escape_controls(str(row[key] or "")) for key in self.headings] for row in self.rows
        ]


def sample_table(arms: Sequence[Arm]) -> Table:
    """Return a table of the first samples of each arm's first trial."""
    rows: list[dict[str, Cell]] = []
    for arm in arms:
        trial = arm.trials[0]
        asked = list(trial.prompts.items())
        first = range(min(_SAMPLES_SHOWN, len(trial.samples["after"])))
        for number in (asked and differing(trial, _SAMPLES_SHOWN)) or first:
            prompt, references = asked[number] if asked else (None, [])
            row: dict[str, Cell] = {"Run": arm.name, "Seed": str(trial.seed), "Prompt": prompt}
            row |= {stage.title(): None for stage in COLUMNS}
            shown = [stage for stage in arm.stages if number < len(trial.samples[stage])]
            # That stage only repeats the prompt.
            shown = [stage for stage in shown if stage != "copy"]
            row |= {stage.title(): trial.samples[stage][number] for stage in shown}
            rows.append(row | {"References": " / ".join(references[:_REFERENCES_SHOWN]) or None})
    contested = any(arm.trials[0].prompts and differing(arm.trials[0], 1) for arm in arms)
    title = "The first answers that differ from the control's" if contested else "Uncurated samples"
    return Table("samples", _titled("samples", title, arms), rows)


def score_tables(arms: Sequence[Arm]) -> list[Table]:
    """Return the tables of scores, with a row for each score and arm.

    The thesis's published figures get a row too, where they are comparable.
    """
    signatures = {score: text for arm in arms for score, text in arm.signatures.items()}
    # Texygen's kind of BLEU is comparable only on its own tokens.
    kind = "texygen" if any(map(uses_treebank, signatures.values())) else "bleu"
    signatures = {s: text for s, text in signatures.items() if not s.endswith(VALIDATION)}
    scores = [s for s in signatures if kind == "texygen" or not re.match(KINDS["texygen"], s)]
    tables = [
        Table(
            name,
            _titled(name, title, arms),
            [row for s in scores if re.match(names, s) for row in _rows(arms, s)],
        )
        for name, (title, names) in _SCORE_TABLES.items()
    ]
    on_curves = f"{KINDS[kind]}|perplexity_geometric$|copied8$"
    tables.append(_curve_table(arms, [score for score in scores if re.match(on_curves, score)]))
    tables.append(_critic_table(arms))
    return [table for table in (_contest_table(arms), *tables) if table.rows]


def report_warnings(arms: Sequence[Arm]) -> Iterator[str]:
    """Yield warnings about missing seeds, from the metrics, and about incomparable scores."""
    for arm in arms:
        if arm.missing:
            yield f"{arm.name} is incomplete. Missing seeds: {join_items(arm.missing)}."
        seeds: dict[str, list[int]] = {}
        for trial in arm.trials:
            for stage, evaluation in trial.stages.items():
                for warning in evaluation.warnings:
                    seeds.setdefault(f"{stage}: {warning}", []).append(trial.seed)
        for warning, each in seeds.items():
            yield f"{arm.name} (seed {join_items(each)}), {warning}"
        for score, stage in product(arm.signatures, arm.stages):
            if 0 < len(missing := arm.seeds_without(stage, score)) < len(arm.trials):
                yield (
                    f"{arm.name} (seed {join_items(missing)}), {stage}: the metric gave no "
                    f"{score}, so the mean over seeds is left blank."
                )
    signed = dict.fromkeys(pair for arm in arms for pair in arm.signatures.items())
    kinds = Counter(score for score, _ in signed)
    if differing := [score for score, count in kinds.items() if count > 1]:
        names = join_items(differing)
        yield f"Not comparable between these runs, whose signatures differ: {names}."


def join_items(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


def _titled(name: str, title: str, arms: Sequence[Arm]) -> str:
    return paper.titled(name, title) if (paper := published(arms)) else title


def _mean(arm: Arm, stage: str, score: str) -> Estimate | None:
    return None if arm.seeds_without(stage, score) else mean(arm.values(stage, score))


def _curve_table(arms: Sequence[Arm], scores: Sequence[str]) -> Table:
    rows: list[dict[str, Cell]] = [
        {"Run": arm.name, "Model": model, "Temperature": str(temperature)}
        | {score: _mean(arm, stage, score) for score in scores}
        for arm in arms
        for model in ("before", "control", "after")
        for temperature, stage in arm.curve(model).items()
        if len(arm.curve(model)) > 1
    ]
    return Table("temperatures", "Scores by temperature", rows)


def _contest_table(arms: Sequence[Arm]) -> Table:
    rows: list[dict[str, Cell]] = []
    for arm in (arm for arm in arms if all(trial.comparison for trial in arm.trials)):
        found = {f"After − {other}": gains(arm, other) for other in ("control", "before")}
        for score in dict.fromkeys(score for each in found.values() for score in each):
            rows.append(
                {"Score": score, "Run": arm.name} | {k: v.get(score) for k, v in found.items()}
            )
    return Table("gan", "What the discriminator added", rows)


def _critic_table(arms: Sequence[Arm]) -> Table:
    rows: list[dict[str, Cell]] = []
    for arm in arms:
        found = [r["validation"] for t in arm.trials for r in t.critic[-1:] if "validation" in r]
        if found:
            means = {
                name: mean([100 * f[key] for f in found]) if key in found[0] else None
                for name, key in _CRITIC_COLUMNS.items()
            }
            rows.append({"Run": arm.name, "Pairs": str(found[0]["pairs"]), **means})
    return Table("critic", "The discriminator on held-out real and fake texts, %", rows)


def _rows(arms: Sequence[Arm], score: str) -> Iterator[dict[str, Cell]]:
    scored = [arm for arm in arms if score in arm.signatures]
    for arm in scored:
        means = {stage: each for stage in arm.stages if (each := _mean(arm, stage, score))}
        both = "before" in means and "after" in means
        yield _row(score, arm.name, means, change(arm, score) if both else None)
    if (paper := published(scored)) and (figures := paper.figures(score)):
        yield _row(score, paper.name, {stage: Estimate(*each) for stage, each in figures.items()})


def _row(
    score: str, run: str, means: dict[str, Estimate], difference: Estimate | None = None
) -> dict[str, Cell]:
    before, after, *others = ((stage.title(), means.get(stage)) for stage in COLUMNS)
    return dict([("Score", score), ("Run", run), before, after, (CHANGE, difference), *others])
