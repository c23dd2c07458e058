"""Checkers for lesson 15: the capstone."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from wellfed.exercises._judging import NotYet, attempt


def _listed(result: Any, what: str) -> list[Any]:
    if isinstance(result, str | dict) or not isinstance(result, Iterable):
        raise NotYet(f"Return a list of {what}. You returned {result!r}.")
    return list(result)


def without_copies(answer: Any) -> str:
    cases = [
        (
            [("Good", 1), ("Too slow", 0), ("Good", 1)],
            [("Good", 1), ("Too slow", 0)],
            "Keep each text once, as it was first written, with its label.",
        ),
        (
            [("Well made", 1), ("WELL MADE", 1), ("Poor", 0), ("poor", 0)],
            [("Well made", 1), ("Poor", 0)],
            "Texts that differ only in case are copies, and the first is the one to keep.",
        ),
        (
            [("很 好", 1), ("很好", 1), ("Not\tbad", 2), (" not bad\n", 2)],
            [("很 好", 1), ("Not\tbad", 2)],
            "White space can be inside a text too, and includes tabs and line breaks.",
        ),
        (
            [("Fine", 1), ("Broken", 0), ("fine", 0), ("Fine", 1), ("Cheap", 2)],
            [("Broken", 0), ("Cheap", 2)],
            "When copies disagree on the label, none stays. Collect all their labels first.",
        ),
        (
            [("Good!", 1), ("Good?", 0), ("5 stars", 1), ("1 stars", 0)],
            [("Good!", 1), ("Good?", 0), ("5 stars", 1), ("1 stars", 0)],
            "Only case and white space are ignored. Punctuation and digits tell texts apart.",
        ),
    ]
    for rows, expected, cause in cases:
        result = attempt(answer, list(rows))
        if isinstance(result, set | frozenset):
            raise NotYet("You returned a set, which has no order. Return a list.")
        got = _listed(result, "(text, label) pairs")
        if not all(isinstance(row, tuple | list) and len(row) == 2 for row in got):
            raise NotYet(f"Each row should be a pair, (text, label). You gave {got}.")
        if (got := [tuple(row) for row in got]) != expected:
            if len(got) == len(expected) and all(row in got for row in expected):
                cause = "Those are the right rows. Keep them in their original order."
            raise NotYet(f"For {rows} you gave {got}, and it should be {expected}.\n{cause}")
    return "Each text stays once, as it was written, and no disputed label is left."


def balanced_accuracy(answer: Any) -> str:
    cases = [
        ([0, 0, 0, 0, 1, 1], [0, 1, 1, 1, 1, 1]),
        ([0] * 9 + [1], [0] * 10),
        ([0, 1, 1, 2, 2, 2, 2], [0, 1, 2, 2, 2, 0, 1]),
        ([0, 0, 3, 3, 3], [0, 1, 3, 3, 2]),
    ]
    for labels, predictions in cases:
        truth, said = np.array(labels), np.array(predictions)
        got = attempt(answer, truth.copy(), said.copy())
        if np.ndim(got) or isinstance(got, str | dict):
            raise NotYet(f"Return one number, the mean over the classes. You returned {got!r}.")
        shares = [(said[truth == one] == one).mean() for one in set(labels)]
        expected = np.mean(shares)
        if np.isclose(float(got), expected):
            continue
        precision = np.mean([(truth[said == one] == one).mean() for one in set(predictions)])
        if np.isclose(float(got), (truth == said).mean()):
            cause = "That is plain accuracy, where a large class counts for more."
        elif np.isclose(float(got), precision):
            cause = "You grouped the rows by their prediction. Group them by their true class."
        elif np.isclose(float(got), 100 * expected):
            cause = "That is a percentage. Return a number from 0 to 1."
        elif np.isclose(float(got), sum(shares)):
            cause = "That is the sum of the shares. Return their mean."
        else:
            listed = ", ".join(f"{share:.3f}" for share in shares)
            cause = (
                "Divide each class's right answers by its own number of rows, for exactly the "
                f"classes that occur in `truth`. Here that gives {listed}."
            )
        raise NotYet(
            f"For truth {labels} and predictions {predictions} you gave {float(got):.3f}, and it "
            f"should be {expected:.3f}.\n{cause}"
        )
    return "Every class counts alike, so always naming the largest one earns no more than a guess."


def to_saved_ids(answer: Any) -> str:
    cases = [
        ([0, 1, 1], ["negative", "positive"], ["negative", "neutral", "positive"]),
        ([2, 0, 1, 0], ["a", "c", "d"], ["d", "a", "b", "c"]),
        ([1, 0], ["2", "10"], ["1", "2", "5", "10"]),
    ]
    for ids, file_names, saved in cases:
        got = _listed(attempt(answer, list(ids), list(file_names), list(saved)), "ids")
        names = [file_names[i] for i in ids]
        if got == (expected := [saved.index(name) for name in names]):
            continue
        if got == ids:
            cause = "Those are still the file's ids. An id means something only beside its names."
        elif len(got) != len(ids):
            cause = f"Return one id for each of the {len(ids)} entries of `ids`."
        elif got == names:
            cause = "Those are the right names. Now find each one's place in `saved_names`."
        else:
            cause = "Go from id to name to id, and leave `saved_names` in the order that it has."
        raise NotYet(
            f"For ids {ids} under {file_names}, with {saved} saved, you gave {got}, and it should "
            f"be {expected}.\n{cause}"
        )
    return "Each label keeps its meaning, whichever classes the new file happens to hold."


CHECKERS = {"15.1": without_copies, "15.2": balanced_accuracy, "15.3": to_saved_ids}
