"""Run a checker within limits on time, memory and printing, since an answer may never end."""

import ctypes
import io
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from traceback import walk_stack
from types import FrameType

import psutil

from wellfed._language import later, say
from wellfed.processes import deadline

SECONDS = 25
GIGABYTES = 2
_PRINTED_LINES, _PRINTED_CHARACTERS = 12, 1000
_POLL_SECONDS, _STOPPING_SECONDS = 0.05, 1.0

_TOO_LONG = later(
    "Your answer was still running after {seconds} s. Does a loop or a generator never end? "
    "In tf.data, does a filter let nothing through, after a repeat() that never stops?"
)
_TOO_LARGE = later(
    "Your answer had taken {gigabytes} GB of memory, and was still going. "
    "Does a loop or a generator never end?"
)
_STILL_RUNNING = later(
    "It is stuck where it cannot be interrupted, and goes on in the background. "
    "Save your work, and restart the kernel."
)


class _Stop(BaseException):
    """Not an Exception, so that an answer's `except Exception` lets it through."""


class _Job(threading.Thread):
    """A thread can be left behind when it is stuck in C++, as an endless tf.data filter is."""

    def __init__(self, work: Callable[[], str]) -> None:
        super().__init__(daemon=True)
        self.work = work
        self.result = ""
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            self.result = self.work()
        except BaseException as error:
            self.error = error

    def frames(self) -> list[tuple[FrameType, int]]:
        """Where it is now, innermost first."""
        frame = sys._current_frames().get(self.ident or 0)
        return list(walk_stack(frame)) if frame else []

    def stop(self) -> None:
        give_up = time.monotonic() + _STOPPING_SECONDS
        while self.is_alive() and time.monotonic() < give_up:
            thread = ctypes.c_ulong(self.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Stop))
            self.join(_POLL_SECONDS)


class Runaway(Exception):
    """The answer passed a limit. `frames` is where it was then, innermost first."""

    frames: list[tuple[FrameType, int]]


def within_limits(work: Callable[[], str]) -> str:
    """Return what `work` returns, or raise what it raises, or `Runaway`."""
    job = _Job(work)
    # This deadline never comes. It is here to end the processes that the answer starts.
    with deadline(math.inf):
        job.start()
        try:
            excess = _wait_for(job)
            frames = job.frames()
        finally:
            job.stop()
    if excess:
        if job.is_alive():
            excess += "\n" + say(_STILL_RUNNING)
        runaway = Runaway(excess)
        runaway.frames = frames
        raise runaway
    if job.error:
        raise job.error
    return job.result


def _wait_for(job: _Job) -> str | None:
    """Return the sentence for the limit that the job passes, if it passes one."""
    process = psutil.Process()
    most_memory = process.memory_info().rss + GIGABYTES * 2**30
    due = time.monotonic() + SECONDS
    while job.is_alive():
        if time.monotonic() > due:
            return say(_TOO_LONG, seconds=SECONDS)
        if process.memory_info().rss > most_memory:
            return say(_TOO_LARGE, gigabytes=GIGABYTES)
        job.join(_POLL_SECONDS)
    return None


class _Start(io.StringIO):
    """Keeps the start of what is written to it."""

    def write(self, text: str) -> int:
        room = _PRINTED_CHARACTERS + 1 - self.tell()
        super().write(text[:room])
        return len(text)


@contextmanager
def brief_printing() -> Iterator[None]:
    """An answer is called many times, and what it prints would push the verdict off the screen."""
    with redirect_stdout(_Start()) as printed:
        yield
    lines = printed.getvalue().splitlines()
    for line in lines[:_PRINTED_LINES]:
        print(line)
    if len(lines) > _PRINTED_LINES or printed.tell() > _PRINTED_CHARACTERS:
        print(
            say("(Your code printed more. To see it all, call your function in a cell of its own.)")
        )
