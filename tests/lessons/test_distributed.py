"""Lesson 17's training script, started with the lesson's two commands as two nodes on loopback."""

import json
import os
import re
import runpy
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import nbformat
import psutil
import pytest
import torch
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

import wellfed as wf
from tools import lessons

LESSON = lessons.SOURCES / "17_beyond_one_machine.py"
CRASH_AT, LAST_SAVED = 8, 6


def lesson_up_to(code):
    notebook = lessons.read_source(LESSON)
    (last,) = (i for i, cell in enumerate(notebook.cells) if code in cell.source)
    notebook.cells = notebook.cells[: last + 1]
    return notebook


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The lesson's folder, after its cells have run as far as the one that writes the script."""
    folder = tmp_path_factory.mktemp("lesson") / "written"
    notebook = lesson_up_to('"train.py").write_text')
    notebook.cells.append(nbformat.v4.new_code_cell(f"shutil.copytree(root, {str(folder)!r})"))
    NotebookClient(notebook, timeout=300).execute(cwd=str(folder.parent))
    return folder


def commands():
    """The lesson's lines, with this machine's address and a free port."""
    prose = "\n".join(cell.source for cell in lessons.read_source(LESSON).cells)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    lines = re.findall(r"(?m)^torchrun (--nnodes=2 .*)$", prose)
    given = "--master-addr=ADDRESS --master-port=29500"
    assert len(lines) == 2 and all(given in line for line in lines)
    here = f"--master-addr=127.0.0.1 --master-port={port}"
    return [shlex.split(line.replace(given, here)) for line in lines]


def make_nodes(written, folder):
    """A folder for each node, so that they share no file."""
    return [shutil.copytree(written, folder / f"node{number}") for number in (0, 1)]


def launch(nodes, *more):
    """Return the nodes' exit codes, and all that they printed."""
    loopback = next(name for name in psutil.net_if_addrs() if name.lower().startswith("lo"))
    env = {**os.environ, "GLOO_SOCKET_IFNAME": loopback}
    with wf.deadline(400):
        started = []
        for node, arguments in zip(nodes, commands(), strict=True):
            command = [sys.executable, "-m", "torch.distributed.run", *arguments, *more]
            with open(node / "output.txt", "wb") as output:
                streams = {"stdout": output, "stderr": output}
                started.append(subprocess.Popen(command, cwd=node, env=env, **streams))
        codes = [process.wait() for process in started]
    return codes, b"".join((node / "output.txt").read_bytes() for node in nodes).decode("latin-1")


def log_of(nodes):
    paths = [path for node in nodes for path in sorted(node.glob("run/*.jsonl"))]
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def result_of(nodes):
    return torch.load(nodes[0] / "run" / "result.pt")


pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="torchrun needs libuv")


@pytest.fixture(scope="module")
def whole(written, tmp_path_factory):
    nodes = make_nodes(written, tmp_path_factory.mktemp("whole"))
    codes, printed = launch(nodes)
    assert codes == [0, 0], printed
    return nodes


def test_every_row_comes_once_although_the_shares_are_uneven(whole):
    log = log_of(whole)
    assert sorted(row for entry in log for row in entry["ids"]) == list(range(2500))
    assert [{entry["rank"] for entry in log_of([node])} for node in whole] == [{0, 1}, {2, 3}]
    readers = {(entry["rank"], entry["worker"]) for entry in log if entry["ids"]}
    assert readers == {(rank, worker) for rank in range(4) for worker in range(2)}
    assert any(not entry["ids"] for entry in log), "no rank ran out early"


def test_the_score_equals_that_of_one_process(whole):
    result, (images, labels) = result_of(whole), wf.data.fashion("test")
    logits = torch.nn.functional.linear(torch.tensor(images).flatten(1) / 255, **result["weights"])
    correct = int((logits.argmax(1).numpy() == labels).sum())
    assert result["score"] == [correct, 500]
    assert correct > 200


def test_the_weights_are_those_of_one_process_given_the_same_rows(written, whole):
    collate = runpy.run_path(str(written / "train.py"))["collate"]
    images, labels = wf.data.fashion()
    steps = defaultdict(list)
    for entry in log_of(whole):
        steps[entry["step"]] += entry["ids"]
    torch.manual_seed(0)
    layer = torch.nn.Linear(28 * 28, 10)
    saved = torch.load(whole[0] / "run" / "checkpoint.pt")["optimizer"]["param_groups"][0]
    optimizer = torch.optim.SGD(layer.parameters(), saved["lr"], saved["momentum"])
    for ids in steps.values():
        batch = collate([{"id": i, "pixels": images[i].tobytes(), "label": labels[i]} for i in ids])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(layer(batch["pixels"]), batch["labels"]).backward()
        optimizer.step()
    torch.testing.assert_close(result_of(whole)["weights"], layer.state_dict())


def test_it_resumes_after_one_rank_has_run_out(written, whole, tmp_path):
    nodes = make_nodes(written, tmp_path)
    codes, printed = launch(nodes, str(CRASH_AT))
    assert all(codes), printed
    saved = torch.load(nodes[0] / "run" / "checkpoint.pt")
    assert saved["step"] == LAST_SAVED and None in saved["places"]

    codes, printed = launch(nodes)
    assert codes == [0, 0], printed
    kept = [entry for entry in log_of(nodes) if entry["start"] or entry["step"] <= LAST_SAVED]
    assert {entry["start"] for entry in kept} == {0, LAST_SAVED}
    assert [entry | {"start": 0} for entry in kept] == log_of(whole)
    # Sums of more than two floats depend on their order, which a restart may change.
    torch.testing.assert_close(result_of(nodes)["weights"], result_of(whole)["weights"])


def is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def interrupt_once_workers_run(kernel, older):
    """Press the stop button, and return the processes that the cell had started by then."""
    give_up = time.monotonic() + 170
    while time.monotonic() < give_up:
        started = set(kernel.children(recursive=True)) - older
        with suppress(psutil.Error):
            if any("--multiprocessing-fork" in process.cmdline() for process in started):
                kernel.send_signal(signal.SIGINT)
                return started
        time.sleep(0.2)
    raise TimeoutError("no worker started")


def test_an_interrupted_cell_leaves_no_rank_or_worker_behind(tmp_path):
    notebook = lesson_up_to("def torchrun(")
    # The first deadline starts Python's resource tracker, which lives as long as the kernel.
    added = ["with wf.deadline(9): print(os.getpid())", 'torchrun(".", "stopped")']
    notebook.cells += map(nbformat.v4.new_code_cell, added)
    client = NotebookClient(notebook, timeout=300)
    with client.setup_kernel(cwd=str(tmp_path)), ThreadPoolExecutor() as pool:
        for index, cell in enumerate(notebook.cells[:-1]):
            client.execute_cell(cell, index)
        kernel = psutil.Process(int(cell.outputs[0].text))
        started = pool.submit(interrupt_once_workers_run, kernel, set(kernel.children()))
        with pytest.raises(CellExecutionError, match="KeyboardInterrupt"):
            client.execute_cell(notebook.cells[-1], index + 1)
        assert len(started.result()) >= 4 and not any(map(is_alive, started.result()))
