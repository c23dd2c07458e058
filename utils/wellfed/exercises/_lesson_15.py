"""Checkers for lesson 15: the capstone."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import numpy as np
import torch

from wellfed._language import later, listed, say
from wellfed.exercises._bert_tokenizers import ENGLISH, load_tokenizer, tensor_field
from wellfed.exercises._judging import NotYet, attempt


def _as_list(result: Any, request: str) -> list[Any]:
    """`request` is the template that turns down a `result` of another kind."""
    is_one_value = not isinstance(result, Iterable) or getattr(result, "ndim", 1) == 0
    if is_one_value or isinstance(result, str | dict):
        raise NotYet(request, result=result)
    return list(result.tolist() if isinstance(result, np.ndarray | torch.Tensor) else result)


def without_copies(answer: Any) -> str:
    cases = [
        (
            [("Good", 1), ("Too slow", 0), ("Good", 1)],
            [("Good", 1), ("Too slow", 0)],
            say("Keep each text once, as it was first written, with its label."),
        ),
        (
            [("Well made", 1), ("WELL MADE", 1), ("Poor", 0), ("poor", 0)],
            [("Well made", 1), ("Poor", 0)],
            say("Texts that differ only in case are copies, and the first is the one to keep."),
        ),
        (
            [("很 好", 1), ("很好", 1), ("Not\tbad", 2), (" not bad\n", 2)],
            [("很 好", 1), ("Not\tbad", 2)],
            say("White space can be inside a text too, and includes tabs and line breaks."),
        ),
        (
            [("Fine", 1), ("Broken", 0), ("fine", 0), ("Fine", 1), ("Cheap", 2)],
            [("Broken", 0), ("Cheap", 2)],
            say("When copies disagree on the label, none stays. Collect all their labels first."),
        ),
        (
            [("Good!", 1), ("Good?", 0), ("5 stars", 1), ("1 stars", 0)],
            [("Good!", 1), ("Good?", 0), ("5 stars", 1), ("1 stars", 0)],
            say("Only case and white space are ignored. Punctuation and digits tell texts apart."),
        ),
    ]  # not a message
    request = later("Return a list of (text, label) pairs. You returned {result!r}.")
    for rows, expected, cause in cases:
        result = attempt(answer, list(rows))
        if isinstance(result, set | frozenset):
            raise NotYet("You returned a set, which has no order. Return a list.")
        got = _as_list(result, request)
        if not all(isinstance(row, tuple | list) and len(row) == 2 for row in got):
            raise NotYet("Each row should be a pair, (text, label). You gave {got}.", got=got)
        if (got := [tuple(row) for row in got]) != expected:
            if len(got) == len(expected) and all(row in got for row in expected):
                cause = say("Those are the right rows. Keep them in their original order.")
            raise NotYet(
                "For {rows} you gave {got}, and it should be {expected}.",
                cause,
                rows=rows,
                got=got,
                expected=expected,
            )
    return say("Each text stays once, as it was written, and no disputed label is left.")


def balanced_accuracy(answer: Any) -> str:
    cases = [
        ([0, 0, 0, 0, 1, 1], [0, 1, 1, 1, 1, 1]),
        ([0] * 9 + [1], [0] * 10),
        ([0, 1, 1, 2, 2, 2, 2], [0, 1, 2, 2, 2, 0, 1]),
        ([0, 0, 3, 3, 3], [0, 1, 3, 3, 2]),
    ]
    for labels, predictions in cases:
        truth, said = np.array(labels), np.array(predictions)
        got = attempt(answer, truth.copy(), said.copy())
        if np.ndim(got) or isinstance(got, str | dict | set):
            raise NotYet(
                "Return one number, the mean over the classes. You returned {got!r}.", got=got
            )
        shares = [(said[truth == one] == one).mean() for one in set(labels)]
        expected = np.mean(shares)
        if np.isclose(float(got), expected):
            continue
        precision = np.mean([(truth[said == one] == one).mean() for one in set(predictions)])
        if np.isclose(float(got), (truth == said).mean()):
            cause = say("That is plain accuracy, where a large class counts for more.")
        elif np.isclose(float(got), precision):
            cause = say("You grouped the rows by their prediction. Group them by their true class.")
        elif np.isclose(float(got), 100 * expected):
            cause = say("That is a percentage. Return a number from 0 to 1.")
        elif np.isclose(float(got), sum(shares)):
            cause = say("That is the sum of the shares. Return their mean.")
        else:
            rounded = listed(f"{share:.3f}" for share in shares)
            cause = say(
                "Divide each class's right answers by its own number of rows, "
                "for exactly the classes that occur in `truth`. Here that gives {shares}.",
                shares=rounded,
            )
        raise NotYet(
            "For truth {labels} and predictions {predictions} you gave {got:.3f}, "
            "and it should be {expected:.3f}.",
            cause,
            labels=labels,
            predictions=predictions,
            got=float(got),
            expected=expected,
        )
    return say(
        "Every class counts alike, so always naming the largest one earns no more than a guess."
    )


def to_saved_ids(answer: Any) -> str:
    cases = [
        ([0, 1, 1], ["negative", "positive"], ["negative", "neutral", "positive"]),
        ([2, 0, 1, 0], ["a", "c", "d"], ["d", "a", "b", "c"]),
        ([1, 0], ["2", "10"], ["1", "2", "5", "10"]),
    ]
    request = later("Return a list of ids. You returned {result!r}.")
    for ids, file_names, saved in cases:
        got = _as_list(attempt(answer, list(ids), list(file_names), list(saved)), request)
        names = [file_names[i] for i in ids]
        if got == (expected := [saved.index(name) for name in names]):
            continue
        if got == ids:
            cause = say(
                "Those are still the file's ids. An id means something only beside its names."
            )
        elif len(got) != len(ids):
            cause = say("Return one id for each of the {count} entries of `ids`.", count=len(ids))
        elif got == names:
            cause = say("Those are the right names. Now find each one's place in `saved_names`.")
        else:
            cause = say(
                "Go from id to name to id, and leave `saved_names` in the order that it has."
            )
        raise NotYet(
            "For ids {ids} under {file_names}, with {saved} saved, you gave {got}, "
            "and it should be {expected}.",
            cause,
            ids=ids,
            file_names=file_names,
            saved=saved,
            got=got,
            expected=expected,
        )
    return say("Each label keeps its meaning, whichever classes the new file happens to hold.")


# Each case is the tokenizer's limit, the classifier's names, and the rows of one batch.
_BATCHES = [
    (16, ["negative", "positive"], [("It broke.", "negative"), ("I love this lamp.", "positive")]),
    (16, ["negative", "neutral", "positive"], [("Great!", "positive"), ("Too slow.", "negative")]),
    (16, ["2", "10", "1"], [("Poor.", "1"), ("Not so good.", "2"), ("Bad.", "1")]),
    (12, ["long", "short"], [("Fine.", "short"), ("very " * 40 + "long", "long")]),
    (200, ["long", "short"], [("very " * 300 + "long", "long")]),
]  # not a message


def collate(answer: Any) -> str:
    tokenizer = deepcopy(load_tokenizer(ENGLISH))
    for limit, names, pairs in _BATCHES:
        tokenizer.model_max_length = limit
        rows = [{"text": text, "label": name} for text, name in pairs]
        batch = _collated(answer, rows, tokenizer, names)
        _judge_tokens(batch, [text for text, _ in pairs], tokenizer)
        _judge_labels(batch, [name for _, name in pairs], names)
        if extra := sorted(set(batch) - {*tokenizer.model_input_names, "labels"}):
            raise NotYet(
                "The batch also holds {extra}. Keep only what the model takes.", extra=extra
            )
    return say("Each batch is as narrow as it can be, and each label has the classifier's own id.")


def _collated(answer: Any, rows: list[dict[str, str]], tokenizer: Any, names: list[str]) -> Any:
    given = deepcopy(rows)
    try:
        batch = attempt(answer, given, tokenizer, list(names))
    except ValueError as error:
        if "too many dimensions 'str'" in str(error):
            raise NotYet("A tensor cannot hold a name. Look each one up in `names`.") from None
        if "Unable to create tensor" in str(error):
            raise NotYet("The rows differ in length. Ask the tokenizer to pad them.") from None
        raise
    if given != rows:
        raise NotYet("Your function changed `rows`, and the next epoch needs them as they were.")
    return batch


def _judge_tokens(batch: Any, texts: list[str], tokenizer: Any) -> None:
    ids, mask = tensor_field(batch, "input_ids"), tensor_field(batch, "attention_mask")
    expected = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
    limit, shape = tokenizer.model_max_length, tuple(expected["input_ids"].shape)
    if ids.ndim != 2 or len(ids) != len(texts):
        raise NotYet(
            "input_ids has the shape {got}, and it should be {shape}.",
            got=tuple(ids.shape),
            shape=shape,
        )
    width, needed = ids.shape[1], shape[1]
    if needed == limit != width:
        raise NotYet(
            "This tokenizer's limit is {limit} tokens, and you gave a longer text {width}. "
            "Truncate, and let the tokenizer say where.",
            limit=limit,
            width=width,
        )
    if width > needed:
        raise NotYet(
            "The longest row has {needed} tokens, and your batch is {width} wide. "
            "Pad only to the longest row of the batch.",
            needed=needed,
            width=width,
        )
    if not ids.equal(expected["input_ids"]):
        raise NotYet(
            "Your batch reads {texts}. Give the tokenizer each row's text alone, "
            "in the order of the rows, and keep its special tokens.",
            texts=tokenizer.batch_decode(ids[:, :12]),
        )
    if not mask.equal(expected["attention_mask"]):
        raise NotYet("attention_mask should be 1 on the tokens and 0 on the padding.")


def _judge_labels(batch: Any, written: list[str], names: list[str]) -> None:
    got = tensor_field(batch, "labels").tolist()
    expected = [names.index(name) for name in written]
    if got == expected:
        return
    if np.shape(got) != np.shape(expected):
        cause = say("The loss wants one id for each row, in one dimension.")
    elif got == [sorted(set(written)).index(name) for name in written]:
        cause = say("You numbered the classes that are in this batch, and a batch may lack one.")
    else:
        cause = say("A label's id is its position in `names`, in the order that `names` has.")
    raise NotYet(
        "For the labels {written} and the names {names} you gave {got}, "
        "and it should be {expected}.",
        cause,
        written=written,
        names=names,
        got=got,
        expected=expected,
    )


class _Classifier(torch.nn.Module):
    """Stands in for BERT. Its class for a row is the row's first id, and it notes each call."""

    device = torch.device("cpu")

    def __init__(self) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.shapes: list[tuple[int, ...]] = []

    def forward(self, input_ids: Any, attention_mask: Any = None, **_: Any) -> Any:
        from transformers.modeling_outputs import SequenceClassifierOutput

        if not isinstance(input_ids, torch.Tensor):
            raise NotYet("The model got the whole batch as one argument. Call model(**batch).")
        if attention_mask is None:
            raise NotYet("The model got no attention_mask, so it would read the padding as text.")
        if self.training:
            raise NotYet("The model is in training mode, where dropout makes its answers vary.")
        if torch.is_grad_enabled():
            raise NotYet("Gradients are on, which takes memory for nothing. Use torch.no_grad().")
        self.shapes.append(tuple(input_ids.shape))
        logits: Any = self.weight * torch.nn.functional.one_hot(input_ids[:, 0], 10)
        return SequenceClassifierOutput(logits=logits)


def _collate_digits(rows: Any) -> Any:
    """Each digit of a text is a token. The labels are all 0, which no row's prediction is."""
    from transformers import BatchEncoding

    ids = [torch.tensor([int(digit) for digit in row["text"]]) for row in rows]
    padded = torch.nn.utils.rnn.pad_sequence(ids, batch_first=True)
    labels = torch.zeros(len(ids), dtype=torch.int64)
    return BatchEncoding({"input_ids": padded, "attention_mask": padded.sign(), "labels": labels})


def predict(answer: Any) -> str:
    request = later("Return a list of class ids. You returned {result!r}.")
    for lengths, batch_size in [([9, 2, 7, 1, 8, 3], 2), ([2, 12, 1, 11, 4, 13, 3, 10, 5], 4)]:
        expected = list(range(1, len(lengths) + 1))
        texts = [str(digit) * length for digit, length in zip(expected, lengths, strict=True)]
        rows = [{"text": text, "label": "any"} for text in texts]
        model = _Classifier()
        got = _as_list(attempt(answer, model, rows, _collate_digits, batch_size), request)
        if any(np.ndim(item) for item in got):
            raise NotYet("Return one flat list, with the position of each row's largest logit.")
        if [row["text"] for row in rows] != texts:
            raise NotYet("Your function reordered the caller's `rows`. Sort their positions.")
        _judge_predictions([np.asarray(item).item() for item in got], expected)
        _judge_batches(model.shapes, lengths, batch_size)
    return say("The model reads little padding, and each answer comes back beside its own row.")


def _judge_predictions(got: list[Any], expected: list[int]) -> None:
    if got == expected:
        return
    if len(got) != len(expected):
        cause = say("Every row needs one answer, those of the last, short batch too.")
    elif set(got) == set(expected):
        cause = say("The answers are right, but beside the wrong rows. Undo the sort.")
    else:
        cause = say("A row's class is the position of its largest logit.")
    raise NotYet(
        "You gave {got}, and the model's answers are {expected}.", cause, got=got, expected=expected
    )


def _judge_batches(shapes: list[tuple[int, ...]], lengths: list[int], batch_size: int) -> None:
    sizes = [rows for rows, _ in shapes]
    starts = range(0, len(lengths), batch_size)
    if len(sizes) != len(starts) or max(sizes) > batch_size:
        raise NotYet(
            "With batch_size={batch_size}, the model got batches of {sizes} rows.",
            batch_size=batch_size,
            sizes=sizes,
        )
    enough = 0
    for order in (sorted(lengths), sorted(lengths, reverse=True)):
        batches = [order[start : start + batch_size] for start in starts]
        enough = max(enough, sum(len(batch) * max(batch) for batch in batches))
    if (slots := sum(rows * width for rows, width in shapes)) > enough:
        raise NotYet(
            "The answers are right, but the model read {slots} slots where {enough} would do. "
            "Batch the rows in order of length.",
            slots=slots,
            enough=enough,
        )


CHECKERS = {"15.1": without_copies, "15.4": collate, "15.5": predict}
RETIRED = {"15.2": balanced_accuracy, "15.3": to_saved_ids}
