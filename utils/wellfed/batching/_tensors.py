"""Turn a field's numbers into tensors of one dtype, without changing any of them."""

from typing import Any

import numpy as np
import torch

from wellfed._language import later
from wellfed.batching._nested import NUMBER, Field

ARRAY = (torch.Tensor, np.ndarray)


def is_numeric(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biufc"
    return isinstance(value, (torch.Tensor, *NUMBER))


def tensors_of(field: Field, dtype_if_unknown: torch.dtype = torch.int64) -> list[torch.Tensor]:
    """All take the widest dtype of the arrays. Python numbers count only if there are none."""
    tensors = [_tensor(field, index) for index in range(len(field.values))]
    typed = [isinstance(value, (*ARRAY, np.generic)) for value in field.values]
    candidates = (
        [t.dtype for t, own in zip(tensors, typed, strict=True) if own and t.numel()]
        or [tensor.dtype for tensor in tensors if tensor.numel()]
        or [tensor.dtype for tensor, own in zip(tensors, typed, strict=True) if own]
        or [dtype_if_unknown]
    )
    dtype = max(candidates, key=_width)
    for index, tensor in enumerate(tensors):
        if tensor.dtype != dtype:
            if not holds_exactly(dtype, tensor):
                problem = later("{item} has values that {dtype} would lose. Give all one dtype.")
                raise field.error(index, problem, dtype=dtype)
            tensors[index] = tensor.to(dtype)
    return tensors


def holds_exactly(dtype: torch.dtype, tensor: torch.Tensor) -> bool:
    if tensor.is_complex() and not dtype.is_complex:
        return False
    wider = dtype.itemsize > tensor.dtype.itemsize and torch.can_cast(tensor.dtype, dtype)
    if wider and dtype.is_signed and not dtype.is_complex:
        return True  # This spares a look at each pixel of an image.
    pairs = zip(tensor.flatten().tolist(), tensor.to(dtype).flatten().tolist(), strict=True)
    return all(old == new or (old != old and new != new) for old, new in pairs)


def _width(dtype: torch.dtype) -> tuple[int, ...]:
    return dtype.is_complex, dtype.is_floating_point, dtype.itemsize, dtype != torch.bool


def _tensor(field: Field, index: int) -> torch.Tensor:
    value = field.values[index]
    if isinstance(value, torch.Tensor):
        return value
    if isinstance(value, list) and value and all(map(torch.is_tensor, value)):
        if len({(item.shape, item.dtype) for item in value}) == 1:
            return torch.stack(value)
        problem = later("{item} has tensors of several shapes or dtypes. Make them one tensor.")
        raise field.error(index, problem)
    try:
        array = np.asarray(value)
    except ValueError:
        problem = later("{item} has rows of unequal length. Make them one array.")
        raise field.error(index, problem) from None
    if array.dtype == object or (array is not value and _was_rounded(value, array)):
        problem = later("{item} has numbers that no one dtype can hold. Keep it as a list.")
        raise field.error(index, problem)
    # torch cannot share a flipped, read-only or big-endian array, or a column of packed records.
    odd_steps = any(step < 0 or step % array.itemsize for step in array.strides)
    if odd_steps or not (array.flags.writeable and array.dtype.isnative):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    try:
        return torch.from_numpy(array)
    except TypeError:
        problem = later(
            "{item} has dtype {dtype}, which no tensor can have. Convert it with astype."
        )
        raise field.error(index, problem, dtype=array.dtype) from None


def _was_rounded(value: Any, array: np.ndarray) -> bool:
    """NumPy rounds a huge integer that shares a list with a float."""
    if array.dtype != np.float64 or not (huge := np.abs(array) >= 2**53).any():
        return False
    return bool(np.array(value, dtype=object)[huge].tolist() != array[huge].tolist())
