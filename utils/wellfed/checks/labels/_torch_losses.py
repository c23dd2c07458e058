"""Reduce a PyTorch loss, whether a module, a function or a partial, to a function and settings."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn import functional as F

from wellfed._language import later, listed, say

from ._losses import unsupported, unwrap

LOSSES: list[tuple[type[nn.Module], Callable[..., Tensor], str, str]] = [
    (nn.CrossEntropyLoss, F.cross_entropy, "ids", "logits"),
    (nn.NLLLoss, F.nll_loss, "ids", "log-probabilities"),
    (nn.BCELoss, F.binary_cross_entropy, "binary", "probabilities"),
    (nn.BCEWithLogitsLoss, F.binary_cross_entropy_with_logits, "binary", "logits"),
    (nn.MSELoss, F.mse_loss, "values", "values"),
    (nn.L1Loss, F.l1_loss, "values", "values"),
    (nn.HuberLoss, F.huber_loss, "values", "values"),
    (nn.SmoothL1Loss, F.smooth_l1_loss, "values", "values"),
    (nn.KLDivLoss, F.kl_div, "distributions", "log-probabilities"),
]
# In the order in which they are blamed.
_SETTINGS = (
    "reduction",
    "ignore_index",
    "label_smoothing",
    "delta",
    "beta",
    "log_target",
    "weight",
    "pos_weight",
)


class Loss(NamedTuple):
    name: str
    function: Callable[..., Tensor]
    kind: str
    takes: str
    settings: dict[str, Any]


def describe(loss: Any) -> Loss:
    """A module is known by its `forward`, since a subclass that has its own may take anything."""
    inner, keywords = unwrap(loss)
    forward = getattr(type(loss), "forward", None)
    for module, function, kind, takes in LOSSES:
        if forward is module.forward:
            settings = {name: getattr(loss, name, x) for name, x in defaults(function).items()}
            return Loss(module.__name__, function, kind, takes, settings)
        if inner is function:
            return Loss(function.__name__, function, kind, takes, _settings(function, keywords))
    raise unsupported(loss)


@cache
def parameters(function: Callable[..., Tensor]) -> dict[str, Any]:
    """Each parameter's name and default, in order."""
    return {name: p.default for name, p in inspect.signature(function).parameters.items()}


@cache
def defaults(function: Callable[..., Tensor]) -> dict[str, Any]:
    known = parameters(function)
    return {name: known[name] for name in _SETTINGS if name in known}


def _settings(function: Callable[..., Tensor], keywords: dict[str, Any]) -> dict[str, Any]:
    for name in keywords:
        if name not in parameters(function):
            message = later("{loss} has no setting {name}. Its settings are {known}.")
            known = listed(defaults(function))
            raise TypeError(say(message, loss=function.__name__, name=name, known=known))
    settings = {name: keywords.get(name, x) for name, x in defaults(function).items()}
    # Two deprecated settings still override the reduction.
    reduce, size_average = keywords.get("reduce"), keywords.get("size_average")
    if reduce is not None and not reduce:
        settings["reduction"] = "none"
    elif size_average is not None and not size_average:
        settings["reduction"] = "sum"
    elif reduce or size_average:
        settings["reduction"] = "mean"
    return settings
