"""One function for each thing that shows in the values of a field."""

from collections import Counter
from collections.abc import Iterator
from math import floor, log, log10
from typing import Any

import numpy as np

from wellfed._language import listed, say

from .._class_ids import blended_ids
from .._evidence import number
from ..report import Finding
from . import _faults as faults
from ._epoch import FEWEST_ROWS, UNLIKELY, Epoch, chance_of_one_side, counts, ways
from ._fields import Path, is_picture, last_name, name_of
from ._source import Source
from ._values import IGNORED, Values

_FEWEST_LABELS = 20  # Fewer rows of imbalanced data often hold one class.
_UNUSUAL = log(1e-4)
_MOST_LISTED = 5
_APART = 4  # Rows whose binary exponents differ by this much are at least 8 times apart.


def judge_values(train: Source, held: Source) -> list[Finding]:
    """Apply the rules to each side, and then to both. A field gets one finding at most."""
    found: dict[Path, Finding] = {}
    for source in (train, held):
        for path, finding in _one_side(source, train):
            if finding:
                found.setdefault(path, finding)
    for path in train.epochs[0].values if train.epochs else ():
        if path not in found and (finding := _both_sides(train, held, path)):
            found[path] = finding
    return list(found.values())


def _both_sides(train: Source, held: Source, path: Path) -> Finding | None:
    sides = [side for side in (train, held) if side.epochs and path in side.epochs[0].values]
    found = [stray_label(sides, path), *(scaled_twice(side, path) for side in sides)]
    if len(sides) == 2:
        found = [scales_differ(train, held, path), missing_class(train, held, path), *found]
    return next(filter(None, found), None)


def _one_side(source: Source, train: Source) -> Iterator[tuple[Path, Finding | None]]:
    for epoch_number, epoch in enumerate(source.epochs, 1):
        for path in epoch.values:
            yield path, not_finite(source.name, epoch_number, epoch, path)
    if not source.epochs:
        return
    epoch = source.epochs[0]
    yield from constant_inputs(source.name, epoch)
    for path in _present(epoch, epoch.layout.inputs):
        yield path, blank_pictures(source.name, path, epoch.values[path])
        yield path, label_in_inputs(source.name, epoch, path)
        yield path, scale_drifts(source, path)
    for path in _present(epoch, epoch.layout.inputs)[:1]:
        yield path, unfilled_rows(source.name, epoch)
    for path in _present(epoch, epoch.layout.labels):
        # One class in validation is for `missing_class`, which knows how likely that is.
        is_compared = source is not train and any(class_rows(x, path) for x in train.epochs)
        yield path, constant_labels(source.name, epoch, path, is_compared)
        yield path, mask_not_ids(source.name, path, epoch.values[path])


def _present(epoch: Epoch, paths: list[Path]) -> list[Path]:
    return [path for path in paths if path in epoch.values]


def not_finite(name: str, epoch_number: int, epoch: Epoch, path: Path) -> Finding | None:
    values, bad = epoch.values[path], epoch.values[path].first_bad
    if bad is None or ("mask" in last_name(path) and bad.value == -np.inf):
        return None
    if values.is_label:
        why = "labels" if values.is_single else "some labels"
    else:
        why = "every row" if values.bad_rows == len(epoch) else "usual"
    batch, row = epoch.place(bad.position)
    return faults.VALUES_NOT_FINITE.found(
        evidence="column" if len(values.shape) == 1 and not values.is_single else "usual",
        why=why,
        is_error=why != "some labels" or values.low > values.high,
        name=name,
        epoch=epoch_number,
        field=name_of(path),
        value=bad.value,
        column=bad.within,
        row=row,
        batch=batch,
        count=values.bad_rows,
        total=len(epoch),
    )


def constant_inputs(name: str, epoch: Epoch) -> Iterator[tuple[Path, Finding]]:
    inputs = {path: epoch.values[path] for path in _present(epoch, epoch.layout.inputs)}
    if len(epoch) < FEWEST_ROWS or not inputs or any(x.first_bad for x in inputs.values()):
        return
    constant = [path for path, values in inputs.items() if values.low == values.high]
    are_all = len(constant) == len(inputs)
    if epoch.rows_are_alike:
        if not are_all:
            facts: dict[str, Any] = {"name": name, "total": len(epoch), "is_error": True}
            yield (
                next(iter(inputs)),
                faults.CONSTANT_INPUTS.found(evidence="rows", why="rows", **facts),
            )
            return
    else:
        # Token types, masks and flags are often constant, and ones may be a mask too.
        constant = [
            path
            for path in constant
            if inputs[path].is_float and not inputs[path].is_single and inputs[path].low != 1
            if "mask" not in last_name(path)
        ]
    for path in constant[:1]:
        facts = {"field": name_of(path), "value": number(inputs[path].low), "total": len(epoch)}
        yield (
            path,
            faults.CONSTANT_INPUTS.found(
                evidence="value", why="value", is_error=epoch.rows_are_alike, name=name, **facts
            ),
        )


def blank_pictures(name: str, path: Path, values: Values) -> Finding | None:
    blank = values.rows - values.peaks.total()
    if (
        not is_picture(values.shape)
        or "mask" in last_name(path)
        or blank < max(3, values.rows / 20)
    ):
        return None
    facts: dict[str, Any] = {"name": name, "field": name_of(path), "total": values.rows}
    return faults.CONSTANT_INPUTS.found(
        evidence="blank", why="blank", is_error=False, count=blank, **facts
    )


def unfilled_rows(name: str, epoch: Epoch) -> Finding | None:
    # Weights or a mask may leave such rows out on purpose.
    if not epoch.droppable or epoch.layout.aside or len(epoch.sizes) < 2:
        return None
    count = int(np.argmax(epoch.inputs[::-1] != epoch.inputs[-1]))
    others_differ = len(counts(epoch.inputs)) == len(epoch) - count + 1
    if not others_differ or not 3 <= count <= epoch.droppable:
        return None
    facts: dict[str, Any] = {"name": name, "count": count, "is_error": False}
    return faults.CONSTANT_INPUTS.found(evidence="tail", why="tail", **facts)


def label_in_inputs(name: str, epoch: Epoch, path: Path) -> Finding | None:
    columns = epoch.values[path].label_columns
    if not np.ndim(columns) or not columns.any():
        return None
    # A rare flag can match a rare class by chance.
    if len(epoch) - counts(epoch.labels).max() < _FEWEST_LABELS:
        return None
    return faults.LABEL_IN_INPUTS.found(
        name=name, field=name_of(path), column=columns.argmax(), total=len(epoch)
    )


def constant_labels(name: str, epoch: Epoch, path: Path, is_compared: bool) -> Finding | None:
    values, fields = epoch.values[path], _present(epoch, epoch.layout.labels)
    if len(epoch) < (_FEWEST_LABELS if values.is_single or values.is_one_hot else 2):
        return None
    are_alike = epoch.labels.min() == epoch.labels.max()
    # Among several labels some are constant by design, as a detector's one class or `iscrowd`.
    if len(fields) > 1 and not (are_alike and path == fields[0]):
        return None
    classes = list(values.classes.rows) if values.classes else []
    facts: dict[str, Any] = {"name": name, "field": name_of(path), "total": len(epoch)}
    if values.rows and values.low > values.high:
        return faults.CONSTANT_LABELS.found(why="ignored", value=IGNORED, **facts)
    if classes == [-1]:
        return faults.CONSTANT_LABELS.found(why="unlabelled", value=-1, **facts)
    if classes == [0] and values.masks:
        return faults.CONSTANT_LABELS.found(why="mask", value=0, **facts)
    if is_compared or len(epoch) < _FEWEST_LABELS:
        return None
    if len(classes) == 1:
        return faults.CONSTANT_LABELS.found(value=_quoted(classes[0]), **facts)
    return faults.CONSTANT_LABELS.found(evidence="rows", **facts) if are_alike else None


def mask_not_ids(name: str, path: Path, values: Values) -> Finding | None:
    if not values.masks or values.first_bad:
        return None
    # A mask has flat regions, which a photograph or a depth map has not.
    if np.mean([np.mean(mask[:, 1:] == mask[:, :-1]) for mask in values.masks]) < 0.6:
        return None
    facts: dict[str, Any] = {"name": name, "field": name_of(path)}
    ids = np.unique(np.concatenate([mask.ravel() for mask in values.masks]))
    if ids[0] < 0 and ids[0] % 1 and 1 < len(ids) <= _FEWEST_LABELS:
        facts.update(count=len(ids), value=number(ids[0]))
        return faults.MASK_NOT_IDS.found(evidence="normalised", why="scaled", **facts)
    if ids[-1] <= 1:
        # Soft masks and grey pictures hold fractions too, but many, or large ones.
        small = ids[(ids > 0) & (ids < 1)] * 255
        if len(small) and small[-1] < 64 and np.allclose(small, small.round(), atol=0.01):
            facts.update(value=number(small[0] / 255), id=round(small[0]))
            return faults.MASK_NOT_IDS.found(evidence="scaled", why="scaled", **facts)
        return None
    alike = [mask for mask in values.masks if mask.shape == values.masks[0].shape]
    if blends := len(blended_ids(np.stack(alike))):
        facts.update(count=len(ids), blends=blends)
        return faults.MASK_NOT_IDS.found(evidence="blended", why="blended", **facts)
    return None


def scaled_twice(source: Source, path: Path) -> Finding | None:
    values = source.epochs[0].values[path]
    if values.is_label or not is_picture(values.shape) or values.low >= values.high:
        return None
    is_tiny = values.low >= 0 and 0.5 < values.high * 255 < 1.001
    # Normalising such pixels leaves them all near -1, or near -2 with ImageNet's figures.
    is_black = 3 in values.shape and -2.2 < values.low < values.high < -0.98
    if not is_tiny and not is_black:
        return None
    return faults.SCALED_TWICE.found(name=source.name, field=name_of(path), **ranges(values))


def scales_differ(train: Source, held: Source, path: Path) -> Finding | None:
    one, other = train.epochs[0].values[path], held.epochs[0].values[path]
    are_amounts = one.is_float or other.is_float or len(one.shape) > 1
    if not are_amounts or not one.peaks or not other.peaks or path in train.epochs[0].layout.aside:
        return None
    pairs = [(one, other), (other, one)]
    if not any(_is_larger(*pair) or _alone_is_centred(*pair) for pair in pairs):
        return None
    small, large = sorted((one.high, other.high))
    is_255 = min(one.low, other.low) >= 0 and 200 * small < large < 320 * small
    why = "255" if is_255 else "usual"
    return faults.SCALES_DIFFER.found(why=why, field=name_of(path), **ranges(one, other))


def scale_drifts(source: Source, path: Path) -> Finding | None:
    first, last = source.epochs[0].values[path], source.epochs[-1].values.get(path)
    if last is None or not first.is_float or first.is_single or not first.peaks or not last.peaks:
        return None
    # Two epochs hold the same rows, so a smaller gap is telling.
    if not _is_larger(first, last, apart=2) and not _is_larger(last, first, apart=2):
        return None
    facts = ranges(first, last)
    facts.update(name=source.name, field=name_of(path), epoch=len(source.epochs))
    return faults.SCALES_DIFFER.found(evidence="epochs", why="in place", **facts)


def ranges(train: Values, held: Values | None = None) -> dict[str, Any]:
    """The ends of each side's range, as facts for a sentence, to three digits of the larger."""
    facts = {}
    for prefix, values in (("", train), ("held_", held)):
        if values:
            largest = max(-values.low, values.high) or 1
            digits = max(0, 2 - floor(log10(largest)))
            facts[prefix + "low"] = number(round(float(values.low), digits))
            facts[prefix + "high"] = number(round(float(values.high), digits))
    return facts


def _is_larger(one: Values, other: Values, apart: int = _APART) -> bool:
    """Whether nine in ten rows of one side are far larger than nine in ten of the other."""
    lowest = _exponent_at(one.peaks, 0.1)
    if lowest - _exponent_at(other.peaks, 0.9) < apart:
        return False
    here, there = (sum(n for e, n in x.peaks.items() if e >= lowest) for x in (one, other))
    rows, other_rows = one.peaks.total(), other.peaks.total()
    chance = ways(rows, here) + ways(other_rows, there) - ways(rows + other_rows, here + there)
    return _are_pictures(one, other) or chance < UNLIKELY


def _exponent_at(peaks: Counter[int], share: float) -> int:
    exponents = sorted(peaks)
    below = np.cumsum([peaks[exponent] for exponent in exponents])
    return exponents[np.searchsorted(below, share * below[-1])]


def _alone_is_centred(one: Values, other: Values) -> bool:
    """Whether most rows of one side go below 0, and none of the other's does."""
    if one.is_single or one.is_label or other.negative_rows or one.negative_rows < 0.75 * one.rows:
        return False
    # Noise that augments one side goes below 0 too, but not far, and it keeps the mean.
    if one.mean > other.mean / 3 and one.low > -1.5 * other.high:
        return False
    chance = chance_of_one_side(one.negative_rows, one.rows, other.rows)
    return _are_pictures(one, other) or chance < UNLIKELY


def _are_pictures(one: Values, other: Values) -> bool:
    """Pictures share a scale, so that a few of them are evidence enough."""
    has_pixels = is_picture(one.shape) or is_picture((*one.shape, 1))
    return has_pixels and min(one.rows, other.rows) > 1 and one.rows + other.rows >= FEWEST_ROWS


def class_rows(epoch: Epoch, path: Path) -> Counter[Any]:
    """How many rows each class has. It is empty unless the field holds classes."""
    values = epoch.values.get(path)
    if values is None or values.classes is None:
        return Counter()
    name = last_name(path)
    is_class_field = not name or "label" in name or "class" in name
    if not is_class_field and len(epoch.layout.labels) > 1:
        return Counter()
    rows = values.classes.rows
    fractions = sum(n for value, n in rows.items() if isinstance(value, float) and value % 1)
    return rows if fractions <= 0.02 * rows.total() else Counter()


def missing_class(train: Source, held: Source, path: Path) -> Finding | None:
    rows = {source.name: class_rows(source.epochs[0], path) for source in (train, held)}
    if not all(rows.values()):
        return None
    different = len(rows["train"] | rows["validation"])
    for having, lacking in ((held, train), (train, held)):
        ever = set().union(*(class_rows(epoch, path) for epoch in lacking.epochs))
        missing = {name: n for name, n in rows[having.name].items() if name not in ever}
        if not missing or not lacking.is_whole:
            continue
        here, there = len(having.epochs[0]), len(lacking.epochs[0])
        values = having.epochs[0].values[path]
        count = max(missing.values())
        chance = log(different) + chance_of_one_side(count, here, there)
        if values.is_single or values.is_one_hot:
            count = sum(missing.values())
            together = ways(different, len(missing)) + chance_of_one_side(count, here, there)
            chance = min(chance, together)
        # Even by chance, a class that is never trained on does harm.
        limit = _UNUSUAL if lacking is train else UNLIKELY
        # Whole numbers that seldom repeat are amounts, and not classes.
        if chance >= limit or (values.is_single and 3 * different > here + there):
            continue
        are_renamed = len(ever) == len(rows[having.name]) > 1
        return faults.MISSING_CLASS.found(
            evidence=lacking.name,
            why="renamed" if are_renamed else train.framework,
            classes=class_list(missing),
            field=name_of(path),
            count=count,
            total=here,
        )
    return None


def stray_label(sides: list[Source], path: Path) -> Finding | None:
    values = sides[0].epochs[0].values[path]
    if not values.is_single:
        return None
    rows: Counter[Any] = sum((class_rows(side.epochs[0], path) for side in sides), Counter())
    strays = _strays(rows)
    for side in sides:
        classes = side.epochs[0].values[path].classes
        firsts = {at: x for x, at in classes.firsts.items() if x in strays} if classes else {}
        if firsts:
            batch, row = side.epochs[0].place(min(firsts))
            stray = firsts[min(firsts)]
            return faults.STRAY_LABEL.found(
                name=side.name,
                field=name_of(path),
                value=_quoted(stray),
                row=row,
                batch=batch,
                count=rows[stray],
                total=rows.total(),
                classes=class_list(rows.keys() - strays),
            )
    return None


def _strays(rows: Counter[Any]) -> set[Any]:
    """The rare labels that stand apart from the others. A class may be rare without being one."""
    if len(rows) < 3 or rows.total() < _FEWEST_LABELS:
        return set()
    if all(isinstance(name, str) for name in rows):
        spellings: dict[str, str] = {}
        for name, _ in rows.most_common():
            spellings.setdefault(name.strip().casefold(), name)
        apart = {name for name in rows if name not in spellings.values() or not name.strip()}
    elif any(isinstance(name, str) for name in rows):
        return set()
    else:
        apart = _apart_from_a_run(rows)
    if apart and sum(rows[name] for name in apart) <= max(1, 0.02 * rows.total()):
        return apart
    *others, (rarest, count) = rows.most_common()
    are_even = others[-1][1] >= max(_FEWEST_LABELS, others[0][1] / 2)
    return {rarest} if count == 1 and are_even else set()


def _apart_from_a_run(rows: Counter[Any]) -> set[Any]:
    """The labels outside the run of classes that starts at 0 or 1."""
    start = end = 0 if 0 in rows else 1
    while end in rows:
        end += 1
    outside = rows.keys() - set(range(start, end))
    if end - start < 2:
        return set()
    # Counts and rare classes thin out, so that a gap comes by chance.
    stops_short = rows[end - 1] >= max(_FEWEST_LABELS, max(rows.values()) / 4)
    is_far = [name < 0 or name % 1 or name >= 10 * end or stops_short for name in outside]
    return outside if all(is_far) else set()


def _quoted(name: Any) -> str:
    return repr(name) if isinstance(name, str) else number(name)


def class_list(names: Any) -> str:
    names = sorted(names, key=lambda name: (isinstance(name, str), name))
    first = listed(map(_quoted, names[:_MOST_LISTED]))
    if len(names) <= _MOST_LISTED:
        return first
    return say("{first} ... {last}", first=first, last=_quoted(names[-1]))
