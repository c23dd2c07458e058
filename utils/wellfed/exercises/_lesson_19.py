"""Checkers for lesson 19: chat batches."""

from collections.abc import Iterable
from copy import deepcopy
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from wellfed._language import later, say
from wellfed.exercises._judging import NotYet, attempt

_Chat = list[dict[str, str]]
_MOST_ITEMS = 40


def _chat(system: str | None, *turns: str) -> _Chat:
    opening = [{"role": "system", "content": system}] if system else []
    roles = ["user", "assistant"] * len(turns)
    return opening + [{"role": r, "content": turn} for r, turn in zip(roles, turns, strict=False)]


def _contents(messages: _Chat) -> list[str]:
    return [message["content"] for message in messages]


def _length_of(messages: _Chat) -> int:
    return 5 * len(messages)


_TURNS = ("Q1", "A1", "Q2", "A2", "Q3", "A3")
# A conversation, a limit, and what is left.
_LIMITS: tuple[tuple[list, int, list], ...] = (
    (_chat("S", *_TURNS), 27, _chat("S", *_TURNS[2:])),
    (_chat("S", *_TURNS), 22, _chat("S", *_TURNS[4:])),
    (_chat("S", *_TURNS), 35, _chat("S", *_TURNS)),
    (_chat(None, *_TURNS), 26, _chat(None, *_TURNS[2:])),
    (_chat(None, *_TURNS), 10, _chat(None, *_TURNS[4:])),
    (_chat("S", *_TURNS), 14, []),
    (_chat(None, *_TURNS), 9, []),
)


def latest_turns(answer: Any) -> str:
    for messages, limit, expected in _LIMITS:
        given = deepcopy(messages)
        kept = attempt(answer, given, limit, _length_of)
        if given != messages:
            raise NotYet("You changed `messages` itself, and so the dataset. Build a new list.")
        is_list = isinstance(kept, list | tuple)
        if not (is_list and all(isinstance(item, dict) and item in messages for item in kept)):
            raise NotYet("Return a list of whole messages, each as it was in `messages`.")
        if list(kept) != expected:
            cause = _why_kept(list(kept), messages, limit, expected)
            raise NotYet(
                "For {messages}, at 5 tokens a message and a limit of {limit}, you kept {kept}.",
                cause,
                messages=_contents(messages),
                limit=limit,
                kept=_contents(list(kept)),
            )
    return say("The system message and the latest whole turns stay, and as many as fit.")


def _why_kept(kept: _Chat, messages: _Chat, limit: int, expected: _Chat) -> str:
    turns = [message for message in kept if message["role"] != "system"]
    if not expected:
        return say(
            "Not even the last pair fits, so there is nothing to teach. Return an empty list."
        )
    if _length_of(kept) > limit:
        return say(
            "That is over the limit. Measure all that you return, the system message included."
        )
    if kept and messages[0]["role"] == "system" and kept[0] != messages[0]:
        return say("The system message is gone, or is no longer first.")
    if kept and kept[-1] != messages[-1]:
        return say("The last answer is gone. Drop turns from the old end.")
    if len(turns) % 2 or turns != messages[len(messages) - len(turns) :]:
        return say(
            "A question and its answer go together. Is the first message always the system's?"
        )
    return say("More would fit. A conversation may use the limit exactly.")


_CONVERSATIONS = (
    [_chat("Be brief.", "Who wrote Emma?", "Jane Austen."), _chat(None, "Why?", "Because.")],
    [_chat("Add.", "1 + 1?", "2.", "And 3 more?", "5."), _chat("Add.", "2 + 2?", "4.")],
)  # not a message


@cache
def _tokenizer_that_adds_a_start() -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct", add_bos_token=True)


def last_prompts(answer: Any) -> str:
    from wellfed.exercises._bert_tokenizers import tensor_field

    tokenizer = _tokenizer_that_adds_a_start()
    for conversations in _CONVERSATIONS:
        given = deepcopy(conversations)
        tokenizer.padding_side = "right"  # An earlier answer may have changed it.
        batch = attempt(answer, given, tokenizer)
        ids, mask = tensor_field(batch, "input_ids"), tensor_field(batch, "attention_mask")
        if ids.ndim != 2 or len(ids) != len(conversations) or ids.shape != mask.shape:
            raise NotYet("Both tensors should have one shape, with a row for each conversation.")
        if given != conversations:
            raise NotYet("You changed the conversations, whose answers you need for scoring.")
        for row, real, messages in zip(ids, mask.bool(), conversations, strict=True):
            if cause := _fault_in_prompt(row[real].tolist(), messages, tokenizer):
                raise NotYet(
                    "One of your prompts reads {prompt!r}.",
                    cause,
                    prompt=tokenizer.decode(row[real]),
                )
        if not mask[:, -1].all():
            raise NotYet("A row ends in padding. From which position does `generate` continue?")
        if tokenizer.padding_side != "right":
            raise NotYet(
                "The batch is right, but the tokenizer now pads every later batch on the left. "
                "Pass `padding_side` in the call."
            )
    return say(
        "Each prompt has its history and one start token, and ends on the assistant's header."
    )


def _fault_in_prompt(ids: list[int], messages: _Chat, tokenizer: Any) -> str | None:
    expected = tokenizer.apply_chat_template(messages[:-1], add_generation_prompt=True)["input_ids"]
    if ids == expected:
        return None
    text = tokenizer.decode(ids)
    if "<|im_start|>user" not in text:
        return say("It has no roles. Write it with the tokenizer's chat template.")
    if ids[:2] == [tokenizer.bos_token_id] * 2:
        return say("It has two start tokens. The template wrote one: who added the other?")
    if messages[-1]["content"] + tokenizer.eos_token in text:
        return say("It holds the answer that the model is to write.")
    if not all(content in text for content in _contents(messages[:-1])):
        return say("A message is missing. The model needs all that came before the last answer.")
    if "<|im_start|>assistant" not in text.rpartition("<|im_start|>user")[2]:
        return say("Nothing opens the assistant's turn. Which option of the template does that?")
    return say(
        "With the padding masked, it should read {prompt!r}.", prompt=tokenizer.decode(expected)
    )


_END = "end"
# A row of labels, whether it is faulty, and what to ask of an answer that misjudges it.
_ROWS: tuple[tuple[list[Any], bool, str], ...] = (
    ([-100, -100, -100, -100, 5, _END], False, later("Its one answer ends on the end token.")),
    ([-100, 5, 6, _END, -100, -100], False, later("Padding may follow an answer's end token.")),
    ([-100, 5, 6, -100, -100, -100], True, later("Its answer has no end token.")),
    ([-100, 5, _END, -100, 6, _END], False, later("It has two answers, and both end well.")),
    (
        [-100, 5, _END, -100, 6, 7],
        True,
        later("Its second answer was cut off by the end of the row."),
    ),
    ([-100, 5, -100, -100, 6, _END], True, later("Look at every answer, and not only the last.")),
    ([-100] * 6, True, later("It teaches nothing.")),
    ([-100, 5, _END, 6, -100, -100], True, later("The end token must be the answer's last label.")),
)


def faulty_rows(answer: Any) -> str:
    for end_id, cases in ((2, _ROWS), (0, _ROWS[::-1]), (9, _ROWS[:2])):
        labels = [[end_id if label == _END else label for label in row] for row, _, _ in cases]
        result = attempt(answer, deepcopy(labels), end_id)
        is_list = isinstance(result, Iterable)
        items: list[Any] = list(islice(result, _MOST_ITEMS)) if is_list else [None]
        if any(np.ndim(item) or np.asarray(item).dtype.kind not in "iu" for item in items):
            raise NotYet("Return a list of row numbers.")
        found = [int(item) for item in items]
        for number, (_, is_faulty, reason) in enumerate(cases):
            if (number in found) == is_faulty:
                continue
            if is_faulty:
                template = later("With end_id={end_id}, you passed the faulty row {row}.")
            else:
                template = later("With end_id={end_id}, you reported the good row {row}.")
            raise NotYet(template, say(reason), end_id=end_id, row=labels[number])
        if found != [number for number, (_, is_faulty, _) in enumerate(cases) if is_faulty]:
            raise NotYet("You returned {found}. Name each faulty row once, in order.", found=found)
    return say("You find a lost end token in any turn, and rows that teach nothing.")


CHECKERS = {"19.1": latest_turns, "19.2": last_prompts, "19.3": faulty_rows}
