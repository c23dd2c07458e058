"""Checkers for lesson 04: from files to a trained model."""

from typing import Any

import numpy as np
import tensorflow as tf

from wellfed._language import later, say
from wellfed.exercises._judging import NotYet, attempt
from wellfed.exercises._known_errors import explaining
from wellfed.exercises._tf_data import read_epoch

_SEED_SHAPE = later(
    "Each flip needs a seed of exactly two integers. What shape has the one that it gets?"
)
_LENGTH = later(
    "The length function is traced, when no length is known yet. Ask for it with tf.shape."
)


@explaining(
    {
        "not compatible with expected shape": later(
            "A photo does not have the shape that ensure_shape states. These photos come in many "
            "sizes, and ensure_shape only checks a size. Which function changes it?"
        ),
        "contains no shape": later(
            "During tracing, `resize` must know how many axes the image has. "
            "decode_image cannot tell, since a GIF has one more. Use decode_png."
        ),
        "is required but could not be found": later(
            'These records have the fields "photo" and "price". Which do you ask for?'
        ),
        "Data types don't match": later(
            "A field has the wrong type. Bytes are tf.string, and a float is tf.float32."
        ),
        "list of allowed values": later(
            "A record holds only three types: tf.string, tf.int64 and tf.float32."
        ),
    }
)
def parse_photo(answer: Any) -> str:
    photos = [
        (say("A colour photo"), (40, 50), (250, 100, 20), 9.5),
        (say("A grey photo"), (32, 32), (60,), 120.25),
        (say("A transparent photo"), (20, 64), (10, 200, 90, 255), 3.0),
    ]
    for photo, size, color, price in photos:
        record = _photo_record(np.full((*size, len(color)), color, np.uint8), price)
        result = attempt(answer, tf.constant(record))
        # `map` turns a returned list into a tuple.
        is_pair = isinstance(result, tuple | list) and len(result) == 2
        if not (is_pair and np.ndim(result[0]) == 3):
            raise NotYet("Return a pair, `image, price`, with the image decoded into pixels.")
        _require_photo(np.asarray(result[0]), photo, size, color)
        if np.shape(result[1]) != () or float(result[1]) != price:
            raise NotYet(
                "The price is the single value {price}, and you gave {got}.",
                price=price,
                got=result[1],
            )
    try:
        tf.data.Dataset.from_tensors(record).map(answer)
    except (AttributeError, TypeError, NotImplementedError) as error:
        raise NotYet(
            "Your function works on one record, but inside `map` it raised "
            "{type}.\nDuring tracing a tensor has no value. Which line needs one?",
            type=type(error).__name__,
        ) from error
    return say("Photos of every size and kind come out alike, and the function can be traced.")


def _photo_record(pixels: np.ndarray, price: float) -> bytes:
    example = tf.train.Example()
    example.features.feature["photo"].bytes_list.value.append(tf.io.encode_png(pixels).numpy())
    example.features.feature["price"].float_list.value.append(price)
    return example.SerializeToString()


def _require_photo(image: Any, photo: str, size: tuple[int, int], color: tuple[int, ...]) -> None:
    if image.shape != (32, 32, 3):
        cause = say("How many channels do you ask for?")
        if image.shape[2] == 3:
            cause = say("Resize it.")
        raise NotYet(
            "{photo} of {size} came out with the shape {shape}.",
            cause,
            photo=photo,
            size=size,
            shape=image.shape,
        )
    if image.dtype != np.float32:
        raise NotYet("The image is {dtype}, and should be float32.", dtype=image.dtype)
    if image.max() > 1.001:
        raise NotYet(
            "The pixels reach {highest:.0f}, and should lie between 0 and 1.\n"
            "`resize` makes floats and keeps their range. No later change of type rescales them.",
            highest=image.max(),
        )
    if np.ptp(image, axis=(0, 1)).max() > 0.01:
        raise NotYet(
            "A photo of one colour, of {size}, came out with several.\n"
            "Was it padded? Stretch it to the new size with tf.image.resize.",
            size=size,
        )
    if not np.allclose(image, np.array(color[:3]) / 255, atol=0.002):
        raise NotYet(
            "A pixel of {pixel} should become {right:.3f}, and became "
            "{got:.3f}. Divide by 255 exactly once, and change nothing else.",
            pixel=color[0],
            right=color[0] / 255,
            got=image[0, 0, 0],
        )


@explaining(
    {
        "must be rank 1": _SEED_SHAPE,
        "seed must have shape [2]": _SEED_SHAPE,
        "positional argument": later(
            "Check the arguments of each call. After `zip`, an element is ((image, label), seed), "
            "so the function for `map` takes two: the row and the seed."
        ),
    }
)
def flipped(answer: Any) -> str:
    # The top left pixel of a flipped picture says which way it was flipped.
    picture = np.arange(4, dtype=np.uint8).reshape(2, 2, 1)
    rows = tf.data.Dataset.range(200).map(lambda label: (picture, label))

    def two_epochs(seed: int) -> list[list[int]]:
        pipeline = attempt(answer, rows, seed)
        return [_flips(pipeline), _flips(pipeline)]

    first, second = run = two_epochs(7)
    if len(set(first)) == 1:
        raise NotYet(
            "All 200 pictures came out the same way round.\n"
            "Does each row get a seed of its own, or was one choice fixed during tracing?"
        )
    if set(first) in ({0, 3}, {1, 2}):
        raise NotYet(
            "Of the four ways round, only two appear, because one flip decides the other.\n"
            "What does a stateless operation do with a seed that another has used?"
        )
    if len(set(first)) < 4:
        raise NotYet("Some of the four ways round never appear. Are both flips applied?")
    if first == second:
        raise NotYet(
            "Each picture was flipped in the same way in both epochs.\n"
            "Do the seeds come from a stream that is drawn anew in each epoch?"
        )
    if two_epochs(7) != run:
        raise NotYet("Two runs with seed=7 differ. Every random choice must come from that seed.")
    if two_epochs(8) == run:
        raise NotYet("seed=7 and seed=8 give the same flips. Use the `seed` argument.")
    return say(
        "The two flips are independent, each epoch is new, and the seed reproduces them all."
    )


def _flips(pipeline: Any) -> list[int]:
    rows = read_epoch(pipeline)
    if not all(isinstance(row, tuple) and len(row) == 2 for row in rows) or not all(
        not isinstance(image, tuple) and np.shape(image) == (2, 2, 1) for image, _ in rows
    ):
        raise NotYet("Each element should be one (image, label) pair, with no seed and no batch.")
    if [np.asarray(label).tolist() for _, label in rows] != list(range(200)):
        raise NotYet("The labels have changed. Keep every row, with its label, in its place.")
    return [int(image[0, 0, 0]) for image, _ in rows]


@explaining(
    {
        "len is not well defined": _LENGTH,
        "None values not supported": _LENGTH,
        "takes 1 positional argument but 2": later(
            "Each element is a pair, so the length function receives two arguments: ids and label."
        ),
        "should be scalars": later(
            "`padding_values` has the structure of one element, and a pair is a tuple."
        ),
    }
)
def sentence_batches(answer: Any) -> str:
    for batch_size, pad_id in ((4, -1), (7, 99)):
        lengths = [1 + 7 * row % 24 for row in range(101)]
        rows = tf.data.Dataset.from_tensor_slices((lengths, tf.range(101))).map(
            lambda length, label: (tf.range(length), label)
        )
        batches = read_epoch(attempt(answer, rows, batch_size, pad_id))
        if not all(isinstance(b, tuple) and list(map(np.ndim, b)) == [2, 1] for b in batches):
            raise NotYet("Each element should be a batch of (ids, labels), batched once.")
        if sorted(label for _, labels in batches for label in labels) != list(range(101)):
            raise NotYet("Each of the 101 rows should come once. Are short batches dropped?")
        for ids, labels in batches:
            _require_bucket(ids, [lengths[label] for label in labels], pad_id)
        sizes = [len(labels) for _, labels in batches]
        if max(sizes) != batch_size or sum(size < batch_size for size in sizes) > 3:
            raise NotYet(
                "With batch_size={batch_size}, your batches hold {sizes} rows. "
                "Only the last batch of each of the three buckets may be short.",
                batch_size=batch_size,
                sizes=sorted(set(sizes)),
            )
    return say("Each batch comes from one bucket, and its padding cannot be mistaken for a word.")


def _require_bucket(ids: np.ndarray, lengths: list[int], pad_id: int) -> None:
    shortest, longest = min(lengths), max(lengths)
    if crossed := [limit for limit in (8, 16) if shortest <= limit < longest]:
        cause = (
            say("A boundary is the first length of the next bucket.")
            if shortest == crossed[0]
            else say("Do you bucket the rows, by the length of `ids`, at the right boundaries?")
        )
        raise NotYet(
            "One batch holds sentences of {shortest} and of {longest} words.",
            cause,
            shortest=shortest,
            longest=longest,
        )
    if ids.shape[1] != longest:
        raise NotYet(
            "A batch is {width} wide, and its longest row has {longest} words.",
            width=ids.shape[1],
            longest=longest,
        )
    for row, length in zip(ids.tolist(), lengths, strict=True):
        if row != [*range(length), *[pad_id] * (longest - length)]:
            raise NotYet(
                "With pad_id={pad_id}, the sentence {sentence} came out as {row}.\n"
                "Which value fills the gap?",
                pad_id=pad_id,
                sentence=list(range(length)),
                row=row,
            )


CHECKERS = {"04.1": parse_photo, "04.2": flipped, "04.3": sentence_batches}
