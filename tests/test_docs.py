import re
from urllib.parse import unquote

import pytest

from tools.lessons import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("d*/**/*.md"), *ROOT.glob("notebooks/*/*.md")])


def read(path):
    return path.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", read(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", read(page))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / unquote(name) if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_lesson_and_page():
    listed = [*ROOT.glob("notebooks/en/*.ipynb"), *ROOT.glob("docs/*.md")]
    readme = read(ROOT / "README.md")
    assert [p.name for p in listed if f"]({p.relative_to(ROOT).as_posix()})" not in readme] == []
