import pickle
import subprocess
import sys
import tempfile
import threading
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wellfed.show import Trace
from wellfed.show._trace import Run, Span

WORKERS = """
import sys
from torch.utils.data import DataLoader
import wellfed as wf

class Rows:
    def __init__(self, trace):
        self.trace = trace
    def __len__(self):
        return 4
    def __getitem__(self, index):
        assert "matplotlib" not in sys.modules
        with self.trace.span("read"):
            return index

if __name__ == "__main__":
    trace = wf.show.Trace()
    loader = DataLoader(
        Rows(trace), num_workers=2, multiprocessing_context="spawn", persistent_workers=True
    )
    for run in [trace.measure(loader), trace.measure(loader)]:
        steps = [span for span in run.spans if span.name == "train"]
        for worker in (0, 1):
            reads = [span for span in run.spans if span.worker == worker]
            # On a shared clock, each read falls between the loop's start and its own step.
            pairs = zip(reads, steps[worker::2], strict=True)
            assert all(0 < read.start <= read.end <= step.start for read, step in pairs)
    print(wf.show.timeline(run))
"""


@pytest.fixture
def trace(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield Trace()
    assert not list(tmp_path.glob("wellfed-trace-*"))


def reads(trace, batches=3, name="read"):
    for batch in range(batches):
        with trace.span(name):
            pass
        yield batch


def test_the_step_gets_every_batch_and_the_loop_is_always_waiting_or_training(trace):
    seen = []
    run = trace.measure([1, 2], seen.append, epochs=2)
    assert seen == [1, 2, 1, 2] and len(run.epoch_ends) == 2
    assert [span.name for span in run.spans] == ["wait", "train", "wait", "train", "wait"] * 2
    assert run.overlap("wait", "train") == 0 and run.seconds == run.spans[-1].end


def test_each_run_holds_only_its_own_spans(trace):
    list(reads(trace))
    assert [trace.measure(reads(trace, n)).count("read") for n in (3, 2)] == [3, 2]


def test_a_copy_reports_to_the_original_under_any_name(trace):
    copy, name = pickle.loads(pickle.dumps(trace)), '读取\n"$x$"'
    assert trace.measure(reads(copy, name=name)).count(name) == 3


def test_an_endless_pipeline_stops(trace):
    assert trace.measure(count(), max_batches=5).count("train") == 5


def test_a_stage_that_outlives_the_run_does_no_harm(trace):
    stop = threading.Event()

    def busy():
        while not stop.is_set():
            list(reads(trace))

    thread = threading.Thread(target=busy)
    thread.start()
    try:
        runs = [trace.measure([1], 0.002) for _ in range(20)]
    finally:
        stop.set()
        thread.join()
    assert all(0 <= span.start <= run.seconds for run in runs for span in run.spans)


def test_an_error_passes_through_and_the_trace_still_works(trace):
    with pytest.raises(ZeroDivisionError):
        trace.measure(reads(trace), lambda batch: 1 / batch)
    assert trace.measure(reads(trace)).count("read") == 3


def test_spans_come_from_tf_datas_threads(trace):
    import tensorflow as tf

    both = threading.Barrier(2, timeout=60)

    def decode(row):
        with trace.span("decode"):
            both.wait()
        return row

    options = tf.data.Options()
    options.threading.private_threadpool_size = 4
    rows = tf.data.Dataset.range(4).with_options(options)
    run = trace.measure(rows.map(lambda n: tf.numpy_function(decode, [n], tf.int64), 2))
    assert (run.count("decode"), run.at_once("decode")) == (4, 2)


def test_spawned_workers_share_the_clock_and_get_a_lane_each(tmp_path, monkeypatch):
    (tmp_path / "workers.py").write_text(WORKERS, encoding="utf-8")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    done = subprocess.run(
        [sys.executable, tmp_path / "workers.py"], capture_output=True, text=True, timeout=280
    )
    assert done.returncode == 0, done.stderr
    lanes = [line.split(",")[0].strip() for line in done.stdout.splitlines()[2:]]
    assert lanes == ["worker 0: read: 2 spans", "worker 1: read: 2 spans"]
    assert not list(tmp_path.glob("wellfed-trace-*"))


def test_importing_it_loads_no_library():
    code = "import sys, wellfed as wf; wf.show.Trace().measure([1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "numpy", "torch", "tensorflow"} & set(loaded)


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 9), st.integers(0, 5))))
def test_figures_agree_with_counting_second_by_second(drawn):
    run = Run(tuple(Span(name, start, start + length) for name, start, length in drawn), (15,))
    a, b = (
        [sum(s.name == name and s.start <= t < s.end for s in run.spans) for t in range(15)]
        for name in "ab"
    )
    assert (run.total("a"), run.at_once("a")) == (sum(a), max(a))
    assert run.overlap("a", "b") == sum(bool(x and y) for x, y in zip(a, b, strict=True))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda trace: trace.measure([]), "no batch in epoch 1"),
        (lambda trace: trace.measure(iter([1]), epochs=2), "epoch 2. An iterator"),
        (lambda trace: trace.measure([1], epochs=0), "start at 1"),
        (lambda trace: trace.measure([1], -1), "number of seconds"),
        (lambda trace: trace.measure([1], "fast"), "number of seconds"),
        (lambda trace: trace.measure([1], lambda _: trace.measure([1])), "already measuring"),
        (lambda trace: list(reads(trace, name="train")), "another name"),
        (lambda trace: list(reads(trace, name=3)), "is a string"),
    ],
)
def test_misuse_is_named(trace, misuse, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        misuse(trace)
