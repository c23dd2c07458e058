"""Pictures of what a pipeline does. Each has a text form that states its figures."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any


def __getattr__(name: str) -> Any:
    home = f"{__name__}._{name.lower()}"
    if name.startswith("_") or not find_spec(home):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(home), name)
