"""Padding and speed of `LengthBatches` beside its peers, on the clean Chinese reviews.

Batches hold 16 reviews, cut to 500 tokens. Padding is counted over a whole epoch. The model is
`bert-base-chinese` in float32, forward only. An epoch of it takes hours on a CPU, so each method's
batches are sorted by width and divided into strata with equally many slots (tokens and padding).
The middle batch of each stratum is timed in two rounds, the methods taking turns, and its faster
time for a slot stands for the stratum. In each timed batch, the row with the most padding is run
again alone, and every one of its token vectors must agree.
"""

import statistics
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer
from transformers.trainer_pt_utils import LengthGroupedSampler

import wellfed as wf

MODEL, LONGEST, BATCH_SIZE, TOLERANCE = "google-bert/bert-base-chinese", 500, 16, 1e-3
FIXED, SHUFFLED, SORTED = "padding to 500", "padding per batch", "a plain sort"
GROUPED, OURS = "LengthGroupedSampler", "LengthBatches"
# Fewer where a batch is dear and the widths differ less.
STRATA = {FIXED: 2, SHUFFLED: 2, SORTED: 5, GROUPED: 5, OURS: 5}

Batches = list[list[int]]


def run() -> Iterator[tuple[str, str]]:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    texts = list(wf.data.reviews_zh()["text"])
    rows = tokenizer(texts, truncation=True, max_length=LONGEST)["input_ids"]
    lengths = np.array([len(row) for row in rows])
    first, second = (_epoch(lengths, number) for number in (0, 1))
    widths = {
        name: np.array([LONGEST if name == FIXED else lengths[batch].max() for batch in batches])
        for name, batches in first.items()
    }
    slots = {name: widths[name] * [len(batch) for batch in first[name]] for name in first}
    padding = {name: 1 - lengths.sum() / slots[name].sum() for name in first}
    yield f"share of padding in {len(rows):,} reviews", _beside(padding, "{:.1%}")

    repeated = {name: _share_repeated(first[name], second[name]) for name in first}
    if repeated[OURS] > 0.01:
        raise AssertionError(f"{repeated[OURS]:.1%} of the batches came again in the next epoch.")
    yield "batches that come again in the next epoch", _beside(repeated, "{:.1%}")

    turns = sorted(
        (share, name, index)
        for name in first
        for share, index in _middles_of_strata(widths[name], slots[name], STRATA[name])
    )
    model = AutoModel.from_pretrained(MODEL, dtype=torch.float32).eval()
    _time_and_compare(model, rows[:BATCH_SIZE:4], max(lengths[:BATCH_SIZE:4]))
    fastest, worst = dict.fromkeys(turns, np.inf), 0.0
    for turn in turns * 2:
        _, name, index = turn
        batch = [rows[row] for row in first[name][index]]
        taken, difference = _time_and_compare(model, batch, widths[name][index])
        if not difference < TOLERANCE:
            raise AssertionError(f"With {name}, an output moved by {difference}.")
        fastest[turn], worst = min(fastest[turn], taken), max(worst, difference)
    seconds = dict.fromkeys(first, 0.0)
    for (_, name, index), taken in fastest.items():
        seconds[name] += taken / slots[name][index] * slots[name].sum() / STRATA[name]
    yield "reviews a second", _beside({n: len(rows) / s for n, s in seconds.items()}, "{:.1f}")
    speed = {name: seconds[FIXED] / seconds[name] for name in seconds}
    yield f"speed, where {FIXED} is 1", _beside(speed, "{:.1f}")
    yield "largest difference from a review run alone", f"{worst:.0e} (allowed: {TOLERANCE:.0e})"

    million = np.random.default_rng(0).choice(lengths, 1_000_000).tolist()
    yield "seconds to batch a million lengths", _beside(_time_samplers(million), "{:.2f}")


def _epoch(lengths: np.ndarray, number: int) -> dict[str, Batches]:
    ours = wf.LengthBatches(lengths, BATCH_SIZE)
    ours.set_epoch(number)
    shuffled = _cut(np.random.default_rng(number).permutation(len(lengths)).tolist())
    return {
        OURS: list(ours),
        GROUPED: _grouped(lengths.tolist(), number),
        SORTED: _cut(np.argsort(lengths, kind="stable").tolist()),
        SHUFFLED: shuffled,
        FIXED: shuffled,
    }


def _grouped(lengths: list[int], seed: int) -> Batches:
    generator = torch.Generator().manual_seed(seed)
    return _cut(list(LengthGroupedSampler(BATCH_SIZE, lengths=lengths, generator=generator)))


def _cut(order: list[int]) -> Batches:
    return [order[start : start + BATCH_SIZE] for start in range(0, len(order), BATCH_SIZE)]


def _share_repeated(first: Batches, second: Batches) -> float:
    return len(set(map(frozenset, first)) & set(map(frozenset, second))) / len(first)


def _middles_of_strata(
    widths: np.ndarray, slots: np.ndarray, strata: int
) -> Iterator[tuple[float, int]]:
    by_width = np.argsort(widths, kind="stable")
    reached = slots[by_width].cumsum() / slots.sum()
    for share in (np.arange(strata) + 0.5) / strata:
        yield share, by_width[np.searchsorted(reached, share)]


@torch.inference_mode()
def _time_and_compare(model: Any, rows: list[list[int]], width: int) -> tuple[float, float]:
    ids = torch.tensor([row + [model.config.pad_token_id] * (width - len(row)) for row in rows])
    mask = torch.arange(width) < torch.tensor([[len(row)] for row in rows])
    start = time.perf_counter()
    vectors = model(ids, attention_mask=mask).last_hidden_state
    seconds = time.perf_counter() - start
    shortest = min(rows, key=len)
    alone = model(torch.tensor([shortest])).last_hidden_state[0]
    return seconds, float((vectors[rows.index(shortest), : len(shortest)] - alone).abs().max())


def _time_samplers(lengths: list[int]) -> dict[str, float]:
    """The median of three turns, each to make the sampler and list one epoch."""
    samplers = {
        OURS: lambda: list(wf.LengthBatches(lengths, BATCH_SIZE)),
        f"{OURS} with a budget of 2,000": lambda: list(wf.LengthBatches(lengths, max_tokens=2000)),
        GROUPED: lambda: _grouped(lengths, 0),
    }
    seconds: dict[str, list[float]] = {name: [] for name in samplers}
    for name in [*samplers] * 3:
        start = time.perf_counter()
        samplers[name]()
        seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def _beside(figures: dict[str, float], style: str) -> str:
    return "; ".join(f"{name} {style.format(figure)}" for name, figure in figures.items())
