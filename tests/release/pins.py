"""Compares what the package does with what was recorded."""

import json
import math
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
INPUTS = HERE / "inputs"
#: Stands for ``INPUTS`` in every committed file.
PLACEHOLDER = "@INPUTS@"


@cache
def expected(name):
    return json.loads((HERE / f"expected/{name}.json").read_text("utf-8"))


def plain(value):
    """As JSON holds it, with no path of this checkout."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return json.loads(text.replace(str(INPUTS), PLACEHOLDER))


def check(found, recorded):
    """Dictionaries may gain keys, and floats may differ by rounding. All else must be equal."""
    differences = list(_differences(plain(found), recorded, ""))
    assert not differences, "\n".join([f"{len(differences)} differences:", *differences[:20]])


def _differences(found, recorded, place):
    if isinstance(recorded, dict) and isinstance(found, dict):
        for key, value in recorded.items():
            if key in found:
                yield from _differences(found[key], value, f"{place}[{key!r}]")
            else:
                yield f"{place}[{key!r}] is gone"
    elif isinstance(recorded, list) and isinstance(found, list) and len(found) == len(recorded):
        for index, pair in enumerate(zip(found, recorded, strict=True)):
            yield from _differences(*pair, f"{place}[{index}]")
    elif not _same(found, recorded):
        yield f"{place} was {recorded!r}, and is {found!r}"


def _same(found, recorded):
    if isinstance(recorded, float) and type(found) in (int, float):
        return math.isclose(found, recorded, rel_tol=1e-4, abs_tol=1e-5)
    return found == recorded
