"""Checkers for lesson 16: workers. None starts a process."""

import io
import math
import pickle
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import islice
from numbers import Real
from types import FunctionType, SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from wellfed._language import say, say_count
from wellfed.exercises._judging import NotAttempted, NotYet, attempt


def collate(samples: list[str], width: int) -> list[str]:
    """What exercise 16.1 is given: a function that lives in a file."""
    return [sample.ljust(width, ".") for sample in samples]


class _AsForSpawn(pickle.Pickler):
    """Refuses the functions and classes that a new Python could not import."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, FunctionType | type):
            return NotImplemented
        if value.__name__ == "<lambda>":
            cause = say("A lambda has no name that a worker could import.")
        elif "<locals>" in value.__qualname__:
            cause = say(
                "{name} exists only inside your function, so no worker can import it.",
                name=value.__name__,
            )
        elif value.__module__ == "__main__":
            cause = say(
                "{name} is defined in this notebook, which a worker cannot import.",
                name=value.__name__,
            )
        else:
            return NotImplemented
        raise NotYet(
            "{cause}\nWhich object from functools can hold a function and an argument?", cause=cause
        )


def with_width(answer: Any) -> str:
    for samples, width in ((["a", "bc"], 4), (["def"], 7)):
        result = attempt(answer, collate, width)
        if not callable(result):
            raise NotYet(
                "Return something that a loader can call. You returned {result!r}.", result=result
            )
        if result is collate:
            raise NotYet(
                "That is collate itself, and a loader would call it without a width.\n"
                "Which object from functools can hold a function and an argument?"
            )
        sent = io.BytesIO()
        _AsForSpawn(sent).dump(result)
        try:
            batch = pickle.loads(sent.getvalue())(samples)
        except (TypeError, AttributeError):
            raise NotYet(
                "It can be sent, but fails when it is called with the samples alone.\n"
                "`samples` is the first argument of collate. Is the width passed by its name?"
            ) from None
        if not isinstance(batch, list) or batch != collate(samples, width):
            raise NotYet(
                "With a width of {width}, the batch should be {expected}, and yours is {batch}. "
                "Use the width that you are given.",
                width=width,
                expected=collate(samples, width),
                batch=batch,
            )
    return say(
        "It holds an importable function and plain data, so a spawned worker can rebuild it."
    )


def enough_workers(answer: Any) -> str:
    cases = [
        (120, 0, 40, 2), (100, 0, 30, 8), (20, 70, 30, 16), (0, 80, 10, 4),
        (60, 60, 10, 2), (5, 5, 50, 4), (90, 40, 15, 2), (0, 0, 10, 1),
    ]  # fmt: skip
    for wait, compute, step, cores in cases:
        got = attempt(answer, wait, compute, step, cores)
        if getattr(got, "ndim", None) == 0:
            got = got.item()
        if not isinstance(got, Real):
            raise NotYet("Return one number of workers. You returned {got!r}.", got=got)
        exact = (wait + compute) / max(Fraction(step), Fraction(compute, cores))
        if got == (right := max(1, math.ceil(exact))):
            continue
        if got < 1:
            cause = say("The answer is at least 1.")
        elif exact % 1 and math.floor(exact) <= float(got) < right:
            cause = say("Workers come in whole numbers, and must keep up. Which way do you round?")
        elif got == math.ceil((wait + compute) / step):
            cause = say(
                "That many would keep up with the step if each had a core. What can the cores do?"
            )
        elif got == cores < right:
            cause = say(
                "A worker that waits needs no core, so more workers than cores can still help."
            )
        else:
            cause = say(
                "Find the best possible pace first. One worker needs wait + compute ms a batch."
            )
        raise NotYet(
            "For wait={wait}, compute={compute}, step={step} and cores={cores}, you gave {got}, "
            "but the smallest number that is enough is {expected}.",
            cause,
            wait=wait,
            compute=compute,
            step=step,
            cores=cores,
            got=got,
            expected=right,
        )
    return say("Workers help until the step or the cores set the pace, whichever is slower.")


@contextmanager
def _as_worker(worker: SimpleNamespace | None) -> Iterator[None]:
    """Set what `get_worker_info` returns, however the answer has imported it."""
    with patch("torch.utils.data._utils.worker._worker_info", worker):
        yield


def my_rows(answer: Any) -> str:
    for sizes, count in (([3, 1, 4, 2, 5], 2), ([2] * 10, 4), ([4, 3], 3), ([2, 3, 1], 0)):
        rows = {f"part{n}": [f"part{n}:{i}" for i in range(size)] for n, size in enumerate(sizes)}
        shares = [_read_as(answer, rows, number, count) for number in range(max(count, 1))]
        seen = Counter(row for yielded, _ in shares for row in yielded)
        if max(seen.values(), default=0) > 1:
            row, times = seen.most_common(1)[0]
            raise NotYet(
                "With {files} files and {workers} workers, the row {row!r} came {times} times.\n"
                "Every worker runs your code. How does each know which part is its own?",
                files=len(rows),
                workers=count,
                row=row,
                times=times,
            )
        if lost := [row for part in rows.values() for row in part if row not in seen]:
            evidence = say_count(
                "With {files} files and {workers} workers, {count} row never came: {row!r}.",
                "With {files} files and {workers} workers, {count} rows never came, "
                "such as {row!r}.",
                len(lost),
                files=len(rows),
                workers=count,
                row=lost[0],
            )
            raise NotYet(
                "{evidence}\n"
                "Does every file belong to some worker, also when they do not divide evenly?",
                evidence=evidence,
            )
        opened = [len(files) for _, files in shares]
        if sum(opened) > len(rows):
            raise NotYet(
                "With {files} files and {workers} workers, the rows are right, "
                "but files were opened {times} times.\n"
                "Divide the files among the workers, and not their rows.",
                files=len(rows),
                workers=count,
                times=sum(opened),
            )
        if max(opened) - min(opened) > 1:
            raise NotYet(
                "With {files} files and {workers} workers, they opened {opened} files. "
                "Share them more evenly.\n"
                "What if the workers took the files in turns?",
                files=len(rows),
                workers=count,
                opened=opened,
            )
    return say(
        "Each file is opened by one worker, so every row comes once and no reading is wasted."
    )


def _read_as(
    answer: Any, rows: dict[str, list[str]], number: int, count: int
) -> tuple[list[str], list[str]]:
    opened = []

    def read(file: str) -> Iterator[str]:
        opened.append(file)
        return iter(rows[file])

    with _as_worker(SimpleNamespace(id=number, num_workers=count, seed=number) if count else None):
        try:
            result = attempt(answer, list(rows), read)
            yielded = list(islice(result, 1000)) if isinstance(result, Iterable) else [result]
        except AttributeError as error:
            if count or "NoneType" not in str(error):
                raise
            raise NotYet(
                "It works in workers. But in the main process, get_worker_info() returns None.\n"
                "Which files should be read there?"
            ) from None
    if any(row is ... for row in yielded):
        raise NotAttempted
    if not all(isinstance(row, str) and ":" in row for row in yielded):
        raise NotYet("Yield single rows, and not files: `yield from read(file)` does that.")
    return yielded, opened


def reseed(answer: Any) -> str:
    if not callable(answer):
        raise NotYet("Pass the function's name to wf.check, without calling it.")
    first, again, next_epoch = (
        [_draws(answer, number, base + number) for number in range(3)]
        for base in (2**62 + 11, 2**62 + 11, 2**61 + 500)
    )
    if len(set(first)) < len(first):
        raise NotYet(
            "Two workers drew the same numbers: {draws}.\n"
            "Does the seed of the copy's `rng` differ from one worker to the next?",
            draws=list(first[0][:3]),
        )
    if first != again:
        raise NotYet(
            "The draws differ, but a second run with the same loader seed gave other ones.\n"
            "A generator with no seed cannot be repeated. Which seed has the loader provided?"
        )
    if set(first) & set(next_epoch):
        raise NotYet(
            "The workers differ, but the next epoch's workers drew the same numbers again.\n"
            "A worker's id is the same in every epoch. What changes?"
        )
    return say(
        "Each worker draws its own numbers in each epoch, and the loader's seed repeats the run."
    )


def _draws(answer: Any, number: int, seed: int) -> tuple[int, ...]:
    dataset = SimpleNamespace(rng=np.random.default_rng(0))
    worker = SimpleNamespace(id=number, num_workers=3, seed=seed, dataset=dataset)
    with _as_worker(worker), _global_generators_seeded(seed):
        answer(number)
    if dataset.rng is ...:
        raise NotAttempted
    if not isinstance(dataset.rng, np.random.Generator):
        raise NotYet("`rng` should be a generator, as np.random.default_rng(seed) returns it.")
    return tuple(dataset.rng.integers(1_000_000, size=8).tolist())


@contextmanager
def _global_generators_seeded(seed: int) -> Iterator[None]:
    """As a real worker's are, since an answer may take its seed from them."""
    states = random.getstate(), np.random.get_state(), torch.get_rng_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        torch.set_rng_state(states[2])


CHECKERS = {"16.1": with_width, "16.2": enough_workers, "16.3": my_rows, "16.4": reseed}
