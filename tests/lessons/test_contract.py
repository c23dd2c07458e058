"""The notebook contract of docs/writing-a-lesson.md, as far as a file shows it."""

import ast
import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from tools import lessons
from tools.lessons import VARYING, tags

KNOWN_TAGS = {"setup", "badge", "exercise", "solution", "slow", VARYING}
GPU_LESSONS = {"12", "13", "15"}


@pytest.fixture(params=lessons.sources(), ids=lambda path: f"lesson{path.name[:2]}")
def source(request):
    return request.param


@pytest.fixture
def notebook(source):
    return lessons.read_notebook(lessons.notebook_path(source))


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def pictures(notebook):
    return [
        o.data for o in outputs(notebook) if {"image/png", "text/html"} & set(o.get("data", ()))
    ]


def built_notebooks():
    return [lessons.read_notebook(lessons.notebook_path(path)) for path in lessons.sources()]


def test_every_notebook_has_a_source():
    built = sorted(lessons.NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))
    assert built and built == [lessons.notebook_path(path) for path in lessons.sources()]


def test_notebook_is_built_from_its_source(source, notebook):
    def typed(notebook):
        return [(cell.cell_type, cell.source, tags(cell)) for cell in notebook.cells]

    assert typed(notebook) == typed(lessons.read_source(source)), "run `python run.py build`"
    assert {tag for cell in notebook.cells for tag in tags(cell)} <= KNOWN_TAGS


def test_setup_cell_is_first_short_and_the_same_everywhere(notebook):
    setup = code_cells(notebook)[0]
    assert tags(setup) == ["setup"] and setup.metadata.cellView == "form"
    assert len(setup.source.splitlines()) <= 15
    assert setup.source == code_cells(lessons.read_source(lessons.sources()[0]))[0].source
    assert setup.outputs == []


def test_second_cell_sets_up_before_it_imports_a_framework(notebook):
    statements = [ast.unparse(node) for node in ast.parse(code_cells(notebook)[1].source).body]
    assert statements[0] == "import wellfed as wf"
    assert statements[1].startswith("wf.setup(")
    assert not any("seed" in statement for statement in statements)


def test_code_is_plain_python_that_nbval_checks(notebook):
    for cell in code_cells(notebook):
        ast.parse(cell.source)  # A `!command` that fails would pass nbval.
        assert not re.search(r"NBVAL_|PYTEST_VALIDATE|clear_output|get_ipython", cell.source)


def test_every_cell_ran_in_order(notebook):
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))


def test_outputs_hold_no_noise(notebook):
    noise = re.compile(
        r"Warning:|WARNING|\r|\x1b|\d+%\||it/s|\dm?s/step| at 0x[0-9a-f]+|site-packages"
        r"|(?<![\w/])/(tmp|home|root|Users|usr|var|work|content)/|\b[A-Z]:\\"
    )
    for output in outputs(notebook):
        assert output.output_type != "error" and output.get("name") != "stderr", output
        data = output.get("data", {})
        assert set(data) <= {"text/plain", "text/html", "image/png"}
        for text in (output.get("text", ""), data.get("text/plain", "")):
            assert not noise.search(text), text


def test_a_varying_cell_asserts_its_claim(notebook):
    for cell in code_cells(notebook):
        if VARYING in tags(cell):
            nodes = ast.walk(ast.parse(cell.source))
            assert any(isinstance(node, ast.Assert) for node in nodes), cell.source


def test_few_of_the_courses_cells_vary():
    cells = [cell for notebook in built_notebooks() for cell in code_cells(notebook)]
    assert sum(VARYING in tags(cell) for cell in cells) <= 0.15 * len(cells)


def test_pictures_have_a_text_form(notebook):
    for data in pictures(notebook):
        title, *facts = data["text/plain"].splitlines()
        assert facts and not title.startswith("<")


def test_lesson_has_pictures_exercises_and_a_prediction(source, notebook):
    is_introduction = source.name.startswith("00")
    exercises = [cell for cell in notebook.cells if "exercise" in tags(cell)]
    assert len(pictures(notebook)) >= (1 if is_introduction else 2)
    assert len(exercises) >= (1 if is_introduction else 3)
    assert any("**Predict:**" in cell.source for cell in notebook.cells)
    assert notebook.cells[0].source.startswith(f"# {source.name[:2]}. ")


def test_only_the_gpu_lessons_ask_for_one(source, notebook):
    assert (notebook.metadata.get("accelerator") == "GPU") == (source.name[:2] in GPU_LESSONS)


def test_notebook_is_small(source):
    assert lessons.notebook_path(source).stat().st_size < 600_000


def test_links_lead_somewhere(notebook):
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            prose = re.sub(r"```.*?```|`[^`]*`", "", cell.source, flags=re.DOTALL)
            for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
                assert (lessons.NOTEBOOKS / Path(unquote(target))).exists(), target
