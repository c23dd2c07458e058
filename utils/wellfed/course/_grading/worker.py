"""The process that runs a student's code. It reports through a file, and never by printing."""

import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

import psutil
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import wellfed
from wellfed import runtime
from wellfed._language import say
from wellfed._messages import one_line
from wellfed.exercises._limits import _STILL_RUNNING
from wellfed.exercises._runner import judge


class _Shell(InteractiveShell):
    def system(self, cmd: str) -> None:
        """A student's `!pip install` or `%pip install` would change the instructor's Python."""

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        """Nobody would read it."""


def main(orders: Path, reports: Path, grader: int) -> None:
    watch = threading.Thread(target=_end_with, args=[psutil.Process(grader)], daemon=True)
    watch.start()
    shell = _Shell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    # The notebook's own calls would judge each answer a second time.
    vars(wellfed)["check"] = lambda *args, **kwargs: None
    # A class is judged in the grader's language, whichever a notebook's wf.setup() names.
    vars(runtime)["use"] = lambda language: None
    actions = json.loads(orders.read_bytes())
    with reports.open("a", encoding="ascii") as file:
        print("{}", file=file, flush=True)
        for action in actions:
            print(json.dumps(_carry_out(shell, **action)), file=file, flush=True)
    # The grader ends this process, once it has found those that the student's code started.
    watch.join()


def _carry_out(shell: InteractiveShell, code: str, exercise: str = "") -> dict[str, Any]:
    try:
        if not exercise:
            shell.run_cell(code, silent=True).raise_error()
            return {}
        verdict = judge(exercise, shell.ev(code))
    except BaseException as error:
        return {"error": one_line(error)}
    detail, is_stuck, line = verdict.message.partition("\n" + say(_STILL_RUNNING))
    return {"status": verdict.status, "detail": detail + line, "is_last": bool(is_stuck)}


def _end_with(grader: psutil.Process) -> None:
    """A grader that is killed has no time to end its workers."""
    grader.wait()
    for child in psutil.Process().children(recursive=True):
        child.kill()
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
