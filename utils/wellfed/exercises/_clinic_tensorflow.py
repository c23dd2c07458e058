"""Checkers for the TensorFlow cases of lesson 14."""

import io
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from PIL import Image

from wellfed.exercises._judging import NotYet, attempt
from wellfed.exercises._tf_data import read_epoch


def _numbered(rows: int) -> np.ndarray:
    """Pictures whose first two pixels spell the row's number."""
    images = np.full((rows, 28, 28), 255, "uint8")
    images[:, 0, 0], images[:, 0, 1] = np.divmod(np.arange(rows), 100)
    return images


def _pairs(dataset: Any, what: str = "Your pipeline") -> list[Any]:
    batches = read_epoch(dataset, what, most=3000)
    is_pair = (isinstance(b, tuple) and len(b) == 2 and np.ndim(b[0]) == 3 for b in batches)
    if not batches or not all(is_pair):
        raise NotYet(f"{what} should give batches, each a pair of pictures and labels.")
    return batches


def _rows(batches: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    images, labels = (np.concatenate(part) for part in zip(*batches, strict=True))
    digits = np.rint(images[:, 0, :2] * (255 / images[:, 1:, :].max(axis=(1, 2)))[:, None])
    return (digits @ [100, 1]).astype(int), labels


def _require_own_labels(ids: np.ndarray, found: np.ndarray, labels: np.ndarray, hint: str) -> None:
    if sorted(ids) != list(range(len(labels))):
        raise NotYet(f"One epoch gave {len(ids)} rows of {len(labels)}. Each should come once.")
    if wrong := int((found != labels[ids]).sum()):
        raise NotYet(f"{wrong} of {len(ids)} pictures came with the wrong label.\n{hint}")


def one_hot_width(answer: Any) -> str:
    for classes in (10, 4):
        labels = np.r_[np.arange(99) % (classes - 1), classes - 1]
        batches = _pairs(attempt(answer, _numbered(100), labels))
        if any(y.ndim != 2 for _, y in batches):
            raise NotYet("The categorical loss takes one-hot rows, so keep the encoding.")
        if (widths := {y.shape[1] for _, y in batches}) != {classes}:
            question = (
                f"The largest label is {classes - 1}. How many classes does that make?"
                if widths == {classes - 1}
                else "Where does the width come from, and what knows all the classes?"
            )
            raise NotYet(
                f"With {classes} classes, one of them rare, your one-hot rows have widths "
                f"{sorted(widths)}.\n{question}"
            )
        ids, rows = _rows(batches)
        found = np.where(rows.sum(1) == 1, rows.argmax(1), -1)
        _require_own_labels(ids, found, labels, "Each row needs a single 1, at its own class.")
    if (np.diff(ids) == 1).all():
        raise NotYet("The width is right, but the rows should still be shuffled.")
    return "The width comes from the whole dataset, so every batch has the same one."


def channels(answer: Any) -> str:
    for modes in (["RGB", "L", "RGB", "RGB"], ["RGBA", "RGB", "L", "RGB"] * 2):
        pixels = np.random.default_rng(0).integers(0, 256, (len(modes), 5, 6, 3), dtype="uint8")
        pictures = [Image.fromarray(x).convert(m) for x, m in zip(pixels, modes, strict=True)]
        files = []
        for picture in pictures:
            picture.save(file := io.BytesIO(), "PNG")
            files.append(file.getvalue())
        try:
            batches = read_epoch(attempt(answer, files))
        except tf.errors.InvalidArgumentError:
            raise NotYet(
                f"The pipeline failed on files in the colour modes {sorted(set(modes))}.\n"
                "What shape does each of them have after decoding?"
            ) from None
        if (shapes := [np.shape(x) for x in batches]) != [(4, 5, 6, 3)] * (len(modes) // 4):
            raise NotYet(
                f"{len(modes)} files of 5 x 6 pixels gave batches of shapes {shapes}. "
                "Keep every picture, in batches of shape (4, 5, 6, 3)."
            )
        for picture, found in zip(pictures, np.concatenate(batches), strict=True):
            if not np.array_equal(found, np.array(picture.convert("RGB"))):
                rule = (
                    "Grey means the same value in all three channels."
                    if picture.mode == "L"
                    else "Red, green and blue should keep their values, from 0 to 255."
                )
                raise NotYet(
                    f"The shapes fit, but the colours of a picture in mode {picture.mode!r} have "
                    f"changed.\n{rule}"
                )
    return "Every file is decoded to three channels, however it was saved."


def logits(answer: Any) -> str:
    for classes in (10, 3):
        model = attempt(answer, classes)
        if not isinstance(model, keras.Model) or not model.compiled:
            raise NotYet("Return a Keras model, after calling its compile method.")
        images = np.random.default_rng(0).integers(0, 256, (30, 28, 28)).astype("float32")
        labels, outputs = tf.range(30) % classes, model(images)
        if (scores := np.asarray(outputs)).shape != (30, classes):
            raise NotYet(f"For 30 pictures and {classes} classes, the outputs are {scores.shape}.")
        is_softmax = scores.min() >= 0 and np.allclose(scores.sum(1), 1, atol=1e-4)
        if scores.min() >= 0 and scores.any() and not is_softmax:
            raise NotYet(
                "The outputs are never negative, but a row of them does not sum to 1.\n"
                "Which activation makes one probability for each class?"
            )
        settings = model.loss.get_config() if isinstance(model.loss, keras.losses.Loss) else {}
        if is_softmax and settings.get("from_logits"):
            raise NotYet(
                "The model now ends in a softmax, and the loss now expects logits, so they still "
                "disagree.\nEither change is a repair by itself. Keep one."
            )
        logs = np.log(scores + 1e-30) if is_softmax else np.asarray(tf.nn.log_softmax(scores))
        right = -logs[np.arange(30), labels].mean()
        found = float(model.compute_loss(images, labels, outputs))
        if not np.isclose(found, right, rtol=0.01):
            raise NotYet(
                f"The outputs run from {scores.min():.1f} to {scores.max():.1f}. Their "
                f"cross-entropy is {right:.2f}, but the model's loss gives {found:.2f}.\n"
                "What kind of numbers does that loss expect?"
            )
    return "The model and its loss now agree on what the outputs mean."


def branches(answer: Any) -> str:
    for rows in (200, 333):
        labels = np.arange(rows) * 10 // rows
        pipeline, orders = attempt(answer, _numbered(rows), labels), []
        for _ in range(2):
            batches = _pairs(pipeline)
            ids, found = _rows(batches)
            hint = "Each branch of a pipeline runs all the steps before it for itself."
            _require_own_labels(ids, found, labels, hint)
            orders.append(ids)
        if not np.isclose(brightest := batches[0][0].max(), 1):
            raise NotYet(f"A white pixel should become 1, and yours is {brightest:g}.")
        if np.array_equal(orders[0], orders[1]):
            raise NotYet("The labels are right, but each epoch should come in a new order.")
    return "A picture and its label stay in one element, through a single shuffle."


def copies(answer: Any) -> str:
    for rows in (1100, 880):
        labels = (np.arange(rows) >= rows * 10 // 11).astype(int)
        result = attempt(answer, _numbered(rows), labels)
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise NotYet("Return two datasets: `return train, validation`.")
        train, found = _rows(_pairs(result[0], "The training set"))
        held, held_found = _rows(_pairs(result[1], "The validation set"))
        if shared := set(train) & set(held):
            raise NotYet(
                f"{len(shared)} of {len(set(held))} validation pictures are also trained on.\n"
                "Which happens first, the copying or the split?"
            )
        if (labels[train] != found).any() or (labels[held] != held_found).any():
            raise NotYet("Some pictures came with the labels of others.")
        if not 0.1 <= len(set(held)) / rows <= 0.3 or len(set(held_found)) < 2:
            raise NotYet(
                f"Validation has {len(set(held))} of {rows} pictures, from the classes "
                f"{np.unique(held_found).tolist()}. It needs about a fifth, from both classes."
            )
        if not 0.3 <= found.mean() <= 0.7:
            raise NotYet(
                f"Nothing leaks, but {found.mean():.0%} of the training rows are shirts.\n"
                "Training should still see both classes about equally often."
            )
    return "No picture is on both sides, and training still sees both classes equally."
