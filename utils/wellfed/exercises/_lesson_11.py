"""Checkers for lesson 11: an extra input."""

import copy
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

import torch

from wellfed._language import later, listed, say
from wellfed.exercises._judging import NotYet, attempt
from wellfed.exercises._numbers import as_numbers


def turn_markers(answer: Any) -> str:
    offsets = [None, None, (0, 4), (4, 5), (6, 9), (10, 16), (16, 17), None]
    cases = [
        (
            [(6, 9)],
            [0, 0, 1, 0, 0],
            later("A token that overlaps the latest answer gets 1, and not 0."),
        ),
        (
            [(4, 16)],
            [0, 1, 1, 1, 0],
            later("A range leaves its end out, so a neighbour does not overlap it."),
        ),
        (
            [(7, 12)],
            [0, 0, 1, 1, 0],
            later("A token counts even if only part of it is in the answer."),
        ),
        (
            [(0, 4), (16, 17), (6, 9)],
            [3, 0, 1, 0, 2],
            later("The last item of history is number 1."),
        ),
        (
            [(0, 9), (6, 16)],
            [2, 2, 1, 1, 0],
            later("A token in two answers takes the more recent."),
        ),
        ([], [0, 0, 0, 0, 0], later("The first turn has no history.")),
    ]
    for history, inside, cause in cases:
        given = list(history)
        result = attempt(answer, list(offsets), given)
        if given != history:
            raise NotYet(
                "You changed history itself, so the next window would get other markers.\n"
                "reversed(history) leaves the list as it is."
            )
        got, right = as_numbers(result), [0, 0, *inside, 0]
        if got is None:
            raise NotYet(
                "Return a list with a number for each token. You returned {result!r:.200}.",
                result=result,
            )
        if len(got) != len(right):
            cause = later("Every token needs a marker, also those whose offsets are None.")
        if got != right:
            raise NotYet(
                "For offsets {offsets} and history {history}, you gave {got}, but the markers are "
                "{right}.",
                say(cause),
                offsets=offsets,
                history=history,
                got=got[:20],
                right=right,
            )
    return say("Each token says how many turns ago it was last part of an answer.")


def pad_left(answer: Any) -> str:
    pad = {"input_ids": 1, "attention_mask": 0, "history_marker_ids": 0, "speaker_ids": 9}
    for tokens, length, (first, last) in ((5, 8, (2, 3)), (4, 6, (0, 0)), (6, 6, (4, 4))):
        row: dict[str, Any] = {
            "input_ids": list(range(100, 100 + tokens)),
            "attention_mask": [1] * tokens,
            "history_marker_ids": [0, 1] + [0] * (tokens - 2),
            "speaker_ids": [2] * tokens,
            "start_positions": first,
            "end_positions": last,
        }
        given, extra = copy.deepcopy(row), length - tokens
        got = attempt(answer, given, length, dict(pad))
        if not isinstance(got, Mapping):
            raise NotYet("Return a dict with the same fields as the row.")
        if missing := [name for name in row if name not in got]:
            raise NotYet("Your row has lost {missing}. Keep every field.", missing=listed(missing))
        for name, value in pad.items():
            if as_numbers(got[name]) != (right := [value] * extra + row[name]):
                raise NotYet(
                    "With pad={pad} and length={length}, {name} should be {right}, and yours is "
                    "{got!r:.200}.\nEach field in `pad` gets its own value, on the left.",
                    pad=pad,
                    length=length,
                    name=name,
                    right=right,
                    got=got[name],
                )
        label = as_numbers([got["start_positions"], got["end_positions"]])
        if label is None:
            raise NotYet("start_positions and end_positions are each one number. Do not pad them.")
        if label != [first + extra, last + extra]:
            cause = (
                say("Where is [CLS] now?")
                if first == 0
                else say("Where are the answer's tokens now?")
            )
            raise NotYet(
                "The label was {first} to {last}. After {extra} tokens of padding on the left, "
                "yours is {got_first} to {got_last}, which points at other tokens.",
                cause,
                first=first,
                last=last,
                extra=extra,
                got_first=label[0],
                got_last=label[1],
            )
        if given != row:
            raise NotYet("You changed the dataset's own row. Build a new dict, with new lists.")
    return say("Every field moves together, and the label moves with its tokens.")


class _Gated(torch.nn.Module):
    """Each input multiplies the parameter of its name. The other parameters take no part."""

    def __init__(self) -> None:
        super().__init__()
        for name in ("words", "history", "speaker", "frozen"):
            weight = torch.nn.Parameter(torch.ones(2), requires_grad=name != "frozen")
            self.register_parameter(name, weight)

    def forward(self, **batch: torch.Tensor) -> SimpleNamespace:
        terms = [self.get_parameter(name) * values for name, values in batch.items()]
        return SimpleNamespace(loss=torch.stack(terms).sum())


def unused_parameters(answer: Any) -> str:
    used, zero, mixed = [1.0, 2.0], [0.0, 0.0], [1.0, -1.0]
    cases = [
        (
            {"history": used},
            ["speaker"],
            later("A parameter that takes no part has None as its grad."),
        ),
        (
            {"history": zero, "speaker": used},
            ["history"],
            later("A gradient can exist and be all zero."),
        ),
        (
            {"history": [0.0, 1.0], "speaker": mixed},
            [],
            later("One value that is not zero is enough."),
        ),
        (
            {"history": [1e-12, 0.0], "speaker": used},
            [],
            later("A small gradient is not a zero one."),
        ),
    ]
    for stale in (False, True):
        for inputs, right, cause in cases:
            model = _Gated()
            if stale:
                model(history=torch.ones(2), speaker=torch.ones(2)).loss.backward()
                cause = later(
                    "It held gradients from an earlier batch. What does backward do with them?"
                )
            batch = {name: torch.tensor(row) for name, row in {"words": used, **inputs}.items()}
            result = attempt(answer, model, batch)
            is_list = isinstance(result, Iterable) and not isinstance(result, str | torch.Tensor)
            got = list(result) if is_list else []
            if not is_list or not all(isinstance(name, str) for name in got):
                raise NotYet("Return a list of the parameters' names, as strings.")
            if "frozen" in got:
                cause = later("A frozen parameter is not meant to learn. Look at requires_grad.")
            elif "words" in got:
                cause = later(
                    "The loss depends on 'words'. Did you call backward before you looked?"
                )
            if sorted(got) != right:
                raise NotYet(
                    "In a model with parameters words, history, speaker and frozen, the unused "
                    "ones were {right}, and you gave {got}.",
                    say(cause),
                    right=right,
                    got=got,
                )
    return say("One fresh backward pass shows which parameters this batch can never train.")


CHECKERS = {"11.1": turn_markers, "11.2": pad_left, "11.3": unused_parameters}
