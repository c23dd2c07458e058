"""Checkers for lesson 08: padding and bucketing."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from wellfed._language import say
from wellfed.exercises._judging import NotYet, attempt

_MOST_ITEMS = 40


def _holds_numbers(value: Any) -> bool:
    """Only numbers are compared, since another object may call itself equal to anything."""
    return np.asarray(value).dtype.kind in "biuf"


def in_stored_order(answer: Any) -> str:
    for groups, expected in (
        ([[2, 0], [3, 1]], [50, 80, 30, 10]),
        ([[4], [1, 5, 0], [2, 3]], [7, 2, 9, 2, 4, 1]),
        ([[10, 3, 7], [0], [9, 1, 4, 8], [6, 2, 5]], [row * 7 % 11 for row in range(11)]),
    ):
        outputs = [[expected[row] for row in batch] for batch in groups]
        result = attempt(
            answer, [list(batch) for batch in groups], [list(part) for part in outputs]
        )
        if isinstance(result, dict) or not isinstance(result, Iterable):
            raise NotYet("Return a list, with the output of row 0 first, then that of row 1.")
        items = list(islice(result, _MOST_ITEMS))
        if not all(map(_holds_numbers, items)):
            raise NotYet("Your list holds something other than the numbers that `outputs` has.")
        got = [np.asarray(item).tolist() for item in items]
        if got == expected:
            continue
        order, flat = sum(groups, []), sum(outputs, [])
        if any(isinstance(item, list) for item in got):
            cause = say("Return one flat list, with one output for each row and nothing else.")
        elif got == flat:
            cause = say("That is the order of the batches. Which row is each output for?")
        elif got == [flat[row] for row in order]:
            cause = say(
                "You applied the order a second time. A row number says where an output goes."
            )
        elif got == sorted(flat):
            cause = say(
                "You sorted the outputs by their own values. Sort them by their row numbers."
            )
        else:
            cause = say("Pair each output with its own row number. Batches can differ in size.")
        raise NotYet(
            "For the row numbers {groups} and outputs {outputs}, you gave {got}, not {expected}.",
            cause,
            groups=groups,
            outputs=outputs,
            got=got,
            expected=expected,
        )
    return say("Every output is back beside its own row, whatever the sizes of the batches.")


def fill(answer: Any) -> str:
    rng = np.random.default_rng(0)
    cases = [
        ([2, 2, 2, 2, 2], 6),
        ([2, 2, 7, 3, 3, 3, 1], 12),
        ([6, 1, 1, 1, 1, 1, 1], 12),
        ([30, 2, 2, 11, 4], 10),
        *((rng.integers(1, 15, 12).tolist(), budget) for budget in (13, 24, 40)),
    ]
    for lengths, budget in cases:
        result = attempt(answer, list(lengths), budget)
        batches = list(islice(result, _MOST_ITEMS)) if isinstance(result, Iterable) else [result]
        if any(np.ndim(batch) != 1 or not _holds_numbers(batch) for batch in batches):
            raise NotYet("Return a list of batches, each a list of row numbers.")
        groups = [[int(row) for row in batch[:_MOST_ITEMS]] for batch in batches]
        if fault := _fault_in(groups, lengths, budget):
            raise NotYet(
                "For lengths {lengths} and a budget of {budget}, you gave {groups}.",
                fault,
                lengths=lengths,
                budget=budget,
                groups=groups,
            )
    return say("Each batch is as full as the budget allows, with its padding counted.")


def _fault_in(groups: list[list[int]], lengths: list[int], budget: int) -> str | None:
    def size_of(batch: list[int]) -> int:
        return len(batch) * max(lengths[row] for row in batch)

    rows, everyone = sum(groups, []), list(range(len(lengths)))
    if [] in groups:
        return say("One batch is empty. What happens when a batch's first row is over the budget?")
    if rows == lengths:
        return say("Those are the lengths. A batch holds row numbers, counted from 0.")
    if rows != everyone:
        if sorted(rows) == everyone:
            return say("The rows have changed order. Keep them as they arrive.")
        if rows == everyone[: len(rows)]:
            return say("The last rows are missing. Is a batch still open when your loop ends?")
        return say("Each row must come exactly once, even a row that is over the budget.")
    for batch, following in zip(groups, [*groups[1:], None], strict=True):
        if len(batch) > 1 and size_of(batch) > budget:
            cause = say("Which row sets a batch's width?")
            if sum(lengths[row] for row in batch) <= budget:
                cause = say(
                    "Its tokens fit, but padding counts too. Which row sets a batch's width?"
                )
            elif len({lengths[row] for row in batch}) == 1:
                cause = say("Count the new row too, before you let it join.")
            return say(
                "{batch} takes {size} positions. {cause}",
                batch=batch,
                size=size_of(batch),
                cause=cause,
            )
        if following and (larger := size_of([*batch, following[0]])) <= budget:
            if larger == budget:
                cause = say("A batch may use the budget exactly.")
            elif batch is groups[0]:
                cause = say("A batch's size is its number of rows times its longest length.")
            else:
                cause = say("Does the width of an earlier batch carry over?")
            return say(
                "Row {row} would still fit in {batch}, for a size of {larger}. {cause}",
                row=following[0],
                batch=batch,
                larger=larger,
                cause=cause,
            )
    return None


def causal_pack(answer: Any) -> str:
    for lengths in ([2, 3], [3, 1, 2], [4], [1, 1, 5, 2]):
        result = attempt(answer, list(lengths))
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise NotYet("Return two things: `return position_ids, allowed`.")
        positions, allowed = (np.asarray(part) for part in result)
        if not (_holds_numbers(positions) and _holds_numbers(allowed)):
            raise NotYet("The position ids should be numbers, and `allowed` True or False.")
        expected = [position for length in lengths for position in range(length)]
        total = len(expected)
        if (positions.shape, allowed.shape) != ((total,), (total, total)):
            raise NotYet(
                "For lengths {lengths}, the shapes should be ({total},) and ({total}, {total}), "
                "with no batch axis. Yours are {position_shape} and {allowed_shape}.",
                lengths=lengths,
                total=total,
                position_shape=positions.shape,
                allowed_shape=allowed.shape,
            )
        if positions.tolist() != expected:
            raise NotYet(
                "For lengths {lengths}, your position ids are {positions}.\n"
                "Each text must count from 0, as it would if it were alone.",
                lengths=lengths,
                positions=positions.tolist(),
            )
        if not np.isin(allowed, (0, 1)).all():
            raise NotYet("`allowed` should hold True and False, not the scores to add.")
        owner = np.repeat(range(len(lengths)), lengths)
        same = owner[:, None] == owner
        if (wrong := np.argwhere(allowed != np.tril(same))).size:
            i, j = wrong[0]
            if np.array_equal(allowed, np.triu(same)):
                cause = say(
                    "The mask is transposed: i is the token that looks, and j is looked at."
                )
            elif not same[i, j]:
                cause = say("Those two tokens belong to different texts.")
            elif j > i:
                cause = say(
                    "That token comes later, so the model could read what it has to predict."
                )
            else:
                cause = say(
                    "A token may look at itself, and at every earlier token of its own text."
                )
            raise NotYet(
                "For lengths {lengths}, your allowed[{i}][{j}] is {value}.",
                cause,
                lengths=lengths,
                i=i,
                j=j,
                value=bool(allowed[i, j]),
            )
    return say("Each text counts from 0, and a token sees only itself and its own text's past.")


CHECKERS = {"08.1": in_stored_order, "08.2": fill, "08.3": causal_pack}
