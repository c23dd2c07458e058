import re

import polib
import pytest

from tools import editions, lessons
from tools.editions import english, pages, translate
from tools.editions.rules import phrase_faults, prose_faults, wording_faults
from tools.lessons.workbook import TRANSLATED_PAGES, workbook_of, workbook_path


@pytest.fixture(params=editions.languages())
def language(request):
    return request.param


@pytest.fixture(params=lessons.sources(), ids=lambda path: f"lesson{path.name[:2]}")
def source(request):
    return request.param


def test_both_chinese_editions_exist():
    assert {"zh-CN", "zh-TW"} <= set(editions.languages())


@pytest.mark.parametrize("name", english.catalogue_names())
def test_no_translation_is_missing_or_stale(language, name):
    assert editions.gaps(editions.up_to_date(language, name)) == [], "see docs/translating.md"


@pytest.mark.parametrize("name", english.catalogue_names())
def test_translations_keep_the_code_and_follow_the_glossary(language, name):
    assert list(translate.faults(name, language)) == []


@pytest.mark.parametrize("page", TRANSLATED_PAGES)
def test_a_translated_page_is_what_its_english_and_catalogue_give(language, page):
    stored = pages.page_path(page, language).read_text(encoding="utf-8")
    assert stored == pages.page_of(page, language), "run `python run.py translate`"
    written = (lessons.ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    assert "\n\n".join(english.paragraphs(page)) + "\n" == written


@pytest.mark.parametrize("edition", ["en", *editions.languages()])
def test_the_workbook_is_what_its_source_and_catalogue_give(edition, source):
    stored = lessons.read_notebook(workbook_path(source, edition))
    expected = workbook_of(source, edition, editions.translations_of(source, edition))
    assert [(cell.source, cell.metadata) for cell in stored.cells] == [
        (cell.source, cell.metadata) for cell in expected.cells
    ], "run `python run.py build` and `python run.py translate`"


@pytest.mark.parametrize("edition", ["en", *editions.languages()])
def test_an_edition_has_each_lesson_and_its_links_stay_inside_it(edition):
    folder = lessons.NOTEBOOKS / edition
    paths = [workbook_path(source, edition) for source in lessons.sources()]
    assert sorted(folder.glob("[0-9]*.ipynb")) == paths
    texts = [page.read_text(encoding="utf-8") for page in folder.glob("*.md")]
    texts += [c.source for p in paths for _, c in english.prose_cells(lessons.read_notebook(p))]
    for text in texts:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", text)
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (folder / target).exists(), target
            assert not target.endswith(".ipynb") or "/" not in target, target


def test_the_readme_follows_the_glossary_and_lists_every_lesson(language):
    readme = (lessons.NOTEBOOKS / language / "README.md").read_text(encoding="utf-8")
    assert list(wording_faults(language, readme, english="简体中文 繁體中文")) == []
    assert all(f"]({source.stem}.ipynb)" in readme for source in lessons.sources())
    assert f"--lang {language}" in readme


def test_a_changed_or_new_cell_is_named_and_no_translation_is_lost():
    old = polib.POFile()
    old.append(polib.POEntry(msgid="The buffer holds three rows.", msgstr="缓冲区里有三行。"))
    old.append(polib.POEntry(msgid="Gone", msgstr="没有了"))

    def wanted():
        texts = {"3": "The buffer holds four rows.", "7": "## Why?"}
        return [polib.POEntry(msgid=texts[n], occurrences=[("02_demo", n)]) for n in texts]

    fresh = editions.refreshed(polib.pofile(str(editions.refreshed(old, wanted()))), wanted())
    assert editions.gaps(fresh) == [
        "02_demo, cell 3: stale: 'The buffer holds four rows.'",
        "02_demo, cell 7: missing: '## Why?'",
    ]
    assert editions.translated(fresh) == {}
    assert "缓冲区里有三行。" in str(fresh) and "没有了" in str(fresh)


@pytest.mark.parametrize(
    ("language", "original", "translation", "fault"),
    [
        ("zh-TW", "In memory.", "放在內存裡。", "write 記憶體"),
        ("zh-TW", "By default.", "這是默認值。", "write 預設"),
        ("zh-CN", "A string.", "一个字串。", "write 字符串"),
        ("zh-TW", "This.", "这一個。", "这 is not in"),
        ("zh-CN", "A buffer.", "一个缓冲区。", "needs its English"),
        ("zh-CN", "Use `take`.", "用取。", "lacks `take`"),
        ("zh-CN", "```\nx = 1\n```", "```\nx = 2\n```", "code blocks differ"),
        ("zh-CN", "[Next](03.ipynb)", "[下一课](../03.ipynb)", "links differ"),
        ("zh-CN", "- [ ] Six\n  Why.", "- [ ] 六个", "choices differ"),
        ("zh-CN", "**Predict:** why?", "**先猜一猜：**为什么？", "does not close"),
    ],
)
def test_each_rule_names_its_cell(language, original, translation, fault):
    (found,) = prose_faults(language, [("cell 5", original, translation)])
    assert found.startswith("cell 5: ") and fault in found


@pytest.mark.parametrize(
    ("kind", "original", "translation", "fault"),
    [
        ("drawn", "{wrong} are wrong", "错了 {right} 个", "braces"),
        ("drawn", "{share:.0%} left", "还剩 {share}", "braces"),
        ("drawn", "a cat", '一只"猫"', "braces"),
        ("drawn", 'the word "cat"', "单词 'cat'", "have no '"),
        ("comment", "one row", "一行\nimport os", "as many lines"),
        ("comment", "the data", "资料", "write 数据"),
    ],
)
def test_a_comment_or_drawn_word_cannot_change_the_code(kind, original, translation, fault):
    (found,) = phrase_faults("zh-CN", kind, original, translation)
    assert fault in found
