"""Join the outputs that several devices, or several batches, gave."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from wellfed._language import later, say
from wellfed.batching._nested import NUMBER, OUTPUTS, TEXT, Field, is_container, is_list_of
from wellfed.batching._tensors import ARRAY, is_numeric, tensors_of


def gather(outputs: Iterable[Any], device: torch.device | str | int = "cpu", dim: int = 0) -> Any:
    """Join nested outputs into one of the same form, on `device`. Gradients flow through it.

    Tensors and arrays are concatenated along `dim`, and so are lists of numbers or strings, along
    their only axis. Scalars become a vector, and strings a list, with one entry for each output.

    >>> gather([{"ids": torch.tensor([1, 2]), "loss": torch.tensor(0.5), "extra": None},
    ...         {"ids": torch.tensor([3]), "loss": torch.tensor(1.5), "extra": None}])
    {'ids': tensor([1, 2, 3]), 'loss': tensor([0.5000, 1.5000]), 'extra': None}
    """
    if isinstance(outputs, ARRAY):
        raise TypeError(say("Pass a list of outputs, not one {type}.", type=type(outputs).__name__))
    return _gather(Field.root(outputs, OUTPUTS), torch.device(device), dim)


def _gather(field: Field, device: torch.device, dim: int) -> Any:
    values = field.values
    if all(value is None for value in values):
        return None
    if all(isinstance(value, np.ndarray) and value.ndim for value in values):
        if all(map(is_numeric, values)) and len({value.dtype for value in values}) > 1:
            values = [tensor.numpy() for tensor in tensors_of(field)]
        # A string dtype includes its width, which may differ.
        field.require_same("dtype", [v.dtype.kind if v.size else None for v in values], _form_fix)
        _require_joinable(field, values, dim)
        return np.concatenate([value for value in values if value.size] or values, dim)
    if all(map(is_numeric, values)):
        tensors = [tensor.to(device) for tensor in tensors_of(field)]
        if not any(tensor.ndim for tensor in tensors):
            return torch.stack(tensors)
        _require_joinable(field, tensors, dim)
        return torch.cat(tensors, dim)
    if all(is_list_of(value, (*NUMBER, *TEXT)) for value in values):
        return [item for value in values for item in value]
    if any(value is None or is_numeric(value) or is_container(value) for value in values):
        return field.walk(lambda part: _gather(part, device, dim), _form_fix)
    return values


def _require_joinable(field: Field, arrays: list[Any], dim: int) -> None:
    field.require_same("rank", [array.ndim for array in arrays], _form_fix)
    if not -(rank := arrays[0].ndim) <= dim < rank:
        problem = later("{item} has rank {rank}, so it cannot be joined along dim={dim}.")
        raise field.error(0, problem, rank=rank, dim=dim)
    shapes = [[*map(str, array.shape)] for array in arrays]
    for shape in shapes:
        shape[dim] = "*"
    field.require_same("shape", [f"({', '.join(shape)})" for shape in shapes], _axes_fix)


def _form_fix() -> str:
    return say("Every output must have the same form.")


def _axes_fix() -> str:
    return say("Only the joined axis may differ, so pad the others to one size.")
