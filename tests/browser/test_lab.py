from tools import lessons


def test_lab_opens_on_lesson_00_and_runs_it(lab, page, tmp_path):
    page.goto(lab.address(""))
    page.locator(".jp-Notebook h1", has_text="00. ").wait_for()
    page.locator(".jp-StatusBar-TextItem", has_text="| Idle").wait_for()
    for menu, item in (("Edit", "Clear Outputs of All Cells"), ("Run", "Run All Cells")):
        page.locator(".lm-MenuBar-itemLabel").get_by_text(menu, exact=True).click()
        page.locator(".lm-Menu-itemLabel").get_by_text(item, exact=True).click()
    page.locator(".jp-StatusBar-TextItem", has_text="| Busy").wait_for()

    path = lab.folder / "notebooks/00_start_here.ipynb"
    stored = [cell for cell in lessons.read_notebook(path).cells if cell.cell_type == "code"]
    page.locator(".jp-InputPrompt", has_text=f"[{len(stored)}]:").wait_for(state="attached")
    with page.expect_response(lambda r: r.request.method == "PUT" and "/contents/" in r.url):
        page.keyboard.press("ControlOrMeta+s")
    page.screenshot(path=tmp_path / "lab.png")

    ran = [cell for cell in lessons.read_notebook(path).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in ran] == list(range(1, len(stored) + 1))
    outputs = [output for cell in ran for output in cell.outputs]
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert any("image/png" in output.get("data", {}) for output in outputs)
