"""Cut a passage into windows, and carry ranges of characters over to their tokens."""

import operator
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from wellfed._language import later, say, sentences

_WORD_START_MARKS = ("▁", "Ġ")


def span_features(
    tokenizer: Any,
    question: str,
    context: str,
    *,
    answer: Sequence[int] | None = None,
    history: Iterable[Sequence[int]] = (),
    max_length: int = 384,
    stride: int = 128,
) -> list[dict[str, Any]]:
    """Return one unpadded dict for each window of `context`, for extractive question answering.

    `answer` and each item of `history` are half-open ranges of characters, `(start, end)`. A window
    has at most `max_length` tokens, and shares `stride` tokens of the context with the next one.

    Beside the tokenizer's fields, each token has `history_marker_ids` (1 in an earlier answer),
    `offsets` (None outside the context) and `is_max_context` (true in one window only).
    `start_positions` and `end_positions` are inclusive, and point at `[CLS]` unless the window
    holds the whole answer. If no window does, there is a warning.

    >>> from transformers import AutoTokenizer
    >>> tokenizer = AutoTokenizer.from_pretrained("google/bert_uncased_L-2_H-128_A-2")
    >>> windows = span_features(
    ...     tokenizer, "Where?", "Ada was born in London.", answer=(16, 22), max_length=9, stride=2
    ... )
    >>> for window in windows:
    ...     tokens = tokenizer.convert_ids_to_tokens(window["input_ids"])
    ...     print(*tokens, window["start_positions"], window["end_positions"])
    [CLS] where ? [SEP] ada was born in [SEP] 0 0
    [CLS] where ? [SEP] born in london . [SEP] 6 6
    """
    _require_texts(tokenizer, question, context)
    max_length, stride = _count("max_length", max_length), _count("stride", stride)
    if not isinstance(history, Iterable):
        message = later("history is {history!r}. Pass a list of (start, end), or leave it out.")
        raise ValueError(say(message, history=history))
    earlier = [_characters(f"history[{i}]", item, context) for i, item in enumerate(history)]

    # The windows are cut here, since some releases of tokenizers lose overflowing ones.
    encoded = tokenizer(question, context, return_offsets_mapping=True, verbose=False)
    fields = dict(encoded)
    offsets = fields.pop("offset_mapping")
    sides = encoded.sequence_ids()
    if 1 not in sides:
        message = later("The context {context!r} has no tokens. Leave this row out.")
        raise ValueError(say(message, context=context[:40]))
    passage = range(sides.index(1), len(sides) - sides[::-1].index(1))
    if len(passage) == len(sides):
        message = later("The question is empty, so no token can stand for 'no answer'. Pass one.")
        raise ValueError(say(message))
    windows = _windows(passage, len(sides) - len(passage), max_length, stride)
    best = _max_context_windows(windows)

    offsets = _with_dropped_marks(context, offsets, passage)
    visible = _visible_tokens(context, encoded.tokens(), offsets, passage)
    marked = {token for characters in earlier for token in _tokens_of(characters, visible)}
    target = range(0)
    if answer is not None:
        answer = _characters("answer", answer, context)
        target = _answer_tokens(answer, context, visible)
        _warn_unless_held(target, windows, answer)
    special = {fields["input_ids"][i]: i for i, side in enumerate(sides) if side is None}
    cls = special.get(tokenizer.cls_token_id, 0 if passage.start else passage.stop)

    features = []
    for window in windows:
        kept = [*range(passage.start), *window, *range(passage.stop, len(sides))]
        ends = (target[0], target[-1]) if _holds(window, target) else (cls, cls)
        features.append(
            {
                **{name: [values[i] for i in kept] for name, values in fields.items()},
                "history_marker_ids": [int(i in marked) for i in kept],
                "offsets": [tuple(offsets[i]) if i in window else None for i in kept],
                "is_max_context": [best.get(i) == window for i in kept],
                "start_positions": kept.index(ends[0]),
                "end_positions": kept.index(ends[1]),
            }
        )
    return features


def _require_texts(tokenizer: Any, question: Any, context: Any) -> None:
    if not getattr(tokenizer, "is_fast", False):
        message = later(
            "span_features needs a fast transformers tokenizer, which gives offsets, and got "
            "{type}. Load one with AutoTokenizer.from_pretrained(name)."
        )
        raise ValueError(say(message, type=type(tokenizer).__name__))
    for name, text in (("question", question), ("context", context)):
        if not isinstance(text, str):
            message = later(
                "{name} must be one string, not {type}. "
                "For a batch, call span_features once for each question."
            )
            raise ValueError(say(message, name=name, type=type(text).__name__))
        if half := re.search(r"[\ud800-\udfff]", text):
            message = later(
                "{name}[{index}] is {half!r}, half of a character, as in an emoji that "
                "was cut in two. Replace it with one other character, so that no range moves."
            )
            raise ValueError(say(message, name=name, index=half.start(), half=half[0]))


def _count(name: str, value: Any) -> int:
    try:
        if (number := operator.index(value)) >= 0:
            return number
    except TypeError:
        pass
    message = later("{name} counts tokens, so it cannot be {value!r}. Pass a whole number.")
    raise ValueError(say(message, name=name, value=value))


def _characters(name: str, pair: Any, context: str) -> tuple[int, int]:
    try:
        start, end = map(operator.index, pair)
    except (TypeError, ValueError):
        message = later(
            "{name} is {pair!r}, but it must be two whole numbers, (start, end), such that "
            "context[start:end] is its text. history is a list of such pairs."
        )
        raise ValueError(say(message, name=name, pair=pair)) from None
    if not 0 <= start < end <= len(context):
        message = later(
            "{name} is ({start}, {end}), but a range of this context needs 0 <= start < end <= "
            "{length}. Count characters, and leave it out if there is no answer."
        )
        raise ValueError(say(message, name=name, start=start, end=end, length=len(context)))
    return start, end


def _windows(passage: range, others: int, max_length: int, stride: int) -> list[range]:
    room = max_length - others
    if room < 1:
        message = later(
            "The question and special tokens take {count} tokens, so max_length={max_length} "
            "leaves no room for the context. Raise max_length, or shorten the question."
        )
        raise ValueError(say(message, count=others, max_length=max_length))
    if stride >= room:
        message = later(
            "stride={stride} is the overlap between windows, but max_length={max_length} leaves "
            "room for {room} tokens of context. The largest stride that fits is {largest}."
        )
        raise ValueError(
            say(message, stride=stride, max_length=max_length, room=room, largest=room - 1)
        )
    starts = range(0, max(len(passage) - stride, 1), room - stride)
    return [passage[start : start + room] for start in starts]


def _max_context_windows(windows: list[range]) -> dict[int, range]:
    """For each token, the first window in which it is farthest from the nearer edge."""
    best, margins = {}, dict[int, int]()
    for window in windows:
        for token in window:
            margin = min(token - window[0], window[-1] - token)
            if margin > margins.get(token, -1):
                best[token], margins[token] = window, margin
    return best


def _with_dropped_marks(
    context: str, offsets: list[tuple[int, int]], passage: range
) -> list[tuple[int, int]]:
    """Give each token the combining marks after it, such as an accent, that are in no token."""
    offsets = list(offsets)
    for i in passage:
        start, end = offsets[i]
        limit = offsets[i + 1][0] if i + 1 in passage else len(context)
        while end < limit and unicodedata.category(context[end]).startswith("M"):
            end += 1
        offsets[i] = (start, end)
    return offsets


def _visible_tokens(
    context: str, tokens: list[str], offsets: list[tuple[int, int]], passage: range
) -> dict[int, tuple[int, int]]:
    """The characters of each token that stands for more than space, without that space."""
    visible = {}
    for i in passage:
        start, end = offsets[i]
        # A word-start mark with no space behind it borrows the next token's first character.
        if tokens[i] in _WORD_START_MARKS and i + 1 in passage and offsets[i + 1][0] < end:
            continue
        if word := context[start:end].strip():
            start = context.index(word, start)
            visible[i] = (start, start + len(word))
    return visible


def _tokens_of(characters: tuple[int, int], visible: dict[int, tuple[int, int]]) -> range:
    start, end = characters
    touched = [i for i, (left, right) in visible.items() if left < end and start < right]
    return range(touched[0], touched[-1] + 1) if touched else range(0)


def _answer_tokens(
    characters: tuple[int, int], context: str, visible: dict[int, tuple[int, int]]
) -> range:
    if tokens := _tokens_of(characters, visible):
        return tokens
    message = later(
        "The answer {characters} is {text!r}, which yields no token. "
        "Check that its range was counted on this very context."
    )
    raise ValueError(say(message, characters=characters, text=context[slice(*characters)][:40]))


def _holds(window: range, target: range) -> bool:
    return bool(target) and target[0] in window and target[-1] in window


def _warn_unless_held(target: range, windows: list[range], answer: Sequence[int]) -> None:
    if any(_holds(window, target) for window in windows):
        return
    extra = len(target) - len(windows[0])
    if extra > 0:
        advice = later(
            "Raise max_length by {extra} or more, and set stride={stride}; or leave this question "
            "out of training."
        )
    else:
        advice = later("Set stride={stride}; or leave this question out of training.")
    problem = say(
        "No window holds all {count} tokens of the answer at characters {start} to {end}, so every "
        "window is labelled 'no answer'.",
        count=len(target),
        start=answer[0],
        end=answer[1],
    )
    fix = say(advice, extra=extra, stride=len(target) - 1)
    warnings.warn(sentences(problem, fix), stacklevel=3)
