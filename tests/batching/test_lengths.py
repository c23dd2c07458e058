"""LengthBatches: every row once, within the limits, in new batches, with a `len` that holds."""

import pickle
import subprocess
import sys
from collections import UserDict
from math import ceil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wellfed as wf

LENGTHS = st.lists(st.integers(0, 60), max_size=120)
SIZE, BUDGET = st.integers(1, 20), st.integers(1, 200)
LIMITS = st.one_of(
    st.fixed_dictionaries({"batch_size": SIZE}),
    st.fixed_dictionaries({"max_tokens": BUDGET}, optional={"batch_size": SIZE}),
)
POOLS, SEEDS = st.integers(1, 150), st.integers(0, 2**64)
either_limit = pytest.mark.parametrize("limit", [{"batch_size": 16}, {"max_tokens": 1024}], ids=str)


def skewed(rows):
    return np.random.default_rng(0).lognormal(4, 0.7, rows).clip(3, 500).astype(int)


def groups(batches):
    return {frozenset(batch) for batch in batches}


@given(LENGTHS, LIMITS, POOLS, SEEDS)
def test_every_epoch_has_each_row_once_in_len_batches_within_the_limits(
    lengths, limits, pool_size, seed
):
    sampler = wf.LengthBatches(lengths, **limits, pool_size=pool_size, seed=seed)
    promised = len(sampler)
    for _ in range(4):
        batches = list(sampler)
        assert len(batches) == len(sampler) == promised
        assert sorted(row for batch in batches for row in batch) == list(range(len(lengths)))
        for batch in batches:
            assert type(batch) is list and {type(row) for row in batch} == {int}
            assert len(batch) <= limits.get("batch_size", np.inf)
            slots = len(batch) * max(lengths[row] for row in batch)
            assert len(batch) == 1 or slots <= limits.get("max_tokens", np.inf)


@given(LENGTHS, SIZE, POOLS)
def test_a_fixed_size_leaves_at_most_one_batch_short(lengths, size, pool_size):
    sizes = [len(batch) for batch in wf.LengthBatches(lengths, size, pool_size=pool_size)]
    assert len(sizes) == ceil(len(lengths) / size)
    assert sum(rows != size for rows in sizes) <= 1


def test_len_holds_when_draws_need_very_different_numbers_of_batches():
    lengths = [1, 100] * 100
    for seed in range(10):
        sampler = wf.LengthBatches(lengths, max_tokens=50, pool_size=2, seed=seed)
        promised = len(sampler)
        for _ in range(30):
            batches = list(sampler)
            assert len(batches) == promised
            assert sorted(row for batch in batches for row in batch) == list(range(200))
            assert all([row] in batches for row in range(1, 200, 2))


@given(LENGTHS, LIMITS, POOLS, SEEDS, st.integers(0, 2))
def test_set_epoch_resumes_a_run(lengths, limits, pool_size, seed, epoch):
    whole, resumed = (
        wf.LengthBatches(lengths, **limits, pool_size=pool_size, seed=seed) for _ in range(2)
    )
    epochs = [list(whole) for _ in range(4)]
    for sampler in (resumed, whole):
        sampler.set_epoch(epoch)
        assert [list(sampler), list(sampler)] == epochs[epoch : epoch + 2]


@either_limit
@pytest.mark.parametrize("lengths", [skewed(10_000), skewed(500), range(1, 300), [64] * 300])
def test_rows_meet_new_neighbours_even_in_small_data_with_no_ties(lengths, limit):
    sampler = wf.LengthBatches(lengths, **limit)
    first, second = (groups(b for b in sampler if len(b) > 3) for _ in range(2))
    assert len(first & second) < 0.1 * len(first)


def test_the_next_seed_is_not_the_next_epoch():
    zero, one = (wf.LengthBatches(skewed(500), 16, seed=seed) for seed in (0, 1))
    epochs = [list(zero), list(zero), list(one), list(one)]
    assert len({str(epoch) for epoch in epochs}) == 4


@either_limit
def test_little_is_padding_and_the_widths_come_in_no_order(limit):
    lengths = skewed(16_000)
    batches = list(wf.LengthBatches(lengths, **limit))
    widths = np.array([lengths[batch].max() for batch in batches])
    assert lengths.sum() / (widths @ [len(batch) for batch in batches]) > 0.98
    assert abs(np.corrcoef(widths[1:], widths[:-1])[0, 1]) < 0.15


def test_a_budget_is_well_used():
    lengths = skewed(16_000)
    assert len(wf.LengthBatches(lengths, max_tokens=4096)) < 1.1 * lengths.sum() / 4096


def test_rows_of_one_length_do_not_keep_their_stored_order():
    classes = [{row // 500 for row in batch} for batch in wf.LengthBatches([7] * 1000, 20)]
    assert classes == [{0, 1}] * 50


def test_only_reading_spends_an_epoch():
    touched, fresh = (wf.LengthBatches(skewed(200), max_tokens=512) for _ in range(2))
    len(touched), iter(touched)
    assert list(touched) == list(fresh)
    next(iter(touched)), list(fresh)
    assert list(pickle.loads(pickle.dumps(touched))) == list(fresh)


@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (1, False), (1, True)])
def test_a_dataloader_gets_the_same_epochs_with_workers(workers, persistent):
    from torch.utils.data import DataLoader

    sampler, expected = (wf.LengthBatches(skewed(200), max_tokens=512) for _ in range(2))
    loader = DataLoader(
        range(200), batch_sampler=sampler, num_workers=workers, persistent_workers=persistent
    )
    for epoch in (None, None, 0):
        if epoch is not None:
            sampler.set_epoch(epoch)
            expected.set_epoch(epoch)
        seen = [(batch.tolist(), len(loader)) for batch in loader]
        assert seen == [(batch, len(seen)) for batch in expected]


def test_lengths_come_in_any_usual_container():
    import datasets
    import pandas as pd
    import torch

    lengths = [0, 200, 5, 31, 7, 255]
    expected = list(wf.LengthBatches(lengths, max_tokens=400))
    for given_as in (
        iter(lengths),
        np.array(lengths, np.uint8),
        np.array(lengths, float),
        torch.tensor(lengths),
        pd.Series(lengths, index=range(6, 0, -1)),
        datasets.Dataset.from_dict({"length": lengths})["length"],
    ):
        assert list(wf.LengthBatches(given_as, max_tokens=np.int16(400))) == expected


def test_it_keeps_its_own_copy_of_the_lengths():
    lengths = skewed(100)
    sampler = wf.LengthBatches(lengths, 4)
    lengths[:] = 1
    assert list(sampler) == list(wf.LengthBatches(skewed(100), 4))


@pytest.mark.parametrize(
    ("lengths", "options", "message"),
    [
        ([1], {"batch_size": None}, "Pass batch_size"),
        ([1], {"batch_size": 0}, "batch_size must be an integer, 1 or more, not 0"),
        ([1], {"batch_size": True}, "batch_size must"),
        ([1], {"max_tokens": 1e3}, "max_tokens must be an integer"),
        ([1], {"pool_size": 0}, "pool_size must"),
        ([1], {"seed": None}, "seed must"),
        ([1, -2], {}, r"lengths\[1\] is -2"),
        ([1, 2.5], {}, r"lengths\[1\] is 2.5"),
        ([np.nan], {}, r"lengths\[0\] is nan"),
        ([np.inf], {}, r"lengths\[0\] is inf"),
        ([1, None], {}, "one number for each row"),
        (["a review"], {}, "one number for each row"),
        ([[1, 2], [3]], {}, "one number for each row"),
        ([[1, 2], [3, 4]], {}, r"shape \(2, 2\)"),
        ({0: 5, 1: 9}, {}, "is a dict"),
        (100, {}, "one number for each row"),
        (UserDict({0: 5, 1: 9}), {}, "not in the rows' order"),
        (frozenset({5, 9}), {}, "not in the rows' order"),
    ],
)
def test_bad_arguments_are_named(lengths, options, message):
    with pytest.raises(ValueError, match=message):
        wf.LengthBatches(lengths, **{"batch_size": 2, **options})


def test_a_bad_epoch_is_named():
    with pytest.raises(ValueError, match="epoch must be an integer, 0 or more, not -1"):
        wf.LengthBatches([1], 1).set_epoch(-1)


def test_it_loads_no_framework():
    code = (
        "import sys, wellfed; list(wellfed.LengthBatches([1, 2], 1));"
        "assert not {'torch', 'tensorflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
