"""What goes wrong between the text and the ids: special tokens, spaces, tags and masking."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wellfed._language import later, say

from ..._evidence import cite
from ...report import Finding
from .._batch import Inputs
from . import _faults as faults
from ._text import Document, Text

# A masking collator leaves a tenth of its choices as they are, so a few prove nothing.
_FEWEST_UNMASKED = 5


def special_tokens(inputs: Inputs) -> Iterator[Finding]:
    text = Text(inputs)
    starts = inputs.special("bos") + inputs.special("cls")
    ends = inputs.special("eos") + inputs.special("sep")
    for side, tokens, step in [("start", starts, 1), ("end", ends, -1)]:
        if text.tokenizer is None or text.attended is None:  # It could be padding.
            tokens = [token for token in tokens if token not in text.pads]
        doubled = [d for d in text.documents if _begins_twice(d.ids[::step], tokens)]
        # An empty text or padding can double a token in some rows, but not in all.
        is_plain = text.tokenizer is not None and side == "start" and not set(tokens) & set(ends)
        if doubled and (is_plain or len(doubled) == len(text.documents)):
            yield _twice(text, doubled, side, doubled[0].ids[::step][:2])
    if text.is_decoder:
        restarted = [d for d in text.documents if _answer_restarts(text, d, starts)]
        if restarted:
            yield _twice(text, restarted, "answer", restarted[0].ids[:1])


def _begins_twice(ids: np.ndarray, tokens: list[int]) -> bool:
    return len(ids) > 2 and ids[0] in tokens and ids[0] == ids[1] != ids[2]


def _answer_restarts(text: Text, document: Document, starts: list[int]) -> bool:
    """Whether the answer begins with the start token, as it does when tokenized by itself."""
    first = document.prompt_length
    if not first or text.tokenizer is None or document.ids[first - 1] in text.ends:
        return False
    added = set(starts) & set(text.tokenizer.encode(""))
    return document.ids[first] in added - set(text.ends) and document.ids[first] == document.ids[0]


def _twice(text: Text, documents: list[Document], side: str, ids: np.ndarray) -> Finding:
    return faults.SPECIAL_TOKEN_TWICE.found(
        evidence=side,
        why="answer" if side == "answer" else "usual",
        row=documents[0].row,
        tokens=text.quote(ids),
        count=len(documents),
        total=len(text.documents),
    )


def spaces(inputs: Inputs) -> Iterator[Finding]:
    text = Text(inputs)
    tokenizer = text.tokenizer
    if tokenizer is None or "Ġ" not in "".join(tokenizer.tokenize("a a")):
        return
    special = list(tokenizer.added_tokens_decoder)
    rows = [d.ids[~np.isin(d.ids, special)].tolist() for d in text.documents]
    texts = [tokenizer.decode(row) for row in rows]
    if any(character.isspace() for row in texts for character in row.strip()):
        return
    pieces = [tokenizer.decode([token]) for row in rows for token in row]
    # Scripts without capitals, such as Chinese and Thai, may have no spaces to lose.
    words = [piece for piece in pieces if len(piece) > 1 and piece.lower() != piece.upper()]
    if len(words) < 3 or any(row.startswith(" ") for row in texts):
        return
    # An address or a name in code has no spaces either, but gives the same ids again.
    was_split = tokenizer(texts, add_special_tokens=False)["input_ids"] != rows
    if was_split or inputs.head == "tokens":
        index = int(np.argmax([len(row) for row in rows]))
        quoted = text.quote(np.array(rows[index][:8]))
        yield faults.SPACES_LOST.found(row=text.documents[index].row, text=quoted)


def tags(inputs: Inputs) -> Iterator[Finding]:
    text = Text(inputs)
    if inputs.head != "tokens" or text.labels is None:
        return
    if text.tokenizer is None:
        inputs.skipped.append(say("Without the tokenizer, the tags' alignment was not judged."))
        return
    special = set(text.tokenizer.all_special_ids) - set(inputs.special("unk"))
    framed = [d for d in text.documents if {d.ids[0], d.ids[-1]} <= special and d.taught[0]]
    # Some people give every special token one tag, on purpose.
    frame_tags = {text.labels[tuple(d.place(end))] for d in framed for end in (0, -1)}
    if len(frame_tags) > 1 and not all(_has_gaps(d) for d in framed):
        first = framed[0]
        tag, token = text.labels[tuple(first.place(0))], text.quote(first.ids[:1])
        yield faults.TAGS_MISALIGNED.found(
            evidence="special", place=first.place(0), tag=tag, token=token
        )
    elif framed:
        inputs.skipped.append(say("Special tokens have tags, so the alignment was not judged."))
    for document in text.documents:
        if _tags_run_out(text.tokenizer, document, special):
            last = int(np.flatnonzero(document.taught)[-1])
            rest = text.quote(document.ids[last + 1 :][:4])
            yield faults.TAGS_MISALIGNED.found(evidence="short", row=document.row, rest=rest)


def _has_gaps(document: Document) -> bool:
    """Whether the tags have gaps, which one tag for each word, padded, never has."""
    last = np.flatnonzero(document.taught)[-1]
    return not document.taught[:last].all()


def _tags_run_out(tokenizer: Any, document: Document, special: set[int]) -> bool:
    """Whether the tags cover the pieces inside a word, and yet stop before the text does."""
    is_text = ~np.isin(document.ids, list(special))
    if not is_text[1:-1].all():  # One text of a pair may have no tags.
        return False
    if " " not in tokenizer.decode(document.ids[is_text].tolist()):  # No word's start shows.
        return False
    taught = document.taught[is_text]
    count = int(taught.sum())
    if count == len(taught) or not taught[:count].all():
        return False
    pieces = tokenizer.convert_ids_to_tokens(document.ids[is_text][:count].tolist())
    for pair in zip(pieces, pieces[1:], strict=False):
        joined = tokenizer.convert_tokens_to_string(list(pair)).strip().removeprefix("##")
        if joined.isalpha() and joined.isascii():
            return True
    return False


def masking(inputs: Inputs) -> Iterator[Finding]:
    text = Text(inputs)
    counted = text.counted & text.real
    if inputs.head != "words" or text.labels is None or not counted.any():
        return
    count, total = int(counted.sum()), int(text.real.sum())
    message = later("The loss counts {count} of {total} tokens ({share:.0%}).")
    inputs.checked.append(say(message, count=count, total=total, share=count / total))
    is_mask = np.isin(text.ids, inputs.special("mask"))
    copied = is_mask & (text.labels == text.ids)
    if copied.any() and not (is_mask & counted & ~copied).any():
        cited = cite("labels", text.labels, copied)
        yield faults.NOTHING_MASKED.found(evidence="mask token", why="copied", **cited)
    if (text.labels != text.ids)[counted].any():
        return
    if is_mask.any() and count >= _FEWEST_UNMASKED:
        yield faults.NOTHING_MASKED.found(why="inverted", count=count)
    elif count >= min(_FEWEST_UNMASKED, total):
        why = "unmasked" if inputs.special("mask") else "usual"
        yield faults.NOTHING_MASKED.found(why=why, count=count)
