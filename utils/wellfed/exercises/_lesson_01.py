"""Checkers for lesson 01: tf.data sources."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from wellfed._language import later, say
from wellfed._messages import one_line
from wellfed.exercises._judging import NotYet, attempt
from wellfed.exercises._known_errors import explaining
from wellfed.exercises._tf_data import read_epoch


@explaining(
    {
        "unsupported type (<class 'dict'>)": later(
            "A list is data, and a list that holds a dict cannot become a tensor. "
            "Use a tuple for the pair, and one dict whose values are lists."
        ),
        "isidentifier": later(
            "The source takes the whole pair as one argument. Is a pair of parentheses missing?"
        ),
    }
)
def from_records(answer: Any) -> str:
    for count in (3, 8):
        records = [
            {"price": 9.5 + count * row, "size": 30 + count + row, "label": row % 2}
            for row in range(count)
        ]
        elements = _pairs(attempt(answer, [dict(row) for row in records]), "inputs", "label")
        if len(elements) != count:
            raise NotYet(
                "From {count} records you made {made} element(s), and each record "
                "should be one.\nDoes your source cut the columns into rows? No batch is needed.",
                count=count,
                made=len(elements),
            )
        for record, (inputs, label) in zip(records, elements, strict=True):
            if not isinstance(inputs, dict):
                raise NotYet('The first part of a pair should be a dict with "price" and "size".')
            if "label" in inputs:
                raise NotYet("The label is among the inputs, so a model could read its answer.")
            if set(inputs) != {"price", "size"}:
                raise NotYet(
                    'The inputs should be "price" and "size". Yours are {keys}.', keys=list(inputs)
                )
            if np.ndim(label):
                raise NotYet(
                    "A label should be a single number, and yours has the shape {shape}.\n"
                    "No batch is needed.",
                    shape=label.shape,
                )
            got = {key: np.asarray(v).tolist() for key, v in {**inputs, "label": label}.items()}
            if got != record:
                raise NotYet(
                    "The record {record} came out as {got}.\n"
                    "Each part should be that record's single number. Check its column and dtype.",
                    record=record,
                    got=got,
                )
    return say("Each record is one element, with its named inputs first and its label second.")


def _pairs(dataset: Any, first: str, second: str) -> list[Any]:
    elements = read_epoch(dataset, say("Your result"))
    if not (isinstance(dataset.element_spec, tuple) and len(dataset.element_spec) == 2):
        raise NotYet(
            "Each element should be a pair, ({first}, {second}). Yours is {spec}.\n"
            "An element has the structure that you give the source, and a pair is a tuple.",
            first=first,
            second=second,
            spec=dataset.element_spec,
        )
    return elements


@explaining(
    {
        "must be a sequence": later(
            "`args` must be a tuple, and a tuple of one needs a comma: (count,)."
        ),
        "must be a Python callable": later(
            "from_generator needs a function that it can call in every epoch. "
            "Did you call read_rows yourself?"
        ),
        "but found <class 'list'>": later(
            "A pair is a tuple, in the signature too. Yours has a list."
        ),
    }
)
def labelled_sentences(answer: Any) -> str:
    for count in (5, 12):
        _try_sentences(answer, count)
    return say(
        "One yield is one element, the ids keep their values, and each epoch reads them anew."
    )


def _try_sentences(answer: Any, count: int) -> None:
    rows_read = 0

    def read_rows(count: int) -> Iterator[tuple[list[int], int]]:
        nonlocal rows_read
        for row in range(count):
            rows_read += 1
            yield [300 + row, 100_000 - row, 7, 12][: 1 + row % 4], row % 2

    dataset = attempt(answer, read_rows, count)
    if rows_read >= count:
        raise NotYet(
            "All {count} rows were read before anything looped over the dataset.\n"
            "They may not fit in memory. Which source reads a row only when it is asked for?",
            count=count,
        )
    try:
        epochs = [_pairs(dataset, "ids", "label") for _ in range(2)]
    except tf.errors.OpError as error:
        raise NotYet("Reading your dataset failed. {cause}", cause=_why_unreadable(error)) from None
    if len(epochs[0]) != count:
        raise NotYet(
            "With count={count}, the first epoch had {first} element(s). "
            "Pass count on to read_rows, and let each row be one element.",
            count=count,
            first=len(epochs[0]),
        )
    if len(epochs[1]) != count:
        raise NotYet(
            "The first epoch had {count} elements, and the second had {second}.\n"
            "Does your function start a new generator each time TensorFlow calls it?",
            count=count,
            second=len(epochs[1]),
        )
    if rows_read < 2 * count:
        raise NotYet(
            "The second epoch read no rows, so they were kept. They may not fit in memory."
        )
    for part, spec in zip(("ids", "label"), dataset.element_spec, strict=True):
        if spec.shape.rank is None:
            raise NotYet(
                "The shape of `{part}` is unknown. Give each part a shape in output_signature: "
                "(None,) is one axis of any length, and a bare None promises nothing.",
                part=part,
            )
    for (ids, label), (got_ids, got_label) in zip(read_rows(count), epochs[0], strict=True):
        got = (got_ids.tolist(), got_label.tolist())
        if got != (ids, label):
            raise NotYet(
                "The row {row} came out as {got}.\n"
                "Your ids are {dtype}. Can that dtype hold 100,000?",
                row=(ids, label),
                got=got,
                dtype=got_ids.dtype,
            )
    if not dataset.element_spec[0].dtype.is_integer:
        raise NotYet("Ids are whole numbers, used to look words up. Give them an integer dtype.")
    rows_read = 0
    read_epoch(attempt(answer, read_rows, 5000).take(1))
    if rows_read >= 5000:
        raise NotYet(
            "To give its first element, your dataset read all 5,000 rows.\n"
            "They may not fit in memory. Does your function collect them before it hands one out?"
        )


def _why_unreadable(error: Exception) -> str:
    if "where an element of shape" in str(error):
        return say(
            "A row does not have the shape that you promised.\n"
            "`ids` has one axis whose length varies, and `label` is a single number, with no axis."
        )
    if "expected structure" in str(error) or "expected type" in str(error):
        return say(
            "A row does not fit your signature.\n"
            "Each row is a pair, so the signature is a tuple of two TensorSpecs of whole numbers."
        )
    return say(
        "Does read_rows get its argument, through args or a lambda?\n{error}", error=one_line(error)
    )


def picture_batches(answer: Any) -> str:
    # In the first case every axis is as long as the labels, so a cut along any of them runs.
    for height, width, count, batch_size in ((6, 6, 6, 4), (3, 5, 11, 2)):
        pictures = np.arange(count * height * width, dtype="float32").reshape(count, height, width)
        stored = np.moveaxis(pictures, 0, -1).copy()
        dataset = attempt(answer, stored.copy(), np.arange(count), batch_size)
        batches = _pairs(dataset, "images", "labels")
        _require_batches(batches, (height, width), count, batch_size)
        images, labels = (np.concatenate(part) for part in zip(*batches, strict=True))
        if sorted(labels.tolist()) != list(range(count)):
            raise NotYet("Each label should come once, with its value unchanged.")
        images = images[np.argsort(labels)]
        if not np.array_equal(images, pictures):
            cause = _why_other_pictures(images, pictures, stored)
            raise NotYet(
                "With images of shape {shape}, your batches have the right shape but not "
                "the right pictures.",
                cause,
                shape=stored.shape,
            )
    return say(
        "The pictures are counted on the first axis, cut along it, and stacked into batches."
    )


def _require_batches(batches: list[Any], shape: tuple[int, int], count: int, size: int) -> None:
    if not batches:
        raise NotYet("Your dataset has no elements.")
    images, labels = (np.shape(part) for part in batches[0])
    if len(images) < len(labels):
        raise NotYet("The pair is the wrong way round: `fit` wants (images, labels).")
    if not labels:
        raise NotYet("Each element has a single label, but `fit` takes each element as a batch.")
    if len(batches) == 1 and labels[-1] == count:
        raise NotYet(
            "One element holds all {count} pictures, so an epoch would be one step.\n"
            "Does your source cut the arrays, and does `batch` get batch_size?",
            count=count,
        )
    if (images, labels) != ((size, *shape), (size,)):
        raise NotYet(
            "With batch_size={size}, a batch should have the shapes {right_images} and "
            "{right_labels}. Yours has {images} and {labels}.",
            size=size,
            right_images=(size, *shape),
            right_labels=(size,),
            images=images,
            labels=labels,
        )
    if (seen := sum(len(labels) for _, labels in batches)) != count:
        raise NotYet(
            "One pass gave {seen} pictures of {count}. Keep the short last batch.",
            seen=seen,
            count=count,
        )


def _why_other_pictures(images: np.ndarray, pictures: np.ndarray, stored: np.ndarray) -> str:
    if np.array_equal(images, stored.T):
        return say("Each picture has its height and width exchanged. Move only the last axis.")
    if np.array_equal(images.ravel(), stored.ravel()):
        return say(
            "Each one mixes pixels of several pictures. The source cuts the first axis, so how "
            "can you bring the last axis to the front? (reshape does not move an axis.)"
        )
    if images.max() != pictures.max():
        return say("The pixel values have changed. Leave them as they are.")
    return say("The picture with label i should be images[:, :, i]. Check the order of your axes.")


CHECKERS = {"01.1": from_records, "01.2": labelled_sentences, "01.3": picture_batches}
