"""Measure a training loop and the stages that feed it. Workers import this, so it stays light."""

import json
import os
import shutil
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from wellfed._language import say, say_count

WAIT, TRAIN = "wait", "train"
Step = Callable[[Any], Any] | float

# One clock for every process of a machine, on Linux, macOS and Windows.
_now = time.perf_counter


class Span(NamedTuple):
    """Times are seconds since the loop began. `worker` is a DataLoader worker's id, or None."""

    name: str
    start: float
    end: float
    worker: int | None = None


@dataclass(frozen=True, repr=False)
class Run:
    """What `Trace.measure` saw. The loop's own spans are named "wait" and "train".

    >>> run = Run((Span("read", 0, 2), Span("read", 1, 3), Span("train", 2, 4)), epoch_ends=(4,))
    >>> run.seconds, run.count("read"), run.total("read"), run.at_once("read")
    (4, 2, 4, 2)
    >>> run.overlap("read", "train")
    1
    """

    spans: tuple[Span, ...]
    epoch_ends: tuple[float, ...]

    @property
    def seconds(self) -> float:
        """How long all the epochs took."""
        return self.epoch_ends[-1]

    def count(self, name: str) -> int:
        """How many spans have this name."""
        return sum(span.name == name for span in self.spans)

    def total(self, name: str) -> float:
        """The seconds of all the spans with this name, added up."""
        return sum(span.end - span.start for span in self.spans if span.name == name)

    def at_once(self, name: str) -> int:
        """The most spans with this name that ran at one moment."""
        return max((running[name] for _, running in self._stretches(name)), default=0)

    def overlap(self, one: str, other: str) -> float:
        """The seconds during which both stages were running."""
        stretches = self._stretches(one, other)
        return sum(seconds for seconds, running in stretches if all(running.values()))

    def _stretches(self, *names: str) -> Iterator[tuple[float, dict[str, int]]]:
        spans = [span for span in self.spans if span.name in names]
        changes = [(s.start, 1, s.name) for s in spans] + [(s.end, -1, s.name) for s in spans]
        running, last = dict.fromkeys(names, 0), 0.0
        for moment, change, name in sorted(changes):
            if moment > last:
                yield moment - last, running
            running[name] += change
            last = moment

    def __repr__(self) -> str:
        return say_count(
            "{count:,} batch in {seconds:.2f} s, of which the loop waited {waited:.2f} s",
            "{count:,} batches in {seconds:.2f} s, of which the loop waited {waited:.2f} s",
            self.count(TRAIN),
            seconds=self.seconds,
            waited=self.total(WAIT),
        )


class Trace:
    """A probe. Wrap each stage of a pipeline in `span`, then `measure` a loop over the pipeline.

    It works from any thread. To use it in DataLoader workers, keep it as an attribute of the
    Dataset: a spawned worker that makes a Trace of its own reports to nobody.

    >>> trace = Trace()
    >>> def batches():
    ...     for batch in range(3):
    ...         with trace.span("read"):
    ...             time.sleep(0.01)
    ...         yield batch
    >>> run = trace.measure(batches(), step=0.01)
    >>> run.count("read"), run.count("train"), run.overlap("read", "train")
    (3, 3, 0)
    """

    def __init__(self) -> None:
        # The folder exists only during measure(). Its name is all that a worker needs.
        self._folder = Path(tempfile.gettempdir(), f"wellfed-trace-{uuid.uuid4().hex}")

    @contextmanager
    def span(self, name: str) -> Iterator[None]:
        """Time a block. Outside `measure`, nothing is recorded.

        tf.data runs a mapped function's Python only once, so there a span belongs inside
        `tf.numpy_function` or a generator.
        """
        if not isinstance(name, str):
            raise TypeError(
                say('A span\'s name is a string such as "read", not {name!r}.', name=name)
            )
        if name in (WAIT, TRAIN):
            raise ValueError(
                say("measure() records {name!r} itself. Give this span another name.", name=name)
            )
        start = _now()
        try:
            yield
        finally:
            line = json.dumps(Span(name, start, _now(), _worker_id()))
            # A file for each thread, since appending is not atomic on Windows.
            path = self._folder / f"{os.getpid()}-{threading.get_ident()}"
            with suppress(FileNotFoundError, PermissionError), path.open("ab") as file:
                file.write(f"{line}\n".encode("ascii"))

    def measure(
        self, pipeline: Iterable[Any], step: Step = 0.0, *, epochs: int = 1, max_batches: int = 1000
    ) -> Run:
        """Run a training loop over the pipeline, and return what happened when.

        `step` is called with each batch; a number stands for a step of that many seconds. An
        epoch stops after `max_batches`. Each call starts a new record.
        """
        train = _as_function(step)
        if epochs < 1 or max_batches < 1:
            raise ValueError(
                say(
                    "epochs and max_batches start at 1, not {value}.",
                    value=min(epochs, max_batches),
                )
            )
        with self._recording():
            began, spans, ends = _now(), [], []
            for epoch in range(1, epochs + 1):
                spans += _run_epoch(pipeline, train, epoch, max_batches)
                ends.append(spans[-1].end - began)
            spans += self._recorded()
        shifted = (s._replace(start=s.start - began, end=s.end - began) for s in spans)
        inside = (span for span in shifted if 0 <= span.start <= ends[-1])
        return Run(tuple(sorted(inside, key=lambda span: span.start)), tuple(ends))

    @contextmanager
    def _recording(self) -> Iterator[None]:
        try:
            self._folder.mkdir(mode=0o700)
        except FileExistsError:
            raise RuntimeError(
                say("This Trace is already measuring. Make a second Trace.")
            ) from None
        try:
            yield
        finally:
            # A stage that is still running may add a file, or hold one open, as we delete.
            for _ in range(100):
                shutil.rmtree(self._folder, ignore_errors=True)
                if not self._folder.exists():
                    break
                time.sleep(0.01)

    def _recorded(self) -> Iterator[Span]:
        for path in self._folder.iterdir():
            *whole_lines, _ = path.read_bytes().split(b"\n")
            yield from (Span(*json.loads(line)) for line in whole_lines)


def _as_function(step: Step) -> Callable[[Any], Any]:
    if callable(step):
        return step
    if not (isinstance(step, Real) and 0 <= step < float("inf")):
        raise ValueError(
            say("step is a function of one batch, or a number of seconds, not {step!r}.", step=step)
        )
    return lambda _: time.sleep(float(step))


def _run_epoch(
    pipeline: Iterable[Any], train: Callable[[Any], Any], epoch: int, max_batches: int
) -> list[Span]:
    spans, asked = [], _now()
    for batch in islice(pipeline, max_batches):
        arrived = _now()
        train(batch)
        done = _now()
        spans += [Span(WAIT, asked, arrived), Span(TRAIN, arrived, done)]
        asked = done
    if not spans:
        raise ValueError(
            say(
                "The pipeline gave no batch in epoch {epoch}. An iterator can be read only once: "
                "pass the dataset, loader or list itself.",
                epoch=epoch,
            )
        )
    return [*spans, Span(WAIT, asked, _now())]


def _worker_id() -> int | None:
    ask = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    worker = ask() if ask else None
    return worker.id if worker else None
