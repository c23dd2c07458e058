"""The workbooks, run from their own folders: two of each edition, and with --all, every one."""

import sys

import pytest
from nbformat.v4 import new_code_cell, new_output

from tools import editions, lessons
from tools.editions.execute import _faults_of, output_faults, run_workbook

SAMPLE = {"en": ("00", "06"), "zh-CN": ("00", "13"), "zh-TW": ("00", "09")}
WORKBOOKS = [
    pytest.param(
        source,
        language,
        id=f"{language}-lesson{source.name[:2]}",
        marks=() if source.name[:2] in SAMPLE.get(language, ()) else pytest.mark.exhaustive,
    )
    for language in ["en", *editions.languages()]
    for source in lessons.sources()
    # torchrun needs libuv, which PyTorch's Windows build lacks.
    if not (sys.platform == "win32" and source.name.startswith("17_"))
]


@pytest.mark.parametrize(("source", "language"), WORKBOOKS)
def test_it_runs_and_shows_the_books_results_in_its_own_language(source, language):
    assert list(output_faults(source, language, run_workbook(source, language))) == []


def printing(text, name="stdout"):
    return new_code_cell(outputs=[new_output("stream", name=name, text=text)])


def drawing(text):
    return new_code_cell(
        outputs=[new_output("display_data", {"text/plain": text, "image/png": ""})]
    )


@pytest.mark.parametrize(
    ("cell", "stored", "fault"),
    [
        (printing("[1, 2]"), printing("[2, 1]"), "and the book"),
        (printing("读了 0 次"), printing("8 reads"), "figures ['8']"),
        (printing("Not yet. No."), printing("Not yet. No."), "in English"),
        (drawing("A gain\n准确率"), drawing("A gain\naccuracy"), "'A gain' is in English"),
        (printing("Glyph 缺 missing", "stderr"), printing(""), "it warns"),
        (printing("没有图"), drawing("A gain\naccuracy"), "in number"),
    ],
)
def test_a_wrong_output_is_named(cell, stored, fault):
    (found,) = _faults_of(cell, stored, "zh-CN")
    assert fault in found
