"""Checkers for lesson 10: span features."""

import copy
from typing import Any

from wellfed._language import later, say
from wellfed.exercises._judging import NotYet, attempt
from wellfed.exercises._numbers import as_number, as_numbers


def window_starts(answer: Any) -> str:
    cases = [(86, 23, 4), (10, 4, 1), (11, 4, 1), (20, 8, 6), (9, 3, 0), (2, 8, 3), (5, 5, 2)]
    for length, room, stride in cases:
        result = attempt(answer, length, room, stride)
        got = as_numbers(result)
        if got is None:
            raise NotYet(
                "Return a list with one number for each window. You returned {result!r:.200}.",
                result=result,
            )
        right = list(range(0, max(length - stride, 1), room - stride))
        if got == right:
            continue
        if got[:2] == [0, stride] != right[:2]:
            cause = say("You moved by the stride. It is the overlap: how far does a window move?")
        elif got[: len(right)] == right:
            cause = say(
                "The window at {start} already reaches the last token, so it is the last.",
                start=right[-1],
            )
        elif got == right[: len(got)]:
            cause = say("The passage's last tokens are in no window. The last window may be short.")
        else:
            cause = say(
                "The first starts at 0, and each repeats the last `stride` tokens before it."
            )
        raise NotYet(
            "For {length} tokens, room for {room} and a stride of {stride}, you gave {got}, but "
            "the windows start at {right}.",
            cause,
            length=length,
            room=room,
            stride=stride,
            got=got[:12],
            right=right,
        )
    return say("Each window moves on by room - stride, and together they hold every token.")


def best_window(answer: Any) -> str:
    layouts = [
        [range(0, 23), range(19, 42)],
        [range(0, 8), range(5, 13), range(10, 15)],
        [range(0, 9), range(2, 11), range(4, 13), range(6, 14)],
        [range(0, 10), range(3, 11)],
    ]
    for windows in layouts:
        for token in range(windows[-1].stop):
            result = attempt(answer, list(windows), token)
            got = as_number(result)
            if not isinstance(got, int) or got not in range(len(windows)):
                raise NotYet(
                    "Return the window's index in the list. You returned {result!r:.200}.",
                    result=result,
                )
            margins = [min(token - window[0], window[-1] - token) for window in windows]
            right, chosen = margins.index(max(margins)), margins[got]
            if got == right:
                continue
            if chosen < 0:
                cause = say("That window does not hold the token at all.")
            elif chosen == margins[right]:
                cause = say("Window {right} is as good, and the first of equals wins.", right=right)
            else:
                cause = say(
                    "Its distance from the nearer edge is {chosen} there, and {best} in window "
                    "{right}. Take the smaller of a window's two distances, and then the window "
                    "where that is largest. A range's last token is stop - 1.",
                    chosen=chosen,
                    best=margins[right],
                    right=right,
                )
            raise NotYet(
                "For token {token} of {windows}, you chose window {got}.",
                cause,
                token=token,
                windows=windows,
                got=got,
            )
    return say("Each token is judged in the one window where it is farthest from an edge.")


_CONTEXT = "Ann met Bo in New-York last May"  # not a message
_OFFSETS = [(0, 3), (4, 7), (8, 10), (11, 13), (14, 17), (17, 18), (18, 22), (23, 27), (28, 31)]
_FEATURES: list[dict[str, Any]] = [
    {"offsets": [None, None, *_OFFSETS[:6], None], "is_max_context": [0, 0, 1, 1, 1, 1, 1, 0, 0]},
    {"offsets": [None, None, *_OFFSETS[4:], None], "is_max_context": [0, 0, 0, 1, 1, 1, 1, 0]},
]
# Each case: the raised start and end logits by (window, token), max_tokens, the answer, the cause.
_CASES: list[tuple[dict, dict, int, str, str]] = [
    # not a message: each answer is a piece of the passage.
    ({(0, 2): 5}, {(0, 4): 5}, 5, "Ann met Bo",
     later("Cut from the first token's start to the last token's end.")),
    ({(0, 4): 5}, {(0, 4): 5}, 5, "Bo",
     later("A span may start and end on the same token.")),
    ({(0, 2): 4, (1, 4): 6, (1, 5): 5.5}, {(0, 2): 4, (1, 5): 5}, 5, "York last",
     later("Is every window searched, and ranked by its logits?")),
    ({(0, 2): 9, (1, 6): 6}, {(0, 2): 1, (1, 6): 6}, 5, "May",
     later("The score is the sum of both logits.")),
    ({(0, 2): 9, (1, 6): 4}, {(0, 2): 1, (1, 6): 4}, 5, "Ann",
     later("Add the two logits. They are not probabilities, so do not multiply them.")),
    ({(0, 5): 9, (0, 2): 7}, {(0, 3): 9, (0, 5): 1}, 5, "Ann met",
     later("The best start comes after the best end. Search the pairs.")),
    ({(0, 0): 9, (0, 3): 3}, {(0, 1): 9, (0, 3): 3}, 5, "met",
     later("The highest logits are outside the passage.")),
    ({(0, 2): 9}, {(0, 5): 9, (0, 4): 7, (0, 3): 5}, 3, "Ann met Bo",
     later("A span from i to j has j - i + 1 tokens. Test each span before you choose the best.")),
    ({(1, 2): 9, (0, 6): 4}, {(1, 4): 3, (0, 7): 4}, 5, "New-",
     later("Ask is_max_context about the first token, and only that.")),
]  # fmt: skip


def best_answer(answer: Any) -> str:
    # Real logits are often all negative, which a search that starts from 0 would miss.
    for floor in (0.0, -20.0):
        for starts, ends, max_tokens, right, cause in _CASES:
            logits = [_logits(raised, floor) for raised in (starts, ends)]
            got = attempt(answer, _CONTEXT, copy.deepcopy(_FEATURES), *logits, max_tokens)
            if not isinstance(got, str):
                raise NotYet("Return only the answer's text. You returned {got!r:.200}.", got=got)
            if got != right:
                if floor:
                    cause = later("Every score was negative. Can your search find one?")
                raise NotYet(
                    "In {context!r}, with max_tokens={max_tokens}, the best span that counts is "
                    "{right!r}, and you gave {got!r:.200}.",
                    say(cause),
                    context=_CONTEXT,
                    max_tokens=max_tokens,
                    right=right,
                    got=got,
                )
    return say(
        "You compare valid spans across all the windows, and cut the winner from the passage."
    )


def _logits(raised: dict[tuple[int, int], Any], floor: float) -> list[list[float]]:
    return [
        [floor + raised.get((w, i), 0) for i in range(len(feature["offsets"]))]
        for w, feature in enumerate(_FEATURES)
    ]


CHECKERS = {"10.1": window_starts, "10.2": best_window, "10.3": best_answer}
