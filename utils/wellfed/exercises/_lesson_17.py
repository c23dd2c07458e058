"""Checkers for lesson 17: ranks and resuming."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice, product
from numbers import Real
from statistics import mean
from typing import Any
from unittest.mock import patch

import cloudpickle
import numpy as np

from wellfed._language import say, say_count
from wellfed.exercises._judging import NotAttempted, NotYet, attempt

_ANOTHER_PROCESS = """
import json, pickle, sys
result = pickle.load(sys.stdin.buffer)()
print("\\n" + json.dumps(result))
"""  # not a message
# For each rank, the sizes of its batches.
_SHARES = ([[3, 3, 3, 2], [3, 1]], [[2], [4, 4], [4, 4, 1]], [[4, 2], [4, 3]], [[5, 5], []])
_MOST_CALLS = 50


def overall_accuracy(answer: Any) -> str:
    cases = [
        [[(0, True), (2, True), (4, False)], [(1, False)]],
        [[(0, True), (4, False)], [(1, True), (0, True)], [(2, False), (1, True)], [(3, False)]],
        [[(70, False), (12, True), (70, False)], [], [(5, True), (31, True), (8, True)]],
    ]
    for results in cases:
        got = attempt(answer, [list(rank) for rank in results])
        if getattr(got, "ndim", None) == 0:
            got = got.item()
        if not isinstance(got, Real):
            raise NotYet("Return one number from 0 to 1. You returned {got!r}.", got=got)
        pairs = [pair for rank in results for pair in rank]
        right = mean(map(float, dict(pairs).values()))
        if _near(got, right):
            continue
        if _near(got, mean(float(correct) for _, correct in pairs)):
            cause = say("Some rows were scored more than once. How often should each id count?")
        elif _near(got, mean(mean(float(c) for _, c in rank) for rank in results if rank)):
            cause = say(
                "That is the mean of the ranks' accuracies. Do all ranks have equally many rows?"
            )
        elif _near(got, 100 * right):
            cause = say("That is a percentage. Return a number from 0 to 1.")
        else:
            cause = say(
                "Count each id once. Divide the number of correct ids by the number of ids."
            )
        raise NotYet(
            "For {results}, you gave {got:.3f}, and one process finds {expected:.3f}.",
            cause,
            results=results,
            got=float(got),
            expected=right,
        )
    return say("Every row counts once, so the score does not depend on the number of ranks.")


def _near(one: Any, other: float) -> bool:
    return abs(one - other) < 1e-6


def row_generator(answer: Any) -> str:
    owners: dict[tuple[int, ...], tuple[int, int, int]] = {}
    rows = (0, 1, 2, 10, 11, 100, 1000, 2500, 10_000, 100_000, 1_000_000)
    for key in product((0, 1, 2), (0, 1, 2, 11), rows):
        draws = _draws(answer, key)
        if draws != _draws(answer, key):
            raise NotYet(
                "Two calls with (seed, epoch, row_id) = {key} gave different draws, "
                "as a resumed run would.\n"
                "Make a new generator in each call, from those numbers alone.",
                key=key,
            )
        if (other := owners.setdefault(draws, key)) == key:
            continue
        names = zip(("seed", "epoch", "row_id"), key, other, strict=True)
        differing = [name for name, one, two in names if one != two]
        if len(differing) == 1:
            cause = say("Does `{name}` reach the generator?", name=differing[0])
        else:
            cause = say(
                "Arithmetic can turn different numbers into the same seed. Keep them apart."
            )
        raise NotYet(
            "(seed, epoch, row_id) = {other} and {key} give the same draws.",
            cause,
            other=other,
            key=key,
        )
    _require_same_in_another_process(lambda: _draws(answer, (1, 2, 3)))
    return say("The draws depend on the seed, the epoch and the row, and on no worker or restart.")


def _draws(answer: Any, key: tuple[int, int, int]) -> tuple[int, ...]:
    generator = attempt(answer, *key)
    if not isinstance(generator, np.random.Generator):
        raise NotYet("Return the generator itself, as np.random.default_rng(...) makes it.")
    return tuple(generator.integers(2**32, size=4).tolist())


def _require_same_in_another_process(compute: Callable[[], tuple[Any, ...]]) -> None:
    """Ranks are separate Pythons, and each hashes strings in its own way."""
    other_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    env = {**os.environ, "PYTHONHASHSEED": other_seed, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", _ANOTHER_PROCESS]
    done = subprocess.run(command, input=cloudpickle.dumps(compute), env=env, capture_output=True)
    if done.returncode:
        error = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise NotYet(
            "It works here, but failed in another process: {error}\n"
            "Does it use anything besides its arguments and the lesson's imports?",
            error=error,
        )
    if json.loads(done.stdout.splitlines()[-1]) != list(compute()):
        raise NotYet(
            "It repeats itself here, but gave another result in another process, as on another "
            "rank or after a restart.\nThe hash() of a string and the order of a set of strings "
            "differ between processes. Does your function use either?"
        )


def shard_order(answer: Any) -> str:
    for count in (20, 33):
        files = [f"{number:02}.parquet" for number in range(count)]
        orders = [_order(answer, files, epoch) for epoch in range(4)]
        for epoch, order in enumerate(orders):
            if order != _order(answer, files, epoch):
                raise NotYet(
                    "Two ranks got different orders in epoch {epoch}, "
                    "so their shares would overlap.\n"
                    "What do all ranks know, to seed the shuffle with?",
                    epoch=epoch,
                )
            if order != _order(answer, files[1::2] + files[::2], epoch):
                raise NotYet(
                    "A machine that found the files in another order got another list.\n"
                    "The same shuffle of two different lists differs. What must come before it?"
                )
        if len(set(orders)) < len(orders):
            raise NotYet("Two epochs got the same order. Does the shuffle depend on `epoch`?")
    _require_same_in_another_process(lambda: _order(answer, files, 1))
    return say(
        "All ranks agree on the order without talking to each other, and each epoch has its own."
    )


def _order(answer: Any, files: list[str], epoch: int) -> tuple[str, ...]:
    def call(*args: Any) -> Any:
        if (result := answer(*args)) is None:
            raise NotYet(
                "Your function returned None, as `shuffle` does: it changes a list in place.\n"
                "Do you return the list itself?"
            )
        return result

    result = attempt(call if callable(answer) else answer, list(files), epoch)
    order = tuple(map(str, result)) if isinstance(result, Iterable) else ()
    if sorted(order) != sorted(files):
        raise NotYet(
            "Return each of the {count} file names exactly once. "
            "Your result has {found} of them, in {places} places.",
            count=len(files),
            found=len(set(order) & set(files)),
            places=len(order),
        )
    return order


class _Waiting(BaseException):
    """Ends a rank's turn at an all-reduce that the others have yet to join."""


@dataclass
class _Rank:
    """What one rank did, as far as the all-reduces so far let it get."""

    read: list[dict[str, Any]] = field(default_factory=list)
    steps: list[Any] = field(default_factory=list)
    offer: Any = None
    operation: Any = None


def stop_together(answer: Any) -> str:
    for shares in _SHARES:
        counts = [len(sizes) for sizes in shares]
        for number, rank in enumerate(_run_together(answer, shares)):
            if len(rank.steps) != min(counts):
                evidence = say_count(
                    "With {batches} batches on the ranks, all should stop after {count} step, "
                    "but rank {rank} took {taken}.",
                    "With {batches} batches on the ranks, all should stop after {count} steps, "
                    "but rank {rank} took {taken}.",
                    min(counts),
                    batches=counts,
                    rank=number,
                    taken=len(rank.steps),
                )
                raise NotYet(
                    "{evidence}\nHow does a rank learn that any one of them has run out?",
                    evidence=evidence,
                )
            for (_, rows), sizes in zip(rank.steps, zip(*shares, strict=False), strict=True):
                if np.asarray(rows).tolist() != sum(sizes):
                    raise NotYet(
                        "For batches of {sizes} rows, rank {rank} yielded rows = {rows}.\n"
                        "The loss is divided by the rows of all ranks together.",
                        sizes=list(sizes),
                        rank=number,
                        rows=rows,
                    )
    return say(
        "Every rank makes the same all-reduces, so all stop at one step and none is left waiting."
    )


def _run_together(answer: Any, shares: list[list[int]]) -> list[_Rank]:
    """Replay every rank from its start, each time with the result of one more all-reduce."""
    results: list[Any] = []
    while len(results) < _MOST_CALLS:
        ranks = [_replay(answer, shares, number, results) for number in range(len(shares))]
        waiting = [rank.offer is not None for rank in ranks]
        if not any(waiting):
            return ranks
        if not all(waiting):
            raise NotYet(
                "With {batches} batches on the ranks, the job would hang: "
                "rank {waiting} waits in an all-reduce, and rank {gone} has left.\n"
                "What must a rank still do when its loader has run out?",
                batches=[len(sizes) for sizes in shares],
                waiting=waiting.index(True),
                gone=waiting.index(False),
            )
        results.append(_reduced(ranks))
    raise NotYet(
        "The ranks made {count} all-reduces and had not stopped. When does your loop end?",
        count=_MOST_CALLS,
    )


def _reduced(ranks: list[_Rank]) -> Any:
    import torch
    from torch.distributed import ReduceOp

    if len({(rank.offer.shape, rank.offer.dtype) for rank in ranks}) > 1:
        raise NotYet(
            "The ranks put {tensors} into one all-reduce.\n"
            "Their tensors must have the same shape and dtype.",
            tensors=[rank.offer for rank in ranks],
        )
    functions = {ReduceOp.MIN: torch.minimum, ReduceOp.MAX: torch.maximum}
    functions |= {ReduceOp.SUM: torch.add, ReduceOp.PRODUCT: torch.mul}
    if ranks[0].operation not in functions:
        raise NotYet("The checker can play the operations SUM, PRODUCT, MIN and MAX. Use one.")
    return reduce(functions[ranks[0].operation], [rank.offer for rank in ranks])


def _replay(answer: Any, shares: list[list[int]], number: int, results: list[Any]) -> _Rank:
    import torch.distributed as dist

    rank, known = _Rank(), list(results)

    def all_reduce(tensor: Any, op: Any = dist.ReduceOp.SUM) -> None:
        if not known:
            rank.offer, rank.operation = tensor.clone(), op
            raise _Waiting
        tensor.copy_(known.pop(0))

    played: dict[str, Any] = {"get_rank": lambda: number, "get_world_size": lambda: len(shares)}
    with patch.multiple(dist, all_reduce=all_reduce, **played):
        try:
            for step in islice(attempt(answer, _loader(shares[number], rank)), _MOST_CALLS):
                _require_the_batch_just_read(step, rank)
                rank.steps.append(step)
        except _Waiting:
            pass
    return rank


def _loader(sizes: list[int], rank: _Rank) -> Iterator[dict[str, Any]]:
    import torch

    for size in sizes:
        pixels, labels = torch.zeros(size, 28 * 28), torch.zeros(size, dtype=torch.int64)
        batch = {"ids": list(range(size)), "pixels": pixels, "labels": labels, "worker": 0}
        rank.read.append(batch)
        yield batch


def _require_the_batch_just_read(step: Any, rank: _Rank) -> None:
    if step is ...:
        raise NotAttempted
    if not (isinstance(step, tuple | list) and len(step) == 2):
        raise NotYet("Yield two things for each step, as in_step does: `yield batch, rows`.")
    if len(rank.read) > len(rank.steps) + 1:
        raise NotYet(
            "By step {step}, you had read {count} batches. "
            "A checkpoint would count them all as done.\n"
            "Can you decide with only the current batch in hand?",
            step=len(rank.steps) + 1,
            count=len(rank.read),
        )
    if len(rank.read) <= len(rank.steps):
        raise NotYet(
            "A rank that had run out took another step.\n"
            "Do the ranks stop when all of them have run out, or when any has?"
        )
    if not (isinstance(step[0], dict) and step[0].get("pixels") is rank.read[-1]["pixels"]):
        raise NotYet("Yield the loader's own batch first, and the number of rows second.")


CHECKERS = {
    "17.1": overall_accuracy,
    "17.2": row_generator,
    "17.3": shard_order,
    "17.4": stop_together,
}
