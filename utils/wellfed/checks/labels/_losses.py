"""What a `loss` argument is, before any framework is loaded to read it."""

from collections.abc import Mapping
from functools import partial
from inspect import isfunction
from typing import Any

from wellfed._language import later, say

from .._evidence import comes_from

WATCHED = "_watched_function"  # The attribute in which `watch`'s stand-in names the real function.


class Wrapper:
    """A callable that stands for `func` with these settings, as a guarded function does.

    It is no `partial`, since a partial of a partial may skip the inner one's `__call__`.
    """

    args = ()

    def __init__(self, func: Any, keywords: dict[str, Any]) -> None:
        self.func, self.keywords = func, keywords


def unwrap(loss: Any) -> tuple[Any, dict[str, Any]]:
    """The loss inside a `partial`, and the settings that the partial gives it."""
    keywords: dict[str, Any] = {}
    while isinstance(loss, partial | Wrapper) and not loss.args:
        keywords = loss.keywords | keywords
        loss = loss.func
    return vars(loss).get(WATCHED, loss) if isfunction(loss) else loss, keywords


def framework_of(value: Any) -> str | None:
    """Whose tensor or loss this is: "torch", "keras" or neither's."""
    value, _ = unwrap(value)
    home = str(getattr(value, "__module__", "")).partition(".")[0]
    if home == "torch" or comes_from(value, "torch"):
        return "torch"
    if home == "keras" or comes_from(value, "keras", "tensorflow"):
        return "keras"
    return None


def only_loss(loss: Any) -> Any:
    """Keras's `model.loss` may be a list or a dict, with a loss for each of the model's outputs."""
    if not isinstance(loss, list | tuple | Mapping):
        return loss
    each = list(loss.values() if isinstance(loss, Mapping) else loss)
    if len(each) != 1:
        message = say(
            "There are {count} losses. Check one output at a time, with its labels and loss.",
            count=len(each),
        )
        raise TypeError(message)
    return each[0]


def unsupported(loss: Any) -> TypeError:
    message = later(
        "Cannot check the loss {loss}. Pass an instance of torch.nn's CrossEntropyLoss, NLLLoss, "
        "BCELoss, BCEWithLogitsLoss, MSELoss, L1Loss, HuberLoss, SmoothL1Loss or KLDivLoss, or "
        "its function in torch.nn.functional, or a partial of that with keyword arguments. "
        "For TensorFlow tensors and NumPy arrays, check_labels takes keras.losses' "
        "SparseCategoricalCrossentropy, CategoricalCrossentropy, BinaryCrossentropy, "
        "MeanSquaredError, MeanAbsoluteError, Huber and KLDivergence, or their functions or names."
    )
    loss, _ = unwrap(loss)
    name = repr(loss) if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)
    return TypeError(say(message, loss=name))
