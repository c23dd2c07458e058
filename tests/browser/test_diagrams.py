"""Every word of every diagram fits, as Chromium draws it, in every edition."""

import pytest

from tools import editions
from tools.lessons import diagram_words, markup

# A text's measured box includes the font's leading, so only its middle is taken to be ink.
FAULTS = """() => [...document.querySelectorAll("figure")].flatMap(figure => {
    const ink = text => {
        const {x, y, width, height} = text.getBoundingClientRect();
        return new DOMRect(x, y + 0.15 * height, width, 0.7 * height);
    };
    const overlap = (a, b) =>
        a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const inside = (a, b) =>
        b.left <= a.left && a.right <= b.right && b.top <= a.top && a.bottom <= b.bottom;
    const outline = element => element.getBoundingClientRect();

    const picture = outline(figure.querySelector("svg"));
    const boxes = [...figure.querySelectorAll("rect")];
    // The topmost filled box that holds a text hides the boxes drawn before it.
    const boxesSeenAt = own => {
        const holds = box => box.getAttribute("fill") !== "none" && inside(own, outline(box));
        return boxes.slice(boxes.findLastIndex(holds) + 1).map(outline);
    };
    const texts = [...figure.querySelectorAll("text")];
    return texts.flatMap((text, index) => {
        const own = ink(text);
        const faults = texts
            .slice(index + 1)
            .filter(other => overlap(own, ink(other)))
            .map(other => `overlaps ${other.textContent}`);
        if (!inside(own, picture))
            faults.push("is cut at the edge");
        else if (boxesSeenAt(own).some(box => overlap(own, box) && !inside(own, box)))
            faults.push("crosses the side of a box");
        return faults.map(fault => `${figure.id}: ${text.textContent} ${fault}`);
    });
})"""


def faults_of(page, drawings):
    figures = (f'<figure id="{name}">{drawing}</figure>' for name, drawing in drawings.items())
    page.set_content("".join(figures))
    return page.evaluate(FAULTS)


@pytest.mark.parametrize("language", ["en", *editions.languages()])
def test_the_words_of_every_diagram_fit(page, language):
    translations = editions.translated(editions.stored(language, editions.FIGURES))
    drawings = {
        path.name: diagram_words.translate(
            path.name, path.read_text(encoding="utf-8"), language, translations
        )
        for path in sorted(markup.FIGURES.glob("*.svg"))
    }
    assert drawings
    assert faults_of(page, drawings) == []


def test_words_that_do_not_fit_are_found(page):
    drawing = """<svg width="300" height="150" font-size="18">
        <rect x="10" y="10" width="30" height="30"/><text x="15" y="30">too wide</text>
        <text x="10" y="80">under</text><text x="20" y="84">over</text>
        <text x="280" y="130">too far</text>
    </svg>"""
    assert faults_of(page, {"bad": drawing}) == [
        "bad: too wide crosses the side of a box",
        "bad: under overlaps over",
        "bad: too far is cut at the edge",
    ]
