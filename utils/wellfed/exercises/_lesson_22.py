"""Checkers for lesson 22: splits and leaks."""

from collections.abc import Iterable
from itertools import combinations, islice
from typing import Any

import numpy as np

from wellfed._language import later, say
from wellfed.exercises._judging import NotYet, attempt

# The pairs, and a right group for each row.
_LINKS: tuple[tuple[list[tuple[int, int]], list[int]], ...] = (
    ([(1, 3)], [0, 1, 2, 1, 4]),
    ([(0, 2), (1, 2)], [0, 0, 0, 3]),
    ([(0, 1), (2, 3), (1, 3), (5, 4)], [0, 0, 0, 0, 4, 4, 6]),
    ([(4, 5), (3, 4), (0, 1), (2, 3), (1, 2)], [0, 0, 0, 0, 0, 0, 6]),
    ([], [0, 1, 2]),
)
# Each row's customer and day, and the cutoff.
_ORDERS = (
    (["ann", "bo", "ann", "cy", "di"], [1, 2, 8, 9, 7], 5),
    (["bo", "cy", "ann", "bo", "di", "cy", "bo"], [30, 20, 12, 11, 25, 28, 20], 20),
)
# Each row's class, and the training rows.
_SUBSETS = (
    ([0, 0, 0, 1, 1, 1, 0, 1], [0, 1, 2, 4, 6]),
    ([2, 0, 0, 1, 0, 2, 2, 0, 1, 2], [8, 1, 5, 7, 0, 2]),
    ([0, 2, 1, 2, 2, 0], [4, 0, 3, 1]),
)


def _numbers(result: Any, kinds: str, request: str, **facts: Any) -> np.ndarray:
    """`request` and `facts` are the template and the values that turn down anything else."""
    values = np.asarray(list(islice(result, 100)) if isinstance(result, Iterable) else None, object)
    plain = [np.asarray(value) for value in values.flat]
    if values.ndim != 1 or any(value.ndim or value.dtype.kind not in kinds for value in plain):
        raise NotYet(request, **facts)
    return np.array(plain)


def groups_of(answer: Any) -> str:
    request = later("Return one whole number for each of the {count} rows.")
    for pairs, expected in _LINKS:
        count = len(expected)
        result = attempt(answer, count, list(pairs))
        groups = _numbers(result, "iu", request, count=count).tolist()
        if len(groups) != count:
            raise NotYet(request, count=count)
        evidence = say("For the pairs {pairs}, you gave {groups}.", pairs=pairs, groups=groups)
        for i, j in combinations(range(len(groups)), 2):
            if groups[i] == groups[j] and expected[i] != expected[j]:
                raise NotYet(
                    "{evidence}\n"
                    "Nothing links rows {one} and {other}, so they need different numbers.",
                    evidence=evidence,
                    one=i,
                    other=j,
                )
            if groups[i] != groups[j] and expected[i] == expected[j]:
                raise NotYet(
                    "{evidence}\n"
                    "Rows {one} and {other} are linked, but could land on different sides. "
                    "When a row changes its group, what of the rows already linked to it?",
                    evidence=evidence,
                    one=i,
                    other=j,
                )
    return say("Linked rows share a group, however long the chain, and no others do.")


def split_in_time(answer: Any) -> str:
    request = later("Return two lists of row numbers: `return train, validation`.")
    for customers, days, cutoff in _ORDERS:
        result = attempt(answer, list(customers), list(days), cutoff)
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise NotYet(request)
        train, validation = (sorted(_numbers(side, "iu", request).tolist()) for side in result)
        if fault := _fault_in_split(train, validation, customers, days, cutoff):
            raise NotYet(
                "For the customers {customers}, the days {days} and cutoff={cutoff}, "
                "you train on the rows {train} and validate on {validation}.",
                fault,
                customers=customers,
                days=days,
                cutoff=cutoff,
                train=train,
                validation=validation,
            )
    return say("Training has only the past, and validation only customers who are new.")


def _fault_in_split(
    train: list[int], validation: list[int], customers: list[str], days: list[int], cutoff: int
) -> str | None:
    past = [row for row, day in enumerate(days) if day < cutoff]
    known = {customers[row] for row in past}
    fair = [row for row, customer in enumerate(customers) if customer not in known]
    if not set(train + validation) <= set(range(len(days))):
        return say("Row numbers run from 0 to {last}.", last=len(days) - 1)
    if late := [row for row in train if row not in past]:
        return say(
            "Row {row} is not from before the cutoff, so training sees the future.", row=late[0]
        )
    if train != past:
        return say("Train on every row from before the cutoff, once.")
    if seen := [row for row in validation if row not in fair]:
        return say(
            "Row {row} is by {customer!r}. Is that customer new to the model?",
            row=seen[0],
            customer=customers[seen[0]],
        )
    if validation != fair:
        return say("Validate on each row of a new customer, once, from the day of the cutoff on.")
    return None


def row_weights(answer: Any) -> str:
    request = later("Return the weights, as a list or an array of numbers.")
    for labels, rows in _SUBSETS:
        result = attempt(answer, np.array(labels), np.array(rows))
        weights = _numbers(result, "iuf", request)
        if fault := _fault_in_weights(weights, np.array(labels), rows):
            raise NotYet(
                "For the labels {labels} and the training rows {rows}, you gave {weights}.",
                fault,
                labels=labels,
                rows=rows,
                weights=weights.round(2).tolist(),
            )
    return say("Each class has the same total weight, shared evenly among its training rows.")


def _fault_in_weights(weights: np.ndarray, labels: np.ndarray, rows: list[int]) -> str | None:
    def balances(classes: np.ndarray, sizes: np.ndarray) -> bool:
        totals = weights * sizes[classes]
        return bool(np.allclose(totals / totals[0], 1, rtol=1e-3))

    if len(weights) == len(labels):
        return say("That is a weight for every row of the dataset. How many rows has the Subset?")
    if len(weights) != len(rows):
        return say("The sampler draws positions in weights. It needs one for each training row.")
    if not np.all(np.isfinite(weights) & (weights > 0)):
        return say("Every weight must be a finite number above 0.")
    classes = labels[rows]
    sizes = np.bincount(classes)
    if balances(classes, sizes):
        return None
    if balances(classes, np.bincount(labels)):
        return say("You counted the classes over all the rows. Which rows can the sampler draw?")
    if balances(labels[sorted(rows)], sizes):
        return say("The weights are in the dataset's order. The Subset follows that of train_rows.")
    return say("The weights of each class must add up to the same total. Which rows need more?")


CHECKERS = {"22.1": groups_of, "22.2": split_in_time, "22.3": row_weights}
