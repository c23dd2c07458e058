"""A PyTorch loss that checks each batch before its kernel sees it."""

import copy
from collections.abc import Callable
from numbers import Integral
from typing import Any, NoReturn, TypeVar, cast

from wellfed._language import say

from .labels._losses import Wrapper, framework_of, unsupported, unwrap

_Loss = TypeVar("_Loss", bound=Callable[..., Any])


def guard(loss: _Loss, *, every: int = 1) -> _Loss:
    """Return a copy of `loss` that runs `check_labels` on every call.

    `loss` is a PyTorch loss module, its function, or a `partial` of that function.
    An error raises `CheckError`; a warning is issued once for each code.

    With `every=N`, the host waits for the device only once in N calls, and at `flush()`. Until
    then a bad label is kept on the device, and the loss gets a harmless one.

    >>> import torch
    >>> loss = guard(torch.nn.CrossEntropyLoss())
    >>> loss(torch.zeros(2, 3), torch.tensor([0, 2]))
    tensor(1.0986)
    >>> loss(torch.zeros(2, 3), torch.tensor([0, 3]))  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    wellfed.checks.report.CheckError: error  label-out-of-range: labels[1] is 3, ...
    """
    if isinstance(every, bool) or not isinstance(every, Integral) or every < 1:
        raise ValueError(say("every must be an integer, 1 or more, not {value!r}.", value=every))
    framework = framework_of(loss)
    if framework == "keras" or isinstance(loss, str):
        message = say(
            "guard takes a PyTorch loss, since Keras compiles its loss into a graph. "
            "Before fit, call check_labels(model(x), y, loss=model.loss) on a batch, "
            "or call fit inside `with wf.watch():`."
        )
        raise TypeError(message)
    if framework is None:
        raise unsupported(loss)
    from .labels._torch_losses import describe

    function = describe(loss).function
    inner, keywords = unwrap(loss)
    if inner is function:
        return cast(_Loss, _GuardedFunction(function, keywords, int(every)))
    guarded: Any = copy.deepcopy(loss)
    check = next((x for x in guarded._forward_pre_hooks.values() if isinstance(x, _Check)), None)
    if check is None:
        check = _Check()
        guarded.register_forward_pre_hook(check, with_kwargs=True)
    check.screen.every = int(every)
    guarded.flush = check.flush
    guarded.__prepare_scriptable__ = _refuse_script
    return cast(_Loss, guarded)


def _refuse_script() -> NoReturn:
    message = say(
        "torch.jit.script cannot compile a guarded loss, since its checks are Python. "
        "Use torch.compile, or script the model alone and call the guarded loss outside it."
    )
    raise TypeError(message)


class _Screened:
    """An object rather than a closure, so that the loss still pickles."""

    def _start(self, every: int, warned: set[str]) -> None:
        from ._screen.screen import Screen

        self.screen = Screen(every, warned)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "screen" not in state:  # Version 0.1 saved only the codes that it had warned of.
            self._start(1, vars(self).pop("warned"))

    def flush(self) -> None:
        """Raise `CheckError` for the first fault that has not been read yet."""
        self.screen.flush()


class _Check(_Screened):
    """A module's forward pre-hook."""

    def __init__(self) -> None:
        self._start(1, set())

    def __call__(self, loss: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.screen.before_module(loss, args, kwargs)


class _GuardedFunction(Wrapper, _Screened):
    __prepare_scriptable__ = staticmethod(_refuse_script)

    def __init__(self, func: Any, keywords: dict[str, Any], every: int) -> None:
        super().__init__(func, keywords)
        self._start(every, set())

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.screen.call_function(self.func, args, {**self.keywords, **kwargs})
