"""How the checks tell a value's framework, and quote the values that are at fault."""

from typing import Any

import numpy as np

from wellfed._language import later, listed, say

# What `cite` can say of one place.
IS = later("{place} is {value}")
HOLDS = later("{place} holds {value}")
SUMS_TO = later("{place} sums to {value}")
HAS_LENGTH = later("{place} has length {value}")
_MOST_CITED = 3


def comes_from(value: Any, *packages: str) -> bool:
    return any(cls.__module__.partition(".")[0] in packages for cls in type(value).__mro__)


def dtype_name(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def number(value: Any) -> str:
    """Short, but never so short that 1.00001 reads as 1."""
    if float(value).is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    short = f"{value:.4g}"
    return f"{value:.8g}" if float(short).is_integer() else short


def cite(name: str, values: np.ndarray, bad: Any, clause: str = IS) -> dict[str, Any]:
    """The facts for a template: the first bad values as `cited`, and their `count` of `total`."""
    cited = []
    for position in np.flatnonzero(bad)[:_MOST_CITED]:
        index = [int(i) for i in np.unravel_index(position, values.shape)]
        place = f"{name}{index}" if index else name
        cited.append(say(clause, place=place, value=number(values[tuple(index)])))
    return {"cited": listed(cited), "count": np.count_nonzero(bad), "total": values.size}
