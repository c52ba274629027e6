"""A trial's store that keeps everything in memory."""

from collections import Counter, defaultdict
from copy import deepcopy


class MemoryStore:
    """Tells ``written`` of each write, once it is done."""

    def __init__(self, written=lambda event: None):
        self.written, self.texts, self.scores, self.errors = written, defaultdict(list), {}, {}
        self.log, self.snapshot, self.models, self.seconds = [], None, None, Counter()

    def samples(self, stage):
        return list(self.texts.get(stage, []))

    def add_samples(self, stage, samples):
        self.texts[stage] += samples
        self.written(f"sample {stage}")

    def evaluations(self):
        return dict(self.scores)

    def add_evaluation(self, stage, evaluation, errors):
        self.scores[stage], self.errors[stage] = evaluation, errors
        self.written(f"score {stage}")

    def training(self):
        return deepcopy(self.log)

    def add_training(self, record):
        self.log.append(deepcopy(record))
        self.written("train")

    def save_snapshot(self, step, models):
        self.snapshot = step, {role: deepcopy(model.state()) for role, model in models.items()}
        self.written("snapshot")

    def restore_snapshot(self, models):
        step, states = self.snapshot or (0, {})
        for role, state in states.items():
            models[role].restore(deepcopy(state))
        del self.log[step:]
        return self.training()

    def save_models(self, generator, discriminator):
        self.models, self.snapshot = (deepcopy(generator), deepcopy(discriminator)), None
        self.written("save models")

    def trained(self):
        return self.models is not None

    def add_time(self, task, seconds):
        self.seconds[task] += seconds
