"""What a causal model's labels teach: which rows, prompts or answers, and how to stop."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from wellfed._language import later, say

from ..._evidence import cite
from ...report import Finding
from .._batch import Inputs
from . import _faults as faults
from ._text import Document, Text

_SHARES = {
    "plain": later("The loss counts {count} of {total} tokens ({share:.0%})."),
    "all": later("The loss counts {count} of {total} tokens ({share:.0%}), with no prompt masked."),
    "answers": later(
        "The loss counts {count} of {total} tokens ({share:.0%}), in the answers only."
    ),
    "both": later(
        "The loss counts {count} of {total} tokens ({share:.0%}), the prompts' among them."
    ),
}


def teaching(inputs: Inputs) -> Iterator[Finding]:
    text = Text(inputs)
    if inputs.generate:
        return
    if inputs.head == "targets":
        yield from _target_ends(inputs)
    if not text.is_decoder or text.labels is None or not text.counted[:, 1:].any():
        return
    _state_share(text)
    differs = text.counted & text.real & (text.labels != text.ids)
    if differs.sum() > (text.counted & text.real).sum() / 2:
        yield from _misaligned(text, differs)
        return
    if text.attended is not None and (text.counted & ~text.attended).any():
        return  # The labels mean little until `labels-on-padding` is mended.
    yield from _only_prompts(text)
    yield from _rows_not_taught(text)
    yield from _boundaries(text)
    yield from _answers_not_ended(text)


def nothing_taught(inputs: Inputs) -> Finding | None:
    """`all-labels-ignored` with the cause that a causal model's rows show, if they show one."""
    text = Text(inputs)
    if not text.is_decoder or text.labels is None:
        return None
    finding = next(_rows_not_taught(text), None)
    if finding is None:
        return None
    message = "\n".join([say("No label counts, so the loss is NaN."), finding.message])
    return replace(finding, code="all-labels-ignored", severity="error", message=message)


def _in_answers(text: Text, document: Document) -> np.ndarray:
    inside = np.zeros(len(document), bool)
    for answer in text.answers(document):
        inside[answer] = True
    return inside


def _taught_prompt(text: Text, document: Document) -> np.ndarray:
    """Which tokens of a chat's other messages have a label."""
    assert text.chat is not None
    return document.taught & ~_in_answers(text, document) & text.chat.is_message(document.ids)


def _state_share(text: Text) -> None:
    count, total = int((text.counted & text.real).sum()), int(text.real.sum())
    if text.is_chat:
        has_prompts = any(_taught_prompt(text, document).any() for document in text.documents)
        kind = "both" if has_prompts else "answers"
    else:
        is_whole = all((d.taught | np.isin(d.ids, text.ends))[1:].all() for d in text.documents)
        kind = "all" if is_whole else "plain"
    checked = text.inputs.checked
    checked.append(say(_SHARES[kind], count=count, total=total, share=count / max(total, 1)))
    are_whole_texts = kind == "all" and (text.is_packed or not text.real.all())
    if are_whole_texts and text.ends and not np.isin(text.ids[text.counted], text.ends).any():
        checked.append(say("No label is an end token."))


def _misaligned(text: Text, differs: np.ndarray) -> Iterator[Finding]:
    assert text.labels is not None
    is_shifted = (text.labels[:, :-1] == text.ids[:, 1:])[differs[:, :-1]].all()
    is_valid = text.labels[differs].min() >= 0
    if is_valid and not is_shifted and not text.inputs.own_forward:
        rows = zip(text.labels, text.counted, text.ids, strict=True)
        are_copies = all(np.isin(labels[counted], ids).all() for labels, counted, ids in rows)
        why = "moved" if are_copies else "usual"
        yield faults.LABELS_MISALIGNED.found(why=why, **cite("labels", text.labels, differs))


def _only_prompts(text: Text) -> Iterator[Finding]:
    documents = [document for document in text.documents if document.taught[1:].any()]
    if not documents:
        return
    first = documents[0]
    if text.is_chat and not any(_in_answers(text, d).any() for d in text.documents):
        assert text.chat is not None
        if all(text.chat.wrote(d.ids) and _taught_prompt(text, d).any() for d in documents):
            is_cut = text.may_be_cut(first) and not np.isin(first.ids[-2:], text.ends).any()
            why = "cut" if is_cut else "no answer"
            yield faults.ONLY_PROMPT_TAUGHT.found(evidence="no answer", why=why)
    elif text.is_chat:
        answered = [document for document in documents if _in_answers(text, document).any()]
        if answered and all(_is_inverted_chat(text, document) for document in answered):
            first = answered[0]
            rest = first.ids[_last_answer(text, first)]
            yield faults.ONLY_PROMPT_TAUGHT.found(row=first.row, rest=text.quote(rest[:8]))
    elif all(_is_inverted(text, document) for document in documents):
        rest = first.ids[np.flatnonzero(first.taught)[-1] + 1 :]
        yield faults.ONLY_PROMPT_TAUGHT.found(row=first.row, rest=text.quote(rest[:8]))


def _is_inverted_chat(text: Text, document: Document) -> bool:
    """Judge by the last answer, since the earlier ones may count as part of the prompt."""
    taught = document.taught[_last_answer(text, document)]
    return taught.mean() <= 0.5 and _taught_prompt(text, document).sum() > taught.sum()


def _last_answer(text: Text, document: Document) -> slice:
    return [answer for answer in text.answers(document) if answer.stop > answer.start][-1]


def _is_inverted(text: Text, document: Document) -> bool:
    """Whether the labels begin with the row, and stop while its text goes on."""
    rest = document.ids[np.flatnonzero(document.taught)[-1] + 1 :]
    is_text = ~np.isin(rest, [*text.ends, *text.pads])
    is_padding = len(set(rest.tolist())) == 1 and text.attended is None
    return not document.prompt_length and bool(is_text.any()) and not is_padding


def _teaches_nothing(text: Text, document: Document) -> bool:
    """Whether it has text to predict, and no label but perhaps its end token."""
    is_text = ~np.isin(document.ids[1:], text.ends)
    return bool(is_text.any()) and not document.taught[1:][is_text].any()


def _rows_not_taught(text: Text) -> Iterator[Finding]:
    lost = [document for document in text.documents if _teaches_nothing(text, document)]
    if text.is_packed and len(text.ids) > 1:  # Full packs end on a scrap of a document.
        lost = [document for document in lost if not text.counted[document.row].any()]
    if not lost:
        return
    # Show the row with the clearest evidence: a short one was not cut.
    first = min(lost, key=len)
    yield faults.ROW_NOT_TAUGHT.found(
        evidence="packed" if text.is_packed else "usual",
        why=_why_not_taught(text, first, are_all_lost=len(lost) == len(text.documents)),
        row=first.row,
        column=first.columns[0],
        length=len(first),
        count=len(lost),
        total=len(text.documents),
    )


def _why_not_taught(text: Text, document: Document, are_all_lost: bool) -> str:
    may_be_cut = text.may_be_cut(document)
    if text.is_chat:
        if not np.isin(document.ids[_in_answers(text, document)], text.ends).all():
            marks_answers = "endgeneration" in str(text.tokenizer.chat_template)
            return "marker or template" if are_all_lost and not marks_answers else "marker"
        is_whole = np.isin(document.ids[-2:], text.ends).any() and not document.taught.any()
        return "cut" if may_be_cut and not is_whole else "no answer"
    if document.taught[-1]:
        return "cut" if may_be_cut else "no answer"
    if not may_be_cut:
        return "marker" if are_all_lost else "marker or empty"
    is_alone = len(text.documents) == 1
    if text.is_ended(document):
        return "marker" if is_alone else "usual"
    return "usual" if is_alone else "cut"


def _boundaries(text: Text) -> Iterator[Finding]:
    if not text.is_packed and all(document.prompt_length for document in text.longest):
        for document in text.documents:
            if document.columns[0] > 0 and document.taught.all():
                yield faults.PROMPT_BOUNDARY.found(evidence="padded", row=document.row)
    if text.chat is None or not text.is_chat:
        return
    for document in text.documents:
        first = document.prompt_length
        if first and text.chat.is_message(document.ids)[first - 1 : first + 1].all():
            yield faults.PROMPT_BOUNDARY.found(
                row=document.row,
                before=text.quote(document.ids[:first][-4:]),
                after=text.quote(document.ids[first:][:4]),
            )


def _answers_not_ended(text: Text) -> Iterator[Finding]:
    pairs = [(d, answer) for d in text.documents for answer in text.answers(d)]
    pairs = [(document, answer) for document, answer in pairs if document.taught[answer].any()]
    if not pairs or not text.ends:
        return
    is_end = [np.isin(document.ids[answer], text.ends) for document, answer in pairs]
    ended = sum((d.taught[a] & end).any() for (d, a), end in zip(pairs, is_end, strict=True))
    if 0 < ended < len(pairs):
        message = later("{ended} of {total} answers teach their end token.")
        text.inputs.checked.append(say(message, ended=ended, total=len(pairs)))
    if ended or _is_eos_not_taught(text):
        return
    document, answer = pairs[0]
    is_masked = all(end.any() for end in is_end)
    yield faults.ANSWER_NOT_ENDED.found(
        why="masked" if is_masked else _why_not_ended(text, [d for d, _ in pairs]),
        total=len(pairs),
        row=document.row,
        end=text.quote(document.ids[answer][document.taught[answer]][-4:]),
    )


def _is_eos_not_taught(text: Text) -> bool:
    """Whether that finding has the cause already: the mask calls the end real, the labels not."""
    if text.attended is None:
        return False
    ends = (np.isin(text.ids, text.inputs.special("eos")) & text.attended)[:, 1:]
    lost = ends & ~text.counted[:, 1:] & text.counted[:, :-1]
    return bool(lost.any()) and not (ends & text.counted[:, 1:]).any()


def _why_not_ended(text: Text, documents: list[Document]) -> str:
    if set(text.pads) & set(text.ends) and not text.real[:, -1].any():
        return "hidden"
    if not all(text.may_be_cut(document) for document in documents):
        return "not appended"
    return "cut" if len({document.row for document in documents}) > 1 else "usual"


def _target_ends(inputs: Inputs) -> Iterator[Finding]:
    """An encoder-decoder's labels are its answers."""
    labels, tokenizer = inputs.values.get("labels"), inputs.tokenizer
    if tokenizer is None or labels is None or labels.ndim != 2 or labels.dtype.kind != "i":
        return
    ends = inputs.special("eos")
    targets = [row[row >= 0] for row in labels]
    if not ends or not len(targets[0]) or labels.max() >= len(tokenizer):
        return
    facts: dict[str, Any] = {"row": 0, "count": len(targets), "total": len(targets)}
    if not np.isin(labels, ends).any():
        end = repr(tokenizer.decode(targets[0][-4:].tolist()))
        yield faults.ANSWER_NOT_ENDED.found(why="targets", end=end, **facts)
    if all(np.isin(target[-2:], ends).sum() == 2 for target in targets):
        tokens = repr(tokenizer.decode(targets[0][-2:].tolist()))
        yield faults.SPECIAL_TOKEN_TWICE.found(evidence="target", tokens=tokens, **facts)
