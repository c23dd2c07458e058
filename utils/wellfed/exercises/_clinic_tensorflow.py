"""Checkers for the TensorFlow cases of lesson 14."""

import io
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from PIL import Image

from wellfed._language import say
from wellfed.exercises._judging import NotYet, attempt
from wellfed.exercises._tf_data import read_epoch


def _numbered(rows: int) -> np.ndarray:
    """Pictures whose first two pixels spell the row's number."""
    images = np.full((rows, 28, 28), 255, "uint8")
    images[:, 0, 0], images[:, 0, 1] = np.divmod(np.arange(rows), 100)
    return images


def _pairs(dataset: Any, what: str = "") -> list[Any]:
    what = what or say("Your pipeline")
    batches = read_epoch(dataset, what, most=3000)
    is_pair = (isinstance(b, tuple) and len(b) == 2 and np.ndim(b[0]) == 3 for b in batches)
    if not batches or not all(is_pair):
        raise NotYet("{what} should give batches, each a pair of pictures and labels.", what=what)
    return batches


def _rows(batches: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    images, labels = (np.concatenate(part) for part in zip(*batches, strict=True))
    digits = np.rint(images[:, 0, :2] * (255 / images[:, 1:, :].max(axis=(1, 2)))[:, None])
    return (digits @ [100, 1]).astype(int), labels


def _require_own_labels(ids: np.ndarray, found: np.ndarray, labels: np.ndarray, hint: str) -> None:
    if sorted(ids) != list(range(len(labels))):
        raise NotYet(
            "One epoch gave {seen} rows of {rows}. Each should come once.",
            seen=len(ids),
            rows=len(labels),
        )
    if wrong := int((found != labels[ids]).sum()):
        raise NotYet(
            "{wrong} of {seen} pictures came with the wrong label.",
            hint,
            wrong=wrong,
            seen=len(ids),
        )


def one_hot_width(answer: Any) -> str:
    for classes in (10, 4):
        labels = np.r_[np.arange(99) % (classes - 1), classes - 1]
        batches = _pairs(attempt(answer, _numbered(100), labels))
        if any(y.ndim != 2 for _, y in batches):
            raise NotYet("The categorical loss takes one-hot rows, so keep the encoding.")
        if (widths := {y.shape[1] for _, y in batches}) != {classes}:
            question = (
                say(
                    "The largest label is {last}. How many classes does that make?",
                    last=classes - 1,
                )
                if widths == {classes - 1}
                else say("Where does the width come from, and what knows all the classes?")
            )
            raise NotYet(
                "With {classes} classes, one of them rare, your one-hot rows have widths {widths}.",
                question,
                classes=classes,
                widths=sorted(widths),
            )
        ids, rows = _rows(batches)
        found = np.where(rows.sum(1) == 1, rows.argmax(1), -1)
        hint = say("Each row needs a single 1, at its own class.")
        _require_own_labels(ids, found, labels, hint)
    if (np.diff(ids) == 1).all():
        raise NotYet("The width is right, but the rows should still be shuffled.")
    return say("The width comes from the whole dataset, so every batch has the same one.")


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
                "The pipeline failed on files in the colour modes {modes}.\n"
                "What shape does each of them have after decoding?",
                modes=sorted(set(modes)),
            ) from None
        if (shapes := [np.shape(x) for x in batches]) != [(4, 5, 6, 3)] * (len(modes) // 4):
            raise NotYet(
                "{files} files of 5 x 6 pixels gave batches of shapes {shapes}. "
                "Keep every picture, in batches of shape (4, 5, 6, 3).",
                files=len(modes),
                shapes=shapes,
            )
        for picture, found in zip(pictures, np.concatenate(batches), strict=True):
            if not np.array_equal(found, np.array(picture.convert("RGB"))):
                rule = (
                    say("Grey means the same value in all three channels.")
                    if picture.mode == "L"
                    else say("Red, green and blue should keep their values, from 0 to 255.")
                )
                raise NotYet(
                    "The shapes fit, but the colours of a picture in mode {mode!r} have changed.",
                    rule,
                    mode=picture.mode,
                )
    return say("Every file is decoded to three channels, however it was saved.")


def logits(answer: Any) -> str:
    for classes in (10, 3):
        model = attempt(answer, classes)
        if not isinstance(model, keras.Model) or not model.compiled:
            raise NotYet("Return a Keras model, after calling its compile method.")
        images = np.random.default_rng(0).integers(0, 256, (30, 28, 28)).astype("float32")
        labels, outputs = tf.range(30) % classes, model(images)
        if (scores := np.asarray(outputs)).shape != (30, classes):
            raise NotYet(
                "For 30 pictures and {classes} classes, the outputs are {shape}.",
                classes=classes,
                shape=scores.shape,
            )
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
                "The outputs run from {lowest:.1f} to {highest:.1f}. Their cross-entropy is "
                "{right:.2f}, but the model's loss gives {found:.2f}.\n"
                "What kind of numbers does that loss expect?",
                lowest=scores.min(),
                highest=scores.max(),
                right=right,
                found=found,
            )
    return say("The model and its loss now agree on what the outputs mean.")


def branches(answer: Any) -> str:
    for rows in (200, 333):
        labels = np.arange(rows) * 10 // rows
        pipeline, orders = attempt(answer, _numbered(rows), labels), []
        for _ in range(2):
            batches = _pairs(pipeline)
            ids, found = _rows(batches)
            hint = say("Each branch of a pipeline runs all the steps before it for itself.")
            _require_own_labels(ids, found, labels, hint)
            orders.append(ids)
        if not np.isclose(brightest := batches[0][0].max(), 1):
            raise NotYet(
                "A white pixel should become 1, and yours is {brightest:g}.", brightest=brightest
            )
        if np.array_equal(orders[0], orders[1]):
            raise NotYet("The labels are right, but each epoch should come in a new order.")
    return say("A picture and its label stay in one element, through a single shuffle.")


def copies(answer: Any) -> str:
    for rows in (1100, 880):
        labels = (np.arange(rows) >= rows * 10 // 11).astype(int)
        result = attempt(answer, _numbered(rows), labels)
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise NotYet("Return two datasets: `return train, validation`.")
        train_batches = _pairs(result[0], say("The training set"))
        train, found = _rows(train_batches)
        held_batches = _pairs(result[1], say("The validation set"))
        held, held_found = _rows(held_batches)
        if shared := set(train) & set(held):
            raise NotYet(
                "{shared} of {held} validation pictures are also trained on.\n"
                "Which happens first, the copying or the split?",
                shared=len(shared),
                held=len(set(held)),
            )
        if (labels[train] != found).any() or (labels[held] != held_found).any():
            raise NotYet("Some pictures came with the labels of others.")
        if not 0.1 <= len(set(held)) / rows <= 0.3 or len(set(held_found)) < 2:
            raise NotYet(
                "Validation has {held} of {rows} pictures, from the classes {classes}. "
                "It needs about a fifth, from both classes.",
                held=len(set(held)),
                rows=rows,
                classes=np.unique(held_found).tolist(),
            )
        if not 0.3 <= found.mean() <= 0.7:
            raise NotYet(
                "Nothing leaks, but {share:.0%} of the training rows are shirts.\n"
                "Training should still see both classes about equally often.",
                share=found.mean(),
            )
    return say("No picture is on both sides, and training still sees both classes equally.")
