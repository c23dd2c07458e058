"""Reach the real values from inside torch.compile or vmap, through an operator of our own.

A compiler cannot look into the operator, so its Python runs at every call, on plain tensors.
"""

from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from .call import DEFAULTS, Call
from .harm import disarm

# Each has `hear(call, is_training)`. A graph can hold a number, but no object.
LISTENERS: WeakValueDictionary[int, Any] = WeakValueDictionary()
TAGS = (torch.Tag.cudagraph_unsafe,)  # A replayed CUDA graph would skip the Python.
_SETTINGS = ("weight", "pos_weight", "reduction", "ignore_index", "label_smoothing", "log_target")


def is_traced() -> bool:
    return torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active()


def through_operator(call: Call, listener: int) -> Call:
    """Have the listener hear the call when it runs, and return the call to make instead."""
    if not isinstance(call.outputs, Tensor) or not isinstance(call.labels, Tensor):
        return call
    settings = call.settings
    weight, pos_weight = settings.get("weight"), settings.get("pos_weight")
    was_heard = torch.ops.wellfed.hear_loss(
        call.outputs.detach(),
        call.labels.detach(),
        call.name,
        listener,
        torch.is_grad_enabled(),
        torch.is_autocast_enabled(call.outputs.device.type),
        None if weight is None else weight.detach(),
        None if pos_weight is None else pos_weight.detach(),
        settings.get("reduction", "mean"),
        call.ignore,
        settings.get("label_smoothing", 0.0),
        settings.get("log_target", False),
    )
    safe, _ = disarm(call)
    # Using the operator's result keeps a compiler from dropping it.
    labels = torch.where(was_heard, safe.labels, call.labels)
    outputs = call.outputs
    if safe.outputs is not outputs:
        outputs = torch.where(was_heard, safe.outputs, outputs)
    return Call(call.name, outputs, labels, settings)


def _hear(
    outputs: Tensor,
    labels: Tensor,
    name: str,
    listener: int,
    is_training: bool,
    autocast: bool,
    *values: Any,
) -> Tensor:
    settings = {k: v for k, v in zip(_SETTINGS, values, strict=True) if k in DEFAULTS[name]}
    hearer = LISTENERS.get(listener)
    if hearer is not None:
        with torch.autocast(outputs.device.type, enabled=autocast):
            hearer.hear(Call(name, outputs, labels, settings), is_training)
    return labels.new_full((), hearer is not None, dtype=torch.bool)


def _hear_mapped(info: Any, axes: Any, outputs: Tensor, labels: Tensor, *rest: Any) -> Any:
    """Hear all the samples of a vmap as one batch, without the weights, which fit one sample."""
    outputs, labels = (
        tensor.expand(info.batch_size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
        for tensor, axis in zip((outputs, labels), axes, strict=False)
    )
    name, listener, is_training, autocast, _, _, *settings = rest
    if outputs.ndim > 2 and outputs.shape[:2] == labels.shape[:2]:
        outputs, labels = outputs.flatten(0, 1), labels.flatten(0, 1)
    elif name not in ("cross_entropy", "nll_loss") and outputs.shape != labels.shape:
        return labels.new_zeros((), dtype=torch.bool), None  # They broadcast only within a sample.
    fixed = (name, listener, is_training, autocast, None, None)
    return torch.ops.wellfed.hear_loss(outputs, labels, *fixed, *settings), None


def flag_like(tensor: Tensor, *_: Any) -> Tensor:
    return tensor.new_empty((), dtype=torch.bool)


torch.library.define(
    "wellfed::hear_loss",  # not a message
    "(Tensor outputs, Tensor labels, str name, int listener, bool is_training, bool autocast, "
    "Tensor? weight, Tensor? pos_weight, str reduction, int ignore_index, float label_smoothing, "
    "bool log_target) -> Tensor",
    tags=TAGS,
)
torch.library.impl("wellfed::hear_loss", "default", _hear)
torch.library.register_fake("wellfed::hear_loss", flag_like)
torch.library.register_vmap("wellfed::hear_loss", _hear_mapped)
