import os
import re
import shlex
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell

from tests.course.student import answer, contents, index_of, read, save
from wellfed._paths import COURSE
from wellfed.course import _folder

LESSON = "02_shuffle_batch_repeat.ipynb"


def sources(path):
    return [cell.source for cell in read(path).cells]


def test_a_released_lesson_becomes_the_current_one_with_its_answers(released, wellfed):
    old = released / "notebooks" / LESSON
    answer(old, "02.1", "Correct", "reach(labels)", helper="def reach(labels): pass")
    answer(old, "02.3", None, "half_done(...)")
    notebook = read(old)
    notebook.cells.insert(3, new_markdown_cell("我的笔记"))
    save(notebook, old)
    before = old.read_bytes()

    assert "carried over: 02.1, 02.3." in wellfed("reset", "2", released)
    new = released / "notebooks/en" / LESSON
    assert new.with_suffix(".old-1.ipynb").read_bytes() == before
    nbformat.validate(read(new))
    current = sources(_folder.workbook("02", "en"))
    mine = [source for source in sources(new) if source not in current]
    assert [source.split("\n")[0][:14] for source in mine] == [
        "def reach(labe",
        "def first_batc",
        "def training_b",
        "## From your e",
        "我的笔记",
    ]
    assert sources(new)[index_of(read(new), "02.1") - 1].startswith("def reach")
    assert len(sources(new)) == len(current) + 3

    new.with_suffix(".old-1.ipynb").unlink()
    printed = wellfed("progress", released)
    assert "Passed: 02.1. Written but not run: 02.3. To do: 02.2." in printed
    assert "newer version" not in printed

    once = sources(new)
    wellfed("reset", "02", released)
    assert sources(new) == once


def test_of_two_copies_the_better_answer_takes_the_place_and_both_are_kept(released, wellfed):
    wellfed("start", released, "--no-open")
    new = released / "notebooks/en" / LESSON
    answer(released / "notebooks" / LESSON, "02.1", "Correct", "the_right_one")
    answer(new, "02.1", "Not yet", "the_wrong_one")
    answer(new, "02.2", "Correct", "only_here")
    before = set(contents(released).values())
    wellfed("reset", "02", released)
    nbformat.validate(read(new))
    assert before <= set(contents(released).values())
    assert "the_right_one" in next(s for s in sources(new) if "def first_batch_classes" in s)
    assert "the_wrong_one" in sources(new)[-1] and "only_here" in "".join(sources(new))


def test_an_answer_to_a_retired_exercise_is_kept_and_counted(released, wellfed):
    answer(released / "notebooks/15_capstone_sentiment.ipynb", "15.2", "Correct")
    wellfed("reset", "15", released)
    assert "my_answer" in sources(released / "notebooks/en/15_capstone_sentiment.ipynb")[-1]
    assert "replaced since: 15.2." in wellfed("progress", released)


def test_reset_all_renews_the_outdated_lessons_of_the_edition_in_use(released, wellfed):
    answer(released / "notebooks/zh-CN/00_start_here.ipynb", "00.1", "Correct")
    assert "zh-CN/00_start_here.ipynb 已更新到最新版" in wellfed("reset", "all", released)
    assert wellfed("reset", "all", released) == "每一课都已是最新版。"


def test_a_damaged_lesson_is_kept_and_replaced_and_no_backup_is_overwritten(folder, wellfed):
    path = folder / "notebooks/en" / LESSON
    for number in (1, 2):
        path.write_bytes(b"half a file %d" % number)
        wellfed("reset", "02", folder)
    assert sources(path) == sources(_folder.workbook("02", "en"))
    assert [p.read_bytes() for p in sorted(path.parent.glob("*.old-*"))] == [
        b"half a file 1",
        b"half a file 2",
    ]


def test_an_untouched_lesson_or_an_unknown_one_changes_nothing(folder, wellfed):
    before = contents(folder)
    assert "already the current version" in wellfed("reset", "02", folder)
    with pytest.raises(SystemExit, match="no lesson 99. Give a number from 00 to"):
        wellfed("reset", "99", folder)
    assert contents(folder) == before


def test_the_documented_upgrade_of_a_clone_keeps_its_answers(released, tmp_path, wellfed):
    identity = ["-c", "user.name=wellfed", "-c", "user.email=", "-c", "commit.gpgsign=false"]

    def git(place, *arguments):
        return subprocess.run(["git", *identity, *arguments], cwd=place, capture_output=True)

    (released / "utils/wellfed").mkdir(parents=True)
    for name in ("run.py", "utils/wellfed/cli.py"):
        (released / name).touch()
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Format 1"]):
        git(released, *step).check_returncode()
    clone = tmp_path / "clone"
    git(tmp_path, "clone", str(released), str(clone)).check_returncode()
    answer(clone / "notebooks" / LESSON, "02.1", "Correct")
    shutil.copyfile(_folder.workbook("02", "en"), released / "notebooks" / LESSON)
    (released / ".gitignore").write_text("/well-fed/\n", encoding="utf-8")
    for step in (["add", "-A"], ["commit", "-m", "Newer"]):
        git(released, *step).check_returncode()
    assert git(clone, "pull").returncode != 0

    page = (COURSE / "docs/studying.md").read_text(encoding="utf-8")
    block = re.search(r"(?s)## Upgrading a clone.*?```sh\n(.*?)```", page)[1]
    *steps, last = (shlex.split(line, comments=True) for line in block.splitlines())
    for program, *arguments in steps:
        command = [sys.executable] if program == "python" else [program, *identity]
        subprocess.run([*command, *arguments], cwd=clone, check=True, capture_output=True)
    assert last == ["python", "run.py", "lab"]

    assert f"well-fed{os.sep}notebooks{os.sep}{LESSON}" in wellfed("start", clone, "--no-open")
    assert "Passed: 02.1." in wellfed("progress", clone)
    assert git(clone, "status", "--porcelain").stdout == b""
