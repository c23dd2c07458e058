"""Choosing a language, and fitting Chinese to a width."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wellfed as wf
from wellfed._language import current, listed, say, sentences, speaking
from wellfed._wrapping import columns, wrap, wrap_by_columns


@pytest.fixture(autouse=True)
def back_to_english():
    with speaking("en"):
        yield


@pytest.mark.parametrize(
    ("language", "opening"),
    [(None, "Not attempted. "), ("zh-CN", "还没作答。"), ("zh-TW", "還沒作答。")],
)
def test_a_verdict_is_in_the_language_of_setup(language, opening, capsys):
    wf.setup(lang=language)
    wf.check("00.1", ...)
    assert capsys.readouterr().out.startswith(opening)


def test_a_later_setup_keeps_the_language_unless_it_names_another():
    wf.setup(lang="zh-TW")
    wf.setup()
    assert current() == "zh-TW"
    wf.setup(lang="en")
    assert listed([1, 2]) == "1, 2"


@pytest.mark.parametrize("language", ["zh", "zh_CN", "", "../zh-CN", 3])
def test_an_unknown_language_names_the_known_ones_and_changes_nothing(language):
    with pytest.raises(ValueError, match="'en', 'zh-CN', 'zh-TW'"):
        wf.setup(lang=language)
    assert current() == "en"


def test_the_systems_own_language_is_not_consulted_and_a_child_inherits_ours(monkeypatch):
    for name in ("LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.setenv(name, "zh_CN.UTF-8")
    child = [sys.executable, "-X", "utf8", "-c", "import wellfed as wf; wf.check('00.1', ...)"]
    assert subprocess.check_output(child, encoding="utf-8").startswith("Not attempted")
    wf.setup(lang="zh-TW")
    assert subprocess.check_output(child, encoding="utf-8").startswith("還沒作答")


def test_a_finding_keeps_its_code_and_its_severity():
    finding = wf.Finding("empty-batch", "error", "没有样本。", "跳过它。")
    with speaking("zh-CN"):
        assert str(finding) == "错误  empty-batch: 没有样本。\n      修复：跳过它。"
        assert not wf.Report([finding]).ok


@given(st.text())
def test_a_users_text_stays_as_it_is(text):
    with speaking("zh-CN"):
        assert say("Raised {error}", error=text) == f"抛出了 {text}"


def test_sentences_are_joined_as_their_language_does():
    assert sentences("One.", "", "Two?") == "One. Two?"
    assert sentences("一。", "二？", "three") == "一。二？three"


@given(st.text("批次标签，。（）「」 ab_/", max_size=80), st.integers(4, 30), st.booleans())
def test_wrapping_loses_nothing_but_spaces(text, width, breaks):
    lines = wrap_by_columns(text, width, break_long_words=breaks)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


@given(st.lists(st.sampled_from(["批次", "标签，", "（行）", " labels ", "。", "a"])))
def test_a_line_fits_and_punctuation_stays_with_its_word(pieces):
    text = "第" + "字".join(pieces)
    for line in wrap_by_columns(text, 20):
        assert columns(line) <= 20
        assert line[0] not in "，。）" and line[-1] != "（"


def test_a_path_stays_whole_in_chinese():
    with speaking("zh-TW"):
        assert "my_project/train.py:41，" in wrap("位置在 my_project/train.py:41，第 3 步。", 10)
