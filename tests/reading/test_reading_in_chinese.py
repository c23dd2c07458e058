import re

import pytest

from wellfed._language import speaking


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("zh-CN", "已略过第 2、4、6、8、10、12、14、16、18、20 行及另外 2 处：没有标签。"),
        ("zh-TW", "已略過第 2、4、6、8、10、12、14、16、18、20 行及另外 2 處：沒有標籤。"),
    ],
)
def test_a_long_list_of_lines_is_chinese(read, language, expected):
    with speaking(language):
        _, warning = read("text,label\n" + "很好,\n不好,差\n" * 12)
    assert warning == f"table.csv：{expected}"


@pytest.mark.parametrize("language", ["zh-CN", "zh-TW"])
@pytest.mark.parametrize(
    "content",
    ["", "%PDF", "text,label\n好,很好,1\n差,0\n", "甲,乙,丙\n一,二,三\n", "文本,标签\n好,\n"],
)
def test_a_refusal_has_no_english_sentence(read, language, content):
    with speaking(language), pytest.raises(ValueError, match=r"^[无無]法") as caught:
        read(content)
    assert not re.search(r"[a-z]{2,} [a-z]{2,}|[。？] ", str(caught.value))


def test_braces_in_a_file_are_not_a_template(read):
    with speaking("zh-CN"), pytest.raises(ValueError, match=re.escape("'{a}'、'{0}'、'{'。")):
        read("{a},{0},{\n一,二,三\n", "{name}.csv")
