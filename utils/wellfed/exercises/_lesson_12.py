"""Checkers for lesson 12: the device-side assert."""

import reprlib
from itertools import product
from typing import Any

import torch

from wellfed._language import say
from wellfed.exercises._judging import NotYet, attempt


def _integers(result: Any, request: str) -> list[int]:
    try:
        values = [item.item() if hasattr(item, "item") else item for item in result]
    except (TypeError, ValueError, RuntimeError):
        values = [None]
    if any(type(value) is not int for value in values):
        raise NotYet("You returned {result}.", request, result=reprlib.repr(result))
    return values


def bad_positions(answer: Any) -> str:
    cases = [
        ([1, 2, 3, 1, 7], 3, -100),
        ([0, -1, 4, -7], 5, -100),
        ([-100, 1, 2, 0], 2, -100),
        ([255, 0, -100, 20, 21], 21, 255),
        ([0, 1, 1], 2, -100),
        ([-1, 0, 3, 3], 3, -1),
    ]
    for labels, classes, ignore in cases:
        result = attempt(answer, torch.tensor(labels), classes, ignore)
        request = say(
            "Return the positions as a list of integers. "
            "From a tensor of booleans, nonzero().flatten().tolist() gives such a list."
        )
        got = sorted(_integers(result, request))
        wanted = [i for i, label in enumerate(labels) if label not in (*range(classes), ignore)]
        if got == wanted:
            continue
        missed = [labels[i] for i in wanted if i not in got]
        if got == sorted(labels[i] for i in wanted):
            cause = say("Those are the bad values. Return where they are.")
        elif got == [i for i in range(len(labels)) if i not in wanted]:
            cause = say("Those are the labels that the loss accepts. Return the others.")
        elif ignore in labels and labels.index(ignore) in got:
            cause = say(
                "{ignore} is this loss's ignore_index, so the loss accepts it.", ignore=ignore
            )
        elif classes in missed:
            cause = say("What is the last column of {classes} classes?", classes=classes)
        elif missed and max(missed) < 0:
            cause = say("The loss accepts no negative label, unless it equals ignore_index.")
        else:
            cause = say("Test every label against both ends of the range.")
        raise NotYet(
            "For labels {labels}, {classes} classes and ignore_index={ignore}, you gave {got}, "
            "but the loss refuses positions {wanted}.",
            cause,
            labels=labels,
            classes=classes,
            ignore=ignore,
            got=got,
            wanted=wanted,
        )
    return say("You test both ends of the range, and let ignore_index through.")


def suspects(answer: Any) -> str:
    programs = [([False, True, False, True, False, False, True, False], 6)]
    programs += [(list(s), at) for s in product((False, True), repeat=4) for at in (3, 2, 1, 0)]
    for syncs, reported in programs:
        result = attempt(answer, list(syncs), reported)
        request = say("Return the lines as a list of integers.")
        got = sorted(_integers(result, request))
        wanted = [line for line in range(reported + 1) if not any(syncs[line:reported])]
        if got == wanted:
            continue
        if got and got[-1] > reported:
            cause = say("Lines after the reported one never ran.")
        elif not got and syncs[reported]:
            cause = say("The reported line's sync did not pass, so it rules out no line.")
        elif reported not in got:
            cause = say("The reported line launches kernels too, and one of them may have failed.")
        elif got[0] < wanted[0]:
            cause = say(
                "Line {line} waited without an error. Which kernels had finished then?",
                line=wanted[0] - 1,
            )
        elif wanted[0] == 0 and got == wanted[1:]:
            cause = say("No earlier line waited, so nothing rules out line 0.")
        else:
            cause = say("A line that does not wait can return before its kernel has run.")
        raise NotYet(
            "For syncs {syncs} and an error at line {reported}, you gave {got}, but the suspects "
            "are {wanted}.",
            cause,
            syncs=syncs,
            reported=reported,
            got=got,
            wanted=wanted,
        )
    return say("The suspects run from just after the last sync that passed to the reported line.")


def to_class_ids(answer: Any) -> str:
    cases = [
        ([1, 2, 3, 1], [3, 1, 2]),
        ([50, 10, 40, 10, 8], [40, 8, 10, 50]),
        ([1, 2, 4, 5], [5, 2]),
        ([2, -1, 0, 7], [-1, 7]),
        ([3, 9], [-1, -1]),
    ]
    for train, test in cases:
        result = attempt(answer, list(train), list(test))
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise NotYet("Return two lists: `return train_ids, test_ids`.")
        request = say("Return each split's ids as a list of integers.")
        got = [_integers(part, request) for part in result]
        ids = {code: i for i, code in enumerate(sorted(set(train) - {-1}))}
        wanted = [[ids.get(code, -100) for code in split] for split in (train, test)]
        if got != wanted:
            cause = _why_wrong_ids((train, test), got, len(ids))
            raise NotYet(
                "For train {train} and test {test}, you gave {train_ids} and {test_ids}.",
                cause,
                train=train,
                test=test,
                train_ids=got[0],
                test_ids=got[1],
            )
    return say(
        "One mapping serves both splits, leaves no gap, and sends rows without a label to -100."
    )


def _why_wrong_ids(codes: tuple[list[int], list[int]], got: list[list[int]], classes: int) -> str:
    if list(map(len, got)) != list(map(len, codes)):
        return say("Every row must keep its place, or the labels no longer match their inputs.")
    pairs = set(zip(codes[0] + codes[1], got[0] + got[1], strict=True))
    if any(code == -1 and given != -100 for code, given in pairs):
        return say("-1 is not a class. Which label does the default loss leave out?")
    pairs -= {(-1, -100)}
    if len(pairs) > classes:
        return say("One code has two different ids. Build the mapping once, from train.")
    if -1 in codes[0] and {given for _, given in pairs} == set(range(1, classes + 1)):
        return say(
            "Your ids start at 1. Did -1 take id 0? Leave it out before you number the codes."
        )
    if any(given not in range(classes) for _, given in pairs):
        return say(
            "There are {classes} classes, so the ids must run from 0 to {last}.",
            classes=classes,
            last=classes - 1,
        )
    if len({given for _, given in pairs}) < classes:
        return say("Two classes share an id, so the model can never tell them apart.")
    return say("The smallest code should become class 0, and so on. Did you sort the codes?")


CHECKERS = {"12.1": bad_positions, "12.2": suspects, "12.3": to_class_ids}
