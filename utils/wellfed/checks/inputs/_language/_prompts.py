"""Whether a decoder is addressed as it expects: in its template, and ready to go on."""

from collections.abc import Iterator

import numpy as np

from wellfed._language import say

from ...report import Finding
from .._batch import Inputs
from . import _faults as faults
from ._text import Document, Text


def template(inputs: Inputs) -> Iterator[Finding]:
    text = Text(inputs)
    if not text.is_decoder or not text.documents:
        return
    if "input_ids" not in inputs.values:
        inputs.skipped.append(say("Without input_ids, roles and what is taught were not judged."))
        return
    if inputs.tokenizer is None:
        inputs.skipped.append(say("Without the tokenizer, chat roles were not judged."))
    if text.chat is None:
        if getattr(text.tokenizer, "chat_template", None):
            inputs.skipped.append(say("The chat template's roles could not be read."))
        return
    # A base model may come with a template, but does not stop where the template's turns end.
    is_chat_model = set(text.chat.ends) <= set(text.model_ends)
    if text.is_chat or not is_chat_model or inputs.past:
        return
    if inputs.generate:
        yield faults.NO_CHAT_TEMPLATE.found(why="prompts", total=len(text.ids))
    elif any(text.answers(document) for document in text.documents):
        yield faults.NO_CHAT_TEMPLATE.found(why="answers", total=len(text.ids))
    elif _is_running_text(text):
        inputs.checked.append(say("The rows are running text, without the chat template."))
    else:
        yield faults.NO_CHAT_TEMPLATE.found(why="texts", total=len(text.ids))


def _is_running_text(text: Text) -> bool:
    """Whether the rows are packs or windows of a corpus, and not one example each."""
    if text.is_packed or any(np.isin(d.ids[1:-2], text.ends).any() for d in text.documents):
        return True
    if all(text.is_ended(document) for document in text.documents):
        return False
    short = len(text.documents) - len(text.longest)
    return short == 0 or (short == 1 and len(text.longest) > 1)  # The last window is the rest.


def prompts(inputs: Inputs) -> Iterator[Finding]:
    text = Text(inputs)
    is_decoder = text.is_decoder or inputs.causal
    if not inputs.generate or not is_decoder or not text.documents:
        return
    inputs.checked.append(say("The rows were read as prompts, to be continued at their ends."))
    padded = ~text.real[:, -1]
    ends_in_pad = np.isin(text.ids[:, -1], text.pads)
    if text.attended is None and not ends_in_pad.all():
        padded = ends_in_pad
    if padded.any():
        facts = {"row": padded.argmax(), "count": padded.sum(), "total": len(padded)}
        yield faults.PROMPT_PADDED_RIGHT.found(**facts)
    if text.chat is None and getattr(text.tokenizer, "chat_template", None):
        return  # Some templates end every turn with the end token, and open none.
    closed = [document for document in text.documents if _is_closed(text, document)]
    if closed:
        first = closed[0]
        yield faults.PROMPT_CLOSED.found(
            why=_why_closed(text, first),
            row=first.row,
            end=text.quote(first.ids[-4:]),
            count=len(closed),
            total=len(text.documents),
        )


def _is_closed(text: Text, document: Document) -> bool:
    if len(document) > 1 and text.is_ended(document):
        return True
    if text.chat is None or not text.chat.wrote(document.ids):
        return False
    return all(answer.stop < len(document) for answer in text.answers(document))


def _why_closed(text: Text, document: Document) -> str:
    if not text.is_chat:
        return "end token"
    answers = text.answers(document)
    if answers and answers[-1].stop >= len(document) - 1:  # A line break may follow its end.
        return "answered"
    return "not opened" if np.isin(document.ids[-2:], text.ends).any() else "cut"
