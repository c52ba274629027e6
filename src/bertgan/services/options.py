"""The arguments of ``load``, ``generate`` and ``fill``, checked as settings of the same names."""

from typing import Any

from bertgan.bootstrap import find_backend
from bertgan.config import Config, configure
from bertgan.config.settings import SamplingSettings


def configured(**options: Any) -> Config:
    """An option that is ``None`` takes its setting's default."""
    settings = {
        f"sampling.{name}" if name in SamplingSettings.model_fields else name: value
        for name, value in options.items()
        if value is not None
    }
    config = configure(settings)
    find_backend(config.backend)
    return config
