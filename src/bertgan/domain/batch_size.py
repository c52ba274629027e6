"""Processing items in batches that shrink if the device runs out of memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bertgan.errors import OutOfMemory

Item = TypeVar("Item")


@dataclass
class AdaptiveBatchSize:
    """A batch size that is permanently halved whenever a batch does not fit in memory."""

    size: int
    #: What to tell the user to change, if not even one text fits.
    cure: str = "Use a shorter length, a smaller model, or the device cpu."
    warn: Callable[[str], None] = lambda message: None

    def map(self, work: Callable[[slice], Sequence[Item]], count: int) -> list[Item]:
        """Return the results for ``count`` items. ``work(slice)`` returns one result per item."""
        results: list[Item] = []
        while len(results) < count:
            size = min(self.size, count - len(results))
            try:
                results += work(slice(len(results), len(results) + size))
            except OutOfMemory:
                if size == 1:
                    message = f"The device ran out of memory with only one text. {self.cure}"
                    raise OutOfMemory(message) from None
                self.size = -(-size // 2)
                self.warn(f"A batch of {size} texts did not fit in memory. Trying {self.size}.")
        return results
