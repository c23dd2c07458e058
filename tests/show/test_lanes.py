import pytest

from wellfed import show


def test_it_calls_itself_a_diagram_and_states_every_step():
    picture = show.lanes({"a": [("$x^", 1), ("", 2), ("$x^", 1)], "b": []}, title="T")
    assert repr(picture) == "T\n(a diagram, not a measurement)\na: $x^, idle, $x^\nb: "


def test_highlight_and_lengths_change_the_drawing():
    def drawn(length, highlight=()):
        return show.lanes({"a": [("x", 1), ("y", length)]}, title="T", highlight=highlight).png

    assert len({drawn(1), drawn(2), drawn(1, ["y"])}) == 3


@pytest.mark.parametrize("length", [0, -1, float("nan"), float("inf")])
def test_a_bad_length_names_its_step(length):
    with pytest.raises(ValueError, match="'x' in 'a' needs a positive length"):
        show.lanes({"a": [("x", length)]}, title="T")
