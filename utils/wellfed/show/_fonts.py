"""The fonts of a picture. matplotlib's own has no Chinese, and Colab installs none that has."""

from functools import cache
from pathlib import Path

from matplotlib.font_manager import fontManager

from wellfed._language import current

FOLDER = Path(__file__).with_name("fonts")
SIMPLIFIED, TRADITIONAL = "WellFedSansSC", "WellFedSansTC"


def families() -> list[str]:
    """matplotlib draws each character in the first of these fonts that has it."""
    _register()
    if current() == "zh-TW":
        return ["DejaVu Sans", TRADITIONAL, SIMPLIFIED]
    return ["DejaVu Sans", SIMPLIFIED]


def file_of(family: str) -> Path:
    return FOLDER / f"{family}.otf"


@cache
def _register() -> None:
    for family in (SIMPLIFIED, TRADITIONAL):
        fontManager.addfont(file_of(family))
