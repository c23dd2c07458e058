"""Checkers for lesson 14: the bug clinic. Each refuses a repair that only hides the symptom."""

from typing import Any

import numpy as np
import torch
from PIL import Image

from wellfed._language import later, say
from wellfed.exercises import _clinic_later_lessons as later_cases
from wellfed.exercises import _clinic_tensorflow as tensorflow_cases
from wellfed.exercises._bert_tokenizers import ENGLISH, load_tokenizer, tensor_field
from wellfed.exercises._judging import NotYet, attempt
from wellfed.exercises._known_errors import explaining


def long_documents(answer: Any) -> str:
    tokenizer = load_tokenizer(ENGLISH)
    ends = (tokenizer.cls_token_id, tokenizer.sep_token_id)
    for words, limit in ((30, 12), (3, 8), (25, 7), (700, 512)):
        text = " ".join(map(str, np.arange(words) % 97))
        ids = tokenizer(text, add_special_tokens=False)["input_ids"]
        batch = attempt(answer, tokenizer, text, limit)
        padded, mask = (tensor_field(batch, name) for name in ("input_ids", "attention_mask"))
        if (width := padded.shape[-1]) > limit:
            question = (
                say("What does a row hold besides its piece of the text?")
                if width <= limit + 2
                else say("Does the length of a piece follow `limit`?")
            )
            raise NotYet(
                "With limit={limit}, your rows have {width} tokens.",
                question,
                limit=limit,
                width=width,
            )
        rows = [row[real == 1].tolist() for row, real in zip(padded, mask, strict=True)]
        if any((row[0], row[-1]) != ends for row in rows):
            raise NotYet("The rows fit, but each must still start with [CLS] and end with [SEP].")
        if (kept := [token for row in rows for token in row[1:-1]]) != ids:
            question = (
                say("Truncation ends the error, but where does the rest of the text go?")
                if kept == ids[: len(kept)]
                else say("Does each piece start where the one before it ended?")
            )
            raise NotYet(
                "The text has {tokens} tokens, and your rows hold {kept}. "
                "Each should come once, in order.",
                question,
                tokens=len(ids),
                kept=len(kept),
            )
        if len(rows) > (fewest := -(-len(ids) // (limit - 2))):
            raise NotYet(
                "With limit={limit}, you made {rows} rows, and the text fits in {fewest}.",
                limit=limit,
                rows=len(rows),
                fewest=fewest,
            )
    return say("Each piece leaves room for the two special tokens, and no text is lost.")


_CONVERSATIONS = (["Hi.", "Hello there.", "Well?", "No."], ["One"], list("abcde"))  # not a message


def speakers(answer: Any) -> str:
    tokenizer = load_tokenizer(ENGLISH)
    for turns in _CONVERSATIONS:
        batch = attempt(answer, tokenizer, list(turns))
        ids, types = (tensor_field(batch, name) for name in ("input_ids", "token_type_ids"))
        pieces = [tokenizer(turn)["input_ids"][1:] for turn in turns]
        if ids.tolist() != [sum(pieces, [tokenizer.cls_token_id])]:
            raise NotYet("input_ids should stay as they were: one row, with every turn in it.")
        if types.shape != ids.shape:
            raise NotYet("token_type_ids needs one value for each token, in the same shape.")
        if types.max() > 1:
            raise NotYet(
                "For {turns} turns, token_type_ids is {types}.\n"
                "BERT's table for this field has two rows. What should the numbers stand for?",
                turns=len(turns),
                types=types[0].tolist(),
            )
        if types[0].tolist() != [0, *(n % 2 for n, piece in enumerate(pieces) for _ in piece)]:
            raise NotYet(
                "For {turns}, token_type_ids is {types}.\n"
                "That runs, but does not say who is speaking. "
                "The first speaker is 0, and also has the third turn.",
                turns=turns,
                types=types[0].tolist(),
            )
    return say("The field now names the speaker, and there are only two.")


def white_pixels(answer: Any) -> str:
    for share in (0.3, 0.0, 1.0):
        nuclei = np.random.default_rng(0).random((6, 9)) < share
        labels = attempt(answer, Image.fromarray(nuclei).convert("L"))
        if not isinstance(labels, torch.Tensor) or labels.shape != (1, 6, 9):
            raise NotYet("Return a tensor of shape (1, height, width), as case_4 does.")
        if labels.dtype != torch.int64:
            raise NotYet(
                "The labels are {dtype}, and class ids must be torch.int64.", dtype=labels.dtype
            )
        found = labels[0].numpy()
        if (found[nuclei] == -100).any():
            raise NotYet("Every nucleus is now ignored, so the model would learn only background.")
        if (found != nuclei).any():
            raise NotYet(
                "Your labels are {on_nuclei} on the nuclei, and {on_background} on the "
                "background.\nWhich class should each of them have?",
                on_nuclei=np.unique(found[nuclei]).tolist(),
                on_background=np.unique(found[~nuclei]).tolist(),
            )
    return say("Here 255 was the nucleus itself, so it becomes class 1.")


_SPREADSHEETS = (  # not a message
    [("Fine", "1"), ("Hard to say", ""), ("Bad", "0")],
    [("Good", "2"), ("None", "0"), ("Later", ""), ("N/A", "1"), ("Again", "")],
)
_LABELS_AS_TEXT = later(
    "The labels are strings. With keep_default_na=False an empty cell is '', which dropna keeps, "
    "and the whole column is text. Leave out those rows, and then convert the others."
)


@explaining(dict.fromkeys(("base 10: ''", "dimensions 'str'"), _LABELS_AS_TEXT))
def spreadsheet(answer: Any) -> str:
    for rows in _SPREADSHEETS:
        result = attempt(answer, "text,label\n" + "".join(f"{a},{b}\n" for a, b in rows))
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise NotYet("Return two things: the list of texts, and the tensor of labels.")
        texts, labels = list(result[0]), torch.as_tensor(result[1])
        wanted = [text for text, label in rows if label]
        if unlabelled := [text for text, label in rows if not label and text in texts]:
            raise NotYet(
                "The review {review!r} has no label in the file, but you kept it. "
                "Your labels are {labels}.\nWhat can a model learn from that row?",
                review=unlabelled[0],
                labels=labels.tolist(),
            )
        if texts != wanted:
            raise NotYet(
                "The labelled reviews are {wanted}, and you returned {texts}.\n"
                "pandas reads some words as missing values. "
                "Look up keep_default_na in help(pd.read_csv).",
                wanted=wanted,
                texts=texts,
            )
        if labels.dtype != torch.int64:
            raise NotYet(
                "The rows are right, but the labels are still {dtype}.", dtype=labels.dtype
            )
        if labels.tolist() != [int(label) for _, label in rows if label]:
            raise NotYet(
                "The labels {labels} are not those that the file gives {texts}.",
                labels=labels.tolist(),
                texts=texts,
            )
    return say("The unlabelled rows are gone, the ids are integers, and the text is untouched.")


def unseen_rows(answer: Any) -> str:
    def read(rows: int, epoch: int) -> list[list[int]]:
        return [batch.tolist() for batch in attempt(answer, torch.arange(rows), epoch)]

    for rows in (110, 53):
        epochs = [read(rows, epoch) for epoch in range(20)]
        if (sizes := {len(batch) for epoch in epochs for batch in epoch}) != {16}:
            raise NotYet(
                "Every batch must have 16 rows, and yours have {sizes}.", sizes=sorted(sizes)
            )
        orders = [tuple(row for batch in epoch for row in batch) for epoch in epochs]
        if any(not len(order) == len(set(order)) == rows // 16 * 16 for order in orders):
            raise NotYet(
                "An epoch of {rows} rows should hold {wanted} different ones.",
                rows=rows,
                wanted=rows // 16 * 16,
            )
        if unseen := set(range(rows)).difference(*orders):
            raise NotYet(
                "{unseen} of {rows} rows were never seen. Epoch 0 began {first}, and epoch 1 "
                "began {second}.\nWhat decides the order of an epoch?",
                unseen=len(unseen),
                rows=rows,
                first=epochs[0][0][:4],
                second=epochs[1][0][:4],
            )
        if read(rows, 3) != epochs[3]:
            raise NotYet(
                "Every row is seen, but asking for epoch 3 again gave other batches.\n"
                "The order should depend on the epoch's number, and on nothing else."
            )
    return say("Each epoch has an order of its own, so different rows are left over.")


def _ids_and_labels(batch: Any) -> tuple[torch.Tensor, torch.Tensor]:
    ids, labels = (tensor_field(batch, name) for name in ("input_ids", "labels"))
    if ids.ndim != 2 or ids.shape != labels.shape:
        raise NotYet(
            "input_ids has shape {ids_shape}, and labels {labels_shape}. "
            "They should have the same shape, (rows, tokens).",
            ids_shape=tuple(ids.shape),
            labels_shape=tuple(labels.shape),
        )
    return ids, labels


def lost_answers(answer: Any) -> str:
    for length, reply, limit in ((9, [21, 22], 8), (4, [25, 26, 27], 6), (2, [28], 9)):
        prompt = list(range(1, length + 1))
        batch = attempt(answer, list(prompt), list(reply), limit)
        ids, labels = (field[0].tolist() for field in _ids_and_labels(batch))
        if len(ids) > limit:
            raise NotYet(
                "With limit={limit}, your row has {tokens} tokens.", limit=limit, tokens=len(ids)
            )
        if ids[-len(reply) :] != reply:
            raise NotYet(
                "For a prompt of {length} tokens and limit={limit}, your row is {ids}. It should "
                "end with the answer, {reply}.\nWhich end of the row does the cut remove?",
                length=length,
                limit=limit,
                ids=ids,
                reply=reply,
            )
        if (taught := [label for label in labels if label != -100]) != reply:
            raise NotYet(
                "For a prompt of {length} tokens, the answer {reply} and limit={limit}, the "
                "labels that count are {taught}.\n"
                "They should be the answer, and nothing else. "
                "Are the labels cut as the ids are, with -100 under the prompt?",
                length=length,
                reply=reply,
                limit=limit,
                taught=taught,
            )
        if ids != (prompt + reply)[-limit:]:
            raise NotYet(
                "For the prompt {prompt} and limit={limit}, your row is {ids}.\n"
                "Keep as much of the end of the prompt as fits before the answer.",
                prompt=prompt,
                limit=limit,
                ids=ids,
            )
        if labels[-len(reply) :] != reply:
            raise NotYet(
                "The labels {labels} should stand under the answer's tokens in {ids}.",
                labels=labels,
                ids=ids,
            )
    return say("The cut now falls on the start of the prompt, so the whole answer is taught.")


def counting(answer: Any) -> str:
    for rows in (torch.arange(3, 9)[None], torch.tensor([[5, 2, 9, 4], [7, 1, 8, 3]])):
        batch = attempt(answer, rows.clone())
        ids, labels = _ids_and_labels(batch)
        if not any(torch.equal(ids, part) for part in (rows, rows[:, :-1], rows[:, 1:])):
            raise NotYet(
                "input_ids should hold the rows {rows}, not {ids}.",
                rows=rows.tolist(),
                ids=ids.tolist(),
            )
        shifted = batch.get("shift_labels")
        taught = labels[:, 1:] if shifted is None else shifted[:, :-1]
        if (wrong := (taught != ids[:, 1:]).nonzero()).numel():
            row, at = wrong[0].tolist()
            raise NotYet(
                "In the row {row}, the model is taught that {token} is followed by {taught}.\n"
                "It compares the output at each position with the label at the next one.",
                row=rows[row].tolist(),
                token=ids[row, at],
                taught=taught[row, at],
            )
    return say("The labels are the ids themselves, and the model shifts them once.")


CHECKERS = {
    "14.1": long_documents,
    "14.2": tensorflow_cases.one_hot_width,
    "14.3": speakers,
    "14.4": white_pixels,
    "14.5": tensorflow_cases.channels,
    "14.6": spreadsheet,
    "14.7": tensorflow_cases.logits,
    "14.8": unseen_rows,
    "14.9": lost_answers,
    "14.10": tensorflow_cases.branches,
    "14.11": tensorflow_cases.copies,
    "14.12": counting,
    "14.13": later_cases.packed_documents,
    "14.14": later_cases.empty_replies,
    "14.15": later_cases.drifting_tags,
    "14.16": later_cases.dim_pictures,
    "14.17": later_cases.returning_patients,
}
