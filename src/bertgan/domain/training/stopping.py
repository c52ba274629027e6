"""Early stopping, which keeps the best epoch's models. The starting models count as epoch 0."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bertgan.ports.generator import Resumable
from bertgan.ports.text import Floats


@dataclass
class EarlyStopping:
    """Ends training when ``patience`` epochs in a row have not lowered the validation score."""

    patience: int
    #: The best epoch so far, counted from 1. The start counts as epoch 0.
    best: int = 0
    _latest: int = 0
    _lowest: float = np.inf
    _kept: dict[str, Floats] = field(default_factory=dict)

    @property
    def over(self) -> bool:
        return self._latest - self.best >= self.patience

    def see(self, epoch: int, figure: float, models: Mapping[str, Resumable]) -> None:
        """Record an epoch's validation score, and copy the models if it is the lowest so far."""
        self._latest = epoch
        if figure < self._lowest:
            self.best, self._lowest = epoch, figure
            self._kept.clear()
            for role, model in models.items():
                self._kept |= {f"{role}:{key}": np.array(x) for key, x in model.state().items()}

    def go_back(self, models: Mapping[str, Resumable]) -> None:
        """Put the models back as they were after the best epoch."""
        for role, model in models.items() if self.best < self._latest else ():
            keys = [key for key in self._kept if key.startswith(f"{role}:")]
            model.restore({key.partition(":")[2]: self._kept[key] for key in keys})

    def state(self) -> dict[str, Floats]:
        return self._kept | {"epochs": np.array([self.best, self._latest, self._lowest])}

    def restore(self, state: Mapping[str, Floats]) -> None:
        self._kept = dict(state)
        best, latest, self._lowest = self._kept.pop("epochs").tolist()
        self.best, self._latest = int(best), int(latest)
