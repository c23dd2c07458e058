"""What an audit read, and what it could not judge, as the sentences of its report."""

from collections.abc import Iterator

import numpy as np

from wellfed._language import later, listed, say

from ._epoch import Epoch
from ._fields import Path, name_of
from ._rows import Reader
from ._source import Source
from ._value_rules import class_list, class_rows, ranges

_MOST_RANGES = 2
_MOST_NAMED = 3


def checked(train: Source, held: Source, masked: bool) -> Iterator[str]:
    if not train.epochs:
        return
    first = train.epochs[0]
    yield _rows(train, held)
    if first.is_packed:
        yield say("Packs were cut into their documents, and each document counts as a row.")
    if masked:
        yield say("Rows were compared with their masked tokens written back.")
    if first.layout.labels:
        yield from _labels(train, held)
    numbers = [path for path in first.layout.inputs if _has_range(first, path)]
    numbers.sort(key=lambda path: (first.values[path].is_single, not first.values[path].is_float))
    for path in numbers[:_MOST_RANGES]:
        yield _range(path, train, held)


def _rows(train: Source, held: Source) -> str:
    first = train.epochs[0]
    facts = {"rows": len(first), "different": len(np.unique(first.ids))}
    if held.epochs:
        message = later(
            "The rows of an epoch number {rows:,} in training ({different:,} different), and "
            "{held:,} in validation."
        )
        return say(message, held=len(held.epochs[0]), **facts)
    return say("The rows of an epoch number {rows:,} ({different:,} different).", **facts)


def _labels(train: Source, held: Source) -> Iterator[str]:
    first = train.epochs[0]
    paths = first.layout.labels
    rows = class_rows(first, paths[0]) if len(paths) == 1 else None
    if not rows or len(rows) > max(2, rows.total() / 2):
        yield say("The labels are {fields}.", fields=_names(paths))
        if len(paths) == 1 and _has_range(first, paths[0]):
            yield _range(paths[0], train, held)
        return
    facts = {"fields": _names(paths), "classes": class_list(rows)}
    held_rows = class_rows(held.epochs[0], paths[0]) if held.epochs else None
    if not held_rows or held_rows.keys() <= rows.keys():
        message = later("The labels are {fields}, with the values {classes}.")
    else:
        message = later(
            "The labels are {fields}, with {classes} in training. Only validation has {new}."
        )
        facts["new"] = class_list(held_rows.keys() - rows.keys())
    yield say(message, **facts)


def _has_range(epoch: Epoch, path: Path) -> bool:
    return path in epoch.values and epoch.values[path].low <= epoch.values[path].high


def _range(path: Path, train: Source, held: Source) -> str:
    values = train.epochs[0].values[path]
    other = held.epochs[0].values.get(path) if held.epochs else None
    if other is None or other.low > other.high:
        return say("{field} runs from {low} to {high}.", field=name_of(path), **ranges(values))
    message = later(
        "{field} runs from {low} to {high} in training, and from {held_low} to {held_high} in "
        "validation."
    )
    return say(message, field=name_of(path), **ranges(values, other))


def _names(paths: list[Path]) -> str:
    names = listed(map(name_of, paths[:_MOST_NAMED]))
    if len(paths) <= _MOST_NAMED:
        return names
    return say("{names} and {count} more", names=names, count=len(paths) - _MOST_NAMED)


def skipped(train: Source, held: Source, reader: Reader, augmented: bool) -> Iterator[str]:
    if not train.epochs:
        yield say("No training rows were read, so they were not judged.")
        return
    yield from _about_fields(train.epochs[0], reader)
    yield from _about_training(train, held, reader, augmented)
    if held.epochs:
        yield from _about_validation(train, held, keyed=reader.key is not None)
    elif held.stop is None:
        yield say("No validation was given, so leaks were not looked for.")


def _about_fields(epoch: Epoch, reader: Reader) -> Iterator[str]:
    layout = epoch.layout
    if not layout.labels and reader.told is None:
        yield say("No labels were found. If a field holds them, name it with labels=.")
    elif layout.labels and not layout.sure:
        message = later("That {fields} holds the labels is a guess. If it is wrong, pass labels=.")
        yield say(message, fields=_names(layout.labels))
    if reader.loose:
        message = later("There is no item for each row in {fields}, so those values were not read.")
        yield say(message, fields=_names(sorted(reader.loose, key=name_of)))
    unread = [x for x in layout.inputs if x in epoch.values and not epoch.values[x].rows]
    if unread:
        yield say(
            "There are no numbers in {fields}, so rows were only compared.", fields=_names(unread)
        )


def _about_training(train: Source, held: Source, reader: Reader, augmented: bool) -> Iterator[str]:
    first, *others = train.epochs
    has_transform = getattr(train.whole_dataset, "transform", None) is not None
    if not others:
        yield say("One epoch was read, so order, augmentation and drift were not judged.")
    elif reader.key is None and np.mean(np.isin(others[0].ids, first.ids)) < 0.5:
        yield say(
            "Most training rows are new in epoch 2, so repeats, drift and leaks can hide. Pass key."
        )
    elif not augmented and has_transform and train.shares_a_dataset_with(held):
        yield say(
            "Both splits share one dataset and its transform. If training should be augmented, "
            "pass augmented=True."
        )
    if others and _only_pictures_change(first, others[0]):
        yield say(
            "The pictures change between epochs, but their masks never do. Whether they still "
            "match was not judged: a flip or a crop must move both."
        )
    if train.ranks > 1:
        message = later(
            "One rank of {ranks} was read, so rows that ranks share or miss cannot show. Every "
            "rank must shuffle with the same seed."
        )
        yield say(message, ranks=train.ranks)
    if train.framework == "usual" and train.is_whole and first.ends_on_one_row:
        yield say("The last batch has one row, and whether the model takes that was not judged.")


def _only_pictures_change(first: Epoch, second: Epoch) -> bool:
    has_masks = any(values.masks for values in first.values.values())
    new_inputs = np.sum(~np.isin(second.inputs, first.inputs))
    new_labels = np.sum(~np.isin(second.labels, first.labels))
    return bool(has_masks and new_labels <= first.droppable < new_inputs)


def _about_validation(train: Source, held: Source, keyed: bool) -> Iterator[str]:
    first, *others = held.epochs
    if not keyed and _forms(train.epochs[0]) != _forms(first):
        yield say("The inputs of the two sides differ in form, so a leak cannot show. Pass key.")
    for epoch in others[:1]:
        is_same = np.array_equal(np.sort(first.ids), np.sort(epoch.ids))
        labels_moved = first.droppable and not np.array_equal(first.labels, epoch.labels)
        if (is_same or labels_moved) and not np.array_equal(first.ids, epoch.ids):
            yield say(
                "Validation is shuffled, and how you score it was not seen. Take its labels from "
                "the same batches as the predictions, and not from the files."
            )


def _forms(epoch: Epoch) -> list[tuple[bool, int]]:
    inputs = [epoch.values[path] for path in epoch.layout.inputs if path in epoch.values]
    return [(values.is_float, len(values.shape)) for values in inputs]
