import json
import re

import nbformat
import pytest

from tests.course.student import answer, contents, read
from wellfed import cli
from wellfed.course import _folder, _handout, _saved

LESSON = "notebooks/en/02_shuffle_batch_repeat.ipynb"


@pytest.fixture
def handout(tmp_path, wellfed):
    wellfed("handout", tmp_path / "讲义 1")
    return tmp_path / "讲义 1"


def test_every_edition_keeps_its_hints_and_loses_its_solutions(handout):
    for language in _folder.languages():
        for path in _folder.workbooks(language).values():
            whole = nbformat.reads(_folder.local_copy(path).decode(), as_version=4)
            given = read(handout / "notebooks" / language / path.name)
            nbformat.validate(given)
            cells = [cell for cell in whole.cells if "badge" not in _saved.tags_of(cell)]
            solutions = []
            for before, after in zip(cells, given.cells, strict=True):
                if "solution" in _saved.tags_of(before):
                    hint, solution = re.findall(r"(?s)<details>.*?</details>", before.source)
                    assert after.source == hint
                    solutions.append(re.search(r"(?s)```python\n(.*?)```", solution)[1].strip())
                else:
                    assert after == before
            assert len(solutions) == len(_saved.read(path).answers()) > 0
            assert not any(code in cell.source for code in solutions for cell in given.cells)


def test_one_edition_comes_with_the_pages_that_it_links_to(tmp_path, wellfed):
    assert "（zh-TW）" in wellfed("handout", tmp_path, "--lang", "zh-TW")
    assert [path.name for path in (tmp_path / "notebooks").iterdir()] == ["zh-TW"]
    readme = tmp_path / "notebooks/zh-TW/README.md"
    pages = re.findall(r"\]\((\.\./\.\./docs/[^)]+)\)", readme.read_text(encoding="utf-8"))
    assert "../../docs/zh-TW/troubleshooting.md" in pages
    assert all((readme.parent / page).is_file() for page in pages)


def test_the_badge_that_leads_to_the_solutions_is_dropped():
    notebook = json.loads(_folder.workbook("00", "en").read_bytes())
    notebook["cells"].insert(
        1, nbformat.v4.new_markdown_cell("BADGE", metadata={"tags": ["badge"]})
    )
    assert "BADGE" not in json.dumps(_handout._without_solutions(notebook))


def test_a_handout_is_current_and_progress_reads_it(handout, wellfed):
    printed = wellfed("progress", handout)
    assert "You have passed 0 of" in printed
    assert "newer version" not in printed and "Written but not run" not in printed
    assert "Every lesson is at its current version." in wellfed("reset", "all", handout)
    answer(handout / LESSON, "02.1", "Correct")
    assert "Passed: 02.1." in wellfed("progress", handout)


def test_a_handout_is_not_worked_on_until_it_is(handout):
    assert _folder.read_work(handout).latest() is None
    answer(handout / LESSON, "02.1", None)
    assert _folder.read_work(handout).latest() == ("en", handout / LESSON)


def test_reset_keeps_the_answers_and_brings_the_solutions_back(handout, wellfed):
    answer(handout / LESSON, "02.1", "Correct")
    assert "carried over: 02.1." in wellfed("reset", "02", handout)
    now = [cell.source for cell in read(handout / LESSON).cells]
    assert len(now) == len(read(_folder.workbook("02", "en")).cells)
    assert any("my_answer" in source for source in now)
    assert any("<summary>Solution" in source for source in now)


@pytest.mark.parametrize("out", ["", "notes.txt", "notes.txt/below"])
def test_nothing_that_is_there_is_written_over(tmp_path, out):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SystemExit, match="folder as OUT"):
        cli.main(["handout", str(tmp_path / out)])
    assert contents(tmp_path) == {tmp_path / "notes.txt": b"mine"}
