"""The lessons' own tokenizers, and a way to read the tensors that an answer makes with them."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import torch

from wellfed.exercises._judging import NotYet

ENGLISH = "google/bert_uncased_L-2_H-128_A-2"
CHINESE = "google-bert/bert-base-chinese"


@cache
def load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


def tensor_field(batch: Any, name: str) -> torch.Tensor:
    """Return a field of the student's batch, which must be a tensor of int64."""
    if not isinstance(batch, Mapping):
        raise NotYet(
            "Return a dict of tensors by name. You returned a {type}.", type=type(batch).__name__
        )
    if name not in batch:
        raise NotYet("The batch has no {name!r}. Its keys are {keys}.", name=name, keys=list(batch))
    field = batch[name]
    if not isinstance(field, torch.Tensor):
        raise NotYet(
            "{name!r} is a {type}, and the model needs a PyTorch tensor.",
            name=name,
            type=type(field).__name__,
        )
    if field.dtype != torch.int64:
        raise NotYet(
            "{name!r} holds {dtype}. It should hold whole numbers, as torch.int64.",
            name=name,
            dtype=field.dtype,
        )
    return field
