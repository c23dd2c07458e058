"""Chinese in pictures, with no font but matplotlib's own and the course's."""

from pathlib import Path

import matplotlib
import polib
import pytest
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font

from tools import editions
from wellfed import _language, show
from wellfed.show import _fonts

FONTS = sorted(_fonts.FOLDER.glob("*.otf"))


@pytest.fixture
def no_system_font(monkeypatch):
    _fonts.families()
    homes = (matplotlib.get_data_path(), _fonts.FOLDER)
    own = [f for f in fontManager.ttflist if any(map(Path(f.fname).is_relative_to, homes))]
    monkeypatch.setattr(fontManager, "ttflist", own)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("language", _language.languages())
def test_a_students_class_names_are_told_apart(language, no_system_font):
    with _language.speaking(language):
        pairs = (["体育", "财经"], ["娱乐", "科技"], ["體育", "財經"], ["龜鱉", "嘅咗"])
        drawn = {show.class_mix([[0, 1]], names=names).png for names in pairs}
    assert len(drawn) == len(pairs)


def test_the_fonts_are_small_and_carry_their_licence():
    assert len(FONTS) == 2 and sum(path.stat().st_size for path in FONTS) < 5_000_000
    assert "SIL OPEN FONT LICENSE" in (_fonts.FOLDER / "OFL.txt").read_text(encoding="utf-8")


def test_they_hold_both_standard_sets_and_all_that_the_editions_draw():
    files = [_fonts.file_of(_fonts.SIMPLIFIED), matplotlib.font_manager.findfont("DejaVu Sans")]
    known = {chr(code) for file in files for code in FT2Font(str(file)).get_charmap()}
    han = [chr(code) for code in range(0x4E00, 0xA000)]
    wanted = {char for char in han for name in ("gb2312", "cp950") if char.encode(name, "ignore")}
    for path in [*editions.TRANSLATIONS.glob("*/*.po"), *_language.LOCALE.rglob("show.po")]:
        for entry in polib.pofile(str(path)):
            if entry.msgctxt == "drawn" or path.stem == "show":
                wanted.update(*editions.forms(entry))
    assert wanted - known - {"\n"} == set()
