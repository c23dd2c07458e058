"""Checkers for lesson 08: padding and bucketing."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from wellfed.exercises._judging import NotYet, attempt


def in_stored_order(answer: Any) -> str:
    for plan, expected in (
        ([[2, 0], [3, 1]], [50, 80, 30, 10]),
        ([[4], [1, 5, 0], [2, 3]], [7, 2, 9, 2, 4, 1]),
        ([[10, 3, 7], [0], [9, 1, 4, 8], [6, 2, 5]], [row * 7 % 11 for row in range(11)]),
    ):
        outputs = [[expected[row] for row in batch] for batch in plan]
        result = attempt(answer, [list(batch) for batch in plan], [list(part) for part in outputs])
        if isinstance(result, dict) or not isinstance(result, Iterable):
            raise NotYet("Return a list, with the output of row 0 first, then that of row 1.")
        got = [np.asarray(item).tolist() for item in result]
        if got == expected:
            continue
        order, flat = sum(plan, []), sum(outputs, [])
        if any(isinstance(item, list) for item in got):
            cause = "Return one flat list, with one output for each row and nothing else."
        elif got == flat:
            cause = "That is the order of the batches. `plan` says which row each output is for."
        elif got == [flat[row] for row in order]:
            cause = "You applied the plan a second time. Its numbers say where an output goes to."
        elif got == sorted(flat):
            cause = "You sorted the outputs by their own values. Sort them by their row numbers."
        else:
            cause = "outputs[i][j] belongs to row plan[i][j], and batches can differ in size."
        raise NotYet(
            f"For the plan {plan} and outputs {outputs}, you gave {got}, not {expected}.\n{cause}"
        )
    return "Every output is back beside its own row, whatever the sizes of the batches."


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
        batches = list(result) if isinstance(result, Iterable) else [result]
        if any(np.ndim(batch) != 1 for batch in batches):
            raise NotYet("Return a list of batches, each a list of row numbers.")
        plan = [[int(row) for row in batch] for batch in batches]
        if fault := _fault_in(plan, lengths, budget):
            raise NotYet(
                f"For lengths {lengths} and a budget of {budget}, you gave {plan}.\n{fault}"
            )
    return "Each batch is as full as the budget allows, with its padding counted."


def _fault_in(plan: list[list[int]], lengths: list[int], budget: int) -> str | None:
    def slots(batch: list[int]) -> int:
        return len(batch) * max(lengths[row] for row in batch)

    rows, everyone = sum(plan, []), list(range(len(lengths)))
    if [] in plan:
        return "One batch is empty. What happens when a batch's first row is over the budget?"
    if rows == lengths:
        return "Those are the lengths. A batch holds row numbers, counted from 0."
    if rows != everyone:
        if sorted(rows) == everyone:
            return "The rows have changed places. Keep them in the order in which they arrive."
        if rows == everyone[: len(rows)]:
            return "The last rows are missing. Is a batch still open when your loop ends?"
        return "Each row must come exactly once, even a row that is over the budget."
    for batch, following in zip(plan, [*plan[1:], None], strict=True):
        if len(batch) > 1 and slots(batch) > budget:
            cause = "Which row sets a batch's width?"
            if sum(lengths[row] for row in batch) <= budget:
                cause = f"Its tokens fit, but padding counts too. {cause}"
            elif len({lengths[row] for row in batch}) == 1:
                cause = "Count the new row too, before you let it join."
            return f"{batch} takes {slots(batch)} slots. {cause}"
        if following and (larger := slots([*batch, following[0]])) <= budget:
            if larger == budget:
                cause = "A batch may use the budget exactly."
            elif batch is plan[0]:
                cause = "A batch's slots are its number of rows times its longest length."
            else:
                cause = "Does the width of an earlier batch carry over?"
            return f"Row {following[0]} would still fit in {batch}, making {larger} slots. {cause}"
    return None


def causal_pack(answer: Any) -> str:
    for lengths in ([2, 3], [3, 1, 2], [4], [1, 1, 5, 2]):
        result = attempt(answer, list(lengths))
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise NotYet("Return two things: `return position_ids, allowed`.")
        positions, allowed = (np.asarray(part) for part in result)
        expected = [position for length in lengths for position in range(length)]
        total, case = len(expected), f"For lengths {lengths}"
        if (positions.shape, allowed.shape) != ((total,), (total, total)):
            raise NotYet(
                f"{case}, the shapes should be ({total},) and ({total}, {total}), with no batch "
                f"axis. Yours are {positions.shape} and {allowed.shape}."
            )
        if positions.tolist() != expected:
            raise NotYet(
                f"{case}, your position ids are {positions.tolist()}.\n"
                "Each text must count from 0, as it would if it were alone."
            )
        if not np.isin(allowed, (0, 1)).all():
            raise NotYet("`allowed` should hold True and False, not the scores to add.")
        owner = np.repeat(range(len(lengths)), lengths)
        same = owner[:, None] == owner
        if (wrong := np.argwhere(allowed != np.tril(same))).size:
            i, j = wrong[0]
            if np.array_equal(allowed, np.triu(same)):
                cause = "The mask is transposed: i is the token that looks, and j is looked at."
            elif not same[i, j]:
                cause = "Those two tokens belong to different texts."
            elif j > i:
                cause = "That token comes later, so the model could read what it has to predict."
            else:
                cause = "A token may look at itself, and at every earlier token of its own text."
            raise NotYet(f"{case}, your allowed[{i}][{j}] is {bool(allowed[i, j])}.\n{cause}")
    return "Each text counts from 0, and a token sees only itself and its own text's past."


CHECKERS = {"08.1": in_stored_order, "08.2": fill, "08.3": causal_pack}
