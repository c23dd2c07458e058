"""`deadline` against real processes that hang, fail, linger and are interrupted."""

import signal
import subprocess
import sys
import time

import psutil
import pytest
from torch.utils.data import DataLoader

import wellfed as wf

SLEEP = [sys.executable, "-c", "import time; time.sleep(600)"]
# Like torchrun, it gives its child a session of its own. The child ignores a polite request.
LAUNCHER = """
import subprocess, sys
stubborn = (
    "import os, signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN);"
    "print(os.getpid(), flush=True); time.sleep(600)"
)
subprocess.Popen([sys.executable, "-c", stubborn], start_new_session=True)
sys.stdin.read()
"""
# The worker cannot import this class, and dies before it has read all that the loader writes.
STUCK_LOADER = """
import multiprocessing, torch, wellfed as wf
class Large(list): pass
loader = torch.utils.data.DataLoader(
    Large(range(1_000_000)), num_workers=1, multiprocessing_context="spawn", timeout=1
)
try:
    with wf.deadline(5):
        list(loader)
except (TimeoutError, BrokenPipeError):
    print("stopped", multiprocessing.active_children())
"""


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def start_family():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    launcher = subprocess.Popen([sys.executable, "-c", LAUNCHER], **pipes)
    return launcher, [psutil.Process(launcher.pid), psutil.Process(int(launcher.stdout.readline()))]


def test_a_hang_ends_in_a_timeout():
    with pytest.raises(TimeoutError, match="over 0.5 s"), wf.deadline(0.5):
        child = subprocess.Popen(SLEEP)
        child.wait()
    assert child.wait(timeout=10) != 0


def test_a_block_that_swallows_the_first_interrupt_still_times_out():
    with pytest.raises(TimeoutError), wf.deadline(0.2):
        try:
            time.sleep(600)
        except KeyboardInterrupt:
            time.sleep(600)


def test_a_loader_that_hangs_despite_its_timeout_is_stopped():
    command = [sys.executable, "-c", STUCK_LOADER]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert done.stdout == "stopped []\n", done.stderr


def test_a_failure_is_passed_on_and_stops_children_and_grandchildren():
    with pytest.raises(ZeroDivisionError), wf.deadline(60):
        launcher, family = start_family()
        assert all(map(alive, family))
        raise ZeroDivisionError
    assert not any(map(alive, family))
    launcher.communicate()


def test_an_interrupt_is_passed_on_and_stops_them_too():
    with pytest.raises(KeyboardInterrupt), wf.deadline(60):
        launcher, family = start_family()
        signal.raise_signal(signal.SIGINT)
        time.sleep(600)
    assert not any(map(alive, family))
    launcher.communicate()


def test_an_orphan_is_stopped():
    with wf.deadline(60):
        launcher, (_, orphan) = start_family()
        time.sleep(2)
        launcher.stdin.close()
        assert launcher.wait() == 0 and alive(orphan)
    assert not alive(orphan)
    launcher.stdout.close()


@pytest.mark.parametrize("batches_read", [0, 3], ids=["still starting", "idle"])
def test_persistent_workers_are_stopped_and_the_next_loader_works(batches_read):
    options = {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": True}
    with wf.deadline(120):
        older = set(psutil.Process().children())
        batches = iter(DataLoader(range(3), **options))
        assert [int(next(batches)) for _ in range(batches_read)] == list(range(batches_read))
        workers = set(psutil.Process().children()) - older
    assert workers and not any(map(alive, workers))
    with wf.deadline(120):
        assert [int(batch) for batch in DataLoader(range(3), **options)] == [0, 1, 2]


def test_an_older_child_and_the_interrupt_handler_are_left_as_they_were():
    handler = signal.getsignal(signal.SIGINT)
    with wf.deadline(60):
        older = subprocess.Popen(SLEEP)
        with wf.deadline(60):
            newer = subprocess.Popen(SLEEP)
        assert newer.wait(timeout=10) != 0 and older.poll() is None
    assert older.wait(timeout=10) != 0
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), "10", None])
def test_a_bad_limit_is_refused(seconds):
    with pytest.raises(ValueError, match="positive number of seconds"), wf.deadline(seconds):
        pass
