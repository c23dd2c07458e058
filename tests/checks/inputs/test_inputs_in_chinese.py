"""`check_inputs` finds the same in each language, and its Chinese holds no English sentence."""

import re

import pytest
import torch

import wellfed as wf
from tests.checks.inputs import tiny
from tests.checks.inputs.test_inputs import FAULTS, build
from wellfed._language import speaking

BERT = "BertForSequenceClassification"
# Names and code never hold these, and hardly an English sentence does without them.
ENGLISH = re.compile(r"(?<![\w.])(the|is|of|and|has|but|not|rows?|holds)(?![\w(])", re.ASCII)
each_edition = pytest.mark.parametrize("language", ["zh-CN", "zh-TW"])


def verdicts(report):
    return [(finding.code, finding.severity) for finding in report.findings]


def test_each_fault_is_the_same_finding_in_chinese():
    for name, fields, _ in FAULTS:
        model = build(name)
        english = wf.check_inputs(fields, model)
        for language in ("zh-CN", "zh-TW"):
            with speaking(language):
                report = wf.check_inputs(fields, model)
            assert verdicts(report) == verdicts(english)
            (finding,) = report.findings
            lines = [*finding.message.splitlines(), finding.fix, *report.checked, *report.skipped]
            for line in lines:
                assert line.endswith("。") and not ENGLISH.search(line), line


@each_edition
def test_field_names_are_listed_with_the_chinese_comma(language):
    with speaking(language):
        report = wf.check_inputs(tiny.text(5, 4), tiny.shared(BERT))
    assert "input_ids、attention_mask。" in report.checked[0]


class WithSmallTable(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.table = tiny.build(BERT), torch.nn.Embedding(2, 4)

    def forward(self, input_ids, attention_mask):
        return self.table(input_ids)


@pytest.mark.parametrize(("language", "end"), [("zh-CN", "1 行”。"), ("zh-TW", "1 列」。")])
def test_a_quoted_error_of_ours_has_one_full_stop(language, end):
    with speaking(language):
        (finding,) = wf.check_inputs(tiny.text(5, 4), WithSmallTable(), run=True).findings
    assert finding.code == "model-raises"
    assert finding.message.splitlines()[0].endswith(end)


@each_edition
def test_swapped_arguments_are_refused_in_chinese(language):
    with speaking(language), pytest.raises(TypeError, match="transformers 模型，不能是 dict。"):
        wf.check_inputs(tiny.shared(BERT), tiny.text(5, 4))
