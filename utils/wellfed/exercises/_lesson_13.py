"""Checkers for lesson 13: label validation. Answers run on the CPU, where a bad index is safe."""

import reprlib
from typing import Any

import torch
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from wellfed._language import later, say
from wellfed.exercises._judging import NotYet, attempt

_INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)
_ONE_HOT = [([2, 0, 1, 2], 3, torch.float32), ([3, 1], 5, torch.int64), ([1], 2, torch.int32)]


def one_hot_to_ids(answer: Any) -> str:
    for ids, classes, dtype in _ONE_HOT:
        rows = torch.eye(classes, dtype=dtype)[ids]
        try:
            got = attempt(answer, rows.clone(), classes)
        except ValueError as error:
            raise NotYet(
                "You refused {rows}, which is one-hot: {error}", rows=rows.tolist(), error=error
            ) from None
        if not isinstance(got, torch.Tensor):
            raise NotYet(
                "You returned {got}, which is not a tensor. The loss needs a tensor.",
                got=reprlib.repr(got),
            )
        if got.dtype not in _INTEGERS:
            raise NotYet(
                "Your ids have the dtype {dtype}. Class ids are integers.", dtype=got.dtype
            )
        if got.tolist() != ids:
            raise NotYet(
                "For {rows}, return the tensor {ids}. You returned {got!r}.\n"
                "argmax gives one id for each row when it runs along the class axis, dim=1.",
                rows=rows.tolist(),
                ids=ids,
                got=got,
            )
    faulty: list[tuple[list[Any], str]] = [
        ([[1, 0, 0, 0], [0, 1, 0, 0]], later("The rows are 4 wide. Test the shape before argmax.")),
        ([[1, 0], [0, 1]], later("The rows are too narrow. The width must equal num_classes.")),
        ([[0, 1, 0], [0, 0, 0]], later("One row names no class, and argmax calls it class 0.")),
        ([[1, 1, 0], [0, 0, 1]], later("One row names two classes, and argmax keeps the first.")),
        ([[1, 1, 0], [0, 0, 0]], later("The total is right, but test each row by itself.")),
        ([[0.5, 0.5, 0], [0, 0, 1]], later("A sum of 1 is not enough: is every entry 0 or 1?")),
        (
            [[1, 1, -1], [0, 0, 1]],
            later("A row's sum and largest entry do not rule out negative ones."),
        ),
        (
            [[1, 0.5, 0], [0, 0, 1]],
            later("A row has a single 1, but its other entries are not all 0."),
        ),
        ([[0, 2, 0], [0, 0, 1]], later("A row has a single entry that is not 0, but it is not 1.")),
        ([0, 1, 0], later("This tensor has one axis, and should have two.")),
        ([[[1], [0], [0]]], later("This tensor has three axes, and should have two.")),
    ]
    for values, cause in faulty:
        try:
            got = answer(torch.tensor(values), 3)
        except ValueError:
            continue
        except (IndexError, RuntimeError, AssertionError) as error:
            raise NotYet(
                "For {values} and 3 classes, you raised {type}. Raise ValueError.",
                say(cause),
                values=values,
                type=type(error).__name__,
            ) from None
        raise NotYet(
            "For {values} and 3 classes, you returned {got!r}. Raise ValueError.",
            say(cause),
            values=values,
            got=got,
        )
    return say("You convert one-hot rows, and refuse everything that argmax would have hidden.")


def label_is_masked(answer: Any) -> str:
    out = -torch.inf
    three = [[0.0, out, 1.0], [out, 2.0, 0.0], [1.0, 0.0, out]]
    own = later("Look only at the logit that each label picks.")
    skip = later("A label that is -100 or out of range must not set the flag.")
    mixed = later(
        "Neither row should set the flag, so your code probably mixes rows. "
        "Shapes (N, 1) and (N,) broadcast to (N, N): drop the extra axis that gather leaves."
    )
    cases = [
        (three, [0, 1, 0], False, own),
        (three, [0, 1, 2], True, later("One such row is enough.")),
        (three, [1, 2, 1], True, later("One such row is enough.")),
        ([[0.0, 1.0, 2.0, out]], [3], True, later("The last column is in range too.")),
        ([[out, 1.0]], [0], True, later("Column 0 is in range too.")),
        (
            [[torch.inf, 0.0], [0.0, torch.nan]],
            [0, 1],
            False,
            later("Only minus infinity is a mask."),
        ),
        *[([[out] * 3], [bad], False, skip) for bad in (-100, 3, -1)],
        *[([[out] * 3, [0.0] * 3], [bad, 1], False, mixed) for bad in (-100, 3, -1)],
        (three, [-100, 0, 7], True, later("A bad label in one row must not hide another row.")),
    ]
    for logits, labels, wanted, cause in cases:
        scores, ids = torch.tensor(logits), torch.tensor(labels)
        try:
            flag = attempt(answer, scores, ids)
        except (IndexError, RuntimeError) as error:
            if all(0 <= label < len(logits[0]) for label in labels):
                raise
            raise NotYet(
                "With labels {labels}, your code raised: {error}\n"
                "On a GPU, indexing with such a label is a device-side assert. Replace it first.",
                labels=labels,
                error=error,
            ) from None
        if ids.tolist() != labels or not scores.allclose(torch.tensor(logits), equal_nan=True):
            raise NotYet(
                "Your code changed the batch, so the loss would get other values.\n"
                "Make a new tensor, as torch.where does, and do not write into the arguments."
            )
        if not isinstance(flag, torch.Tensor):
            raise NotYet(
                "You returned {flag!r}. Return a tensor: a Python value needs a sync.", flag=flag
            )
        if flag.dtype != torch.bool or flag.numel() != 1:
            raise NotYet(
                "Return one boolean for the whole batch, with any(). You gave {flag!r}.", flag=flag
            )
        if bool(flag) != wanted:
            raise NotYet(
                "For logits {logits} and labels {labels}, you gave {flag}.",
                say(cause),
                logits=logits,
                labels=labels,
                flag=bool(flag),
            )
    _require_no_sync(answer)
    return say("The flag is right, indexes with no unchecked label, and needs no sync.")


def _require_no_sync(answer: Any) -> None:
    """The meta device stands in for a GPU. Its tensors have no values, so any read raises."""
    logits = torch.zeros(3, 3, device="meta")
    labels = torch.zeros(3, dtype=torch.int64, device="meta")
    try:
        with _RefuseCopies():
            flag = answer(logits, labels)
    except (RuntimeError, TypeError):
        flag = None
    if not getattr(flag, "is_meta", False):
        raise NotYet(
            "The flag is right, but your code reads a value or leaves the labels' device.\n"
            "Look for if, and, or, item(), cpu(), or indexing with a mask."
        )


class _RefuseCopies(TorchFunctionMode):
    """Refuse each call that would copy values from the host to a GPU, and wait for it."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if not getattr(result, "is_meta", False) or kwargs.get("non_blocking"):
            return result
        name, given = func.__name__, [*args, *kwargs.values()]
        if name == "__getitem__" and _indexes_from_host(args[1]):
            raise NotYet(
                "The flag is right, but one of your indices is on the host, and copying it to the "
                "GPU is a sync.\nUse gather, or torch.arange(..., device=labels.device)."
            )
        if _copies_from_host(name, given):
            raise NotYet(
                "The flag is right, but your call of {name} copies a value to the GPU, and a copy "
                "is a sync too.\nPass a plain number, or use torch.zeros_like or torch.full_like.",
                name=name,
            )
        return result


def _copies_from_host(name: str, given: list[Any]) -> bool:
    if name in ("tensor", "as_tensor", "asarray"):
        return not getattr(given[0], "is_meta", False)
    if name == "new_tensor":
        return not getattr(given[1], "is_meta", False)
    return name in ("to", "type_as", "copy_", "where") and any(map(_is_cpu_tensor, given))


def _is_cpu_tensor(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_cpu


def _indexes_from_host(index: Any) -> bool:
    parts = index if isinstance(index, tuple) else (index,)
    return any(isinstance(part, list | range) or _is_cpu_tensor(part) for part in parts)


def token_loss(answer: Any) -> str:
    generator = torch.Generator().manual_seed(0)
    for sentences, tokens, classes in ((2, 5, 3), (3, 4, 4), (4, 3, 7)):
        logits = 3 * torch.randn(sentences, tokens, classes, generator=generator)
        ids = torch.randint(classes, (sentences, tokens), generator=generator)
        ids[0, -2:] = ids[1, -1:] = -1
        try:
            got = attempt(answer, logits.clone(), ids.int())
        except (IndexError, RuntimeError, ValueError) as error:
            raise NotYet(
                "On logits of shape {shape}, your code raised: {error}\n"
                "A fault is left. Give wf.check_labels exactly what you give the loss.",
                shape=tuple(logits.shape),
                error=error,
            ) from None
        if not isinstance(got, torch.Tensor) or got.numel() != 1:
            raise NotYet(
                "Return the loss as a tensor with one number, so that it can be trained on."
            )
        each = F.cross_entropy(logits.mT, ids, ignore_index=-1, reduction="none")
        wanted = each.sum() / (ids != -1).sum()
        if abs(got - wanted) < 1e-4:
            continue
        mixed = F.cross_entropy(logits.reshape(sentences, classes, tokens), ids, ignore_index=-1)
        clamped = F.cross_entropy(logits.mT, ids.clamp(min=0))
        mistakes = {
            later("reshape gives tokens each other's scores. Move the class axis instead."): mixed,
            later("The padding is trained on as class 0."): clamped,
            later("The padding counts in your mean. Divide by the real tokens only."): each.mean(),
            later("That is the sum. Return the mean."): each.sum(),
        }
        cause = next(
            (cause for cause, value in mistakes.items() if abs(got - value) < 1e-4),
            later("Pass the raw logits, keep each class's id, and leave out only the padding."),
        )
        raise NotYet(
            "Your loss is {got:.3f}, and should be {wanted:.3f}.",
            say(cause),
            got=got.item(),
            wanted=wanted,
        )
    return say("Each real token is scored against its own logits, and the padding is left out.")


CHECKERS = {"13.1": one_hot_to_ids, "13.2": label_is_masked, "13.3": token_loss}
