import re

import pytest

import wellfed as wf
from wellfed._language import speaking

BATCHES = [{"x": [row, row + 1.5], "label": [0, 1]} for row in range(0, 40, 2)]


@pytest.mark.parametrize("language", ["zh-CN", "zh-TW"])
def test_a_report_keeps_its_codes_and_has_no_english_sentence(language):
    with speaking(language):
        report = wf.audit(BATCHES, BATCHES[:5])
    assert [finding.code for finding in report.findings] == ["validation-leak", "same-order"]
    said = [*report.checked, *report.skipped]
    said += [finding.message + finding.fix for finding in report.findings]
    assert not re.search(r"[a-z]{2,} [a-z]{2,}", "\n".join(said))
    assert "0、1。" in report.checked[1]


def test_the_sizes_of_fields_are_listed_in_chinese():
    with speaking("zh-TW"):
        report = wf.audit([{"x": [1.0, 2.0, 3.0], "label": [0, 1]}])
    assert "（batch['x'] 有 3 筆、batch['label'] 有 2 筆）" in report.findings[0].message
