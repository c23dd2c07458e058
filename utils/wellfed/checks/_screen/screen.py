"""The state of one guarded loss."""

import itertools
import os
import sys
import warnings
import weakref
from collections.abc import Hashable
from typing import Any

import torch

from wellfed._language import say

from .._place import placed, users_lines, users_stacklevel
from ..report import Finding, Report
from .bounds import Bounds, form_of
from .call import WEIGHTS, Call, is_dense, of_function, of_module
from .harm import disarm, evidence_of, labels_give_nan
from .pending import Pending
from .traced import LISTENERS, is_traced, through_operator

_MOST_FORMS = 4096
_numbers = itertools.count(1)


class Screen:
    def __init__(self, every: int, warned: set[str]) -> None:
        self.every, self.warned = every, set(warned)
        self._steps = 0
        self._sound_forms: dict[Hashable, Bounds] = {}
        self._skips_ignored = False
        self._pending = Pending()
        self._number = next(_numbers)
        LISTENERS[self._number] = self
        weakref.finalize(self, _report_unread, self._pending, os.getpid())

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts afresh, and leaves an unread fault to the original."""
        return Screen, (self.every, self.warned)

    def before_module(self, loss: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = of_module(loss, args, kwargs)
        if call is None:
            return None
        safe = through_operator(call, self._number) if is_traced() else self.hear(call)
        return None if safe is call else ((safe.outputs, safe.labels), {})

    def call_function(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = of_function(function.__name__, args, kwargs)
        if call is None:
            return function(*args, **kwargs)
        safe = through_operator(call, self._number) if is_traced() else self.hear(call)
        return function(safe.outputs, safe.labels, **safe.settings)

    def hear(self, call: Call, is_training: bool = True) -> Call:
        """Return the call to make: this one, or one that cannot assert."""
        self._steps += 1
        form = form_of(call)
        # Taken out while in use, so that no other thread writes to its buffer.
        bounds = self._sound_forms.pop(form, None)
        if self.every > 1 and form is not None and _is_plain(call):
            bounds = bounds or self._judge_form(call)
            call = self._defer(call, bounds)
        elif bounds is None:
            self._judge(call)
            bounds = Bounds(call) if form is not None and _is_plain(call) else None
        elif not bounds.are_enough:
            self._judge(call)
        elif not bounds.are_clear(bounds.measure(call, self._skips_ignored).tolist()):
            self._judge(call)
            self._skips_ignored = True  # The batch was sound, so it probably has ignored labels.
        if bounds is not None and len(self._sound_forms) < _MOST_FORMS:
            self._sound_forms[form] = bounds
        return call

    def flush(self) -> None:
        """Raise `CheckError` for the first fault that has not been read yet."""
        faults, _ = self._pending.read()
        _first(faults).raise_if_failed()

    def _judge_form(self, call: Call) -> Bounds:
        if _without_values(call).check().findings:
            self._judge(call)
        return Bounds(call)

    def _defer(self, call: Call, bounds: Bounds) -> Call:
        safe, asserts = disarm(call)
        flag = labels_give_nan(call) if asserts is None else labels_give_nan(call) | asserts
        self._pending.keep(flag, *evidence_of(call), when=(users_lines()[:1], self._steps))
        if self._steps % self.every == 0:
            ends = bounds.measure(call, skips_ignored=True).unbind() if bounds.are_telling else ()
            faults, values = self._pending.read(also=ends)
            _first(faults).raise_if_failed()
            if not bounds.are_clear(values):
                self._judge(call)
        return safe

    def _judge(self, call: Call) -> None:
        report = call.check()
        if not report.ok and self.every > 1:
            self.flush()  # An earlier fault may be this one's cause.
            report = _first([(report.findings, (users_lines()[:1], self._steps))])
        report.raise_if_failed()
        for finding in report.findings:
            if finding.code not in self.warned:
                self.warned.add(finding.code)
                warnings.warn(f"\n{finding}", stacklevel=users_stacklevel())


def _is_plain(call: Call) -> bool:
    weights = [call.settings[name] for name in WEIGHTS if call.settings.get(name) is not None]
    return call.is_readable and all(is_dense(x) and x.device == call.labels.device for x in weights)


def _without_values(call: Call) -> Call:
    def emptied(value: Any) -> Any:
        return value.to("meta") if isinstance(value, torch.Tensor) else value

    settings = {name: emptied(value) for name, value in call.settings.items()}
    return Call(call.name, emptied(call.outputs.detach()), emptied(call.labels.detach()), settings)


def _first(faults: list[tuple[list[Finding], Any]]) -> Report:
    if not faults:
        return Report()
    findings, (lines, step) = faults[0]
    if lines:
        where = say("At {line}, in step {step}.", line=lines[0], step=step)
    else:
        where = say("In step {step}.", step=step)
    return Report([placed(finding, where) for finding in findings])


def _report_unread(pending: Pending, process: int) -> None:
    if os.getpid() != process:
        return
    faults, _ = pending.read()
    if faults:
        message = say(
            "A guarded loss met this fault after its last reading. Call its flush() to raise."
        )
        print(message, *_first(faults).findings, sep="\n", file=sys.stderr)
