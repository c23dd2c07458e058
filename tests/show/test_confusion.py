import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix

from wellfed import show


def counts_in(picture):
    return [int(count) for count in re.findall(r">(\d+)</td>", picture.html)]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_counts_are_scikit_learns(pairs):
    truth, predicted = np.array(pairs).T
    picture = show.confusion(truth, predicted, names="abcd", title="")
    expected = confusion_matrix(truth, predicted, labels=range(4))
    assert counts_in(picture) == expected.ravel().tolist()


def test_rare_classes_are_gathered():
    truth = [*range(30), *range(20, 30)]
    picture = show.confusion(truth, truth, names=[f"c{i}" for i in range(30)], title="")
    assert np.reshape(counts_in(picture), (11, 11)).diagonal().tolist() == [2] * 10 + [20]
    assert "true c20" in picture.text and "true (others)" in picture.text


def test_names_stay_text():
    html = show.confusion([0], [1], names=["好评", "<b>"], title="<i>").html
    assert "好评" in html and "&lt;b&gt;" in html and "<b>" not in html and "<i>" not in html


@pytest.mark.parametrize(
    ("predicted", "message"), [([0], "2 labels and 1"), ([0, 2], "2 is not"), ("ab", "'a' is not")]
)
def test_bad_input_is_named(predicted, message):
    with pytest.raises(ValueError, match=message):
        show.confusion([0, 1], predicted, names="ab", title="")
