"""Batches of rows that are about equally long, so that little of a batch is padding."""

from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import pairwise
from math import ceil, isqrt
from typing import Any

import numpy as np

from wellfed._language import later, say, sentences

# With fewer batches than this, a second pool would cost more in padding than it adds in variety.
_FEWEST_BATCHES_FOR_TWO_POOLS = 8


class LengthBatches:
    """A `batch_sampler` for `DataLoader` that puts rows of like length together.

    Each epoch shuffles the rows, sorts pools of about `pool_size` of them by length, cuts the
    pools into batches, and shuffles the batches. A batch has at most `batch_size` rows, and at
    most `max_tokens` slots once padded (its rows times its longest). Give either limit, or both.
    A row over the budget gets a batch of its own. `len` is the same in every epoch.

    >>> batches = LengthBatches([3, 9, 4, 8, 30], max_tokens=18)
    >>> len(batches), sorted(sorted(batch) for batch in batches)
    (3, [[0, 2], [1, 3], [4]])
    """

    def __init__(
        self,
        lengths: Iterable[int],
        batch_size: int | None = None,
        *,
        max_tokens: int | None = None,
        pool_size: int = 4096,
        seed: int = 0,
    ) -> None:
        if batch_size is None and max_tokens is None:
            message = later("Pass batch_size (rows in a batch), max_tokens (its slots), or both.")
            raise ValueError(say(message))
        self._lengths = _read_lengths(lengths)
        self._batch_size = None if batch_size is None else _whole("batch_size", batch_size, 1)
        self._max_tokens = None if max_tokens is None else _whole("max_tokens", max_tokens, 1)
        self._seed, self._epoch = _whole("seed", seed, 0), 0

        rows = len(self._lengths)
        pools = max(1, ceil(rows / _whole("pool_size", pool_size, 1)))
        order = self._generator(epoch=0).permutation(rows)
        # One pool would make the same batches in every epoch, but for rows of equal length.
        if pools == 1 and len(self._cut(order, 1)[1]) > _FEWEST_BATCHES_FOR_TWO_POOLS:
            pools = 2
        # Under a budget, some draws need a few more batches than others.
        spare = 0 if max_tokens is None else isqrt(2 * (pools - 1))
        self._pools, self._count = pools, min(rows, len(self._cut(order, pools)[1]) - 1 + spare)

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass that epoch, counted from 0. Later passes go on from there.

        >>> batches = LengthBatches(range(100), batch_size=4)
        >>> first, second = list(batches), list(batches)
        >>> batches.set_epoch(1)
        >>> first != second == list(batches)
        True
        """
        self._epoch = _whole("epoch", epoch, 0)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[list[int]]:
        # A generator, so that an epoch is spent only once it is read:
        # with workers, DataLoader makes an iterator that it never uses.
        rng = self._generator(self._epoch)
        self._epoch += 1
        order, pools = rng.permutation(len(self._lengths)), self._pools
        rows, edges = self._cut(order, pools)
        # This ends, since one pool needs the fewest batches that are possible.
        while len(edges) - 1 > self._count:
            pools //= 2
            rows, edges = self._cut(order, pools)
        edges = _halve_largest(edges, self._count)
        for batch in rng.permutation(self._count).tolist():
            yield rows[edges[batch] : edges[batch + 1]].tolist()

    def _generator(self, epoch: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=(epoch,)))

    def _cut(self, order: np.ndarray, pools: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows, longest first in each pool, and the edges of the batches among them."""
        total = len(order)
        # A pool holds whole batches, so that a fixed size leaves only one batch short.
        step = min(self._batch_size or 1, total) or 1
        pool = step * ceil(total / (pools * step)) or 1
        rows = order[np.lexsort((-self._lengths[order], np.arange(total) // pool))]
        room = np.full(total, step if self._batch_size else total)
        if self._max_tokens is not None:
            room = (self._max_tokens // self._lengths[rows].clip(min=1)).clip(1, room)
        edges = [0]
        for start, end in pairwise([*range(0, total, pool), total]):
            while start < end:
                start = min(start + room.item(start), end)
                edges.append(start)
        return rows, np.array(edges)


def _halve_largest(edges: np.ndarray, count: int) -> np.ndarray:
    """Split the batches with the most rows until there are `count` batches."""
    while missing := count - (len(edges) - 1):
        sizes = np.diff(edges)
        largest = np.argsort(-sizes, kind="stable")[:missing]
        edges = np.union1d(edges, edges[largest] + sizes[largest] // 2)
    return edges


def _whole(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        message = later("{name} must be an integer, {least} or more, not {value!r}.")
        raise ValueError(say(message, name=name, least=least, value=value))
    return int(value)


def _read_lengths(lengths: Any) -> np.ndarray:
    fix = say('Pass one number for each row, such as [len(ids) for ids in encoded["input_ids"]].')
    if isinstance(lengths, Mapping | Set):
        problem = say("lengths is a {type}, not in the rows' order.", type=type(lengths).__name__)
        raise ValueError(sentences(problem, fix))
    try:
        values = np.asarray(lengths if hasattr(lengths, "__array__") else list(lengths))
    except (TypeError, ValueError) as error:
        problem = say("lengths cannot be read as a list of numbers.")
        raise ValueError(sentences(problem, fix)) from error
    if values.ndim != 1 or values.dtype.kind not in "iuf":
        dtype, shape = values.dtype.name, values.shape
        problem = say("lengths holds {dtype} in the shape {shape}.", dtype=dtype, shape=shape)
        raise ValueError(sentences(problem, fix))
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    if (bad := np.flatnonzero((whole != values) | (whole < 0))).size:
        message = later(
            "lengths[{index}] is {value}, but a length is a whole number, 0 or more. "
            "Count each row's tokens, frames or samples."
        )
        raise ValueError(say(message, index=bad[0], value=values[bad[0]]))
    return whole
