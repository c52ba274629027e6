"""A finished trial, read from its folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.ports.metric import Evaluation
from bertgan.ports.showing import Grid, Shown, figure

_SAMPLES_SHOWN = 3


@dataclass(frozen=True, repr=False)
class Result(Shown):
    """A finished trial."""

    #: The run folder.
    folder: Path
    #: The scores of each stage. There is always ``"after"``. Depending on the settings, there are
    #: also ``"before"``, ``"baseline"``, ``"real"``, ``"copy"``, ``"control"``,
    #: ``"selected"``, and further
    #: temperatures as in ``"after@0.8"``.
    stages: dict[str, Evaluation]
    #: The samples of the same stages.
    samples: dict[str, list[str]]
    #: A record of each training step, as in ``training.jsonl``.
    training: list[dict[str, Any]]
    #: For each corpus, how many rows were read, kept, and dropped for each reason.
    rows: dict[str, dict[str, int]]
    #: How many sentences were kept, dropped, trained on and held out, as in ``manifest.json``.
    sentences: dict[str, int]
    #: A record of each step of a critic's training, as in ``critic.jsonl``. The last holds its
    #: ``"validation"``.
    critic: list[dict[str, Any]] = field(default_factory=list)
    #: The standard errors over the samples, as ``errors[stage][score]``.
    errors: dict[str, dict[str, float]] = field(default_factory=dict)
    #: The trial's seed.
    seed: int = 0
    #: The names of the few scores that summarise the trial, followed by your own.
    main_scores: list[str] = field(default_factory=list)
    #: What training changed, in a sentence or a few.
    verdict: str = ""
    #: If the samples are answers, this maps each prompt, in order, to its reference answers.
    prompts: dict[str, list[str]] = field(default_factory=dict)
    #: In the preset ``gan``, the contents of ``comparison.json``: which model was ``"kept"``, and
    #: ``["after_minus"]["control"][score]``, with its ``"value"`` and its standard ``"error"``.
    comparison: dict[str, Any] = field(default_factory=dict)
    #: In the preset ``gan``, a record of each step against the discriminator, as in ``gan.jsonl``.
    gan: list[dict[str, Any]] = field(default_factory=list)

    def _grid(self) -> Grid:
        columns = {}
        notes = [self.verdict]
        for stage, found in self.stages.items():
            errors = self.errors.get(stage, {})
            names = [name for name in self.main_scores or found.scores if name in found.scores]
            figures = {name: figure(found.scores[name], errors.get(name)) for name in names}
            columns[stage] = {"samples": f"{found.count:,}"} | figures
            notes += [f"Warning: {stage}: {each}" for each in found.warnings]
        names = [f"Answer to {prompt!r}" for prompt in self.prompts] or ["Sample"] * _SAMPLES_SHOWN
        shown = zip(names[:_SAMPLES_SHOWN], self.samples.get("after", []), strict=False)
        notes += [f"{name}: {text}" for name, text in shown]
        return Grid(f"Result of seed {self.seed} in {self.folder}", columns, notes)


def read_result(run: RunFolder, seed: int) -> Result:
    """Read a finished trial. ``main_scores`` and ``verdict`` are left for the caller to fill in."""
    stages = run.evaluations()
    manifest = run.manifest()
    samples = {stage: run.samples(stage) for stage in stages}
    return Result(
        run.path,
        stages,
        samples,
        run.training(),
        manifest["rows"],
        manifest["sentences"],
        run.critic.training(),
        run.errors(),
        seed,
        prompts=run.prompts(),
        comparison=run.comparison(),
        gan=run.log_of("after").training(),
    )
