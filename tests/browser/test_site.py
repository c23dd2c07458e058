import re
import shutil
import threading
from functools import partial
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote, urlsplit

import pytest

import wellfed as wf
from tools import editions, lessons
from tools.lessons.build import shown_text

pytest.importorskip("sphinx")
from tools.site import build as site
from tools.site import staging


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "site"
    site.build(folder)
    return folder


@pytest.fixture(scope="module")
def url(built):
    handler = partial(SimpleHTTPRequestHandler, directory=built)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_it_has_every_lesson_in_every_language_and_every_public_name(built):
    for edition in ("", *editions.languages()):
        for source in lessons.sources():
            page = (built / edition / "notebooks" / f"{source.stem}.html").read_text("utf-8")
            assert f'<html lang="{edition or "en"}"' in page and "<details>" in page
    reference = (built / "api.html").read_text("utf-8")
    names = {*wf.__all__, *wf.show.__all__} - {"data", "show"}
    assert [n for n in names if not re.search(rf'id="wellfed[\w.]*\.{n}"', reference)] == []


def test_no_link_is_broken_and_nothing_loads_from_elsewhere(built):
    pages = {p: p.read_text("utf-8") for p in built.rglob("*.html") if "_static" not in p.parts}
    for page, html in pages.items():
        assert not re.findall(r'<(?:script|link)[^>]*(?:src|href)="(?:https?:)?//', html), page
        for link in map(urlsplit, set(re.findall(r'<\w[^<>]* (?:href|src)="([^"]*)"', html))):
            if not link.scheme:
                target = (page.parent / unquote(link.path)).resolve() if link.path else page
                assert target.exists(), (page, link)
                if link.fragment and target in pages:
                    assert f'id="{unescape(unquote(link.fragment))}"' in pages[target], (page, link)


def test_a_broken_link_stops_the_build(tmp_path, monkeypatch):
    def stage_one_page(folder, language, ran):
        folder.mkdir(parents=True)
        (folder / "README.md").write_text("# Title\n\n[Gone](gone.md)\n", encoding="utf-8")

    monkeypatch.setattr(staging, "stage", stage_one_page)
    monkeypatch.setattr(editions, "languages", list)
    with pytest.raises(site.SiteError, match="warnings above"):
        site.build(tmp_path / "site")
    assert not (tmp_path / "site").exists()


def test_execute_gives_a_translated_page_its_own_outputs(tmp_path, monkeypatch):
    source = lessons.sources()[0]
    monkeypatch.setattr(lessons, "sources", lambda: [source])
    staging.stage(tmp_path, "zh-TW", site.own_outputs("zh-TW"))
    page = lessons.read_notebook(tmp_path / f"notebooks/{source.stem}.ipynb")
    shown = "".join(shown_text(cell) for cell in page.cells if cell.cell_type == "code")
    assert "還不對。" in shown and "Not yet" not in shown
    assert "模型翻譯" in (tmp_path / "docs/teaching.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("edition", ["", "zh-CN"])
def test_an_edited_notebook_stops_the_build(tmp_path, monkeypatch, edition):
    notebooks = shutil.copytree(lessons.NOTEBOOKS, tmp_path / "notebooks")
    edited = notebooks / edition / "00_start_here.ipynb"
    edited.write_bytes(edited.read_bytes().replace(b"return ...", b"return 1"))
    monkeypatch.setattr(lessons, "sources", lambda: [notebooks / "source/00_start_here.py"])
    with pytest.raises(site.SiteError, match=edited.relative_to(tmp_path).as_posix()):
        site.build(tmp_path / "site")


def search(page, url, edition, query):
    """The addresses of the results, best first."""
    page.goto(f"{url}/{edition}search.html?q={quote(query)}")
    page.locator("ul.search a").first.wait_for()
    page.wait_for_load_state("networkidle")  # Each result fetches its excerpt.
    return page.eval_on_selector_all("ul.search a", "links => links.map(link => link.pathname)")


@pytest.mark.parametrize(
    ("edition", "query", "lesson"),
    [
        ("", "reshuffle_each_iteration", "02_"),
        ("zh-CN/", "缓存", "03_"),
        ("zh-TW/", "緩衝區", "02_"),
    ],
)
def test_search_finds_a_lesson_in_the_readers_edition(page, url, edition, query, lesson):
    found = search(page, url, edition, query)
    assert any(path.startswith(f"/{edition}notebooks/{lesson}") for path in found)
    assert all(("/zh-" in path) == bool(edition) and edition in path for path in found)
    excerpt = page.locator("ul.search p.context", has_text=query).first
    excerpt.wait_for()
    assert "Contents" not in page.locator("ul.search").inner_text()


@pytest.mark.parametrize(
    ("edition", "pasted", "cure"),
    [
        (
            "",
            "torch.AcceleratorError: CUDA error: device-side assert triggered Search for "
            "`cudaErrorAssert' in https://docs.nvidia.com for more information.",
            "/docs/troubleshooting|/notebooks/1[24]_",
        ),
        (
            "zh-CN/",
            'File "/home/me/my_train.py", line 7 RuntimeError: stack expects each tensor to be '
            "equal size, but got [217] at entry 0 and [93] at entry 1",
            "/zh-CN/docs/troubleshooting",
        ),
        (
            "",
            "RuntimeError: DataLoader worker (pid(s) 4711, 4712) exited unexpectedly",
            "/docs/troubleshooting|/notebooks/16_",
        ),
        (
            "zh-TW/",
            "還不對。你的答案跑了 25 秒還沒結束。是不是有迴圈",
            "/zh-TW/docs/troubleshooting",
        ),
        ("", "error  label-out-of-range: labels[77] is 12 in my_batch", "/docs/check"),
    ],
)
def test_a_pasted_error_finds_its_cure_first(page, url, edition, pasted, cure):
    assert re.match(cure, search(page, url, edition, pasted)[0])


@pytest.mark.parametrize("width", [375, 1280])
def test_a_lesson_switches_language_downloads_copies_and_folds(page, url, width):
    name = "02_shuffle_batch_repeat"
    page.set_viewport_size({"width": width, "height": 750})
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{url}/notebooks/{name}.html")
    page.locator("nav.editions a", has_text="繁體中文").click()
    page.wait_for_url(f"**/zh-TW/notebooks/{name}.html")
    menu = page.locator(".bd-links").text_content()
    assert "課程" in menu and "分詞器" in menu and "Tokenizers" not in menu
    assert menu.index("疑難排解") < menu.index("Architecture") and menu.count("疑難排解") == 1

    with page.expect_download() as download:
        page.locator("nav.editions a.workbook").click()
    workbook = lessons.NOTEBOOKS / f"zh-TW/{name}.ipynb"
    assert download.value.path().read_bytes() == workbook.read_bytes()

    page.locator(".cell_input button.copybtn").first.click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("import wellfed as wf")
    assert page.locator("pre").evaluate_all("all => all.every(p => p.scrollWidth <= p.clientWidth)")
    assert "assert " not in "".join(page.locator(".cell_input").all_text_contents())

    prediction = page.locator(".tag_hide-output").first
    assert not prediction.locator(".cell_output").is_visible()
    prediction.locator("summary").click()
    assert prediction.locator(".cell_output").is_visible()

    page.locator(".wf-button").nth(1).click()
    assert [one.is_visible() for one in page.locator(".wf-frame").all()][:3] == [False, True, False]
    page.locator("nav.editions a", has_text="English").click()
    page.wait_for_url(f"{url}/notebooks/{name}.html")


@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.exhaustive)])
def test_no_page_is_wider_than_a_phone(page, url, built, stride):
    page.set_viewport_size({"width": 375, "height": 750})
    names = [p.relative_to(built).as_posix() for p in built.rglob("*.html")]
    too_wide = []
    for name in sorted(name for name in names if "_static" not in name)[::stride]:
        page.goto(f"{url}/{name}")
        if page.evaluate("document.documentElement.scrollWidth") > 375:
            too_wide.append(name)
    assert too_wide == []


def test_the_menu_leads_to_a_lesson_on_a_phone(page, url):
    page.set_viewport_size({"width": 375, "height": 750})
    page.goto(f"{url}/index.html")
    page.locator("button.primary-toggle:visible").click()
    page.locator(".bd-links a", has_text="06. Tokenizers").click(timeout=20_000)
    page.wait_for_url("**/06_tokenizers.html")
    assert page.locator("article h1").inner_text() == "06. Tokenizers"
