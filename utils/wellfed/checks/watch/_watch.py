"""The `with` block: attach to each framework, and at the end put everything back and sum up."""

import os
import sys
from functools import partial
from importlib import import_module
from typing import Any, ClassVar, Self

from wellfed._language import later, say, sentences

from ..report import Report
from ._session import Session, show

# A module, and the adapter with the function that attaches to it.
_ADAPTERS = (
    ("torch", "_torch", "attach"),
    ("torch._dynamo", "_torch", "attach_to_compiler"),
    ("transformers.modeling_utils", "_transformers", "attach"),
    ("keras", "_keras", "attach"),
)


class Watch:
    """What `watch` returns. `report` grows while the block runs."""

    _running: ClassVar[Session | None] = None

    def __init__(self, steps: int, prints_stop: bool = False) -> None:
        self._steps, self._prints_stop = steps, prints_stop
        self._is_inner = False
        self.report = Report()

    def __enter__(self) -> Self:
        if Watch._running is not None:  # As when `wellfed watch` runs a script that has its own.
            self._is_inner, self.report = True, Watch._running.report
            return self
        self._is_inner = False
        session = self._session = Watch._running = Session(self._steps)
        self.report = session.report
        for module, adapter, function in _ADAPTERS:
            session.patches.once_imported(module, partial(_attach, session, adapter, function))
        if sys.modules.get("torch") is not None:
            session.safely(_adopt_imported_names, session, sys._getframe(1).f_globals)
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if self._is_inner:
            return
        session = self._session
        has_failed = isinstance(error, Exception) or bool(getattr(error, "code", None))
        late = None
        try:
            late = _flush(session)
            session.safely(session.pipelines.judge, has_failed)
        finally:
            session.is_open, Watch._running = False, None
            session.patches.close()
        raised = error if has_failed else late or error
        self._show_stops(raised)
        show(_summary(session, is_stopped=raised in session.stops))
        if late is not None and raised is late:
            raise late

    def _has_raised(self, error: BaseException) -> bool:
        return error in self._session.stops

    def _show_stops(self, raised: BaseException | None) -> None:
        """A traceback shows the error that leaves the block. The program may have caught others."""
        stops = self._session.stops
        if raised in stops and self._prints_stop:
            show(raised)
        elif stops and raised not in stops:
            show(stops[0])


def _attach(session: Session, adapter: str, function: str) -> None:
    if adapter == "_keras" and sys.modules["keras"].backend.backend() != "tensorflow":
        session.skip(say("Keras is watched only on TensorFlow."))
        return
    # A check, too, may be the first to import a framework.
    was_busy, session.thread.is_busy = session.thread.is_busy, False
    session.safely(lambda: getattr(import_module(f".{adapter}", __package__), function)(session))
    session.thread.is_busy = was_busy


def _adopt_imported_names(session: Session, names: dict[str, Any]) -> None:
    from ._functions import adopt

    adopt(session, names)


def _flush(session: Session) -> Exception | None:
    try:
        for flush in session.flushes:
            session.safely(flush)
    except Exception as stop:
        return stop
    return None


def _summary(session: Session, is_stopped: bool) -> str:
    seen = session.seen
    facts = {
        "losses": seen["losses"],
        "models": seen["models"],
        "batches": session.pipelines.drawn,
        "findings": len(session.report.findings),
    }
    if seen["losses"] or seen["models"] or seen["tables"]:
        message = later(
            "Loss calls: {losses:,}. Transformers calls: {models:,}. Batches: {batches:,}. "
            "Findings: {findings}."
        )
    else:
        message = later("No loss or model that it knows was called, so none was checked.")
    parts = [say(message, **facts)]
    session.report.checked.insert(0, parts[0])
    if is_stopped:
        parts.append(say("It raised CheckError."))
    if session.own_faults:
        parts.append(say("Checks that could not run: {count}.", count=session.own_faults))
    if os.environ.get("WORLD_SIZE", "1") != "1" and "RANK" in os.environ:
        parts.append(say("This is rank {rank}.", rank=os.environ["RANK"]))
    return "watch  " + sentences(*parts)


def _leave_child_alone() -> None:
    if Watch._running is not None:
        Watch._running.is_open = False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_child_alone)
