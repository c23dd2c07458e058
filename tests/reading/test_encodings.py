import os
import subprocess
import sys

import pytest

SIMPLIFIED = [("房间很干净，服务也很好。", "好评"), ("质量太差了，不推荐", "差评")]
TRADITIONAL = [("房間很乾淨，服務也很好。", "好評"), ("品質太差了，許多功能不能用", "差評")]
WESTERN = [("Don’t buy – it’s “broken”…", "bad"), ("Très bon café à 5 €", "good")]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def table(rows):
    return "text,label\r\n" + "".join(f"{text},{label}\r\n" for text, label in rows)


@pytest.mark.parametrize(
    ("rows", "encoding"),
    [
        *((rows, name) for rows in (SIMPLIFIED, WESTERN) for name in UNICODE),
        (SIMPLIFIED, "gbk"),
        (TRADITIONAL, "gbk"),
        (TRADITIONAL, "big5"),
        ([*SIMPLIFIED, ("很好👍", "好评")], "gb18030"),
        ([("Fine", "好"), ("Poor", "差")], "utf-16-be"),
        (WESTERN, "cp1252"),
        ([("It’s fine", "good")], "cp1252"),
        ([("it´s fine", "good")], "cp1252"),
        ([("Größe schön", "gut")], "cp1252"),
    ],
)
def test_the_encoding_is_found(read, rows, encoding):
    assert read(table(rows).encode(encoding)) == (rows, "")


def test_big5_that_also_decodes_as_gb18030(read):
    data = table(TRADITIONAL).encode("big5")
    assert data.decode("gb18030") != table(TRADITIONAL)
    assert read(data) == (TRADITIONAL, "")


def test_the_first_foreign_letter_may_come_late(read):
    rows = [("plain " * 20, "a")] * 1000 + [("质量太差了，不推荐", "a")]
    assert read(table(rows).encode("gbk"))[0][-1] == rows[-1]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Only 20°C", "cp1252"),
        ("영화가 너무 재미없어요", "cp949"),
        ("とても良い商品です", "cp932"),
        ("Очень хороший товар", "cp1251"),
        ("działa świetnie", "cp1250"),
        ("Don’t buy", "mac_roman"),
    ],
)
def test_it_asks_when_unsure_and_then_obeys(read, text, encoding):
    data = table([(text, "1")]).encode(encoding)
    with pytest.raises(ValueError, match="pass encoding="):
        read(data)
    assert read(data, encoding=encoding) == ([(text, "1")], "")


@pytest.mark.parametrize("rows", [SIMPLIFIED, WESTERN])
def test_one_bad_line_does_not_turn_the_rest_to_garbage(read, rows):
    with pytest.raises(ValueError, match="line 4 is not valid utf-8"):
        read(table(rows).encode("utf-8") + b"caf\xe9,good\n")


def test_a_wrong_encoding_is_named(read):
    with pytest.raises(ValueError, match="line 2 is not valid utf-8. Pass another encoding="):
        read(table(SIMPLIFIED).encode("gbk"), encoding="utf-8")
    with pytest.raises(ValueError, match="'chinese-ish' is not an encoding"):
        read(table(SIMPLIFIED), encoding="chinese-ish")
    assert "looks like UTF-8" in read(table([("很好", "1")]), encoding="gbk")[1]


def test_neither_the_locale_nor_the_hash_seed_matters(tmp_path):
    (tmp_path / "a.csv").write_bytes(table(SIMPLIFIED).encode("utf-8"))
    code = (
        "import sys, wellfed as wf; rows = wf.read_examples('a.csv')\n"
        "assert not {'torch', 'tensorflow'} & set(sys.modules)\n"
        "print(ascii((rows[:], rows.features['label'].names)))"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONHASHSEED": "1"}
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env={**os.environ, **locale}, encoding="ascii"
    )
    columns = {"text": [text for text, _ in SIMPLIFIED], "label": [0, 1]}
    assert printed.strip() == ascii((columns, ["好评", "差评"]))
