"""The same table gives the same rows, however it is saved."""

import csv
import io
import json
from contextlib import suppress

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

PIECES = ["a", "Good", " ", ",", ";", "\t", "|", '"', "'", "\n", "\\", "#", "NA", "null", "0.50"]
LANGUAGES = {
    "cp1252": ("Très bon café, it’s fine", ["Text", "Label"], ["Review", "Sentiment"]),
    "gb18030": ("房间很干净，服务也很好。", ["text", "label"], ["评论", "标签"]),
    "big5": ("房間很乾淨，服務也很好。", ["text", "label"], ["評論", "標籤"]),
}
SPELLINGS = {
    "words": lambda name: [name, f" {name} ", f"{name}."],
    "numbers": lambda name: [name, int(name), float(name), f"{name}.00"],
}
NAMES = {"words": ["bad", "good", "so so"], "numbers": ["-1", "2", "10"]}
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).filter(str.strip)


@settings(max_examples=300)
@given(st.data())
def test_the_same_table_gives_the_same_rows(read, data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    legacy, kind = pick(*LANGUAGES), pick(*NAMES)
    sentence, *headers = LANGUAGES[legacy]
    rows = data.draw(st.lists(st.tuples(texts, st.sampled_from(NAMES[kind])), max_size=6))
    rows += [(sentence, name) for name in NAMES[kind]]

    case, step, has_index = pick(str, str.upper), pick(1, -1), pick(False, True)
    header = [""] * has_index + [case(name) for name in pick(*headers)][::step]
    body = [
        [i] * has_index + [text, pick(*SPELLINGS[kind](label))][::step]
        for i, (text, label) in enumerate(rows)
    ]
    grid = [*pick([], [["March, all shops"], []]), header, *body[:1], *pick([], [[]]), *body[1:]]
    records = [dict(zip(header, row, strict=True)) for row in body]
    encoding = pick("utf-8", "utf-8-sig", "utf-16", "utf-16-le", legacy)

    name = pick("a.csv", "a.CSV", "a.tsv", "a.json", "a.jsonl", "a.parquet", "a.xlsx")
    if name == "a.xlsx":
        content = io.BytesIO()
        cells = [dict(enumerate(row)) for row in grid]
        pd.DataFrame(cells, dtype=object).to_excel(content, header=False, index=False)
        content = content.getvalue()
    elif name == "a.parquet":
        content = pd.DataFrame(body, columns=header, dtype=object).map(str).to_parquet()
    elif "json" in name:
        escape, parts = pick(False, True), [records] if name == "a.json" else records
        content = "\n".join(json.dumps(part, ensure_ascii=escape) for part in parts).encode(
            encoding
        )
    else:
        file, quoting = io.StringIO(), pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
        ending = pick("\n", "\r\n")
        writer = csv.writer(file, delimiter=pick(*",;\t"), quoting=quoting, lineterminator=ending)
        writer.writerows(grid)
        content = file.getvalue().encode(encoding)

    assert read(content, name)[0] == rows
    assert read.names == NAMES[kind]


SCRAPS = [
    *PIECES,
    "text,label\n",
    "\r",
    "{",
    "}",
    "[",
    "]",
    ":",
    '"text"',
    '"label"',
    "1",
    "é",
    "\0",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(SCRAPS), max_size=14), st.sampled_from(["a.csv", "a.json"]))
def test_any_file_gives_rows_or_a_value_error(read, scraps, name):
    with suppress(ValueError):
        rows, _ = read("".join(scraps), name)
        assert rows and all(text.strip() and label for text, label in rows)
