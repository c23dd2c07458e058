import pytest

from tools import lessons

DECKS = sorted(
    path.relative_to(lessons.ROOT).as_posix()
    for pattern in ("[0-9]*.ipynb", "*/[0-9]*.ipynb")
    for path in lessons.NOTEBOOKS.glob(pattern)
)
CURRENT = "section.present[id^=slide]"
FAULTS = """slide => {
    const faults = [];
    for (const cell of slide.querySelectorAll(".jp-Cell:not(.reveal-skip)")) {
        const box = cell.getBoundingClientRect(), start = cell.innerText.slice(0, 60);
        if (box.height < 20) faults.push(`not drawn: ${start}`);
        if (box.top < 0 || box.bottom > innerHeight || box.left < -1 || box.right > innerWidth + 1)
            faults.push(`off the screen (${box.top} to ${box.bottom}): ${start}`);
        const parts = ".cm-scroller, .jp-OutputArea-output, .jp-MarkdownOutput, pre";
        for (const part of cell.querySelectorAll(parts))
            if (part.scrollWidth > part.clientWidth + 2
                || part.scrollHeight > part.clientHeight + 4)
                faults.push(`${part.className} is cut off: ${start}`);
    }
    if (slide.querySelector("details[open]")) faults.push("a solution is open");
    return faults;
}"""
# A deck that is still starting ignores its address, so ask until it has turned.
TURN_TO = """number => {
    location.hash = `#/${number}/0/99`;
    dispatchEvent(new HashChangeEvent("hashchange"));
    return document.querySelector(`#slide-${number}-0.present`) !== null;
}"""
IS_DRAWN = """slide => {
    const box = slide.getBoundingClientRect();
    return Math.abs(box.left) < 1 && [...slide.querySelectorAll("img")].every(i => i.complete)
        && [...slide.querySelectorAll(".jp-CodeCell:not(.reveal-skip)")]
            .every(cell => cell.querySelector(".cm-line"));
}"""


def open_deck(page, lab, deck):
    page.goto(lab.address(f"rise/{deck}"))
    page.locator(f"{CURRENT} h1").wait_for()
    page.wait_for_function(
        "() => document.querySelector('#rise-custom-css').sheet?.cssRules.length"
    )


def go_to(page, number):
    page.wait_for_function(TURN_TO, arg=number, polling=100)
    slide = page.locator(f"#slide-{number}-0.present")
    page.wait_for_function(IS_DRAWN, arg=slide.element_handle())
    return slide


def slides_of(deck):
    slides = []
    for cell in lessons.read_notebook(lessons.ROOT / deck).cells:
        if cell.metadata.slideshow.slide_type == "slide":
            slides.append([])
        slides[-1].append(cell)
    return slides


@pytest.mark.parametrize("deck", DECKS)
def test_every_slide_fits_and_shows_no_solution(lab, page, deck):
    open_deck(page, lab, deck)
    slides = slides_of(deck)
    assert page.locator("section[id^=slide]").count() == len(slides)
    faults = []
    for number, cells in enumerate(slides):
        slide = go_to(page, number)
        assert slide.locator(".jp-Cell").count() == len(cells)
        assert slide.locator("details").count() == sum(c.source.count("<details>") for c in cells)
        assert slide.locator(".jp-OutputArea-output").count() == sum(
            len(cell.get("outputs", ())) for cell in cells
        )
        faults += [f"slide {number + 1}: {fault}" for fault in slide.evaluate(FAULTS)]
    assert faults == []


def test_a_cell_can_be_edited_and_run_on_its_slide(lab, page):
    open_deck(page, lab, "notebooks/02_shuffle_batch_repeat.ipynb")
    slide = go_to(page, 1)
    slide.locator(".jp-CodeCell .cm-content").first.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("'live ' + str(6 * 7)")
    page.keyboard.press("ControlOrMeta+Enter")
    output = slide.locator(".jp-OutputArea-output", has_text="live 42")
    output.wait_for()
    assert output.is_visible()
