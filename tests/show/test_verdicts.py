import io

import pytest
from PIL import Image

from wellfed import show


def test_only_what_differs_from_the_first_judge_is_marked():
    picture = show.verdicts({"$x^": [1, 2, 1], 7: [2, 2, 2]}, judges=["a", "b", "c"], title="T")
    assert repr(picture) == "T\n$x^: a 1; b 2 (differs); c 1\n7: a 2; b 2; c 2"


def test_ten_cases_fit_a_slide():
    picture = show.verdicts(dict.fromkeys("abcdefghij", "xy"), judges=["a", "b"], title="T")
    assert Image.open(io.BytesIO(picture.png)).height < 480


@pytest.mark.parametrize("row", [[], ["ok"], ["ok"] * 3])
def test_a_row_of_the_wrong_length_is_named(row):
    with pytest.raises(ValueError, match=f"'case' has {len(row)} verdicts for 2 judges"):
        show.verdicts({"case": row}, judges=["a", "b"], title="T")
