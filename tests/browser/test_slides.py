"""The steps and keys of docs/presenting.md, and every slide on three projectors."""

import nbformat
import pytest

from tools import lessons
from wellfed.course import _deck, _folder

SCREENS = [(1280, 720), (1024, 768), (1920, 1080)]
SAMPLE = {("en", "02"), ("zh-CN", "07"), ("zh-TW", "12")}
DECKS = [
    pytest.param(
        language, number, marks=() if (language, number) in SAMPLE else pytest.mark.exhaustive
    )
    for language in _folder.languages()
    for number in _folder.workbooks(language)
]
PLACE = "() => ['slide', 'step', 'steps'].map(name => Number(document.body.dataset[name]))"
FAULTS = """() => {
    const deck = document.getElementById("deck"), faults = [];
    const visible = query => [...deck.querySelectorAll(query)].filter(e => e.checkVisibility());
    const size = element => parseFloat(getComputedStyle(element).fontSize) / innerHeight;
    if (deck.scrollHeight > deck.clientHeight + 1) faults.push("it is too tall");
    if (visible("h1, h2, h3").length !== 1) faults.push("it needs one heading");
    if (visible("details[open]").length) faults.push("a solution is open");
    for (const cell of visible(".jp-Cell")) {
        const box = cell.getBoundingClientRect(), role = cell.dataset.role;
        if (box.height < 10) faults.push(`the ${role} is not drawn`);
        if (box.top < 0 || box.bottom > innerHeight || box.left < 0 || box.right > innerWidth)
            faults.push(`the ${role} is off the screen`);
    }
    for (const part of visible(".cm-scroller, .jp-OutputArea-output, .jp-MarkdownOutput, pre"))
        if (part.scrollWidth > part.clientWidth + 2 || part.scrollHeight > part.clientHeight + 4)
            faults.push(`${part.className} is cut off`);
    if (visible(".jp-MarkdownOutput :is(p, li, td, summary)").some(e => size(e) < 0.03))
        faults.push("prose is too small");
    if (visible(".cm-line, .jp-RenderedText pre").some(e => size(e) < 0.024))
        faults.push("code is too small");
    for (const image of visible("img")) {
        const box = image.getBoundingClientRect();
        if (box.width < 0.8 * innerWidth && box.height < 0.5 * innerHeight)
            faults.push("a picture is small");
    }
    if (visible("a[href]").some(link => !link.href.startsWith("https://")))
        faults.push("a link leads nowhere");
    return faults;
}"""
WALK = f"""async () => {{
    const press = key => document.body.dispatchEvent(new KeyboardEvent("keydown", {{ key }}));
    const frame = () => new Promise(requestAnimationFrame);
    const faults = [];
    press("Home");
    for (let before = null; before !== String(({PLACE})()); press(" ")) {{
        before = String(({PLACE})());
        const [slide, step] = ({PLACE})();
        // An editor draws its lines in the frame after it appears.
        if (step === 0 && document.querySelector(".shown.jp-CodeCell")) await frame();
        faults.push(...({FAULTS})().map(fault => `slide ${{slide + 1}}.${{step}}: ${{fault}}`));
    }}
    return faults;
}}"""


@pytest.fixture(scope="module")
def projector(serve):
    with serve("present", "00", "--LabApp.notebook_starts_kernel=False") as lab:
        yield lab


def open_with_the_books_outputs(page, lab, language, number):
    """A deck whose cells have all run needs no kernel."""
    workbook = _folder.workbook(number, language)
    deck, book = _deck.deck_of(workbook), lessons.read_notebook(lessons.NOTEBOOKS / workbook.name)
    for cell, stored in lessons.paired_code(deck, book):
        cell.outputs, cell.execution_count = stored.outputs, stored.execution_count
    name = f"{language}-{number}.ipynb"
    nbformat.write(deck, lab.folder / name)
    page.goto(lab.address(f"lab/tree/{name}") + "&reset")
    page.locator(".shown h1").wait_for()
    page.evaluate("jupyterapp.shell.currentWidget.content.widgets.map(c => c.model.trusted = true)")
    return deck.cells[-1].metadata.deck.slide


@pytest.mark.parametrize(("language", "number"), DECKS)
def test_every_step_fits_three_screens(page, projector, language, number):
    last = open_with_the_books_outputs(page, projector, language, number)
    faults = []
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        faults += [f"{width} x {height}, {fault}" for fault in page.evaluate(WALK)]
        assert page.evaluate(PLACE)[0] == last
    assert faults == []


def test_each_key_reaches_every_step_and_no_other_key_edits_the_deck(page, projector):
    last = open_with_the_books_outputs(page, projector, "en", "00")

    def walk(key):
        seen = [page.evaluate(PLACE)]
        while len(seen) == 1 or seen[-1] != seen[-2]:
            page.keyboard.press(key)
            seen.append(page.evaluate(PLACE))
        return seen[:-1]

    steps = walk("Space")
    counts = {slide: count for slide, _, count in steps}
    assert steps == [[n, step, counts[n]] for n in range(last + 1) for step in range(counts[n])]
    for back, on in (("Shift+Space", "ArrowRight"), ("ArrowLeft", "PageDown")):
        assert walk(back) == steps[::-1] and walk(on) == steps

    cells = page.locator(".jp-Cell").count()
    page.locator("#deck :is(h1, h2, h3):visible").dblclick()
    page.keyboard.type("abddx")
    assert page.locator(".jp-Cell").count() == cells and page.evaluate(FAULTS) == []


def wait_for_the_kernel(page):
    page.wait_for_function(
        """() => jupyterapp.shell.currentWidget.content.widgets[0].model.executionCount
            && document.body.dataset.running === '0'""",
        timeout=300_000,
    )
    assert page.locator("#deck-status").inner_text() == ""


def test_the_guides_own_steps(serve, page):
    before = {path: path.read_bytes() for path in lessons.NOTEBOOKS.rglob("02_*.ipynb")}
    page.set_viewport_size({"width": 1280, "height": 720})
    with serve("present", "2") as lab:
        page.goto(lab.address(""))
        page.locator(".shown h1", has_text="02. ").wait_for()
        wait_for_the_kernel(page)
        assert page.locator("#deck").bounding_box()["width"] == 1280
        assert page.locator(".jp-OutputArea-output").count() == 0
        with page.expect_popup() as popup:
            page.keyboard.press("n")
        notes = popup.value.locator("body")
        assert "2,500 pictures" in notes.inner_text()

        # Jump ahead, to a cell that needs earlier ones. Take the vote, and then run it.
        page.keyboard.press("m")
        page.locator("#deck-menu button", has_text="How do you hold rows out?").click()
        while not page.locator(".shown[data-role=question]").count():
            page.keyboard.press("ArrowDown")
        wait_for_the_kernel(page)
        output = page.locator(".shown .jp-OutputArea-output")
        answer = page.locator(".shown[data-role=answer]")
        assert "take(500)" in page.locator(".shown.jp-CodeCell .cm-content").inner_text()
        assert output.count() == answer.count() == 0 and "A." in notes.inner_text()
        page.keyboard.press("PageDown")
        output.get_by_text("after epoch 3").wait_for()
        assert answer.count() == 0
        page.keyboard.press("PageDown")
        assert answer.is_visible()

        page.locator(".shown.jp-CodeCell .cm-content").click()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type("'live ' + str(len(positions))")
        page.keyboard.press("Shift+Enter")
        output.get_by_text("live 2500").wait_for()
        page.keyboard.press("ControlOrMeta+s")
        slide, step, steps = page.evaluate(PLACE)
        page.keyboard.press("Space")
        following = [slide, step + 1] if step + 1 < steps else [slide + 1, 0]
        assert page.evaluate(PLACE)[:2] == following

        page.keyboard.press("Home")
        while not page.locator(".with-output .wf-button").count():
            page.keyboard.press("Space")
        page.locator(".shown .wf-button").nth(2).click()
        assert page.locator(".shown .wf-frame").nth(2).is_visible()
        assert page.evaluate(FAULTS) == []
    assert not lab.folder.exists()
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.exhaustive
@pytest.mark.parametrize("number", ["07", "15"])
def test_a_live_deck_leaves_no_bar_unfinished(serve, page, number, monkeypatch):
    for switch in lessons.NO_PROGRESS_BARS:
        monkeypatch.delenv(switch, raising=False)
    page.set_viewport_size({"width": 1280, "height": 720})
    with serve("present", number) as lab:
        page.goto(lab.address(""))
        page.locator(".shown h1").wait_for()
        page.keyboard.press("m")
        page.locator("#deck-sections button").last.click()
        wait_for_the_kernel(page)
        bars = page.locator("[data-mime-type$=stderr]").all_text_contents()
        assert bars and [bar for bar in bars if bar.strip() and "100%" not in bar] == []
        assert page.evaluate(WALK) == []
