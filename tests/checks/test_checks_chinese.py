"""`check_labels`, `guard` and `watch` speak the chosen language, wherever the fault is met."""

import re
import subprocess
import sys

import keras
import numpy as np
import pytest
import torch
from torch import nn

import wellfed as wf
from wellfed._language import speaking
from wellfed._wrapping import columns
from wellfed.checks._place import Line
from wellfed.checks.watch._steps import Step

LOGITS = torch.linspace(-2, 2, 12).reshape(4, 3)
IDS, BAD = torch.tensor([0, 1, 2, 1]), torch.tensor([1, 3, 2, 2])
NAMES = {"labels", "outputs", "logits", "id", "softmax", "one", "hot", "watch"}


@pytest.fixture(params=["zh-CN", "zh-TW"])
def language(request):
    with speaking(request.param):
        yield request.param


def english_in(text):
    """The lower-case words that are not code, a finding's code, or a name that Chinese keeps."""
    prose = re.sub(r"[a-z-]+: |\w+\.\w+", "", text)
    return set(re.findall(r"\b[a-z]+\b", prose, re.ASCII)) - NAMES


def test_a_report_is_laid_out_by_columns():
    with speaking("zh-CN"):
        text = str(wf.check_labels(LOGITS, BAD))
    assert text.splitlines() == [
        "错误  label-out-of-range: labels[1] 是 3，但 3 个类别只允许 0 到 2（4 个标签中有 1 个）。",
        "      标签的范围是 1 到 3，很可能是从 1 开始编号的。",
        "      修复：加载时把标签减 1。",
        "已检查  没有指定损失函数，所以按接受 logits 的交叉熵来检查。",
        "        标签按类别 id 来读，范围是 0 到 2。",
    ]


def test_cited_values_are_listed_with_the_chinese_comma(language):
    [finding] = wf.check_labels(LOGITS, torch.tensor([3, 0, 4, 1])).findings
    assert finding.message.startswith("labels[0] 是 3、labels[2] 是 4，")


@pytest.mark.parametrize(
    ("outputs", "labels", "loss", "codes"),
    [
        (LOGITS, IDS, None, []),
        (LOGITS, BAD, None, ["label-out-of-range"]),
        (LOGITS, ["cat"] * 4, None, ["not-a-tensor"]),
        (LOGITS, IDS[:3], None, ["label-shape"]),
        (LOGITS, torch.ones(4, 3), None, ["label-row-sum"]),
        (LOGITS.softmax(1), IDS, None, ["outputs-not-logits"]),
        (LOGITS, IDS, nn.NLLLoss(), ["outputs-not-log-probabilities"]),
        (LOGITS[:, :1], LOGITS[:, 0], nn.MSELoss(), ["shapes-broadcast"]),
    ],
)
def test_no_english_is_left_in_a_report(language, outputs, labels, loss, codes):
    report = wf.check_labels(outputs, labels, loss=loss)
    assert [finding.code for finding in report.findings] == codes
    assert all(finding.severity in ("error", "warning") for finding in report.findings)
    assert english_in(str(report)) <= {"list"}
    assert max(map(columns, str(report).splitlines())) <= 99


def test_one_compiled_graph_serves_every_language():
    guarded = wf.guard(nn.CrossEntropyLoss())
    step = torch.compile(lambda x, y: guarded(2 * x, y), fullgraph=True, backend="eager")
    step(LOGITS, IDS)
    for language, words in {"zh-CN": "修复：", "zh-TW": "修正：", "en": "Fix: "}.items():
        stance = torch.compiler.set_stance("fail_on_recompile")
        with stance, speaking(language), pytest.raises(wf.CheckError, match=words):
            step(LOGITS, BAD)


def test_an_unread_fault_is_reported_at_exit():
    code = (
        "import torch, wellfed as wf; from wellfed._language import use; use('zh-TW'); "
        "loss = wf.guard(torch.nn.BCELoss(), every=9); loss(torch.tensor([0.5, 3]), torch.ones(2))"
    )
    command = [sys.executable, "-X", "utf8", "-c", code]
    child = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    for words in ("遇到了以下問題", "outputs[1] 是 3", "第 1 步。"):
        assert words in child.stderr


def test_a_fault_inside_a_keras_graph(language, capsys):
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy")
    features, labels = np.arange(16.0).reshape(8, 2) / 16, np.array([0, 1, 2, 0, 1, 2, 0, 3])
    place = r"labels\[1\] 是 3(?s:.*)位置：.*chinese.py:\d+，第 4 步。"
    with pytest.raises(wf.CheckError, match=place), wf.watch(steps=1):
        model.fit(features, labels, batch_size=2, shuffle=False, verbose=0)
    summary = capsys.readouterr().err.splitlines()[-1]
    assert re.fullmatch(r"watch  \S.*。已[抛拋]出 CheckError。", summary)
    assert not english_in(summary)


@pytest.mark.parametrize(
    ("line", "place"),
    [
        (None, "某個函式庫內部"),
        (Line("<ipython-input-3>", 7), "儲存格的第 7 行"),
        (Line("train.py", 7), "train.py:7"),
    ],
)
def test_a_place_and_its_rank(line, place, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "1")
    with speaking("zh-TW"):
        text = str(Step(line, 5, is_training=False, is_early=True))
    assert text == f"位置：{place}，評估的第 5 步。這個行程是 rank 1。"
