"""A collate function for nested samples whose fields differ in size."""

import math
import reprlib
import struct
import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import default_collate, get_worker_info

from wellfed._language import later, listed, say, sentences
from wellfed.batching._images import mixed_channels
from wellfed.batching._nested import NUMBER, SAMPLES, TEXT, Field, is_list_of, names_in
from wellfed.batching._tensors import ARRAY, holds_exactly, is_numeric, tensors_of

_Names = Iterable[str | int]
_NONE = later("{item} is None. Filter such samples out first, and skip a batch that is empty.")
_NONE_IN_FIELD = later(
    "{item} is None. Filter such samples out first, fill it in, or name it in keep=({name!r},)."
)
_KEEP = later("To get a list, put it in a dict and use keep=.")
_KEEP_FIELD = later("To get a list, name it in keep=({name!r},).")


class Collate:
    """A `collate_fn` that stacks each field, unless its name or tuple position is given here.

    `pad` maps a field to the value that fills it out on every axis. Fields in `concat` are joined
    along their first axis, and those in `keep` stay lists. A padded or joined field that is also
    in `sizes` comes as a pair: the tensor, and each sample's true shape. `left=True` puts the
    padding before the values, as prompts for `generate` need.

    >>> collate = Collate(pad={"ids": 0}, concat=("points",), keep=("note",))
    >>> batch = collate([{"ids": [5, 6], "points": [1], "note": None},
    ...                  {"ids": [7], "points": [2, 3], "note": "short"}])
    >>> batch["ids"].tolist(), batch["points"], batch["note"]
    ([[5, 6], [7, 0]], tensor([1, 2, 3]), [None, 'short'])
    """

    # Here, so that a collator which was pickled without them still works.
    _left = False
    _has_checked_names = False
    _has_warned_of_channels = False

    def __init__(
        self,
        pad: Mapping[Any, float] | None = None,
        concat: _Names = (),
        keep: _Names = (),
        *,
        sizes: _Names = (),
        left: bool = False,
    ) -> None:
        if not isinstance(left, bool):
            message = later("left takes True or False, for every padded field, not {left!r}.")
            raise TypeError(say(message, left=left))
        if left and not pad:
            message = later("left=True says where the padding goes, so name a field in pad too.")
            raise ValueError(say(message))
        self._left = left
        if not isinstance(pad, Mapping | None):
            message = later("pad takes a dict such as {{'input_ids': 0}}, not {pad!r}.")
            raise TypeError(say(message, pad=pad))
        self._pad = {name: _pad_value(name, value) for name, value in (pad or {}).items()}
        self._concat, self._keep = _names("concat", concat), _names("keep", keep)
        self._sizes = _names("sizes", sizes)
        named = [*self._pad, *self._concat, *self._keep]
        if twice := [name for name in named if named.count(name) > 1]:
            message = later("{name!r} is named twice. Choose one of pad, concat and keep.")
            raise ValueError(say(message, name=twice[0]))
        if stray := [name for name in self._sizes if name not in (*self._pad, *self._concat)]:
            message = later("{name!r} is in sizes, so it must also be in pad or concat.")
            raise ValueError(say(message, name=stray[0]))

    def __repr__(self) -> str:
        rules = f"pad={self._pad}, concat={self._concat}, keep={self._keep}, sizes={self._sizes}"
        return f"Collate({rules}, left=True)" if self._left else f"Collate({rules})"

    def __call__(self, samples: Iterable[Any]) -> Any:
        root = Field.root(samples, SAMPLES)
        if not self._has_checked_names:
            self._has_checked_names = True
            self._warn_of_stray_names(root.values)
        return self._collate(root, rule=None)

    def _warn_of_stray_names(self, samples: list[Any]) -> None:
        worker = get_worker_info()
        if worker is not None and worker.id > 0:
            return  # Each worker has its own copy, and one warning is enough.
        fields = dict.fromkeys(name for sample in samples for name in names_in(sample))
        if stray := [x for x in (*self._pad, *self._concat, *self._keep) if x not in fields]:
            message = later(
                "Collate's options name {stray}, but the samples have no such field. "
                "Their fields are {fields}. Check the spelling, or drop the option."
            )
            warnings.warn(say(message, stray=stray, fields=list(fields)[:20]), stacklevel=3)

    def _collate(self, field: Field, rule: Any) -> Any:
        """`rule` is the nearest name on the field's path that is in pad or concat."""
        # A position counts only at the top, since every tuple inside has the same positions.
        names = [*field.path[:1], *(name for name in field.path[1:] if not isinstance(name, int))]
        name = names[-1] if names else None
        if name in self._keep:
            return field.values
        if name in self._pad or name in self._concat:
            rule = name
        if rule not in (*self._concat, *self._sizes):
            batch = _from_python_ints(field.values, self._pad.get(rule), self._left)
            if batch is not None:
                return batch
        values = [_unboxed(value) for value in field.values]
        field = field._replace(values=values)
        numeric = [_is_one_array(value, ragged=rule is not None) for value in values]
        if all(numeric):
            return self._join(field, rule)
        if all(map(_is_text, values)):
            rows = [[value] if isinstance(value, TEXT) else value for value in values]
            texts = [text for row in rows for text in row] if rule in self._concat else values
            return self._with_sizes(texts, [(len(row),) for row in rows], rule)
        for index, value in enumerate(values):
            if value is None:
                raise field.error(index, _NONE_IN_FIELD if field.path else _NONE, name=name)
        fix = partial(say, _KEEP_FIELD if field.path else _KEEP, name=name)
        if any(numbers and not _is_text(v) for numbers, v in zip(numeric, values, strict=True)):
            odd, other = numeric.index(False), numeric.index(True)
            found = reprlib.repr(values[odd])
            problem = later("{item} is {found}, but {other} has only numbers.")
            raise field.error(odd, problem, fix(), found=found, other=field.item(other))
        return field.walk(lambda part: self._collate(part, rule), fix)

    def _join(self, field: Field, rule: Any) -> Any:
        value = self._pad.get(rule, 0)
        tensors = tensors_of(field, torch.float64 if isinstance(value, float) else torch.int64)
        if rule not in self._concat and (problem := mixed_channels(field, tensors)):
            if rule is None or len({tensor.ndim for tensor in tensors}) > 1:
                raise problem
            # Only a warning, since the caller asked for padding, and they may be no images.
            if not self._has_warned_of_channels:
                self._has_warned_of_channels = True
                warnings.warn(str(problem), stacklevel=1)
        if rule is not None:
            tensors = _with_one_rank(field, tensors)
        if rule in self._concat:
            tensors = [torch.atleast_1d(tensor) for tensor in tensors]
        shapes = [tuple(tensor.shape) for tensor in tensors]
        if rule in self._pad:
            batch = _padded(field, tensors, value, self._left)
        elif rule in self._concat:
            row_shapes = [shape[1:] for shape in shapes]
            field.require_same("row_shape", row_shapes, lambda: say("Pad the field instead."))
            batch = torch.cat(tensors)
        else:
            field.require_same("shape", shapes, lambda: self._shape_fix(field))
            batch = default_collate(tensors)  # In a worker, this writes straight to shared memory.
        return self._with_sizes(batch, shapes, rule)

    def _shape_fix(self, field: Field) -> str:
        parts = [] if field.path else [say("Put it in a dict.")]
        parts.append(say("If its size varies, name the field in pad=, concat= or keep=."))
        if named := [*self._pad, *self._concat, *self._keep]:
            names = listed(map(repr, named))
            parts.append(say("They now name {names}; check the spelling.", names=names))
        return sentences(*parts)

    def _with_sizes(self, batch: Any, shapes: list[tuple[int, ...]], rule: Any) -> Any:
        return (batch, torch.tensor(shapes, dtype=torch.int64)) if rule in self._sizes else batch


def _names(option: str, names: _Names) -> tuple[Any, ...]:
    if not isinstance(names, Iterable):
        message = later("{option} takes field names, as in {option}=('masks',), not {names!r}.")
        raise TypeError(say(message, option=option, names=names))
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def _pad_value(name: Any, value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, int | float):
        message = later("The pad value of {name!r} must be a number, not {value!r}.")
        hint = say("Does the tokenizer have a pad token?") if value is None else ""
        raise TypeError(sentences(say(message, name=name, value=value), hint))
    return value


def _is_one_array(value: Any, ragged: bool) -> bool:
    """A tuple, or a list of arrays, holds separate fields unless the caller named it as ragged."""
    if type(value) is tuple:
        return ragged and all(isinstance(item, NUMBER) for item in value)
    if isinstance(value, list) and value and isinstance(value[0], ARRAY):
        return all(is_numeric(item) and (ragged or not np.ndim(item)) for item in value)
    return is_numeric(value) or is_list_of(value, NUMBER)


def _unboxed(value: Any) -> Any:
    """An array of strings or objects, as pandas and datasets make them, is only a list."""
    return value.tolist() if isinstance(value, np.ndarray) and value.dtype.kind in "OSUT" else value


def _is_text(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.shape == (0,)  # np.array([]) holds floats, even beside arrays of strings.
    return isinstance(value, TEXT) or is_list_of(value, TEXT)


def _with_one_rank(field: Field, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    """`[]` and `tensor([])` say "no rows", and take the shape of a row from the other samples."""
    blank = [tensor.shape == (0,) for tensor in tensors]
    ranks = [None if empty else tensor.ndim for tensor, empty in zip(tensors, blank, strict=True)]
    field.require_same("rank", ranks, lambda: say("Give all the same axes, an empty array too."))
    if all(blank):
        return tensors
    model = tensors[blank.index(False)]
    if any(blank) and not model.ndim:
        problem = later("{item} is an empty list, but the others are single numbers.")
        raise field.error(blank.index(True), problem)
    return [model[:0] if empty else tensor for tensor, empty in zip(tensors, blank, strict=True)]


def _padded(field: Field, tensors: list[torch.Tensor], value: float, left: bool) -> torch.Tensor:
    dtype = tensors[0].dtype
    if dtype.is_floating_point or dtype.is_complex:
        fits = not math.isfinite(value) or abs(value) <= torch.finfo(dtype).max
    else:
        fits = -(2**63) <= value < 2**63 and holds_exactly(dtype, torch.tensor(np.array(value)))
    if not fits:
        problem = later("{item} has dtype {dtype}, which cannot hold the pad value {value}.")
        raise field.error(0, problem, dtype=dtype, value=value)
    shape = [max(axis) for axis in zip(*(tensor.shape for tensor in tensors), strict=True)]
    batch = tensors[0].new_full((len(tensors), *shape), value)
    for index, tensor in enumerate(tensors):
        sides = zip(tensor.shape, shape, strict=True)
        place = tuple(slice(full - own, full) if left else slice(own) for own, full in sides)
        batch[index][place] = tensor
    return batch


def _from_python_ints(values: list[Any], pad: Any, left: bool) -> torch.Tensor | None:
    """Collate labels and token ids without a tensor for each sample. Anything else gives None."""
    try:
        if all(type(value) is int for value in values):
            return torch.from_numpy(np.array(values, dtype=np.int64))
        if type(pad) is int and all(type(v) is list and v and type(v[0]) is int for v in values):
            batch = np.full((len(values), max(map(len, values))), pad, dtype=np.int64)
            for index, row in enumerate(values):
                start = index * batch.shape[1] + (batch.shape[1] - len(row) if left else 0)
                # Unlike NumPy's assignment, struct refuses a float instead of truncating it.
                struct.pack_into(f"{len(row)}q", batch.data, start * batch.itemsize, *row)
            return torch.from_numpy(batch)
    except (struct.error, OverflowError, TypeError):
        pass
    return None
