"""Checkers for lesson 17: ranks and resuming. None starts a process."""

from collections.abc import Iterable
from itertools import product
from numbers import Real
from statistics import mean
from typing import Any

import numpy as np

from wellfed.exercises._judging import NotYet, attempt


def overall_accuracy(answer: Any) -> str:
    cases = [
        [[(0, True), (2, True), (4, False)], [(1, False)]],
        [[(0, True), (4, False)], [(1, True), (0, True)], [(2, False), (1, True)], [(3, False)]],
        [[(70, False), (12, True), (70, False)], [], [(5, True), (31, True), (8, True)]],
    ]
    for results in cases:
        got = attempt(answer, [list(rank) for rank in results])
        if not isinstance(got, Real):
            raise NotYet(f"Return one number from 0 to 1. You returned {got!r}.")
        pairs = [pair for rank in results for pair in rank]
        right = mean(map(float, dict(pairs).values()))
        if _near(got, right):
            continue
        if _near(got, mean(float(correct) for _, correct in pairs)):
            cause = "Some rows were scored more than once. How often should each id count?"
        elif _near(got, mean(mean(float(c) for _, c in rank) for rank in results if rank)):
            cause = (
                "That is the mean of the ranks' accuracies. Do all ranks have equally many rows?"
            )
        elif _near(got, 100 * right):
            cause = "That is a percentage. Return a number from 0 to 1."
        else:
            cause = "Count each id once. Divide the number of correct ids by the number of ids."
        raise NotYet(
            f"For {results}, you gave {float(got):.3f}, and one process finds {right:.3f}.\n{cause}"
        )
    return "Every row counts once, so the score does not depend on the number of ranks."


def _near(one: Any, other: float) -> bool:
    return abs(one - other) < 1e-6


def row_generator(answer: Any) -> str:
    owners: dict[tuple[int, ...], tuple[int, int, int]] = {}
    rows = (0, 1, 2, 10, 11, 100, 1000, 2500, 10_000, 100_000, 1_000_000)
    for key in product((0, 1, 2), (0, 1, 2, 11), rows):
        draws = _draws(answer, key)
        if draws != _draws(answer, key):
            raise NotYet(
                f"Two calls with (seed, epoch, row_id) = {key} gave different draws, as a resumed "
                "run would.\nMake a new generator in each call, from those numbers alone."
            )
        if (other := owners.setdefault(draws, key)) == key:
            continue
        names = zip(("seed", "epoch", "row_id"), key, other, strict=True)
        differing = [name for name, one, two in names if one != two]
        cause = (
            f"Does `{differing[0]}` reach the generator?"
            if len(differing) == 1
            else "Arithmetic can turn different numbers into the same seed. Keep them apart."
        )
        raise NotYet(f"(seed, epoch, row_id) = {other} and {key} give the same draws.\n{cause}")
    return "The draws depend on the seed, the epoch and the row, and on no worker or restart."


def _draws(answer: Any, key: tuple[int, int, int]) -> tuple[int, ...]:
    generator = attempt(answer, *key)
    if not isinstance(generator, np.random.Generator):
        raise NotYet("Return the generator itself, as np.random.default_rng(...) makes it.")
    return tuple(generator.integers(2**32, size=4).tolist())


def shard_order(answer: Any) -> str:
    for count in (20, 33):
        files = [f"{number:02}.parquet" for number in range(count)]
        orders = [_order(answer, files, epoch) for epoch in range(4)]
        for epoch, order in enumerate(orders):
            if order != _order(answer, files, epoch):
                raise NotYet(
                    f"Two ranks got different orders in epoch {epoch}, so their shares would "
                    "overlap.\nWhat do all ranks know, to seed the shuffle with?"
                )
            if order != _order(answer, files[1::2] + files[::2], epoch):
                raise NotYet(
                    "A machine that found the files in another order got another list.\n"
                    "The same shuffle of two different lists differs. What must come before it?"
                )
        if len(set(orders)) < len(orders):
            raise NotYet("Two epochs got the same order. Does the shuffle depend on `epoch`?")
    return "All ranks agree on the order without talking to each other, and each epoch has its own."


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
            f"Return each of the {len(files)} file names exactly once. Your result has "
            f"{len(set(order) & set(files))} of them, in {len(order)} places."
        )
    return order


CHECKERS = {"17.1": overall_accuracy, "17.2": row_generator, "17.3": shard_order}
