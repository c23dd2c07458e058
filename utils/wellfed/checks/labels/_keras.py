"""`check_labels` for Keras: matching shapes as Keras does."""

import warnings
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from wellfed._language import say

from ..report import Report
from . import _faults as faults
from ._batch import Batch, not_a_tensor
from ._keras_losses import describe
from ._output_rules import NEARLY_ONE
from ._scope import judged, stopped, unread
from ._shapes import check_shapes
from ._values import check_values


def check(outputs: Any, labels: Any, num_classes: int | None, loss: Any) -> Report:
    if keras.backend.backend() != "tensorflow" or not tf.executing_eagerly():
        message = say("check_labels reads values: use Keras on TensorFlow, outside tf.function.")
        raise TypeError(message)
    is_given = loss is not None
    loss, kind = describe(loss, outputs, labels)
    config = loss.get_config() | getattr(loss, "_fn_kwargs", {})  # Some configs omit the axis.
    takes = _takes(kind, config)

    def fails(other: Any) -> bool:
        tried = labels if other is None else ops.reshape(other, tensors[1].shape)
        return _fails(loss, outputs, tried)

    tensors: list[Any] = []
    for name, value in (("outputs", outputs), ("labels", labels)):
        try:
            tensor = ops.convert_to_tensor(value, loss.dtype, sparse=False, ragged=False)
            tensors.append(tf.convert_to_tensor(tensor))
        except Exception:
            return unread(not_a_tensor(name, value))
    scores, targets = _same_rank(tensors[0], tensors[1], kind)
    if (
        hasattr(scores, "_keras_logits")
        and "from_logits" in config
        and config.get("ignore_class") is None
        and not (takes == "probabilities" and kind == "binary" and ops.all(scores > NEARLY_ONE))
    ):
        scores, takes = scores._keras_logits, "logits"  # The loss looks behind Keras's softmax.
    rank, setting = len(scores.shape), config.get("axis", -1)
    axis = setting % max(rank, 1)
    if kind == "ids" and len(targets.shape) == rank > 0 and targets.shape[axis] == 1:
        targets = ops.squeeze(targets, axis)

    def pick(ids: Any) -> Any:
        ids = ops.expand_dims(ops.cast(ids, "int32"), axis)
        return ops.squeeze(ops.take_along_axis(scores, ids, axis), axis)

    batch = Batch(
        outputs=scores,
        labels=targets,
        loss_name=type(loss).__name__ if is_given else None,
        kind=kind,
        takes=takes,
        axis=axis,
        num_classes=num_classes,
        ignore=config.get("ignore_class"),
        smoothing=config.get("label_smoothing", 0),
        xp=ops,
        host=lambda x: np.asarray(x if x.dtype == tf.bool else ops.cast(x, "float32")),
        pick=pick,
        fails=fails,
        keras=True,
    )
    shape = check_shapes(batch)
    if shape and shape.code != "shapes-broadcast":
        return stopped(batch, shape)
    found = check_values(batch)
    if shape:
        found.append(shape)
    if any(finding.severity == "error" for finding in found):
        return judged(batch, found)
    # What Keras makes of these differs between its versions, so the loss itself decides.
    for name, value in (("outputs", outputs), ("labels", labels)):
        if not isinstance(value, np.ndarray | tf.Tensor | tf.Variable) and fails(None):
            return unread(not_a_tensor(name, value))
    is_usual = setting == -1 and rank > 0 and 0 <= batch.smoothing <= 1
    is_safe = is_usual and (kind != "ids" or batch.classes > 1)
    if not is_safe and fails(None):
        finding = faults.LOSS_SETTING.found(
            evidence="keras",
            why="keras",
            outputs=batch.output_shape,
            axis=setting,
            smoothing=batch.smoothing,
        )
        return judged(batch, [finding])
    return judged(batch, found)


def _takes(kind: str, config: dict[str, Any]) -> str:
    if kind == "values":
        return "values"
    return "logits" if config.get("from_logits") else "probabilities"


def _same_rank(outputs: Any, labels: Any, kind: str) -> tuple[Any, Any]:
    """Keras forgives one trailing axis of size 1, on either side."""
    extra = len(outputs.shape) - len(labels.shape)
    if extra == 1 and outputs.shape[-1] == 1 and kind != "ids":
        if len(labels.shape) == 1:
            return outputs, labels[:, None]
        return outputs[..., 0], labels
    if extra == -1 and labels.shape[-1] == 1:
        if len(outputs.shape) == 1:
            return outputs[:, None], labels
        return outputs, labels[..., 0]
    return outputs, labels


def _fails(loss: Any, outputs: Any, labels: Any) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"), tf.GradientTape() as tape:
            outputs = tf.nest.map_structure(lambda x: ops.convert_to_tensor(x, loss.dtype), outputs)
            tape.watch(outputs)
            value = loss(labels, outputs)
        gradient = tape.gradient(value, outputs)
        results = [x for x in tf.nest.flatten([value, gradient]) if x is not None]
        return not all(ops.all(ops.isfinite(x)) for x in results)
    except Exception:
        return True
