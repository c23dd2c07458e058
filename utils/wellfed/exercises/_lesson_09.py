"""Checkers for lesson 09: nested and ragged batches."""

import copy
from typing import Any

import torch

from wellfed._language import later, say
from wellfed._messages import one_line
from wellfed.exercises._judging import NotYet, attempt


def map_tensors(answer: Any) -> str:
    def batch(function: Any) -> dict[str, Any]:
        a, b, c, d = (function(torch.tensor([number, 9])) for number in range(4))
        return {"image": a, "target": {"masks": [b, c]}, "pair": ({"x": d}, "ab"), "note": None}

    for function in (torch.neg, lambda tensor: tensor + 10):
        given = batch(torch.clone)
        before = copy.deepcopy(given)
        _compare(attempt(answer, _for_tensors(function), given), batch(function), "batch")
        if repr(given) != repr(before):
            raise NotYet("The batch that you were given has changed. Build new dicts and lists.")
    result = attempt(answer, _for_tensors(torch.neg), [torch.ones(1), 3])
    _compare(result, [-torch.ones(1), 3], "batch")
    return say("Every tensor is reached, at any depth, and everything else keeps its form.")


def _for_tensors(function: Any) -> Any:
    def guarded(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            raise NotYet(
                "You called `function` on {value!r:.200}, which is not a tensor.\n"
                "Test for a tensor with isinstance, and enter containers by recursion.",
                value=value,
            )
        return function(value)

    return guarded


def _compare(got: Any, expected: Any, path: str) -> None:
    evidence = say(
        "{path} should be {expected!r}, and is {got!r:.200}.", path=path, expected=expected, got=got
    )
    if isinstance(expected, dict | list | tuple):
        if type(got) is not type(expected):
            raise NotYet(
                "{path} was a {before}, and is now a {now}.\n"
                "Rebuild each container with the type that it had.",
                path=path,
                before=type(expected).__name__,
                now=type(got).__name__,
            )
        keys = list(expected) if isinstance(expected, dict) else range(len(expected))
        if len(got) != len(keys) or (isinstance(got, dict) and set(got) != set(keys)):
            raise NotYet("{evidence}\nEvery item should stay in its place.", evidence=evidence)
        for key in keys:
            _compare(got[key], expected[key], f"{path}[{key!r}]")
    elif isinstance(expected, torch.Tensor):
        if not (isinstance(got, torch.Tensor) and torch.equal(got, expected)):
            raise NotYet(
                "{evidence}\nDoes the recursion enter every kind of container on that path? "
                "At a tensor, does it return `function(tensor)`?",
                evidence=evidence,
            )
    elif type(got) is not type(expected) or got != expected:
        raise NotYet(
            "{evidence}\nWhat do you return for a value that is no tensor or container?",
            evidence=evidence,
        )


def mean_per_sample(answer: Any) -> str:
    cases: list[tuple[Any, ...]] = [
        (
            [[2.0, 4.0, 0.0], [1.0, 2.0, 6.0]],
            [2, 3],
            later("Divide each sum by its own sample's count."),
        ),
        (
            [[3.0, 7.0], [1.0, 4.0]],
            [1, 2],
            later(
                "The padding is not 0 here. Sum only the slots whose number is less than the count."
            ),
        ),
        (
            [[0.0, -6.0, 0.0], [5.0, 5.0, 5.0]],
            [2, 1],
            later("A real value can be 0 or less. Use counts."),
        ),
        (
            [[8.0, 2.0], [7.0, 7.0]],
            [2, 0],
            later("A sample with no real slots should give 0, not 0 / 0."),
        ),
        (
            [[], []],
            [0, 0],
            later("When every sample is empty, there are no slots, and each mean is 0."),
        ),
    ]
    for values, counts, cause in cases:
        result = attempt(answer, torch.tensor(values), torch.tensor(counts))
        means = [sum(row[:n]) / max(n, 1) for row, n in zip(values, counts, strict=True)]
        if isinstance(result, list):
            raise NotYet("You returned a list. Make it one tensor, with one mean for each sample.")
        if not isinstance(result, torch.Tensor) or result.shape != (len(counts),):
            raise NotYet(
                "For counts {counts}, return a tensor of shape ({samples},), with one mean for "
                "each sample, even an empty one. You returned {result!r}.",
                counts=counts,
                samples=len(counts),
                result=result,
            )
        if not torch.allclose(result.float(), torch.tensor(means)):
            if not result.any():
                cause = later(
                    "Nothing is left of the values. Did you clear the real slots by mistake?"
                )
            gave = [round(mean, 4) for mean in result.tolist()]
            raise NotYet(
                "For values {values} and counts {counts}, you gave {gave}, but the means are "
                "{means}.",
                say(cause),
                values=values,
                counts=counts,
                gave=gave,
                means=means,
            )
    return say("No padded slot reaches a mean, and an empty sample gives 0.")


def pad_every_axis(answer: Any) -> str:
    cases: list[tuple[Any, ...]] = [
        ([(1, 2, 2), (3, 2, 2)], torch.float32, 0),
        ([(2, 3, 1), (1, 2, 4), (0, 5, 2)], torch.bool, 0),
        ([(3,), (1,)], torch.int64, -100),
        ([(1, 2), (2, 1)], torch.float32, -0.5),
        ([(0, 2, 3), (0, 3, 2)], torch.uint8, 255),
    ]
    for shapes, dtype, value in cases:
        tensors = [(torch.arange(torch.Size(s).numel()) + 1).reshape(s).to(dtype) for s in shapes]
        shape = (len(shapes), *map(max, zip(*shapes, strict=True)))
        try:
            result = attempt(answer, [tensor.clone() for tensor in tensors], value)
        except (RuntimeError, IndexError) as error:
            cause = (
                say(
                    "Any axis can differ. Find each axis's largest size by itself, and copy a "
                    "sample in with one slice for each axis."
                )
                if len(shapes[0]) == 3
                else say("The number of axes varies too, so build the index from `tensor.shape`.")
            )
            raise NotYet(
                "The shapes {shapes} should give {shape}, but your code raised {error}",
                cause,
                shapes=shapes,
                shape=shape,
                error=one_line(error),
            ) from error
        if not isinstance(result, torch.Tensor):
            raise NotYet("Return one tensor. You returned a {type}.", type=type(result).__name__)
        if result.shape != shape:
            raise NotYet(
                "The shapes {shapes} should give {shape}, and gave {got}.\n"
                "After the axis for the samples, each axis needs its own largest size.",
                shapes=shapes,
                shape=shape,
                got=tuple(result.shape),
            )
        if result.dtype != dtype:
            raise NotYet(
                "The samples are {dtype}, and your batch is {got}.\n"
                "Make the new tensor with the samples' dtype.",
                dtype=dtype,
                got=result.dtype,
            )
        for row, tensor in zip(result.clone(), tensors, strict=True):
            inside = tuple(map(slice, tensor.shape))
            if not torch.equal(row[inside], tensor):
                cause = (
                    say(
                        "It was never copied in. "
                        "Assign to a part of the row: `row[slices] = tensor`."
                    )
                    if (row == value).all()
                    else say("It should start at position 0 of every axis.")
                )
                raise NotYet(
                    "The sample {sample} became {row}.",
                    cause,
                    sample=tensor.tolist(),
                    row=row.tolist(),
                )
            row[inside] = value
            if (row != value).any():
                found = row[row != value][0].item()
                raise NotYet(
                    "With value={value}, your padding holds {found}. Fill with `value`.",
                    value=value,
                    found=found,
                )
    return say("Any number of axes is padded, empty samples included, and the dtype is kept.")


CHECKERS = {"09.1": map_tensors, "09.2": mean_per_sample, "09.3": pad_every_axis}
