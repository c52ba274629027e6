"""From the settings to a whole trial."""

from functools import partial

from bertgan.adapters.metrics.bound import bound_scores
from bertgan.adapters.metrics.own import OwnMetric
from bertgan.adapters.progress import warn
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.bootstrap import load_backend
from bertgan.domain.asking import Reader
from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Source
from bertgan.domain.trial import Lazy, Trial
from bertgan.ports import Metric, Progress, Sampler, Scores
from bertgan.services import metrics
from bertgan.services.drawing import budget
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.own import OwnCode
from bertgan.services.trial.answering import load_answering
from bertgan.services.trial.critic import load_selecting
from bertgan.services.trial.inputs import Inputs
from bertgan.services.trial.training import load_training


def load_trial(inputs: Inputs, own: OwnCode, folder: RunFolder, progress: Progress) -> Trial:
    """A trial with its models loaded, so that none can fail hours into it. Nothing is written."""
    if inputs.config.data.prompt_column:
        return load_answering(inputs, own, folder, progress)
    config, model, text = inputs.config, inputs.model, inputs.text
    model.require_masks()
    settings, scoring = config.sampling, config.scoring
    sampling = Sampling.of(model, settings, own.method)
    # These refuse too little text, and too long or too many samples, before any weights load.
    _, real, lengths = text.split, text.real, text.lengths
    sampling.batches(lengths.longest)
    held_out = text.held_out_rows()
    trained_on = text.training_text() if scoring.copying else None
    counted = metrics.counted(scoring, text.references(), trained_on)

    def all_metrics() -> list[Metric]:
        judged = metrics.judged(inputs.judge, lambda: model.backend, scoring.judge_cased, progress)
        return [*counted, *judged, *map(OwnMetric, own.metrics)]

    def source(sampler: Sampler, temperature: float) -> Source:
        return sampling.but(temperature=temperature).source(sampler, lengths)

    def fit(stage: str, sampler: Sampler) -> Scores:
        if model.backend.precision != "float32":  # no score is computed more coarsely
            exact = load_backend(config.model_copy(update={"precision": "float32"}))
            sampler = exact.sampler(
                folder.generator if stage == "after" else model.checkpoint.folder
            )
        longest = max(len(row) for rows in held_out.values() for row in rows) - FRAME
        batches = budget.batches(model, settings, budget.Work(settings.count, longest, longest, 1))
        return bound_scores(Reader(sampler, batches), held_out, model.tokenizer.vocabulary.mask)

    causal = inputs.baseline
    trial = Trial(
        baseline=Lazy(partial(sampling.baseline, causal, lengths)) if causal else None,
        training=Lazy(partial(load_training, inputs, own)),
        trained=partial(model.backend.sampler, folder.generator),
        source=source,
        before=settings.before,
        temperatures=list(dict.fromkeys((settings.temperature, *settings.temperatures))),
        given={"real": [text.sample(ids) for ids in real]} if real else {},
        metrics=Lazy(all_metrics),
        count=settings.count,
        mask=model.tokenizer.mask,
        tokens=scoring.tokens,
        stream=Stream(config.seed),
        store=folder,
        progress=progress,
        warn=warn,
        fit=fit if held_out else None,
        selecting=load_selecting(inputs, sampling, folder),
    )
    for part in None if inputs.trained else trial.training, trial.metrics, trial.baseline:
        if part is not None:
            part()
    return trial
