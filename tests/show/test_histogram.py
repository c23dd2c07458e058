from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgba

from wellfed import show
from wellfed.show._picture import ORANGE


@settings(max_examples=20)
@given(st.lists(st.integers(0, 3000), min_size=1), st.integers(0, 3000), st.sampled_from([0, 500]))
def test_bars_hold_every_row_on_its_side_of_the_cutoff(lengths, cutoff, short_rows):
    lengths = lengths + [7] * short_rows
    with patch("wellfed.show._histogram.finish") as finish:
        show.histogram(lengths, cutoff=cutoff)
    figure, _, facts = finish.call_args.args
    bars, over = figure.axes[0].patches, sum(length > cutoff for length in lengths)
    assert sum(bar.get_height() for bar in bars) == len(lengths)
    assert sum(bar.get_height() for bar in bars if bar.get_facecolor() == to_rgba(ORANGE)) == over
    assert f": {over} of {len(lengths)} rows" in facts[-1]


def test_an_array_with_no_cutoff():
    picture = show.histogram(np.array([0, 1, 2, 4000]), axis="words")
    assert picture.png and repr(picture).endswith("4 rows from 0 to 4,000, with a median of 1.5")


@pytest.mark.parametrize(
    ("lengths", "phrase"),
    [([], "empty"), (["a text"], "len"), ([[1, 2]], "len"), ([-1], "from 0"), ([0.5], "whole")],
)
def test_bad_input_is_explained(lengths, phrase):
    with pytest.raises(ValueError, match=phrase):
        show.histogram(lengths)
