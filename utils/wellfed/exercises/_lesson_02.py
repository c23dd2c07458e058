"""Checkers for lesson 02: shuffle, batch and repeat."""

from collections.abc import Collection
from typing import Any

import numpy as np
import tensorflow as tf

from wellfed._language import later, say
from wellfed.exercises._judging import NotYet, attempt
from wellfed.exercises._known_errors import explaining
from wellfed.exercises._tf_data import (
    read_epoch,
    require_an_end,
    require_batch_size,
    require_dataset,
)

_MOST_ROWS = 30_000


def first_batch_classes(answer: Any) -> str:
    cases = [
        ([0, 0, 0, 1, 1, 1, 2, 2, 2], 3, 2),
        ([0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3], 4, 3),
        ([7, 7, 5, 5, 9, 9, 4, 4, 1, 1], 3, 5),
        ([4, 3, 2, 1, 0], 1, 1),
        ([2, 2, 6, 8], 100, 2),
    ]
    for labels, buffer_size, batch_size in cases:
        result = attempt(answer, list(labels), buffer_size, batch_size)
        if not isinstance(result, Collection):
            raise NotYet(
                "Return the classes themselves, as a set. You returned {result!r}.", result=result
            )
        got, reach = {int(label) for label in result}, buffer_size + batch_size - 1
        if got == set(labels[:reach]):
            continue
        if got == set(range(reach)):
            cause = say("Those are the right rows. Now look up their classes in `labels`.")
        elif got == set(labels[:buffer_size]):
            cause = say("Those are in the buffer at the start. What happens to it after each draw?")
        elif got == set(labels[: reach + 1]):
            cause = say("One row too far: the row read after the batch's last draw comes too late.")
        else:
            cause = say("Count the rows that have entered the buffer by the batch's last draw.")
        raise NotYet(
            "For labels {labels}, a buffer of {buffer_size} and batches of {batch_size}, you gave "
            "{got}, but the first batch can hold {right}.",
            cause,
            labels=labels,
            buffer_size=buffer_size,
            batch_size=batch_size,
            got=sorted(got),
            right=sorted(set(labels[:reach])),
        )
    return say("The first batch can only come from the first buffer_size + batch_size - 1 rows.")


def split(answer: Any) -> str:
    for rows, held_out in ((200, 40), (10_000, 500)):
        result = attempt(answer, tf.data.Dataset.range(rows), held_out)
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise NotYet("Return two datasets: `return train, validation`.")
        train = [_rows(result[0], say("The training set")) for _ in range(2)]
        validation = [_rows(result[1], say("The validation set")) for _ in range(2)]
        if (len(train[0]), len(validation[0])) != (rows - held_out, held_out):
            raise NotYet(
                "Of {rows} rows, {kept} should train and {held_out} validate. Yours "
                "have {train} and {validation}, in that order. Check which side "
                "gets take and which skip.",
                rows=rows,
                kept=rows - held_out,
                held_out=held_out,
                train=len(train[0]),
                validation=len(validation[0]),
            )
        if leaked := set(train[0] + train[1]) & set(validation[0] + validation[1]):
            raise NotYet(
                "In two epochs, {leaked} rows were both trained on and validated on.\n"
                "take and skip must cut the same order every time. Is yours drawn again?",
                leaked=len(leaked),
            )
        if sorted(train[0] + validation[0]) != list(range(rows)):
            raise NotYet("Some rows are lost or repeated. Each belongs on exactly one side, once.")
        _require_fair_sample(validation[0], rows)
        if train[0] == train[1]:
            raise NotYet(
                "The split holds, but both epochs of training began {start}.\n"
                "After the cut, training needs a shuffle of its own that is not frozen.",
                start=train[0][:5],
            )
        _require_full_buffer(train[0], train[1])
    return say(
        "The split never moves, both sides are mixed, and training gets a new order each epoch."
    )


def _rows(dataset: Any, what: str) -> list[int]:
    require_dataset(dataset, what)
    if any(np.ndim(element) for element in dataset.take(1).as_numpy_iterator()):
        raise NotYet("{what} comes in batches. This exercise wants single rows.", what=what)
    # One batch is far quicker to read than its rows, one by one.
    whole = dataset.take(_MOST_ROWS + 1).batch(_MOST_ROWS + 1)
    rows = [int(row) for batch in whole.as_numpy_iterator() for row in batch]
    require_an_end(rows, what, _MOST_ROWS)
    return rows


def _require_fair_sample(validation: list[int], rows: int) -> None:
    # A fair sample of 40 all but never misses one half of the rows.
    if len({2 * row // rows for row in validation}) == 1:
        raise NotYet(
            "Nothing leaks, but of {rows} rows, validation holds only those from "
            "{lowest} to {highest}. On sorted data, that is a few classes.\n"
            "Mix all the rows before you cut.",
            rows=rows,
            lowest=min(validation),
            highest=max(validation),
        )


def _require_full_buffer(first: list[int], second: list[int]) -> None:
    # Two independent orders share about half of their first halves.
    half = len(first) // 2
    if (shared := len(set(first[:half]) & set(second[:half]))) > 0.7 * half:
        raise NotYet(
            "Of the first {half:,} training rows, {shared:,} are the same in both epochs.\n"
            "The order changes only a little. How large is the training shuffle's buffer?",
            half=half,
            shared=shared,
        )


_LIST_FOR_TUPLE = later(
    "To tf.data, a list is data to stack into one tensor, and a tuple is a pair to keep apart. "
    "Are there square brackets round your images and labels?"
)


@explaining(
    {
        "non-rectangular Python sequence": _LIST_FOR_TUPLE,
        "cannot compute Pack": _LIST_FOR_TUPLE,
        "`list` is not supported": _LIST_FOR_TUPLE,
    }
)
def training_batches(answer: Any) -> str:
    for rows, batch_size in ((203, 16), (10_001, 50)):
        ids = np.arange(rows)
        images = np.tile(ids.astype("float32")[:, None, None], (1, 2, 2))
        pipeline = attempt(answer, images, ids * 10 // rows, batch_size)
        first, second = (_batches_of_ids(pipeline, rows, batch_size) for _ in range(2))
        if all(np.array_equal(one, other) for one, other in zip(first, second, strict=True)):
            raise NotYet(
                "Both epochs came in the same order. Is there a shuffle that may draw a new one?"
            )
        if {frozenset(batch) for batch in first} == {frozenset(batch) for batch in second}:
            raise NotYet(
                "The batches change places, but the same rows share a batch in both epochs.\n"
                "What are the elements that your shuffle receives?"
            )
        # With a full buffer, half of the first 100 rows come from the later half of storage.
        if (late := int((np.concatenate(first)[:100] >= rows / 2).sum())) < 15:
            raise NotYet(
                "Of {rows:,} rows stored class by class, the later half supplied {late} of the "
                "first 100 to come out.\nHow many rows can your shuffle see at once?",
                rows=rows,
                late=late,
            )
    return say(
        "Every image keeps its label, comes once an epoch, and meets new neighbours each time."
    )


def _batches_of_ids(pipeline: Any, rows: int, batch_size: int) -> list[np.ndarray]:
    # Room for a pipeline that forgot to batch, and no more: an endless one is noticed at once.
    batches = read_epoch(pipeline, most=rows + 1)
    if not all(isinstance(batch, tuple) and len(batch) == 2 for batch in batches):
        raise NotYet("Each element should be a pair, (images, labels).")
    if batches and np.shape(batches[0][1])[1:] == (2, 2):
        raise NotYet("The pair is the wrong way round: `fit` wants (images, labels).")
    if not batches or np.shape(batches[0][0])[1:] != (2, 2):
        raise NotYet("The elements are not batches of images. There should be one batch step.")
    if any((images % 1).any() for images, _ in batches):
        raise NotYet("The pixels have changed. Leave them as they are: the model rescales them.")
    ids = [images[:, 0, 0].astype(int) for images, _ in batches]
    seen, labels = np.concatenate(ids), np.concatenate([labels for _, labels in batches])
    if len(seen) != len(labels) or (seen * 10 // rows != labels).any():
        raise NotYet(
            "Images come out with the labels of other images.\n"
            "Two shuffles draw two orders. Pair each image with its label before anything moves."
        )
    if sorted(seen) != list(range(rows)):
        raise NotYet(
            "One pass gave {seen} rows of {rows}, and each should come exactly once. "
            "Look for drop_remainder, take or repeat.",
            seen=len(seen),
            rows=rows,
        )
    require_batch_size(ids, batch_size)
    return ids


CHECKERS = {"02.1": first_batch_classes, "02.2": split, "02.3": training_batches}
