"""Checkers for lesson 18: text for language models."""

import codecs
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from wellfed._language import say
from wellfed.exercises._judging import NotYet, attempt

_IGNORED = -100
_TOKENS = (
    [b"a\xe7", b"\xb1", b"\xb3!"],
    [b"pop", b"corn", b" pop"],
    [b"\xf0\x9f", b"\x8d", b"\xbf", b" ok"],
    [b"\xe7\x88", b"\x86\xe7\xb1", b"\xb3\xe8\x8a\xb1", b" caf\xc3", b"\xa9"],
)
_BATCHES = (
    ([2.0, 5.0], [[[5, 6, 7, 8, 9]], [[5, 6]]]),
    ([1.0, 4.0], [[[5, 6, 7, 8], [5, 6, -100, -100]], [[5, 6, 7]]]),
    ([5.0, 1.0, 4.0], [[[-100, 6, 7, -100, 9]], [[0, 0, 2], [-100, -100, 2]], [[4, 2]]]),
)
_WINDOWS = (
    ([11, 12, 2, 21, 22, 23, 2, 31], 2),
    ([14, 15, 16], 2),
    ([0, 21, 2, 0, 31, 32, 0], 0),
    ([7, 9, 9, 8, 6, 9, 5, 4], 9),
)


def as_they_arrive(answer: Any) -> str:
    for tokens in _TOKENS:
        decoder = codecs.getincrementaldecoder("utf-8")()
        expected = [decoder.decode(token) for token in tokens]
        try:
            result = attempt(answer, list(tokens))
            is_list = isinstance(result, Iterable) and not isinstance(result, str)
            parts: list[Any] = list(islice(result, 40)) if is_list else [None]
        except UnicodeDecodeError:
            raise NotYet(
                "For {tokens}, your function raised UnicodeDecodeError.\n"
                "A token can stop in the middle of a character. Where can those bytes wait?",
                tokens=tokens,
            ) from None
        if not all(isinstance(part, str) for part in parts):
            raise NotYet("Return a list of strings, one for each token.")
        if parts != expected:
            cause = _fault_in_parts(parts, expected)
            raise NotYet(
                "For {tokens}, you gave {parts}, not {expected}.",
                cause,
                tokens=tokens,
                parts=parts,
                expected=expected,
            )
    return say("Each character appears once, as soon as its last byte has arrived.")


def _fault_in_parts(parts: list[str], expected: list[str]) -> str:
    shown, whole = "".join(parts), "".join(expected)
    if len(parts) != len(expected):
        return say("Give one string for each token, even if it is empty.")
    if "\ufffd" in shown:
        return say("A replacement character stands for bytes that were decoded too early.")
    if shown == whole:
        return say(
            "The text is right, but some of it comes with the wrong token. What is complete?"
        )
    if len(shown) > len(whole):
        return say("Some characters come twice. Give only what is new.")
    return say("Some characters are lost. Keep a character's first bytes until the rest arrive.")


def mean_loss(answer: Any) -> str:
    import torch

    for losses, labels in _BATCHES:
        result = np.asarray(attempt(answer, list(losses), [torch.tensor(rows) for rows in labels]))
        if result.shape != () or result.dtype.kind not in "iuf":
            raise NotYet("Return one number.")
        arrays = [np.array(rows) for rows in labels]
        counts = [int((rows[:, 1:] != _IGNORED).sum()) for rows in arrays]
        expected = np.average(losses, weights=counts)
        if not np.isclose(result, expected, atol=1e-4):
            cause = _fault_in_mean(float(result), losses, arrays)
            raise NotYet(
                "For losses {losses} and labels {labels}, you gave {result:.3f}, "
                "not {expected:.3f}.",
                cause,
                losses=losses,
                labels=labels,
                result=result,
                expected=expected,
            )
    return say("Every scored token counts once, whichever batch it was in.")


def _fault_in_mean(result: float, losses: list[float], labels: list[np.ndarray]) -> str:
    def matches(weights: list[Any]) -> bool:
        return bool(np.isclose(result, np.average(losses, weights=weights), atol=1e-4))

    if matches([1 for _ in labels]):
        return say("That gives each batch the same weight. Do they score equally many tokens?")
    if matches([(rows != _IGNORED).sum() for rows in labels]):
        return say("You counted each row's first label. Which output would be scored against it?")
    if matches([rows[:, 1:].size for rows in labels]):
        return say("You counted labels of -100, which the loss skips.")
    if matches([(rows != _IGNORED).sum() - len(rows) for rows in labels]):
        return say("You took one off for each row, even where its first label is already -100.")
    if matches([(rows[:, :-1] != _IGNORED).sum() for rows in labels]):
        return say(
            "You left out the last column. The shift drops the last output, but which label?"
        )
    return say("Weight each loss by its number of scored labels, and divide by their total.")


def seal(answer: Any) -> str:
    for window, eos in _WINDOWS:
        given = list(window)
        result = attempt(answer, given, eos)
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise NotYet("Return two things: `return position_ids, labels`.")
        if given != window:
            raise NotYet("Your function changed `window`, which is also the input. Make a copy.")
        parts = [np.asarray(part) for part in result]
        if any(part.shape != (len(window),) or part.dtype.kind not in "iu" for part in parts):
            raise NotYet("Each of the two lists needs one whole number for each id in `window`.")
        positions, labels = (part.tolist() for part in parts)
        if fault := _fault_in_window(positions, labels, window, eos):
            raise NotYet(
                "For {window} with eos={eos}, "
                "you gave the positions {positions} and the labels {labels}.",
                fault,
                window=window,
                eos=eos,
                positions=positions,
                labels=labels,
            )
    return say("Each piece counts from 0 and is taught its own ending, and none predicts the next.")


def _fault_in_window(
    positions: list[int], labels: list[int], window: list[int], eos: int
) -> str | None:
    start = 0
    for at, token in enumerate(window):
        if positions[at] != at - start:
            if token == eos and positions[at] == 0:
                return say(
                    "An end token is the last of its document, and not the first of the next."
                )
            return say(
                "Positions count from 0 at the window's start, and again after each end token."
            )
        if token == eos:
            start = at + 1
    if labels[:-1] == window[1:]:
        return say("Those labels are shifted. The model does that itself.")
    for position, label, token in zip(positions, labels, window, strict=True):
        if position and label != token:
            if token == eos:
                return say("An end token has lost its label, so the model would not learn to stop.")
            return say("Within a piece, each label after the first is a copy of its id.")
        if not position and label != _IGNORED:
            return say(
                "The first label of each piece must be -100: nothing of its own comes before it."
            )
    return None


CHECKERS = {"18.1": as_they_arrive, "18.2": mean_loss, "18.3": seal}
