import json
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wellfed as wf
from tests.course.student import answer, contents, read, save
from wellfed.course import _folder, _saved

LESSON = "02_shuffle_batch_repeat.ipynb"


def test_a_new_folder_has_nothing_passed_and_no_notice(folder, wellfed):
    printed = wellfed("progress", folder)
    assert printed.count("Not started.") == len(_folder.workbooks("en"))
    assert re.search(r"You have passed 0 of \d+ exercises\.$", printed)


def test_it_tells_passed_failed_and_unrun_apart_and_changes_nothing(folder, wellfed):
    for exercise, verdict in {"02.1": "Correct", "02.2": "Not yet", "02.3": None}.items():
        answer(folder / "notebooks/en" / LESSON, exercise, verdict)
    answer(folder / "notebooks/en/00_start_here.ipynb", "00.1", "Correct")
    before = contents(folder)
    printed = wellfed("progress", folder)
    assert "1 of 3 Passed: 02.1. Not yet: 02.2. Written but not run: 02.3." in printed
    assert "1 of 1 Done." in printed and "passed 2 of" in printed
    assert contents(folder) == before


def test_editions_renamed_copies_and_colabs_untagged_ones_all_count(folder, wellfed):
    answer(folder / "notebooks/zh-TW" / LESSON, "02.1", "Correct")
    answer(folder / "notebooks/en" / LESSON, "02.2", "Correct")
    notebook = read(folder / "notebooks/en" / LESSON)
    notebook.metadata = {}
    for cell in notebook.cells:
        cell.metadata = {}
    save(notebook, folder / "Copy of 02.ipynb")
    (folder / "notebooks/en" / LESSON).unlink()
    assert "Passed: 02.1, 02.2. To do: 02.3." in wellfed("progress", folder, "--lang=en")


@pytest.mark.parametrize(
    "content",
    [b"", b'{"cells": [', b"[]", b"\xff\xfe\x00", b'{"cells": [3]}', b"[" * 10**5],
    ids=lambda content: repr(content[:14]),
)
def test_a_damaged_notebook_is_named_and_the_rest_is_read(folder, wellfed, content):
    (folder / "notebooks/en/00_start_here.ipynb").write_bytes(content)
    answer(folder / "notebooks/en" / LESSON, "02.1", "Correct")
    for printed in (wellfed("start", folder, "--no-open"), wellfed("progress", folder)):
        assert "notebooks/en/00_start_here.ipynb was left out" in printed
    assert "Passed: 02.1." in printed


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["code", "stdout", 'wf.check("02.1", f)']),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "text", "tags", "wellfed", "stubs"]), inner)
    ),
    max_leaves=4,
)


@given(
    st.fixed_dictionaries(dict.fromkeys(["cell_type", "source", "outputs", "metadata"], JSON)), JSON
)
def test_any_json_is_read_or_called_damaged(tmp_path_factory, cell, metadata):
    path = tmp_path_factory.getbasetemp() / "any.ipynb"
    path.write_text(json.dumps({"cells": [cell], "metadata": metadata}), encoding="utf-8")
    try:
        assert {found.exercise for found in _saved.read(path).answers()} <= {"02.1"}
    except _saved.Unreadable as reason:
        assert "damaged" in str(reason)


def test_start_opens_the_lesson_and_the_edition_last_worked_on(folder, wellfed):
    def opened(*options):
        printed = wellfed("start", folder, "--no-open", *options)
        return printed.rpartition("notebooks")[2].replace(os.sep, "/")

    assert opened() == "/en/00_start_here.ipynb"
    answer(folder / "notebooks/en/00_start_here.ipynb", "00.1", "Correct")
    os.utime(folder / "notebooks/en/00_start_here.ipynb", (1, 1))
    answer(folder / "notebooks/zh-CN" / LESSON, "02.1", None)
    assert opened() == f"/zh-CN/{LESSON}"
    assert opened("--lang=zh-TW") == "/zh-TW/00_start_here.ipynb"


def test_the_folder_is_found_from_inside_it_and_from_a_lessons_cell(
    folder, wellfed, monkeypatch, capsys
):
    answer(folder / "notebooks/en" / LESSON, "02.1", "Correct")
    for place in (folder, folder / "notebooks/en"):
        monkeypatch.chdir(place)
        assert "Passed: 02.1." in wellfed("progress")
    wf.progress()
    assert "Passed: 02.1." in capsys.readouterr().out


def test_a_folder_without_lessons_is_refused(tmp_path, wellfed):
    with pytest.raises(SystemExit, match="no lessons in"):
        wellfed("progress", tmp_path)


def test_a_released_folder_is_read_and_nothing_in_it_changes(released, wellfed):
    assert "passed 0 of" in wellfed("progress", released)
    assert "Not yet" not in wellfed("progress", released), "lesson 00's demonstration is no answer"
    answer(released / "notebooks" / LESSON, "02.2", "Correct")
    before = contents(released)
    printed = wellfed("start", released, "--no-open")
    assert "newer version: 02." in printed and printed.endswith(f"notebooks{os.sep}{LESSON}")
    assert before.items() <= contents(released).items()
    assert "Passed: 02.2. To do: 02.1, 02.3." in wellfed("progress", released)
    assert "有新版本：00。" in wellfed("progress", released, "--lang=zh-CN")


@pytest.mark.parametrize("language", _folder.languages())
def test_only_an_exercises_cell_counts_as_its_answer(language):
    for path in _folder.workbooks(language).values():
        lesson = _saved.read(path)
        assert not lesson.was_worked_on
        assert all("exercise" in _saved.tags_of(found.cell) for found in lesson.answers())
