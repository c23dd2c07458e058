"""A workbook is the book, with only these differences."""

import ast
import base64
import re

import pytest

import wellfed as wf  # noqa: F401 (a cell's `draws` can name its data)
from tools import editions, lessons
from tools.lessons import markup, tags
from tools.lessons.workbook import ANSWER_SUMMARY, workbook_path
from wellfed.course import _links


@pytest.fixture(params=lessons.sources(), ids=lambda path: f"lesson{path.name[:2]}")
def source(request):
    return request.param


def pairs(source, language):
    book = lessons.read_notebook(lessons.notebook_path(source))
    workbook = lessons.read_notebook(workbook_path(source, language))
    assert workbook.metadata.get("accelerator") == book.metadata.get("accelerator")
    return zip([c for c in book.cells if "claim" not in tags(c)], workbook.cells, strict=True)


class WithoutDrawnWords(ast.NodeTransformer):
    """Blank out the strings that a translation may change, and take `lang` off `wf.setup`."""

    def __init__(self, is_drawn):
        self.is_drawn, self.languages = is_drawn, []

    def visit_Constant(self, node):
        return ast.Constant("") if self.is_drawn(node) else node

    def visit_JoinedStr(self, node):
        if not self.is_drawn(node):
            return node
        fields = [part for part in node.values if isinstance(part, ast.FormattedValue)]
        return ast.JoinedStr(sorted(fields, key=ast.dump))

    def visit_Call(self, node):
        if ast.unparse(node.func) == "wf.setup":
            self.languages.append([keyword.value.value for keyword in node.keywords])
            node.keywords = []
        return self.generic_visit(node)


def strings(node):
    if isinstance(node, ast.JoinedStr | ast.Constant):
        return [node]
    return [string for child in ast.iter_child_nodes(node) for string in strings(child)]


def assert_same_but_for_words(english, translated, draws, language):
    """A string may differ only inside a call to `wf.show`, or where the cell's `draws` has it."""
    for mark in (mark for mark in draws if mark.startswith("wf.data.")):
        english = english.replace(mark, repr(list(eval(mark))))
        draws = [*draws, *eval(mark)]
    book, workbook = ast.parse(english), ast.parse(translated)
    setup = WithoutDrawnWords(lambda _: False)
    workbook = setup.visit(workbook)
    assert setup.languages == [[language]] * english.count("wf.setup(")

    calls = [node for node in ast.walk(book) if isinstance(node, ast.Call)]
    pictures = [call for call in calls if ast.unparse(call.func).startswith("wf.show.")]
    in_pictures = [string for call in pictures for string in strings(call)]
    drawn = []
    for original, own in zip(strings(book), strings(workbook), strict=True):
        spelt = ast.get_source_segment(english, original).removeprefix("f")[1:-1]
        is_text = isinstance(getattr(original, "value", ""), str)
        if is_text and (original in in_pictures or spelt in draws):
            drawn += [original, own]
    blank = WithoutDrawnWords(drawn.__contains__)
    assert ast.unparse(blank.visit(workbook)) == ast.unparse(blank.visit(book))


@pytest.mark.parametrize("language", editions.languages())
def test_its_code_is_the_books_but_for_comments_drawn_words_and_lang(source, language):
    written = lessons.read_source(source)
    workbook = lessons.read_notebook(workbook_path(source, language))
    for cell, original in lessons.paired_code(workbook, written):
        assert_same_but_for_words(original.source, cell.source, lessons.draws(original), language)


@pytest.mark.parametrize(
    "changed",
    [
        'print("第一", 3)\nwf.show.bars(x, title=f"{n} rows")',
        'print("first", 4)\nwf.show.bars(x, title=f"{n} rows")',
        'print("first", 3)\nwf.show.bars(x, title=f"{m} 行")',
    ],
)
def test_any_other_change_to_the_code_is_noticed(changed):
    english = 'print("first", 3)\nwf.show.bars(x, title=f"{n} rows")'
    assert_same_but_for_words(english, english.replace("rows", "行") + "  # 注释", [], "zh-CN")
    with pytest.raises(AssertionError):
        assert_same_but_for_words(english, changed, [], "zh-CN")


def without_comments(block):
    return re.sub(r"(?m)# .*$", "#", block)


@pytest.mark.parametrize("language", ["en", *editions.languages()])
def test_it_has_the_books_cells_and_solutions_with_no_output_and_no_claim(source, language):
    for original, cell in pairs(source, language):
        assert (cell.cell_type, cell.metadata) == (original.cell_type, original.metadata)
        if cell.cell_type == "code":
            if language == "en" or "setup" in tags(cell):
                assert without_comments(cell.source) == without_comments(original.source)
            assert cell.outputs == [] and cell.execution_count is None
        else:
            blocks = [re.findall(r"(?s)```.*?```", one.source) for one in (cell, original)]
            assert without_comments("".join(blocks[0])) == without_comments("".join(blocks[1]))
        if "answer" in tags(cell):
            assert cell.source.startswith("<details>") and cell.source.endswith("</details>")


def test_the_english_prose_is_the_books_with_each_answer_folded(source):
    url = _links.published_at(source.read_text(encoding="utf-8"))
    for original, cell in pairs(source, "en"):
        expected = original.source
        if "answer" in tags(cell):
            expected = markup.fold(f"<b>{ANSWER_SUMMARY}</b>", expected)
        assert _links.relative(cell.source, url).replace("](../../", "](../") == expected


def test_choices_become_lettered_folds_and_their_text_stays_text():
    expanded = markup.expand("Which?\n\n- [ ] `a<b`\n  One\n  reason.\n- [ ] <script>\n  Another.")
    assert re.findall(r"(?s)<summary>(.*?)</summary>\s*(.*?)\s*</details>", expanded) == [
        ("<b>A.</b> <code>a&lt;b</code>", "One\nreason."),
        ("<b>B.</b> &lt;script&gt;", "Another."),
    ]


def test_a_diagram_is_inlined_with_its_marks():
    expanded = markup.expand('![The "map"](figures/pipeline.svg#read,batch)')
    assert expanded.startswith('<img alt="The &quot;map&quot;"')
    drawing = base64.b64decode(re.search(r'base64,(.*)"', expanded)[1]).decode()
    assert re.findall(r'id="(\w+)" class="here"', drawing) == ["read", "batch"]
    with pytest.raises(ValueError, match="no part with the id 'raed'"):
        markup.expand("![The map](figures/pipeline.svg#raed)")
