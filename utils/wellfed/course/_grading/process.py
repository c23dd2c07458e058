"""Start a worker in a scratch folder, hear its reports, and leave nothing of it behind."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import BinaryIO

import psutil

from wellfed._language import say

# For one statement. An answer has the checker's own, shorter limits.
SECONDS = 120
GIGABYTES = 6
_STARTING_SECONDS = 120
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Report:
    """On one statement, or one answer. After one that `is_last`, the worker is of no more use."""

    status: str = ""
    detail: str = ""
    error: str = ""
    is_last: bool = False


def run(orders: list[dict[str, str]], stop: Event) -> Generator[Report, None, None]:
    with TemporaryDirectory(prefix="wf-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        (scratch / "orders").write_text(json.dumps(orders), encoding="ascii")
        with (scratch / "reports").open("w+b") as reports:
            worker = _start(scratch)
            try:
                if error := _next_report(reports, worker, stop, _STARTING_SECONDS).error:
                    raise ChildProcessError(say("Python did not start. {error}", error=error))
                for _ in orders:
                    report = _next_report(reports, worker, stop, SECONDS)
                    yield report
                    if report.is_last:
                        return
            finally:
                _end(worker)


def _start(scratch: Path) -> psutil.Popen:
    # As deep as a workbook lies in a course folder, so that "../.." is scratch as well.
    home = scratch / "course/notebooks/edition"
    home.mkdir(parents=True)
    settings = {
        "TMPDIR": str(scratch),
        "IPYTHONDIR": str(scratch / "ipython"),
        "MPLBACKEND": "agg",
        "OMP_NUM_THREADS": "1",
        "PYTHONIOENCODING": "utf-8",
    }
    arguments = [scratch / "orders", scratch / "reports", str(os.getpid())]
    return psutil.Popen(
        [sys.executable, "-m", f"{__package__}.worker", *arguments],
        cwd=home,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _next_report(reports: BinaryIO, worker: psutil.Popen, stop: Event, seconds: float) -> Report:
    due = time.monotonic() + seconds
    line = b""
    while not stop.is_set():
        has_ended = worker.poll() is not None
        line += reports.readline()
        if line.endswith(b"\n"):
            return Report(**json.loads(line))
        if has_ended:
            return Report(error=say("It crashed Python, or ended it."), is_last=True)
        if time.monotonic() > due:
            error = say("It was still running after {seconds} s.", seconds=seconds)
            return Report(error=error, is_last=True)
        if _bytes_taken(worker) > GIGABYTES * 2**30:
            error = say("It took over {gigabytes} GB of memory.", gigabytes=GIGABYTES)
            return Report(error=error, is_last=True)
        stop.wait(_POLL_SECONDS)
    raise CancelledError


def _bytes_taken(worker: psutil.Popen) -> int:
    try:
        # On Windows, a virtual environment's python.exe only starts the real one.
        family = [worker, *worker.children()] if sys.platform == "win32" else [worker]
        return max(process.memory_info().rss for process in family)
    except psutil.Error:
        return 0


def _end(worker: psutil.Popen) -> None:
    family = [worker]
    with suppress(psutil.Error):
        family += worker.children(recursive=True)
    if sys.platform != "win32":
        # This also reaches the children of a worker that has crashed.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    worker.wait()
