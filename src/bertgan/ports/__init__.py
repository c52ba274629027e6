"""The interfaces through which the domain uses models, tokenisers and storage.

There are four main ports, and each has a file: :class:`Sampler`, :class:`Generator`,
:class:`Discriminator` and :class:`Metric`. A :class:`Backend` loads the first three. The other
modules hold the data that crosses them, and the ports for tokenisers and storage.

Only NumPy arrays and plain dataclasses cross a port, and never a framework's tensors. A *site* is
an index into a row of ids, in which site 0 holds the start token.
"""

from bertgan.ports.backend import Backend
from bertgan.ports.discriminator import Discriminator
from bertgan.ports.generator import Generator
from bertgan.ports.metric import Metric
from bertgan.ports.sampler import Sampler

__all__ = ["Backend", "Discriminator", "Generator", "Metric", "Sampler"]
