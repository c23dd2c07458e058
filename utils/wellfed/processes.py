"""A time limit for a block that starts processes, and an end to them when the block ends."""

import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from numbers import Real

import psutil

from wellfed._language import say

_POLL_SECONDS, _GRACE_SECONDS = 0.1, 2.0


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise `TimeoutError` if the block takes too long, and leave none of its processes behind.

    However the block ends, every process that it started is stopped, with their descendants. Two
    helpers that Python and PyTorch keep for shared resources stay, and end by themselves. It works
    in the main thread only. It cannot break into a call that ignores Ctrl+C, and looks for new
    processes ten times a second, so it misses one whose parent lives for less than that.

    >>> import subprocess
    >>> with deadline(60):
    ...     child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    >>> child.wait(timeout=10) != 0
    True
    """
    if not (isinstance(seconds, Real) and seconds > 0):
        raise ValueError(
            say("deadline() takes a positive number of seconds, not {given!r}.", given=seconds)
        )
    watcher = _Watcher(seconds)
    previous = signal.signal(signal.SIGINT, watcher.on_interrupt)
    cause = None
    try:
        try:
            watcher.start()
            yield
        finally:
            watcher.block_ended = True
    except BaseException as error:
        if not watcher.late:
            raise
        cause = error
    finally:
        watcher.finish()
        signal.signal(signal.SIGINT, previous or signal.SIG_DFL)
    if watcher.late:
        message = say(
            "The block took over {seconds:g} s, so it and its processes were stopped. "
            "If this machine is only slow, give wf.deadline more seconds.",
            seconds=seconds,
        )
        raise TimeoutError(message) from cause


class _Watcher(threading.Thread):
    """Does the stopping in a thread, where no second Ctrl+C can cut it short."""

    def __init__(self, seconds: float) -> None:
        super().__init__(daemon=True)
        if sys.platform != "win32":
            # Python starts this once for all later workers, so it must count as an older child.
            resource_tracker.ensure_running()
        self.older = set(psutil.Process().children())
        self.started: set[psutil.Process] = set()
        self.due = time.monotonic() + seconds
        self.block_ended = self.late = self.finished = False

    def on_interrupt(self, *_: object) -> None:
        if not self.block_ended:
            raise KeyboardInterrupt

    def run(self) -> None:
        try:
            while not self.block_ended:
                self._running()
                if time.monotonic() > self.due:
                    self.late, self.due = True, time.monotonic() + _GRACE_SECONDS
                    # Both are needed: a loader can be stuck writing to a worker that is dead.
                    _interrupt_main_thread()
                    self._stop_all()
                time.sleep(_POLL_SECONDS)
            self._stop_all()
        finally:
            self.finished = True

    def finish(self) -> None:
        self.block_ended = True
        while self.ident and not self.finished:
            # PyTorch raises this from a signal handler when one of its workers is killed.
            with suppress(RuntimeError):
                while not self.finished:
                    time.sleep(0.01)

    def _running(self) -> list[psutil.Process]:
        """Remember each descendant while it can be found: an orphan is nobody's child."""
        self.started |= set(psutil.Process().children()) - self.older
        for process in list(filter(_is_ours_to_stop, self.started)):
            with suppress(psutil.Error):
                self.started.update(process.children(recursive=True))
        return list(filter(_is_ours_to_stop, self.started))

    def _stop_all(self) -> None:
        for stop in (psutil.Process.terminate, psutil.Process.kill):
            give_up = time.monotonic() + _GRACE_SECONDS
            while (running := self._running()) and time.monotonic() < give_up:
                for process in running:
                    with suppress(psutil.Error):
                        stop(process)
                time.sleep(_POLL_SECONDS)
        # Each exit status is left for its owner to collect. This has multiprocessing do so.
        multiprocessing.active_children()


def _is_ours_to_stop(process: psutil.Process) -> bool:
    try:
        alive = process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        # On macOS, PyTorch needs this for as long as the kernel shares tensors.
        return alive and not process.name().startswith("torch_shm_manag")
    except psutil.Error:
        return False


def _interrupt_main_thread() -> None:
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
