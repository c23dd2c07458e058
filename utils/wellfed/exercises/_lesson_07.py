"""Checkers for lesson 07: collate with tokenizers."""

from copy import deepcopy
from typing import Any

import torch

from wellfed._language import say
from wellfed.exercises._bert_tokenizers import ENGLISH, load_tokenizer, tensor_field
from wellfed.exercises._judging import NotYet, attempt


def collate_lines(answer: Any) -> str:
    tokenizer = load_tokenizer(ENGLISH)
    cases = [  # not a message
        [(1, "the battery life is amazing."), (0, "a disappointment!"), (0, "do not buy it.")],
        [(1, "it is a winner."), (1, "not one negative thing to say | five stars")],
        [(0, "i have nothing positive to say."), (1, "it works.")],
        [(0, "very " * 200 + "long."), (1, "short.")],
    ]
    for rows in cases:
        labels, texts = [label for label, _ in rows], [text for _, text in rows]
        lines = [f"{('negative', 'positive')[label]}|{text}" for label, text in rows]
        try:
            batch = attempt(answer, lines, tokenizer)
        except ValueError as error:
            if "too many dimensions 'str'" in str(error):
                raise NotYet(
                    "torch.tensor was given strings. Turn each class name into 0 or 1 first."
                ) from None
            if "too many values" not in str(error):
                raise
            raise NotYet(
                "A line came apart into more than two pieces. The lines were {lines}.\n"
                'Cut each one at its first "|" only.',
                lines=lines,
            ) from None
        right = tokenizer(texts, padding=True, truncation=True, max_length=128)
        _require_texts(tensor_field(batch, "input_ids"), right["input_ids"], texts)
        if tensor_field(batch, "attention_mask").tolist() != right["attention_mask"]:
            raise NotYet("The ids are right, but attention_mask is not. Keep the tokenizer's own.")
        got = tensor_field(batch, "labels")
        if got.shape != (len(rows),):
            raise NotYet(
                "{count} rows need labels of shape ({count},), and yours have the shape "
                "{shape}.\nA label is one class id. It is never tokenized.",
                count=len(rows),
                shape=tuple(got.shape),
            )
        if got.tolist() != labels:
            cause = say(
                "In every batch, a line that starts with negative is 0, and with positive is 1."
            )
            if got.tolist() in (
                [int("positive" in line) for line in lines],
                [int("negative" not in line) for line in lines],
            ):
                cause = say('A review can mention a class. Read only what is before the first "|".')
            raise NotYet(
                "The labels should be {labels}, and yours are {got}.",
                cause,
                labels=labels,
                got=got.tolist(),
            )
    return say("Each review arrives whole, with one class id, in a batch no wider than it needs.")


def _require_texts(ids: torch.Tensor, right: list[list[int]], texts: list[str]) -> None:
    if ids.ndim != 2 or len(ids) != len(texts):
        raise NotYet(
            "{count} lines gave input_ids of shape {shape}.",
            count=len(texts),
            shape=tuple(ids.shape),
        )
    if ids.tolist() == right:
        return
    tokenizer = load_tokenizer(ENGLISH)
    for text, got, wanted in zip(texts, ids.tolist(), right, strict=True):
        seen, whole = (tokenizer.decode(row, skip_special_tokens=True) for row in (got, wanted))
        if seen == whole or len(wanted) == 128:
            continue
        if seen.startswith(("positive", "negative")):
            cause = say("The label is in the input, where the model can simply read it.")
        elif len(seen) <= 1:
            cause = say("A line is a string, so an index picks one character. Split it first.")
        else:
            cause = say('The review is everything after the first "|".')
        raise NotYet(
            "The review {text!r} reaches the model as {seen!r}.", cause, text=text, seen=seen
        )
    raise NotYet(
        "This batch should be {right} tokens wide, and yours is {got}.\n"
        "Pad to the longest row of the batch, and truncate at 128 tokens.",
        right=len(right[0]),
        got=ids.shape[1],
    )


def pad_rows(answer: Any) -> str:
    cases = [
        ([[101, 7, 8, 102], [101, 102], [101, 9, 102]], 0),
        ([[5, 2], [5, 6, 7, 8, 2]], 1),
        ([[4, 5, 9], [6, 9]], 9),
        ([[0, 3, 2], [0, 2]], 1),
    ]
    for rows, pad_id in cases:
        given = deepcopy(rows)
        batch = attempt(answer, given, pad_id)
        ids, mask = (tensor_field(batch, name).tolist() for name in ("input_ids", "attention_mask"))
        gaps = [(row, max(map(len, rows)) - len(row)) for row in rows]
        if given != rows:
            raise NotYet(
                "Your function changed the rows that it was given, so in the next epoch their "
                "padding would count as text.\nBuild new lists with +, and not with += or append."
            )
        if ids != (padded := [row + [pad_id] * gap for row, gap in gaps]):
            cause = say("Add pad_id at the end of each row, until it is as long as the longest.")
            if ids == torch.tensor(padded).T.tolist():
                cause = say("They are transposed. If you use pad_sequence, pass batch_first=True.")
            raise NotYet(
                "For the rows {rows} and pad_id={pad_id}, your input_ids are {ids}.",
                cause,
                rows=rows,
                pad_id=pad_id,
                ids=ids,
            )
        if mask == (right := [[1] * len(row) + [0] * gap for row, gap in gaps]):
            continue
        if mask == [[1] * len(row) + [pad_id] * gap for row, gap in gaps]:
            cause = say("The mask was filled with pad_id. Each field has its own padding value.")
        elif any(mask == [[int(n != pad) for n in row] for row in ids] for pad in (0, pad_id)):
            cause = say("An id cannot tell you whether it is padding. Use each row's length.")
        else:
            cause = say("It is 1 on every token that the row came with, and 0 on what you added.")
        raise NotYet(
            "For the rows {rows} and pad_id={pad_id}, the mask should be {right}. Yours is {mask}.",
            cause,
            rows=rows,
            pad_id=pad_id,
            right=right,
            mask=mask,
        )
    return say("The ids are filled with pad_id and the mask with 0, whatever the rows hold.")


def token_labels(answer: Any) -> str:
    cases = [
        ([[5, 6, 9], [7, 9, 9]], [[1, 1, 1], [1, 1, 0]]),
        ([[2, 2, 4, 2], [3, 0, 8, 2]], [[0, 0, 1, 1], [1, 1, 1, 1]]),
    ]
    for ids, mask in cases:
        input_ids, attention_mask = torch.tensor(ids), torch.tensor(mask)
        right = input_ids.masked_fill(attention_mask == 0, -100)
        result = attempt(answer, input_ids, attention_mask, ids[0][-1])
        labels = tensor_field({"labels": result}, "labels")
        if attention_mask.tolist() != mask:
            raise NotYet("You wrote into attention_mask, which the model needs as it was.")
        if input_ids.tolist() != ids:
            raise NotYet("You wrote into input_ids, and the model cannot look up -100. Clone them.")
        if labels.tolist() == right.tolist():
            continue
        if labels.tolist() == input_ids.masked_fill(input_ids == ids[0][-1], -100).tolist():
            cause = say(
                "The real end tokens are hidden too, so the model would never learn to stop."
            )
        elif labels.ndim == 2 and labels[:, : len(ids[0]) - 1].tolist() == right[:, 1:].tolist():
            cause = say("Do not shift the labels. The model does that itself.")
        elif (labels == -100).all():
            cause = say("The mask holds integers, so as an index it picks rows. Compare it with 0.")
        elif -100 not in labels:
            cause = say("The padding would count in the loss. Which label does the loss skip?")
        else:
            cause = say("Put -100 where the mask is 0, and keep the id everywhere else.")
        raise NotYet(
            "For the ids {ids} and the mask {mask}, the labels should be {right}. Yours are {got}.",
            cause,
            ids=ids,
            mask=mask,
            right=right.tolist(),
            got=labels.tolist(),
        )
    return say("The padding is skipped, and each text's own end token is still taught.")


CHECKERS = {"07.1": collate_lines, "07.2": pad_rows, "07.3": token_labels}
