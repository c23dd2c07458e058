"""Walk several nested values in step, and say where they disagree."""

import copy
import dataclasses
from collections import UserDict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from wellfed._language import later, say, sentences

NUMBER = (int, float, complex, np.number, np.bool_)
TEXT = (str, bytes)
Fix = Callable[[], str]  # It is called only on an error, so a sound batch pays for no sentence.


class Noun(NamedTuple):
    """The templates that speak of the values as samples, or as outputs."""

    item: str
    not_a_list: str
    empty: str


SAMPLES = Noun(
    later("sample {position}"),
    later("Pass a list of samples, not a {type}."),
    later("There are no samples. If a filter removed them all, skip the batch."),
)
OUTPUTS = Noun(
    later("output {position}"),
    later("Pass a list of outputs, not a {type}."),
    later("There are no outputs. If a filter removed them all, skip the batch."),
)
_OTHER = {
    "type": later("{item} has type {found}, but {other} has {expected}."),
    "dtype": later("{item} has dtype {found}, but {other} has {expected}."),
    "length": later("{item} has length {found}, but {other} has {expected}."),
    "rank": later("{item} has rank {found}, but {other} has {expected}."),
    "shape": later("{item} has shape {found}, but {other} has {expected}."),
    "row_shape": later("{item} has rows of shape {found}, but {other} has {expected}."),
}
_EXTRA_KEY = later("{item} has this key, but {other} lacks it. Give all the same keys.")
_MISSING_KEY = later("{item} lacks this key, but {other} has it. Give all the same keys.")


class Field(NamedTuple):
    """What each sample, or each device's output, holds at one path."""

    values: list[Any]
    noun: Noun
    path: tuple[Any, ...] = ()

    @classmethod
    def root(cls, values: Iterable[Any], noun: Noun) -> "Field":
        if is_record(values) or isinstance(values, TEXT) or not isinstance(values, Iterable):
            raise TypeError(say(noun.not_a_list, type=type(values).__name__))
        if not (items := list(values)):
            raise ValueError(say(noun.empty))
        return cls(items, noun)

    def item(self, index: int) -> str:
        return say(self.noun.item, position=index)

    def error(self, index: int, template: str, fix: str = "", **facts: Any) -> ValueError:
        """In `template`, `{item}` names the value at `index`. `fix` is finished text."""
        problem = sentences(say(template, item=self.item(index), **facts), fix)
        if not self.path:
            return ValueError(say("In this batch, {problem}", problem=problem))
        name = ".".join(map(str, self.path))
        return ValueError(say("In field {field!r}, {problem}", field=name, problem=problem))

    def require_same(self, what: str, facts: list[Any], fix: Fix) -> None:
        """Require one fact of every value. A fact of None agrees with any."""
        known = [(index, fact) for index, fact in enumerate(facts) if fact is not None]
        for index, fact in known:
            first, expected = known[0]
            if fact != expected:
                problem, other = _OTHER[what], self.item(first)
                raise self.error(index, problem, fix(), found=fact, other=other, expected=expected)

    def walk(self, join: Callable[["Field"], Any], fix: Fix) -> Any:
        """Join each part of these containers, into a container like the first."""
        kinds = ["dict" if isinstance(v, Mapping) else type(v).__name__ for v in self.values]
        self.require_same("type", kinds, fix)
        if not is_container(self.values[0]):
            problem = later("{item} has type {type}, which cannot become a tensor.")
            raise self.error(0, problem, fix(), type=kinds[0])
        parts = [_parts(value) for value in self.values]
        if not is_record(self.values[0]):
            self.require_same("length", [len(part) for part in parts], fix)
        for index, part in enumerate(parts):
            if part.keys() != parts[0].keys():
                key = next(k for k in (*parts[0], *part) if (k in part) != (k in parts[0]))
                problem = _EXTRA_KEY if key in part else _MISSING_KEY
                at_key = self._replace(path=(*self.path, key))
                raise at_key.error(index, problem, other=self.item(0))
        fields = (Field([p[key] for p in parts], self.noun, (*self.path, key)) for key in parts[0])
        return _rebuild(self.values[0], {field.path[-1]: join(field) for field in fields})


def is_record(value: Any) -> bool:
    return isinstance(value, Mapping) or dataclasses.is_dataclass(value)


def is_container(value: Any) -> bool:
    return isinstance(value, list | tuple) or is_record(value)


def is_list_of(value: Any, kinds: tuple[type, ...], outer: Any = list) -> bool:
    """Whether this is a list of such values, or of lists or tuples of them."""
    return isinstance(value, outer) and (
        all(issubclass(kind, kinds) for kind in set(map(type, value)))
        or all(is_list_of(item, kinds, list | tuple) for item in value)
    )


def names_in(value: Any, is_top: bool = True) -> list[Any]:
    """Every name that can stand for a field of this sample. A position counts only at the top."""
    if not is_container(value):
        return []
    names = []
    for name, part in _parts(value).items():
        if is_top or not isinstance(name, int):
            names.append(name)
        names += names_in(part, is_top=False)
    return names


def _parts(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: getattr(value, name) for name in names if hasattr(value, name)}
    return value._asdict() if hasattr(value, "_asdict") else dict(enumerate(value))


def _rebuild(like: Any, parts: dict[Any, Any]) -> Any:
    if isinstance(like, Mapping):
        if dataclasses.is_dataclass(like):  # A transformers output is both.
            return type(like)(**parts)
        if isinstance(like, dict | UserDict):
            with suppress(TypeError):
                return type(like)(parts)
        return parts
    if dataclasses.is_dataclass(like):
        # Its __init__ may check or convert a single sample, and it may be frozen.
        clone = copy.copy(like)
        for name, part in parts.items():
            object.__setattr__(clone, name, part)
        return clone
    if hasattr(like, "_make"):
        return like._make(parts.values())
    return list(parts.values()) if isinstance(like, list) else tuple(parts.values())
