"""Decide which fields hold the labels, and how sure that is."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wellfed._language import later, listed, say

from ._fields import (
    LABEL_NAMES,
    Column,
    Fields,
    NotABatch,
    Path,
    classes_of,
    is_array,
    last_name,
    name_of,
)

_MASK = "attention_mask"
_BOOKKEEPING = ("position_ids", "special_tokens_mask", "sample_weight")
_ROW_NAMES = ("id", "idx", "index")
_LIKELY_LABELS = ("class", "cls", "tags", "ner_tags")
_PICTURE_LABELS = ("mask", "masks", "segmentation", "segmentation_mask")
_LONGEST_CLASS_NAME = 12


@dataclass
class Layout:
    """The part that each field plays. `masks` leads from an input to what hides its padding."""

    labels: list[Path]
    sure: bool
    aside: list[Path] = field(default_factory=list)  # weights, indices and masks
    masks: dict[Path, Path] = field(default_factory=dict)
    inputs: list[Path] = field(default_factory=list)


def find_layout(fields: Fields, singles: list[Path], told: list[Any] | None, keras: bool) -> Layout:
    """`told` is the user's word on the labels, and `keras` whether a third part is weights."""
    paths = [*fields, *singles]
    layout = _named(paths, fields)
    if not layout.labels and all(path and isinstance(path[0], int) for path in paths):
        layout = _by_position(fields, singles, keras)
    if told is not None:
        layout = Layout(_told(paths, told), sure=True, masks=layout.masks)
    for path in layout.labels:
        if path in singles:
            raise NotABatch("single label", field=name_of(path))
    if not fields:
        raise NotABatch("no rows")

    layout.labels.sort(key=name_of)
    others = sorted((path for path in fields if path not in layout.labels), key=name_of)
    layout.masks |= {path: mask for path in others if (mask := _named_mask(path, others))}
    layout.aside += layout.masks.values()
    layout.aside += [path for path in others if last_name(path) in _BOOKKEEPING]
    if any(not _is_single(fields[path]) for path in others if path not in layout.aside):
        layout.aside += [path for path in others if last_name(path) in _ROW_NAMES]
    layout.inputs = [path for path in others if path not in layout.aside] or others
    if not layout.inputs:
        return Layout([], sure=True, inputs=layout.labels)
    return layout


def _told(paths: list[Path], told: list[Any]) -> list[Path]:
    labels = []
    for wanted in told:
        if isinstance(wanted, int):
            parts = list(dict.fromkeys(path[0] for path in paths if path))
            step = parts[wanted] if -len(parts) <= wanted < 0 else wanted
            found = [path for path in paths if path[:1] == (step,)]
        else:
            found = [path for path in paths if wanted in path or wanted == name_of(path)]
        if not found:
            message = later("labels={wanted!r} matches no field. The batch has {fields}.")
            raise ValueError(say(message, wanted=wanted, fields=listed(map(name_of, paths))))
        labels += found
    return list(dict.fromkeys(labels))


def _named(paths: list[Path], fields: Fields) -> Layout:
    labels = [path for path in paths if LABEL_NAMES.intersection(path)]
    if not labels:
        alike = [path for path in paths if _sounds_like_labels(last_name(path), fields.get(path))]
        return Layout(alike, sure=False)
    # In (images, targets), the boxes beside the labels are targets too.
    last = max((path[0] for path in paths if path and isinstance(path[0], int)), default=0)
    if last and all(path[0] == last for path in labels):
        labels = [path for path in paths if path[:1] == (last,)]
    return Layout(labels, sure=True)


def _sounds_like_labels(name: str, value: Any) -> bool:
    if name in _PICTURE_LABELS:
        return getattr(value, "ndim", 0) > 2
    return "label" in name.lower() or name in _LIKELY_LABELS


def _named_mask(path: Path, paths: list[Path]) -> Path | None:
    """Find the field's own mask: `decoder_attention_mask` for `decoder_input_ids`."""
    if _MASK in last_name(path):
        return None
    for other in sorted(paths, key=lambda other: -len(name_of(other))):
        prefix, found, _ = name_of(other).partition(_MASK)
        if found and name_of(path).startswith(prefix):
            return other
    return None


def _by_position(fields: Fields, singles: list[Path], keras: bool) -> Layout:
    """Tell the labels of a tuple by what its parts hold."""
    # A part that has fields of its own is None here.
    parts: dict[int, Any] = {
        path[0]: value if len(path) == 1 else None for path, value in fields.items()
    }
    lone = [path for path in singles if len(path) == 1]
    dimensions = {getattr(value, "ndim", 1) for value in parts.values()}
    if lone and not (1 in dimensions and len(dimensions) > 1):
        return Layout(lone[-1:], sure=False)
    if len(parts) < 2:
        return Layout([], sure=False)

    masks = {}
    for number in list(parts)[1:]:
        before = [other for other in parts if other < number]
        hidden = [other for other in before if _is_mask(parts[number], parts[other])]
        if hidden and len(parts) > 2:
            masks[(hidden[-1],)] = (number,)
            del parts[number]
    for number in reversed(list(parts)):
        if len(parts) > 2 and any(_is_length(parts[number], x) for x in parts.values()):
            del parts[number]

    numbers, values = list(parts), list(parts.values())
    if len(values) == 3 and _is_weight(values[0], values[1], values[2], keras):
        chosen, sure, aside = 1, keras, [2]
    else:
        chosen, sure = _likeliest(values)
        later = range(chosen + 1, len(values)) if chosen else ()
        aside = [n for n in later if _is_single(values[n]) and not _repeats(values[n])]
    labels = [path for path in fields if path[0] == numbers[chosen]]
    return Layout(labels, sure, [(numbers[n],) for n in aside], masks)


def _likeliest(parts: list[Any]) -> tuple[int, bool]:
    """Return the position of the part that looks most like labels, and whether it alone does."""
    last = len(parts) - 1
    short = [n for n, part in enumerate(parts) if _is_single(part) or _is_one_hot(part)]
    if short == [0]:
        # As in (label, text). But a lone float is more often an input, unless a text follows.
        first_is_label = classes_of(parts[0]) is not None or _is_strings(parts[1])
        if first_is_label and _is_single(parts[0]) and (_repeats(parts[0]) or _is_ids(parts[1])):
            return 0, False
        return last, False
    if short[:1] == [0]:
        is_text = _is_strings(parts[last]) and _variety(parts[last]) > _variety(parts[0])
        return 0 if is_text and classes_of(parts[0]) else last, False
    if not short:
        return last, len(parts) == 2
    # An index or a file's name is another in each row.
    best = max(short, key=lambda n: (not _is_strings(parts[n]), _may_be_label(parts[n]), n))
    return best, short == [last]


def _is_ids(part: Any) -> bool:
    """Whether it holds texts or their token ids."""
    return isinstance(part, list) or is_array(part, 2, "i")


def _may_be_label(part: Column) -> bool:
    return _repeats(part) or is_array(part, 1, "f")


def _is_strings(part: Any) -> bool:
    return isinstance(part, list) and all(isinstance(row, str | bytes) for row in part)


def _is_single(part: Any) -> bool:
    """Whether each row is one number, or a name rather than a text."""
    if _is_strings(part):
        are_short = all(len(row) <= _LONGEST_CLASS_NAME and len(row.split()) < 2 for row in part)
        return are_short or 2 * _distinct(part) <= len(part)
    return isinstance(part, np.ndarray) and part.size == len(part)


def _is_one_hot(part: Any) -> bool:
    return is_array(part, 2) and classes_of(part) is not None


def _distinct(part: Column) -> int:
    return len(set(part)) if isinstance(part, list) else len(np.unique(part, axis=0))


def _variety(part: Column) -> tuple[int, int]:
    """Texts differ more often than labels, or in a tiny batch are at least longer."""
    return _distinct(part), sum(map(len, part)) if isinstance(part, list) else 0


def _repeats(part: Column) -> bool:
    return _distinct(part) < len(part)


def _is_mask(part: Any, other: Any) -> bool:
    """Whether each row of `part` is ones with zeros on one side, and fits `other`."""
    if not is_array(part, 2) or part.shape != getattr(other, "shape", ())[:2] or part.shape[1] < 2:
        return False
    if not np.isin(part, (0, 1)).all() or not part.any(axis=1).all():
        return False
    steps = np.diff(part)
    return bool((steps <= 0).all() or (steps >= 0).all())


def _is_length(part: Any, other: Any) -> bool:
    if not is_array(part, 1, "i") or not (is_array(other, 2, "i") or is_array(other, 3)):
        return False
    if len(part) != len(other) or not other.size or part.min() < 1:
        return False
    is_filled = other.reshape(*other.shape[:2], -1).any(axis=2)
    return part.max() == other.shape[1] or np.array_equal(part, is_filled.sum(axis=1))


def _is_weight(x: Any, y: Any, weights: Any, keras: bool) -> bool:
    """Keras has (x, y, weights), where PyTorch more often has two inputs and a float label."""
    if not isinstance(weights, np.ndarray) or weights.dtype.kind != "f" or (weights < 0).any():
        return False
    if keras or (len(weights) > 1 and (weights == 1).all()):
        return True
    are_labels = _is_single(y) or _is_one_hot(y)
    return weights.ndim == 1 and are_labels and not _is_single(x)
