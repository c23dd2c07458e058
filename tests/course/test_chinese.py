"""The commands in the Chinese editions."""

import json
import os
import re
from pathlib import Path

import pytest
from nbformat.v4 import new_markdown_cell, new_output

import wellfed as wf
from tests.course.student import answer, index_of, read, save
from tests.course.test_grade import (
    RIGHT,
    STARTS,
    WITH_KEY,
    WRONG,
    from_colab,
    hand_in,
    made_up,
    rows_in,
    submission_of,
)
from wellfed import _language, cli
from wellfed._language import current, say, speaking
from wellfed._wrapping import columns
from wellfed.course import _deck, _folder, _saved
from wellfed.course._grading.summary import mistake_in
from wellfed.exercises import _runner

FIRST = "00_start_here.ipynb"
COMMANDS = ["start", "progress", "reset", "present", "handout", "grade", "watch", "fetch"]
HAN = re.compile(r"[\u4e00-\u9fff]")
in_both = pytest.mark.parametrize("language", ["zh-CN", "zh-TW"])


def in_number_order(names):
    return sorted(names, key=lambda name: int(name[:-4]))


@pytest.fixture(autouse=True)
def new_kernel(monkeypatch):
    monkeypatch.setattr(_runner, "_latest", {})
    with speaking("en"):
        yield


@pytest.fixture
def check_and_save(folder, capsys):
    """Answer 00.1 in an edition's workbook, and save what `wf.check` really prints."""

    def run(language, function):
        path = folder / "notebooks" / language / FIRST
        answer(path, "00.1", None)
        capsys.readouterr()
        with speaking(language):
            wf.check("00.1", function)
        notebook = read(path)
        printed = new_output("stream", name="stdout", text=capsys.readouterr().out)
        notebook.cells[index_of(notebook, "00.1")].outputs = [printed]
        save(notebook, path)
        return path

    return run


@pytest.mark.parametrize("language", _language.languages())
@pytest.mark.parametrize("status", [_saved.CORRECT, _saved.NOT_YET, _saved.NOT_ATTEMPTED])
def test_every_verdict_opens_in_a_way_that_is_read_back(language, status):
    with speaking(language):
        verdict = say(_runner._VERDICTS[status], message="Because.")
    read_as = [meant for opening, meant in _saved._OPENINGS.items() if verdict.startswith(opening)]
    assert read_as == [status]


@pytest.mark.parametrize(
    ("language", "function", "row"),
    [
        ("zh-CN", in_number_order, "1/1 已完成。"),
        ("zh-CN", sorted, "0/1 还不对：00.1。"),
        ("zh-CN", ..., "0/1 还没开始。 01."),
        ("zh-TW", in_number_order, "1/1 已完成。"),
        ("zh-TW", sorted, "0/1 還不對：00.1。"),
        ("zh-TW", ..., "0/1 還沒開始。 01."),
    ],
)
def test_progress_reads_a_chinese_verdict(folder, wellfed, check_and_save, language, function, row):
    check_and_save(language, function)
    assert row in wellfed("progress", folder)
    assert current() == "en"


@in_both
def test_a_new_kernel_knows_what_the_notebook_passed(check_and_save, monkeypatch, language):
    monkeypatch.setenv("JPY_SESSION_NAME", str(check_and_save(language, in_number_order)))
    _runner._latest.clear()
    with speaking(language):
        assert re.fullmatch("..[笔筆].本.已通.：00.1。", _runner._passed_so_far("00"))


@in_both
def test_the_progress_table_lines_up(folder, capsys, language):
    for exercise in ("14.1", "14.5"):
        answer(folder / "notebooks" / language / "14_bug_clinic.ipynb", exercise, "Correct")
    cli.main(["progress", str(folder)])
    header, *rows = capsys.readouterr().out.partition("\n\n")[0].splitlines()
    counts_at = columns(header[: header.index("已通")])
    summaries_at = columns(header[:-2])
    assert any(row.startswith(" ") for row in rows)
    for row in rows:
        assert columns(row) <= 100
        if found := re.match(r"(.* )\d+/\d+ +", row):
            assert (columns(found[1]), columns(found[0])) == (counts_at, summaries_at)
        else:
            assert len(row) - len(row.lstrip()) == summaries_at


def test_progress_in_a_notebook_follows_setup(folder, check_and_save, monkeypatch, capsys):
    monkeypatch.chdir(check_and_save("zh-CN", in_number_order).parent)
    for language, phrases in {
        "zh-TW": ("從這裡", "你已通過 1"),
        "en": ("Start", "passed 1"),
    }.items():
        wf.setup(lang=language)
        wf.progress()
        printed = capsys.readouterr().out
        assert all(phrase in printed for phrase in phrases)


def test_start_and_reset_speak_the_edition_last_worked_in(folder, wellfed, check_and_save):
    check_and_save("zh-TW", sorted)
    (folder / "empty.ipynb").touch()
    assert "已略過 empty.ipynb。檔案是空的。" in wellfed("start", folder, "--no-open")
    assert "left out. It is empty." in wellfed("start", folder, "--no-open", "--lang=en")
    with pytest.raises(SystemExit, match="沒有第 99 課"):
        wellfed("reset", "99", folder)
    assert current() == "en"


@pytest.mark.parametrize(
    ("language", "heading"), [("zh-CN", "## 旧副本里的内容"), ("zh-TW", "## 舊副本裡的內容")]
)
def test_reset_carries_a_verdict_and_adds_one_heading(
    folder, wellfed, check_and_save, language, heading
):
    def headings():
        sources = [cell.source.partition("\n")[0] for cell in read(path).cells]
        return [source for source in sources if source in (heading, "## From your earlier copy")]

    path = check_and_save(language, in_number_order)
    notebook = read(path)
    notebook.cells.append(new_markdown_cell("my note"))
    save(notebook, path)
    for _ in range(2):
        assert "：00.1。" in wellfed("reset", "00", folder)
        assert headings() == [heading]
    assert [found.status for found in _saved.read(path).answers()] == ["Correct"]

    notebook = read(path)
    notebook.cells[-2].source = (
        "## From your earlier copy\n\n"
        "These are cells that you added, and answers to exercises that have been replaced."
    )
    save(notebook, path)
    wellfed("reset", "00", folder)
    assert headings() == ["## From your earlier copy"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_in_the_language_asked_for(capsys, command):
    for arguments in (["--help", "--lang", "zh-TW"], ["--lang=zh-TW", "-h"]):
        with pytest.raises(SystemExit):
            cli.main([command, *arguments])
        assert "語言版本" in capsys.readouterr().out
    assert current() == "en"


@pytest.mark.parametrize("arguments", [["--lang", "fr"], ["--lang"]])
def test_an_unknown_language_is_refused(capsys, arguments):
    with pytest.raises(SystemExit):
        cli.main(["progress", *arguments])
    assert "argument --lang" in capsys.readouterr().err


def test_without_lang_a_command_is_english_and_the_callers_language_stays(tmp_path, wellfed):
    with speaking("zh-CN"):
        with pytest.raises(SystemExit, match="is not a folder"):
            wellfed("grade", tmp_path / "nowhere")
        assert current() == "zh-CN"


@pytest.mark.parametrize(
    ("ours", "spoken"), [([], "en"), (["--steps", "3", "--lang", "zh-TW"], "zh-TW")]
)
def test_a_watched_script_runs_in_our_language_and_keeps_its_own_lang(
    tmp_path, monkeypatch, wellfed, ours, spoken
):
    monkeypatch.setattr("sys.argv", ["wellfed"])
    monkeypatch.syspath_prepend(tmp_path)
    script = tmp_path / "train.py"
    script.write_text(
        "import sys, wellfed as wf, wellfed._language as language\n"
        "wf.setup()\n"
        "print('Speaks', language.current(), *sys.argv[1:])"
    )
    assert f"Speaks {spoken} --lang zh-CN" in wellfed("watch", *ours, script, "--lang", "zh-CN")


def test_jupyterlab_does_not_inherit_the_language(folder, wellfed, monkeypatch):
    environments = []
    lab = pytest.importorskip("jupyterlab.labapp", reason="Colab has no JupyterLab").LabApp
    monkeypatch.setattr(lab, "launch_instance", lambda _: environments.append(dict(os.environ)))
    monkeypatch.chdir(folder)
    assert "已複製 0 個檔案" in wellfed("start", folder, "--lang=zh-TW")
    assert "空白鍵" in wellfed("present", "00", "--lang=zh-TW")
    assert [_language._VARIABLE in environment for environment in environments] == [False, False]


@in_both
def test_the_deck_has_every_word_in_its_editions_language(language):
    words = _deck.deck_of(_folder.workbook("00", language)).metadata.words
    assets = Path(_deck.__file__).parent
    page = "".join((assets / name).read_text(encoding="utf-8") for name in ("deck.html", "deck.js"))
    assert set(re.findall(r'(?:data-word=|say\()"(\w+)"', page)) == set(words)
    assert [name for name, text in words.items() if not HAN.search(text)] == ["skipKeys"]
    assert "{number}" in words["slideFailed"] and "{error}" in words["slideFailed"]


@pytest.mark.parametrize(
    ("options", "rate", "alike"),
    [([], "1 of 4 correct", "2 x "), (["--lang=zh-TW"], "4 份中有 1 份答對", "2 份：")],
)
def test_a_class_is_judged_in_one_language(tmp_path, wellfed, options, rate, alike):
    crashes = "def in_number_order(names):\n    return {}\nwf.check('00.1', in_number_order)"
    notebooks = {
        "a.ipynb": made_up('wf.setup(lang="zh-CN")', crashes.format("1 / 0")),
        "b.ipynb": made_up('wf.setup(lang="en")', crashes.format("len(names) / 0")),
        "c.ipynb": made_up("key = [", WITH_KEY),
        "王小明.ipynb": made_up('wf.setup(lang="zh-TW")', RIGHT),
    }
    hand_in(tmp_path / "class", notebooks)
    printed = wellfed("grade", tmp_path / "class", "--out", tmp_path / "out.csv", *options)
    assert rate in printed and alike in printed
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbffile,exercise,status,")
    rows = rows_in(tmp_path / "out.csv")
    assert [row["status"] for row in rows] == ["Not yet", "Not yet", "Did not run", "Correct"]
    assert [bool(HAN.search(row["detail"])) for row in rows[:3]] == [bool(options)] * 3


def test_a_stuck_answer_is_not_told_to_restart_a_kernel(tmp_path, wellfed):
    hurry = "import time, wellfed.exercises._limits as limits\nlimits.SECONDS = 1"
    stuck = STARTS.format("limits and time.sleep(600)")
    hand_in(tmp_path, {"a.ipynb": made_up(hurry, stuck, WRONG)})
    wellfed("grade", tmp_path, "--out", tmp_path / "out.csv", "--lang=zh-CN")
    detail = rows_in(tmp_path / "out.csv")[1]["detail"]
    assert "还没有结束" in detail and "重启" not in detail
    assert "？ " not in detail, "a line break after a Chinese sentence leaves no space"


def test_one_mistake_with_other_values_is_one_diagnosis():
    alike = [
        "第3批（1、2）裡的「貓」和'a'沒有填補。\n位置在 f 裡：a",
        "第12批（4、5、6）裡的「狗」和'bc'沒有填補。\n位置在 g 裡：b",
    ]
    with speaking("zh-TW"):
        assert mistake_in(alike[0]) == mistake_in(alike[1])
        assert mistake_in(alike[0]) != mistake_in(alike[0].replace("填補", "排序"))


@pytest.mark.parametrize("language", _folder.languages())
def test_a_stub_is_known_in_any_edition_when_colab_drops_the_stamp(tmp_path, language):
    for path in _folder.workbooks(language).values():
        notebook = json.loads(path.read_bytes()) | {"metadata": {}}
        statuses = {found.status for found in _saved.Saved(path, notebook).answers()}
        assert statuses == {"Not attempted"}, path
    clinic = from_colab(read(_folder.workbook("14", language)))
    assert submission_of(tmp_path, clinic).attempts == []
