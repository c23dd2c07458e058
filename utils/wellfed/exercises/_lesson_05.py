"""Checkers for lesson 05: Dataset and DataLoader."""

import textwrap
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from wellfed._language import say, say_count
from wellfed.exercises._judging import NotYet, attempt


def balanced_indices(answer: Any) -> str:
    cases = [
        [7, 7, 7, 7, 9, 9],
        [1, 0, 0, 1, 0, 0, 0],
        [2, 0, 2, 1, 2, 2, 0, 2, 0],
        [1, 0],
        [0] * 15 + [1] * 16,
    ]
    for labels in cases:
        result = attempt(answer, list(labels))
        indices = list(islice(result, 1000)) if isinstance(result, Iterable) else [result]
        if any(np.ndim(index) for index in indices) or not isinstance(result, Iterable):
            raise NotYet("Return one flat list of indices, such as [0, 1, 2, 2].")
        if any(np.asarray(index).dtype.kind not in "iu" for index in indices):
            raise NotYet("A dataset takes only integers as indices. Make each one an int.")
        indices = [int(index) for index in indices]
        shown = textwrap.shorten(str(indices), 160, placeholder=" ...]")
        evidence = say("For labels {labels}, you gave {shown}.", labels=labels, shown=shown)
        if not all(0 <= index < len(labels) for index in indices):
            raise NotYet(
                "{evidence}\nAn index is a position, from 0 to {last}. "
                "Did you return the classes themselves?",
                evidence=evidence,
                last=len(labels) - 1,
            )
        if missing := sorted(set(range(len(labels))) - set(indices)):
            raise NotYet(
                "{evidence}\nThe samples {missing} never occur. Keep every sample, and then add "
                "repeats to the smaller classes.",
                evidence=evidence,
                missing=missing,
            )
        counts, largest = Counter(labels[i] for i in indices), max(Counter(labels).values())
        if set(counts.values()) != {largest}:
            if len(indices) == len(labels):
                cause = say("Which indices have to occur more than once?")
            elif min(counts.values()) < largest:
                cause = say(
                    "A class falls short. What if its size does not divide the largest size?"
                )
            else:
                cause = say("A class has too many. Stop as soon as it is as large as the largest.")
            raise NotYet(
                "{evidence}\nEach class should occur {largest} times, and the counts by class "
                "are {counts}.",
                cause,
                evidence=evidence,
                largest=largest,
                counts=dict(counts),
            )
    return say("Every sample occurs, and the smaller classes repeat until all are equally large.")


def measurements(answer: Any) -> str:
    cases: list[tuple[Any, ...]] = [
        ([[0.5, 1.0, 1.5], [2.0, 2.5, 3.0]], ["pos", "neg"]),
        ([[row, row + 10] for row in range(7)], ["fig", "elm", "oak", "ash", "elm", "yew", "box"]),
    ]
    for rows, names in cases:
        dataset = attempt(answer, [list(row) for row in rows], list(names))
        sample = attempt(dataset.__getitem__, 0)
        if (length := attempt(dataset.__len__)) != len(rows):
            raise NotYet(
                "There are {count} samples, but your __len__ gives {length}.",
                count=len(rows),
                length=length,
            )
        if not (isinstance(sample, tuple | list) and len(sample) == 2):
            raise NotYet("A sample should be a pair: `return features, label`.")
        features, labels = _pair_of_tensors(next(iter(DataLoader(dataset, batch_size=len(rows)))))
        if features.tolist() != rows:
            raise NotYet(
                "For the rows {rows}, the batch holds {got}.\n"
                "Sample number `index` should hold rows[index], as it is.",
                rows=rows,
                got=features.tolist(),
            )
        if labels.tolist() != (ids := [sorted(set(names)).index(name) for name in names]):
            raise NotYet(
                "The names {names} should get the ids {ids}, and got {got}.\n"
                "Number the distinct names in alphabetical order, from 0.",
                names=names,
                ids=ids,
                got=labels.tolist(),
            )
    return say(
        "Rows stack into float32 features, and names become the same int64 ids in every run."
    )


def _pair_of_tensors(batch: Any) -> tuple[torch.Tensor, torch.Tensor]:
    if not (isinstance(batch, tuple | list) and len(batch) == 2):
        raise NotYet(
            "A batch should be a pair of tensors, and yours is a {type}.\n"
            "The default keeps the form of a sample. Does each loader have your collate function?",
            type=type(batch).__name__,
        )
    features, labels = batch
    if not isinstance(features, torch.Tensor):
        raise NotYet(
            "The first field of a batch is a {type}, and not one tensor.\n"
            "What does default_collate do to a list of numbers?",
            type=type(features).__name__,
        )
    if not isinstance(labels, torch.Tensor):
        raise NotYet(
            "The labels arrive as {labels!r:.60}, and not as a tensor.\n"
            "Only numbers become tensors. Each label should be a class id.",
            labels=labels,
        )
    if features.dtype != torch.float32:
        raise NotYet(
            "The inputs are {dtype}, but a model's weights are torch.float32.\n"
            "State the dtype where you make the array or tensor.",
            dtype=features.dtype,
        )
    if labels.dtype != torch.int64 or labels.ndim != 1:
        raise NotYet(
            "The labels are {dtype}, with shape {shape}. A loss wants one "
            "int64 for each sample.\nMake each label a plain Python int.",
            dtype=labels.dtype,
            shape=tuple(labels.shape),
        )
    return features, labels


def make_loaders(answer: Any) -> str:
    from datasets import Dataset

    for count, batch_size in ((100, 7), (65, 5)):
        stars = [1 + 5 * row // count for row in range(count)]
        scores = [[float(row), 0.5, 0.25] for row in range(count)]
        table = Dataset.from_dict({"scores": scores, "stars": stars})
        loaders = attempt(answer, table, batch_size)
        if not (isinstance(loaders, tuple | list) and len(loaders) == 2):
            raise NotYet("Return two loaders: `return train, validation`.")
        train, validation = (_epoch(loader, stars, batch_size) for loader in loaders)
        kept = [row for row in range(count) if stars[row] != 3]
        if shared := set(train) & set(validation):
            evidence = say_count(
                "{count} row is in both loaders. Give each its own part.",
                "{count} rows are in both loaders. Give each its own part.",
                len(shared),
            )
            raise NotYet("{evidence}", evidence=evidence)
        if sorted(train + validation) != kept:
            raise NotYet(
                "Of {kept} rows without 3 stars, your loaders gave {seen}, "
                "and each should come once.\nLook at your filter, and at drop_last.",
                kept=len(kept),
                seen=len(train + validation),
            )
        if len(validation) != len(kept) // 4:
            raise NotYet(
                "Of {kept} rows, {quarter} should validate, and your second loader "
                "has {got}.\nSplit off a quarter after filtering, and return it last.",
                kept=len(kept),
                quarter=len(kept) // 4,
                got=len(validation),
            )
        if sorted(validation) in (kept[: len(validation)], kept[-len(validation) :]):
            raise NotYet("Validation is one end of a sorted table. Choose its rows at random.")
        if _epoch(loaders[0], stars, batch_size) == train:
            raise NotYet(
                "Both epochs of training began with the rows {start}.\n"
                "The split shuffles only once. Which option draws a new order in each epoch?",
                start=train[:5],
            )
        if set(_epoch(attempt(answer, table, batch_size)[1], stars, batch_size)) != set(validation):
            raise NotYet("A second call chose other rows for validation. Give the split a seed.")
    return say("Each row keeps its label and its side of the split, and training is shuffled anew.")


def _epoch(loader: Any, stars: list[int], batch_size: int) -> list[int]:
    """Check one pass of a loader, and return its row numbers."""
    if not isinstance(loader, DataLoader):
        raise NotYet(
            "You returned a {type}. Put each part in a DataLoader.", type=type(loader).__name__
        )
    rows: list[int] = []
    for batch in loader:
        scores, labels = _pair_of_tensors(batch)
        if scores.shape != (len(labels), 3):
            raise NotYet(
                "{count} samples of 3 scores gave the shape {shape}.\n"
                "Is the batch transposed? There should be one row for each sample.",
                count=len(labels),
                shape=tuple(scores.shape),
            )
        if not rows and len(labels) != batch_size:
            evidence = say_count(
                "With batch_size={batch_size}, the first batch has {count} row.",
                "With batch_size={batch_size}, the first batch has {count} rows.",
                len(labels),
                batch_size=batch_size,
            )
            raise NotYet("{evidence}", evidence=evidence)
        for (row, *rest), label in zip(scores.tolist(), labels.tolist(), strict=True):
            if rest != [0.5, 0.25] or row not in range(len(stars)):
                raise NotYet(
                    "No row has the scores {scores}. Leave them as they are.", scores=[row, *rest]
                )
            if (given := stars[int(row)]) == 3:
                raise NotYet(
                    "Rows with 3 stars are still there.\n"
                    "filter returns a new table, and leaves the old one as it was."
                )
            if label != int(given > 3):
                raise NotYet(
                    "A row with stars={given} has label {label}, not {right}.",
                    given=given,
                    label=label,
                    right=int(given > 3),
                )
            rows.append(int(row))
    return rows


CHECKERS = {"05.1": balanced_indices, "05.2": measurements, "05.3": make_loaders}
