"""What lessons 12 and 13 say about CUDA. Each experiment has a process of its own to ruin."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

SOURCES = Path(__file__).resolve().parents[2] / "notebooks" / "source"
ASSERT = "device-side assert triggered"
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])

PRELUDE = """
import json, warnings, torch, torch.nn.functional as F
device = {device!r}
logits = torch.zeros(4, 3, device=device)
labels = torch.tensor([0, 1, 2, 0], device=device)
bad = labels + 1

def outcomes(*lines):
    found = []
    for line in lines:
        try:
            eval(line)
            found.append("ok")
        except (ValueError, IndexError, RuntimeError) as error:
            found.append(str(error))
    return found

def report(value):
    print("RESULT", json.dumps(value))
"""


def from_lesson(number, *names):
    """The lesson's own top-level definitions, so that the tests run what students run."""
    (source,) = SOURCES.glob(f"{number}_*.py")
    found = {}
    for node in ast.parse(source.read_text(encoding="utf-8")).body:
        target = node.targets[0] if isinstance(node, ast.Assign) else node
        found[getattr(target, "name", getattr(target, "id", None))] = ast.unparse(node)
    return "".join(f"{found[name]}\n" for name in names)


def run(code, device="cuda", blocking=False):
    """Return what the child reported, and all that it printed."""
    child = subprocess.run(
        [sys.executable, "-u", "-c", PRELUDE.format(device=device) + code],
        env={**os.environ, "CUDA_LAUNCH_BLOCKING": str(int(blocking))},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=180,
    )
    printed = child.stdout + child.stderr
    results = [line for line in child.stdout.splitlines() if line.startswith("RESULT ")]
    assert results, printed
    return json.loads(results[0].removeprefix("RESULT ")), printed


@on_each_device
def test_only_a_cpu_names_the_value_and_survives(device):
    (loss, later), printed = run(
        'report(outcomes("F.cross_entropy(logits, bad).item()", "logits.sum().item()"))', device
    )
    if device == "cpu":
        assert "Target 3" in loss and later == "ok"
    else:
        assert ASSERT in loss and ASSERT in later
        assert "Target 3" not in printed and "t >= 0 && t < n_classes" in printed


@needs_cuda
@pytest.mark.parametrize("blocking", [False, True])
def test_the_loss_is_blamed_only_when_launches_block(blocking):
    # The first call loads the kernels, which may wait. The sleep then keeps the queue full.
    (loss, read), _ = run(
        "F.cross_entropy(logits, labels).item()\n"
        "torch.cuda._sleep(2_000_000_000)\n"
        'report(outcomes("F.cross_entropy(logits, bad)", "labels.cpu()"))',
        blocking=blocking,
    )
    assert ASSERT in loss if blocking else loss == "ok"
    assert ASSERT in read


@needs_cuda
@pytest.mark.parametrize("blocking", [False, True])
def test_lesson_12s_experiment_fails_on_its_sound_lines(blocking):
    code = "import os, subprocess, sys\n" + from_lesson(12, "EXPERIMENT", "run_experiment")
    (raised, parent), _ = run(
        code + f'report([run_experiment({blocking}), outcomes("logits.sum().item()")])'
    )
    assert raised[1:] == [True, True] and (raised[0] or not blocking)
    assert parent == ["ok"]


@needs_cuda
@pytest.mark.parametrize(
    "line",
    [
        "F.cross_entropy(logits, labels - 1)",
        "F.embedding(bad, logits[:3])",
        "logits.gather(1, bad[:, None])",
    ],
)
def test_other_bad_indices_assert_too(line):
    (outcome,), _ = run(f'report(outcomes("{line}.cpu()"))')
    assert ASSERT in outcome


@on_each_device
def test_lesson_13s_drafts_judge_alike_and_leave_the_device_usable(device):
    code = from_lesson(
        13,
        *("check_form", "first_draft", "find_faults", "second_draft"),
        *("real_loss", "verdict", "four_wide", "with_logit", "cases"),
    )
    (differences, usable), _ = run(
        code + "report([[[name for name, batch in cases.items()"
        " if verdict(draft, *batch) != verdict(real_loss, *batch)]"
        " for draft in (first_draft, second_draft)],"
        ' outcomes("F.cross_entropy(logits, labels.where(labels != 2, -100)).item()")])',
        device,
    )
    assert differences == [
        [
            "ids in a column, (4, 1)",
            "one-hot, 4 wide",
            "one label is -100",
            "another class is masked",
        ],
        ["one-hot, 3 wide", "the label's class is masked"],
    ]
    assert usable == ["ok"]


COUNT_REAL_SYNCS = """
def syncs(line):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        eval(line)
        torch.cuda.set_sync_debug_mode("default")
    return sum("called a synchronizing" in str(warning.message) for warning in caught)
"""


@needs_cuda
def test_cuda_counts_the_syncs_that_lesson_13_counts():
    exact = {
        "check_form(logits, labels, 3)": 0,
        "find_faults(logits, labels)": 0,
        "first_draft(logits, labels, 3)": 6,
        "second_draft(logits, labels, 3)": 1,
    }
    hidden = ["labels[labels > 0]", "labels.nonzero()", "labels.unique()"]
    code = from_lesson(13, "check_form", "first_draft", "find_faults", "second_draft")
    counts, _ = run(
        code + COUNT_REAL_SYNCS + f"report({{x: syncs(x) for x in {[*exact, *hidden]}}})"
    )
    assert {line: counts[line] for line in exact} == exact
    assert all(counts[line] for line in hidden), counts
