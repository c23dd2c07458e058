"""What one watch has seen and said. The adapter of each framework reports to it."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from wellfed._language import say

from .._evidence import comes_from
from .._place import placed
from ..report import CheckError, Finding, Report
from ._patches import Patches
from ._pipelines import Pipelines
from ._steps import Step, Steps

READ_EVERY = 100  # steps, where reading a flag would make the host wait
_MOST_NOTES = 40


class _Thread(threading.local):
    is_busy = False  # What a check itself calls is not watched.
    model_call: Any = None


class Session:
    def __init__(self, steps: int) -> None:
        self.report = Report()
        self.steps = Steps(steps)
        self.patches = Patches()
        self.pipelines = Pipelines(self.tell, self.note)
        self.thread = _Thread()
        self.is_open = True
        self.seen: Counter[str] = Counter()
        self.flushes: list[Callable[[], None]] = []
        self.stops: list[CheckError] = []
        self.own_faults = 0

    @property
    def is_listening(self) -> bool:
        return self.is_open and not self.thread.is_busy

    def safely(self, work: Callable[..., Any], *args: Any) -> Any:
        """Do some of the watch's own work. If it fails, the program goes on, and gets None."""
        if not self.is_listening:
            return None
        self.thread.is_busy = True
        try:
            return work(*args)
        except Exception as error:
            if error in self.stops:
                raise
            self.own_faults += 1
            self.skip(say("A check failed, and was left out: {error!r}.", error=error))
            return None
        finally:
            self.thread.is_busy = False

    def tell(self, findings: Iterable[Finding], where: Step | str) -> None:
        """Print what has not been said yet."""
        for finding in findings:
            if not any(_is_same(finding, told) for told in self.report.findings):
                self._add(finding := placed(finding, str(where)))
                show(finding)

    def stop(self, findings: Iterable[Finding], where: Step) -> NoReturn:
        """Raise, since the next kernel would assert. The error's text is the findings."""
        report = Report([placed(finding, str(where)) for finding in findings])
        error = CheckError("\n".join(map(str, report.findings)))
        error.report = report
        for finding in report.findings:
            if not any(_is_same(finding, told) for told in self.report.findings):
                self._add(finding)
        self.stops = [*self.stops[:1], error]
        raise error

    def note(self, report: Report) -> None:
        _extend(self.report.checked, report.checked)
        _extend(self.report.skipped, report.skipped)

    def skip(self, sentence: str) -> None:
        _extend(self.report.skipped, [sentence])

    def _add(self, finding: Finding) -> None:
        self.report.findings.append(finding)
        self.report.findings.sort(key=lambda finding: finding.severity)


def show(text: object) -> None:
    # A notebook paints standard error red, and does not keep it in order with what is printed.
    stream = sys.stdout if comes_from(sys.stdout, "ipykernel") else sys.stderr
    # One write, so that the lines of two ranks do not mingle.
    print(f"{text}\n", end="", file=stream, flush=True)


def _is_same(one: Finding, other: Finding) -> bool:
    return (one.code, one.severity) == (other.code, other.severity)


def _extend(notes: list[str], sentences: list[str]) -> None:
    notes += [x for x in sentences if x not in notes][: _MOST_NOTES - len(notes)]
