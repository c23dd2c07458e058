# %% [markdown]
# # 17. Beyond one machine
#
# Your data has outgrown memory, and an epoch takes a day. So you read it from files, train in two
# processes, and restart when one of them dies in the night. Each of these steps can lose rows or
# repeat them, and the loss curve will not tell you.
#
# In about 50 minutes, we write a training script, run it in two processes, kill it in mid-epoch,
# resume it, and account for every row. The same script then starts on several machines. It builds
# on [lesson 16](16_workers.ipynb).
#
# On Windows, take this lesson in Colab or in WSL, the Linux inside Windows. PyTorch's Windows build
# lacks the library libuv, so its launcher, `torchrun`, fails there: you could do the exercises, but
# not run the script. On a Mac, `torchrun` can be very slow to start, and you may need Colab too.
#
# ![The pipeline from files to model, with this lesson's stages marked: read, order and deliver](figures/pipeline.svg#read,order,deliver)

# %% tags=["setup"]
# @title Run this first. In Colab, it installs the course.
COURSE_URL = ""  # @param {type:"string"}
import glob, importlib.util, subprocess, sys  # noqa: E401

if not importlib.util.find_spec("wellfed"):
    wheels = sorted(glob.glob("wellfed-*.whl"))
    if not (COURSE_URL.strip() or wheels):
        raise RuntimeError("Paste the course's git URL into COURSE_URL, or upload its .whl file.")
    course = f"git+{COURSE_URL.strip()}" if COURSE_URL.strip() else wheels[-1]
    lacking = [] if importlib.util.find_spec("snownlp") else ["snownlp==0.12.3"]
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", course, *lacking]
    print("Installing the course. This takes under a minute.")
    if (done := subprocess.run(pip, capture_output=True, errors="replace")).returncode:
        raise RuntimeError(f"Check COURSE_URL and the network, then rerun this.\n{done.stderr}")
    importlib.invalidate_caches()

# %%
import wellfed as wf

wf.setup("torch")

import inspect
import itertools
import os
import subprocess
import sys
from pathlib import Path
import datasets
import numpy as np
import torch
import torch.distributed as dist
from torch.utils.data import DistributedSampler, get_worker_info
from tqdm import tqdm

# %% [markdown]
# ## Which process gets which rows?
#
# In **data-parallel** training, several processes each hold a copy of the model. Each process is called a
# **rank**, and the number of ranks is the **world size**. A rank usually has one GPU. In every step,
# each rank takes a batch of its own, and they average their gradients, so that the copies stay equal.
#
# For a dataset with an index, `DistributedSampler` gives each rank its share. (Call its
# `set_epoch(epoch)` before each epoch, or it shuffles in the same way every time.)
#
# **Predict:** `DistributedSampler` shares five rows among four ranks. How many rows do they read between them?
#
# - [ ] Four
#   Each rank takes one, and the odd row is dropped.
# - [ ] Five
#   One rank takes two rows, and the others take one.
# - [ ] Eight
#   Every rank takes as many as the busiest one.

# %%
shares = {}
for rank in range(4):
    sampler = DistributedSampler(range(5), num_replicas=4, rank=rank, shuffle=False)
    shares[f"rank {rank}"] = list(sampler)
wf.show.tiles(shares, color_by={0: "row 0"}.get, title="Each rank's share")

# %% [markdown] tags=["answer"]
# Eight. **`DistributedSampler` repeats rows until all ranks have equally many.** In training a few
# repeats do little harm. In evaluation, they make the score depend on the number of ranks.

# %% [markdown]
# ### Exercise 17.1: one score from many ranks
#
# `results` has one list for each rank, of pairs `(row_id, correct)`, where `correct` is `True` or
# `False`. Any sampler may have dealt them out, and a list may be empty. Return the accuracy that
# one process would have found on the same ids, as a number from 0 to 1.


# %% tags=["exercise"]
def overall_accuracy(results):
    return ...


wf.check("17.1", overall_accuracy)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Bring the rows together first, and divide only once. An id may occur twice, and a dict keeps one
# value for each key.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def overall_accuracy(results):
#     by_row = {row_id: correct for rank in results for row_id, correct in rank}
#     return sum(by_row.values()) / len(by_row)
# ```
#
# </details>

# %% [markdown]
# ## How do two ranks share a stream?
#
# Data that outgrows memory is stored as many files, called **shards**. We write the 2,500 pictures
# of [lesson 02](02_shuffle_batch_repeat.ipynb) into eight, shuffled once, in the table format
# Parquet. Each row gets an `id`, so that we can follow it. As in real data, the shards differ in size.

# %%
import tempfile

scratch = tempfile.TemporaryDirectory()
root = Path(scratch.name)
(root / "shards").mkdir()
shards = [root / "shards" / f"{number}.parquet" for number in range(8)]
sizes = [400, 300, 350, 250, 400, 300, 301, 199]

images, labels = wf.data.fashion()
order = np.random.default_rng(0).permutation(2500)
datasets.disable_progress_bars()
for shard, ids in zip(shards, np.split(order, np.cumsum(sizes))):
    columns = {"id": ids, "pixels": [images[i].tobytes() for i in ids], "label": labels[ids]}
    datasets.Dataset.from_dict(columns).to_parquet(shard)

# %% [markdown]
# With `streaming=True`, Hugging Face's `load_dataset` returns a
# [**stream**](https://huggingface.co/docs/datasets/stream): an iterable dataset that reads the
# files piece by piece, as you ask for rows.


# %%
def stream(files):
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # do not report each use to the internet
    names = [str(file) for file in files]
    return datasets.load_dataset("parquet", data_files=names, split="train", streaming=True)


[row["id"] for row in stream(shards).take(5)]

# %% [markdown]
# A stream has no indices for a sampler to deal out. **`split_dataset_by_node` deals whole shards to
# the ranks, and each rank's loader deals them on to its workers.**
#
# ![Eight shards go to two ranks, and within each rank to two workers. The ranks average their gradients](figures/ranks_workers_shards.svg)
#
# Make the number of shards a multiple of the world size. Otherwise every rank reads them all, and
# skips the others' rows.

# %%
from datasets.distributed import split_dataset_by_node

for rank in (0, 1):
    share = split_dataset_by_node(stream(shards), rank, world_size=2)
    print(f"rank {rank}: {sum(1 for row in share)} rows")

# %% [markdown]
# Each worker makes its batches with this collate function. It decodes the pictures, and augments
# each with a random shift of up to one pixel. The ids go along, so that we can count them later.


# %%
def collate(rows):
    pixels = np.zeros((len(rows), 28 * 28), "float32")
    for index, row in enumerate(rows):
        image = np.frombuffer(row["pixels"], "uint8").reshape(28, 28)
        shift = np.random.default_rng(row["id"]).integers(-1, 2, size=2)  # down, right
        pixels[index] = np.roll(image, shift, axis=(0, 1)).ravel() / 255
    worker = get_worker_info()
    return {
        "ids": [row["id"] for row in rows],
        "pixels": torch.from_numpy(pixels),  # (rows, 784)
        "labels": torch.tensor([row["label"] for row in rows], dtype=torch.int64),
        "worker": worker.id if worker else None,
    }


# %% [markdown]
# ## What if one rank runs out first?
#
# The ranks average their gradients with an **all-reduce**: every rank puts in a tensor, and every
# rank gets back the sum. **An all-reduce returns only when every rank has called it.** That is why
# `DistributedSampler` evens out its shares. Nothing evens out those of a stream, and our rank 1 has
# about 400 rows fewer than rank 0.
#
# ![When rank 1 leaves the loop, rank 0 waits in its next all-reduce. When rank 1 takes empty batches, both finish](figures/uneven_ranks.svg)
#
# The upper job hangs until a time limit ends it, or fails when rank 1 exits. The lower one is ours:
# **a rank that has run out takes part with empty batches.** Before each step the ranks add up their
# rows, and they all stop when the sum is zero.


# %%
def in_step(loader):
    empty_batches = itertools.repeat(collate([]))
    for batch in itertools.chain(loader, empty_batches):
        rows = torch.tensor(len(batch["ids"]))
        dist.all_reduce(rows)  # in place: now the rows of all ranks
        if rows == 0:
            return
        yield batch, rows


# %% [markdown]
# ## What does it take to resume?
#
# A **checkpoint** is a file from which training can carry on. Besides the weights, it needs the
# position in the data. A stream gives its position with `state_dict()`, and returns to it with
# `load_state_dict()`. Try it on a stream of the ids alone. We read 1,000 rows from one stream, and
# the rest from a new one:


# %%
def ids_with_a_restart(first, second):
    before = [row["id"] for row in itertools.islice(first, 1000)]
    second.load_state_dict(first.state_dict())
    return before + [row["id"] for row in second]


table = datasets.Dataset.from_dict({"id": range(2500)})
plain = ids_with_a_restart(table.to_iterable_dataset(), table.to_iterable_dataset())
print(f"{len(plain)} rows came, and {len(set(plain))} of them are different")

# %% [markdown]
# **Predict:** we restart after 1,000 of 2,500 rows, now with a shuffle buffer of 500 and a fixed
# seed. How many rows come at least once?
#
# - [ ] All of them
#   The seed fixes the order, and the state says how far we had come.
# - [ ] Some hundreds fewer
#   You expect the buffer and the saved position to get in each other's way.
# - [ ] Only about 1,000
#   With the same seed, the second stream repeats the first.

# %% tags=["nbval-ignore-output"]
datasets.logging.set_verbosity_error()
first = table.to_iterable_dataset().shuffle(seed=0, buffer_size=500)
second = table.to_iterable_dataset().shuffle(seed=0, buffer_size=500)
mixed = ids_with_a_restart(first, second)
datasets.logging.set_verbosity_warning()
len(set(mixed))

# %% tags=["claim"]
assert sorted(plain) == list(range(2500))
assert 1500 < len(set(mixed)) <= 2400

# %% [markdown] tags=["answer"]
# Hundreds never come. **A stream's saved state leaves out the rows that wait in its shuffle
# buffer.** They count as read, but were never handed out. The exact number depends on the version
# of `datasets`, whose warning about this we hid. So our script uses no buffer: we shuffled the rows
# when we wrote them.

# %% [markdown]
# A restart also makes new workers, whose random generators begin again. **Make a row's randomness
# depend on the row, and there is no generator to save.** That is why `collate` seeds with the id.
#
# Our script trains for one epoch. For more, each epoch needs new shifts and a new order, still with
# nothing to save but the epoch's number.
#
# ### Exercise 17.2: new augmentations in every epoch
#
# Return the NumPy generator with which `collate` should augment one row in one epoch. The same
# three whole numbers must give the same draws, in any process, and any other three must give other
# draws. `np.random.default_rng` accepts a number or a list of numbers.


# %% tags=["exercise"]
def row_generator(seed, epoch, row_id):
    return ...


wf.check("17.2", row_generator)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# With a sum, row 5 in epoch 0 gets the draws of row 4 in epoch 1. Keep the three numbers apart.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def row_generator(seed, epoch, row_id):
#     return np.random.default_rng([seed, epoch, row_id])
# ```
#
# </details>

# %% [markdown]
# ### Exercise 17.3: a new order in every epoch
#
# Return the list of file names to give to `stream`: all of them, in an order that changes from
# epoch to epoch. Every rank calls your function in its own process, and takes its share of the
# list. So all must get the same list, although each may have found the `files` in a different order.


# %% tags=["exercise"]
def shard_order(files, epoch):
    return ...


wf.check("17.3", shard_order)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# The ranks have two things in common: the set of names, and the epoch's number. Let the result
# depend on nothing else.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def shard_order(files, epoch):
#     return np.random.default_rng(epoch).permutation(sorted(files)).tolist()
# ```
#
# Sorting by `hash((name, epoch))` would seem to work in a notebook. But Python hashes a string
# differently in each process.
#
# </details>

# %% [markdown]
# ## How do the pieces make a script?
#
# We have `stream`, `collate` and `in_step`. Five more functions complete the script, and every rank
# runs all of it. Their cells only define them, and print nothing.
#
# | Function | Its job |
# |---|---|
# | `save` | writes the checkpoint |
# | `restore` | reads it, if there is one |
# | `train` | runs the training loop |
# | `log` | notes the ids of each batch |
# | `main` | builds the rank's loader and model |
#
# **A checkpoint holds one model, but a position for every rank.** Rank 0 collects the positions,
# and writes the file into the folder `run`.


# %%
def save(run, step, model, optimizer, position):
    positions = [None] * dist.get_world_size()
    dist.all_gather_object(positions, position)  # fills the list, in the order of the ranks
    if dist.get_rank() == 0:
        states = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
        torch.save({"step": step, "positions": positions, **states}, run / "partial.pt")
        os.replace(run / "partial.pt", run / "checkpoint.pt")  # a crash leaves no half file


# %% [markdown]
# To resume, rank 0 reads the file and sends it to the others. A rank that had run out saved `None`,
# and gets nothing to read: a finished loader would start a new epoch.


# %%
def restore(run, model, optimizer, loader):
    path = run / "checkpoint.pt"
    message = [torch.load(path) if dist.get_rank() == 0 and path.exists() else None]
    dist.broadcast_object_list(message)  # every rank gets rank 0's message
    saved = message[0]
    if saved is None:
        return 0, loader
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    position = saved["positions"][dist.get_rank()]
    if position is None:
        return saved["step"], []
    loader.load_state_dict(position)
    return saved["step"], loader


# %% [markdown]
# The loop saves after every third step. It scales each rank's loss so that, once the gradients are
# averaged, every row has the same weight. `crash_at` is for our experiment: at that step, rank 1
# sends itself `SIGKILL`, the signal that ends a process on the spot.

# %%
import signal


def train(run, model, loader, crash_at):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.5)
    loss_sum = torch.nn.CrossEntropyLoss(reduction="sum")
    start, loader = restore(run, model, optimizer, loader)
    for step, (batch, rows) in enumerate(in_step(loader), start + 1):
        if step == crash_at and dist.get_rank() == 1:
            signal.raise_signal(signal.SIGKILL)
        loss = loss_sum(model(batch["pixels"]), batch["labels"]) * dist.get_world_size() / rows
        optimizer.zero_grad()
        loss.backward()  # averages the gradients of all ranks
        optimizer.step()
        log(run, start=start, step=step, worker=batch["worker"], ids=batch["ids"])
        if step % 3 == 0:
            save(run, step, model, optimizer, loader.state_dict() if batch["ids"] else None)


# %% [markdown]
# The log is our evidence. Each rank writes one line for each step, with the ids of its batch, and
# `start`, the saved step from which this attempt carried on. `read_log` is for this notebook.

# %%
import json


def log(run, **entry):
    with open(run / f"rank{dist.get_rank()}.jsonl", "a") as file:
        print(json.dumps(entry), file=file)


def read_log(run, rank):
    lines = (root / run / f"rank{rank}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


# %% [markdown]
# Workers read ahead, so the stream is further on than the training. torchdata's
# [`StatefulDataLoader`](https://pytorch.org/data/0.11/stateful_dataloader_tutorial.html) knows each
# worker's position at the last batch that it handed over. `DistributedDataParallel` wraps the
# model, and adds the all-reduce to `backward`.

# %%
from torchdata.stateful_dataloader import StatefulDataLoader


def main(run, crash_at=0):
    run = Path(run)
    run.mkdir(exist_ok=True)
    dist.init_process_group("gloo")  # meet the other ranks; gloo works on CPUs
    rows = stream(sorted(Path("shards").glob("*.parquet")))
    share = split_dataset_by_node(rows, dist.get_rank(), dist.get_world_size())
    loader = StatefulDataLoader(share, batch_size=100, num_workers=2, collate_fn=collate)
    torch.manual_seed(0)
    layer = torch.nn.Linear(28 * 28, 10)
    train(run, torch.nn.parallel.DistributedDataParallel(layer), loader, int(crash_at))
    if dist.get_rank() == 0:
        torch.save(layer.state_dict(), run / "weights.pt")
    dist.destroy_process_group()


# %% [markdown]
# A rank is a new Python, and needs its code in a file. `inspect.getsource` gives the text of a
# function, so `train.py` is what you have just read. After you change a function, run this cell again.

# %%
imports = """import itertools, json, os, signal, sys
from pathlib import Path
import datasets, numpy as np, torch, torch.distributed as dist
from datasets.distributed import split_dataset_by_node
from torch.utils.data import get_worker_info
from torchdata.stateful_dataloader import StatefulDataLoader
"""
functions = [stream, collate, in_step, save, restore, train, log, main]
ending = 'if __name__ == "__main__":\n    main(*sys.argv[1:])\n'
script = "\n\n".join([imports, *map(inspect.getsource, functions), ending])
(root / "train.py").write_text(script, encoding="utf-8")
print("train.py has", len(functions), "functions")

# %% [markdown]
# ## Does every row come once?
#
# [`torchrun`](https://docs.pytorch.org/docs/stable/elastic/run.html) starts a script once for each
# rank, and tells the ranks where to meet. Ours meet at 127.0.0.1, the **loopback** address by which
# a machine talks to itself. Even so, `torchrun` listens on every network interface while it runs,
# with no password. **Run `torchrun` only on a network that you trust.**
#
# Each launch also looks up this machine's name several times, with `socket.getfqdn()`. On some Macs
# one lookup takes half a minute. Our function gives up after three minutes, with a `TimeoutError`:
# if you get that, take the lesson in Colab.


# %%
def torchrun(*arguments):
    if sys.platform == "win32":
        raise OSError("torchrun cannot start on Windows. Open this lesson in WSL or Colab.")
    meet = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *meet]
    command += ["train.py", *arguments]
    env = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    with open(root / "output.txt", "wb") as output, wf.deadline(180), tqdm(total=1) as bar:
        done = subprocess.run(command, cwd=root, env=env, stdout=output, stderr=output)
        bar.update()
    if done.returncode:
        raise ChildProcessError((root / "output.txt").read_text("utf-8", errors="replace"))


# %% tags=["slow"]
import shutil

shutil.rmtree(root / "whole", ignore_errors=True)  # no checkpoint: start afresh
torchrun("whole")
whole = [read_log("whole", rank) for rank in (0, 1)]
ids = [row_id for entry in whole[0] + whole[1] for row_id in entry["ids"]]
print(f"{len(ids)} rows were trained on, and {len(set(ids))} of them are different")

# %% tags=["claim"]
assert sorted(ids) == list(range(2500))
shard_of = dict(zip(order, np.repeat(range(8), sizes)))
for rank, worker in itertools.product((0, 1), repeat=2):
    fetched = {shard_of[i] for e in whole[rank] if e["worker"] == worker for i in e["ids"]}
    assert fetched == {rank + 2 * worker, rank + 2 * worker + 4}

# %% [markdown]
# Every row came once. Each column below is one step, and each coloured tile is a batch, with its number of rows.

# %% draws=["rank {rank}, worker {worker}", "Rank 1 runs out four steps early, and rank 0 still finishes"]
by_worker = {}
for rank, worker in itertools.product((0, 1), repeat=2):
    counts = [len(entry["ids"]) if entry["worker"] == worker else "" for entry in whole[rank]]
    by_worker[f"rank {rank}, worker {worker}"] = counts
title = "Rank 1 runs out four steps early, and rank 0 still finishes"
wf.show.tiles(by_worker, color_by=lambda rows: "rows in a batch" if rows else None, title=title)

# %% [markdown]
# A rank's two workers take turns. Each batches its own shards, so any of them can end on a short
# batch. In the last four steps, rank 1 joined in with empty ones.
#
# ## Does it survive being killed?
#
# We start a new run, and rank 1 dies as step 8 begins. `torchrun` then stops rank 0, and fails.

# %% tags=["slow"]
shutil.rmtree(root / "killed", ignore_errors=True)
try:
    torchrun("killed", "8")
except ChildProcessError as error:
    if "SIGKILL" not in str(error):
        raise
    print("Rank 1 was killed. The last step in the log is", read_log("killed", 0)[-1]["step"])

# %% [markdown]
# **Predict:** the script saves after every third step, and died as step 8 began. We start it again
# on the same folder. Which step does it run first?
#
# - [ ] Step 1
#   The workers have died, and new ones open their shards from the top.
# - [ ] Step 7
#   Work that was not saved died with the processes.
# - [ ] Step 8
#   That is the first step that never finished.

# %% tags=["slow"]
torchrun("killed")
entries = read_log("killed", 0)
before = [entry for entry in entries if entry["start"] == 0]
after = [entry for entry in entries if entry["start"] > 0]
after[0]["step"]

# %% [markdown] tags=["answer"]
# Step 7, since the last checkpoint is from step 6. The rows of step 7 are read twice, but count
# once: what the model learned from them the first time died with the process.

# %% [markdown]
# Compare the two attempts with the run that was never interrupted:

# %% draws=["never stopped", "killed", "resumed", "The three runs, side by side", "first id of rank 0's batch, step by step"]
first_ids = {}
for name, attempt in {"never stopped": whole[0], "killed": before, "resumed": after}.items():
    first_ids[name] = [""] * attempt[0]["start"] + [entry["ids"][0] for entry in attempt]
title = "The three runs, side by side"
legend = "first id of rank 0's batch, step by step"
wf.show.tiles(first_ids, color_by=lambda row: None if row == "" else legend, title=title)

# %% [markdown]
# The resumed run gets the same batches as the run that never stopped. Does it end on the same model?

# %%
weights, resumed = (torch.load(root / run / "weights.pt") for run in ("whole", "killed"))
{name: torch.equal(weights[name], resumed[name]) for name in weights}

# %% tags=["claim"]
assert all(torch.equal(weights[name], resumed[name]) for name in weights)
for rank in (0, 1):
    kept = [e for e in read_log("killed", rank) if e["start"] or e["step"] <= 6]
    assert [e["ids"] for e in kept] == [e["ids"] for e in whole[rank]]

# %% [markdown]
# The weights are equal to the last bit, so the random shifts were the same too. (With more than two
# ranks, rounding may differ.)
#
# **Resume with the same numbers of ranks and workers, since each saved position belongs to one of
# them.** A model that draws random numbers, as dropout does, also needs each rank's
# `torch.get_rng_state()` in the checkpoint.
#
# ### Exercise 17.4: change how the script ends an epoch
#
# Not every model can take an empty batch. Write a replacement for `in_step` that stops all ranks
# as soon as any of them has no batch left. Until then, yield `batch, rows` as `in_step` does, and
# read no batch ahead. You may use `dist.all_reduce` and `dist.get_world_size`. The checker plays
# all the ranks, and tells you if one would hang.
#
# When it passes, put `stop_together` in place of `in_step`, both in `train` and in the list
# `functions`. Run those two cells, and then the one with `torchrun("whole")`. How many rows does
# it cost?


# %% tags=["exercise"]
def stop_together(loader):
    yield ...


wf.check("17.4", stop_together)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# A rank that has run out must still make one more all-reduce, to tell the others. The sum of the
# rows cannot say whether one rank put in zero. What else could you add up?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def stop_together(loader):
#     for batch in itertools.chain(loader, [collate([])]):
#         size = len(batch["ids"])
#         sums = torch.tensor([size, int(size == 0)])
#         dist.all_reduce(sums)
#         rows, finished_ranks = sums
#         if finished_ranks > 0:
#             return
#         yield batch, rows
# ```
#
# The script then trains on 2,149 rows, and loses the 351 of rank 0's last four batches. With a new
# order of the shards in each epoch, at least it would not lose the same rows every time.
#
# </details>

# %% [markdown]
# ## What changes on several machines?
#
# **On several machines, only the arguments of `torchrun` change.** `torchrun` calls a machine a
# **node**. Copy `train.py` and the folder `shards` from `root` to each. Run one of these lines on each of two
# nodes, with the first node's IP address in place of `ADDRESS`:
#
# ```sh
# torchrun --nnodes=2 --node-rank=0 --nproc-per-node=2 --master-addr=ADDRESS --master-port=29500 train.py run
# torchrun --nnodes=2 --node-rank=1 --nproc-per-node=2 --master-addr=ADDRESS --master-port=29500 train.py run
# ```
#
# That makes four ranks, and steps of 400 rows. Only the first node keeps the checkpoint, and after
# a crash you run both lines again. If the ranks cannot reach each other, name the network interface
# in `GLOO_SOCKET_IFNAME`. For GPUs, use `"nccl"` in place of `"gloo"`, and move the model and the
# tensors to each rank's GPU. We have run these lines only as two nodes on one machine, with no GPU.
#
# ## Recap
#
# One method checked all of this, and works on any pipeline. **Give each row an id, log what the
# model really receives, and count.**
#
# | Where rows go wrong | What keeps each row once |
# |---|---|
# | every rank reads the same rows | `split_dataset_by_node`, or `DistributedSampler` |
# | one rank runs out first | empty batches, until all have run out |
# | a restart begins the epoch again | save every rank's position with the weights |
# | a restart loses the shuffle buffer | shuffle the rows when writing, and the shards in each epoch |
# | a restart changes the augmentation | seed it from the epoch and the row's id |
#
# [Lesson 14](14_bug_clinic.ipynb) has tables from symptom to cause, for the next time that a
# pipeline of your own goes wrong. Next, [lesson 18](18_text_for_language_models.ipynb) returns to
# one machine, and turns documents into batches for a language model.

# %% [markdown]
# ## Going further: the tf.data service
#
# TensorFlow can move a pipeline to other machines with the
# [tf.data service](https://www.tensorflow.org/api_docs/python/tf/data/experimental/service). A
# **dispatcher** hands out the work, and worker servers run every step before `distribute`. In the
# mode `parallel_epochs`, each worker produces the whole dataset, as the unsharded stream of lesson
# 16 did. In `distributed_epoch`, the dispatcher divides it.


# %%
def serve():
    import tensorflow as tf

    service = tf.data.experimental.service
    dispatcher = service.DispatchServer()
    address = dispatcher.target.split("://")[1].replace("localhost", "127.0.0.1")
    config = service.WorkerConfig(address, worker_address="127.0.0.1:%port%")
    workers = [service.WorkerServer(config) for _ in range(2)]
    for mode in ("parallel_epochs", "distributed_epoch"):
        rows = tf.data.Dataset.range(6).apply(service.distribute(mode, f"grpc://{address}"))
        print(f"{len(workers)} workers, {mode}:", sorted(int(n) for n in rows))


# %% [markdown]
# **The service's servers listen on every network interface, and ask for no password.** Whoever reaches them
# can make them run a pipeline. On a network that you trust, set `START_SERVERS` to `True`. They run
# in a process of their own, and end with it after a few seconds.

# %%
START_SERVERS = False
if START_SERVERS:
    command = [sys.executable, "-c", inspect.getsource(serve) + "\nserve()"]
    with wf.deadline(180):
        print(subprocess.check_output(command, text=True))
else:
    print("No server was started.")
