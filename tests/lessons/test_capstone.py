"""The capstone's own notebook, with its form filled in as a student would fill it in."""

import json
import os
import re

import nbformat
import pandas as pd
from datasets import ClassLabel, Dataset, Features, Value
from nbclient import NotebookClient

from tools import lessons

TINY = "google/bert_uncased_L-2_H-128_A-2"
THINGS = ["phone", "lamp", "kettle", "chair", "camera", "tent", "watch", "printer"]
OPINIONS = {
    "positive": ["is wonderful", "is excellent, I love it", "is great", "makes me happy"],
    "negative": ["is terrible", "is awful, I hate it", "is useless", "was a waste of money"],
    "neutral": ["came on Monday", "is in a box", "came by post", "is on the table"],
}
ROWS = [
    (f"The {thing} {opinion}.", label)
    for label, opinions in OPINIONS.items()
    for opinion in opinions
    for thing in THINGS
]
# A last cell: what the run left in memory, and what its folder says of every test row.
PROBE = """
import json
saved, kept = AutoModel.from_pretrained(folder), encoder.cpu().state_dict()
print(json.dumps({
    "scores": scores,
    "leaked": sorted(set(train.text) & set(test.text)),
    "in memory": [names[label] for label in predicted],
    "reloaded": [classify(text)[0] for text in test.text],
    "encoder changed": any(not w.equal(kept[key]) for key, w in saved.state_dict().items()),
}))
"""


def run_all(folder, **fields):
    """Return all that the lesson printed, the probe's findings, and the saved label names."""
    notebook = lessons.read_notebook(lessons.NOTEBOOKS / "15_capstone_sentiment.ipynb")
    (form,) = (cell for cell in notebook.cells if cell.source.startswith("DATA = "))
    for name, value in {"MODEL": TINY, "SAVE_TO": "my classifier", **fields}.items():
        line = re.search(rf"(?m)^{name} = .*(?=  # @param)", form.source)[0]
        form.source = form.source.replace(line, f"{name} = {value!r}")
    # In bfloat16, a prediction near a tie could differ from the reloaded one's in float32.
    (choice,) = (cell for cell in notebook.cells if "def product_seconds" in cell.source)
    choice.source += "\nbfloat16 = False"
    notebook.cells.append(nbformat.v4.new_code_cell(PROBE))
    client = NotebookClient(notebook, timeout=300, coalesce_streams=True)
    client.execute(cwd=str(folder), env={**os.environ, **lessons.NO_PROGRESS_BARS})
    *printed, probe = (o.get("text", "") for c in notebook.cells for o in c.get("outputs", []))
    config = json.loads((folder / "my classifier" / "config.json").read_text(encoding="utf-8"))
    return "".join(printed), json.loads(probe), list(config["id2label"].values())


def score_of(method, found):
    (score,) = (score for name, score in found["scores"].items() if name.startswith(method))
    return score


def test_a_students_three_class_csv(tmp_path):
    rows = [*ROWS, *ROWS[:10], (ROWS[-1][0], "positive")]
    table = pd.DataFrame(rows, columns=["Review", "Sentiment"])
    table.to_csv(tmp_path / "my reviews.csv", sep=";", encoding="utf-8-sig")
    printed, found, names = run_all(tmp_path, DATA="my reviews.csv")

    assert "107 rows in 3 classes" in printed
    assert "11 rows repeat" in printed and " 1 texts have conflicting" in printed
    assert "76 rows to train on, 19 to test" in printed and found["leaked"] == []
    assert names == ["negative", "neutral", "positive"]
    assert found["reloaded"] == found["in memory"] and set(found["reloaded"]) == set(names)
    assert score_of("frozen", found) > 0.7 and not found["encoder changed"]


def test_fine_tuning_on_a_tiny_data_set_in_the_hubs_layout(tmp_path):
    rows = [*ROWS[::8], ("Where is my parcel?", "问题")]
    features = Features(words=Value("string"), kind=ClassLabel(names=[*OPINIONS, "问题"]))
    columns = dict(zip(features, map(list, zip(*rows, strict=True)), strict=True))
    Dataset.from_dict(columns, features).to_parquet(tmp_path / "shop" / "data" / "train.parquet")
    fields = {"DATA": "shop", "TEXT_COLUMN": "words", "LABEL_COLUMN": "kind", "FINE_TUNE": True}
    printed, found, names = run_all(tmp_path, **fields)

    assert "11 rows to train on, 2 to test" in printed
    assert names == ["negative", "neutral", "positive", "问题"]
    assert found["encoder changed"] and found["reloaded"] == found["in memory"]
    assert any(name.startswith("fine-tuned BERT") for name in found["scores"])
