# %% [markdown]
# # 16. Workers
#
# Your model spends most of its time waiting for pictures to load, so you add `num_workers=2` to the
# `DataLoader`. On Colab, training speeds up. On a colleague's laptop, the same notebook stops with
# an error. And where it does run, the model may no longer get the same data.
#
# All of it follows from one fact: **a worker is a separate process.** In about 45 minutes, you will
# get a dataset into workers on any system, choose their number by measuring, and check what they
# really deliver. The lesson builds on [lesson 05](05_dataset_and_dataloader.ipynb).
#
# ![The pipeline from files to model, with this lesson's stages marked: read, transform and deliver](figures/pipeline.svg#read,transform,deliver)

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

import functools  # noqa: F401
import sys
import warnings
import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info
from tqdm import tqdm

# We will start more workers than this machine may have cores, on purpose.
warnings.filterwarnings("ignore", message="This DataLoader will create")

# %% [markdown]
# ## How does a dataset get into a worker?
#
# A **process** is a running program with memory of its own. With `num_workers=2`, a loader starts
# two more, as [PyTorch's guide](https://pytorch.org/docs/stable/data.html#multi-process-data-loading)
# describes. The **workers** fetch samples and collate batches while the **main process**, this
# notebook, trains.
#
# Here are twelve numbers. Each sample also says who fetched it: inside a worker,
# `get_worker_info()` gives that worker's `id`, and the loader's `num_workers`. The dataset counts
# its calls, too.


# %%
class Numbers:
    def __init__(self):
        self.calls = 0

    def __len__(self):
        return 12

    def __getitem__(self, index):
        self.calls += 1
        return index, get_worker_info().id


# %% [markdown]
# A worker is made by one of two **start methods**. **Fork** is the default on Linux, and so on
# Colab, up to Python 3.13. **Spawn** is the default on macOS, where fork is unsafe, and on Windows,
# which has no fork. (Python 3.14's new default on Linux, forkserver, has the same needs as spawn.)
#
# ![A forked worker is a clone of the main process. A spawned one is a new Python, which gets the dataset's data but not the code from your cells](figures/fork_and_spawn.svg)
#
# We try each method that suits this system. `wf.deadline(60)` is a safety net: it gives up after 60
# seconds, and stops any process that the block leaves behind.

# %% tags=["nbval-ignore-output"]
methods = ["fork", "spawn"] if sys.platform == "linux" else ["spawn"]
outcomes = {}
for method in tqdm(methods):
    loader = DataLoader(Numbers(), num_workers=1, multiprocessing_context=method)
    try:
        with wf.deadline(60):
            outcomes[method] = f"{len(list(loader))} rows came"
    except RuntimeError as error:
        outcomes[method] = f"RuntimeError: {error}"
for method, outcome in outcomes.items():
    print(f"{method}: {outcome}")

# %% tags=["claim"]
assert "exited unexpectedly" in outcomes["spawn"]
assert "fork" not in methods or outcomes["fork"] == "12 rows came"

# %% [markdown]
# Under spawn we get the colleague's error, and it says only that the worker died. The worker printed the
# cause itself, above or in Jupyter's terminal. Spawn sends the dataset with **pickle**, Python's
# way to turn an object into bytes. We can do the same by hand, and read the new Python's complaint:

# %% tags=["nbval-ignore-output"]
import pickle
import subprocess

receiver = [sys.executable, "-c", "import pickle, sys; pickle.load(sys.stdin.buffer)"]
done = subprocess.run(receiver, input=pickle.dumps(Numbers()), capture_output=True)
print(done.stderr.decode())

# %% tags=["claim"]
assert b"AttributeError" in done.stderr and b"'Numbers'" in done.stderr

# %% [markdown]
# Pickle sends an object's data, but only the *name* of its class, and of the module to import it
# from. `__main__` is this notebook, which a new Python cannot import. With a large dataset, the
# loader may not even raise an error: it waits for ever to finish sending.
#
# **A spawned worker must be able to import your code.** So in a project, put the class in a `.py`
# file, and import it from there. We want to edit ours in cells, and take a short cut: the library
# `cloudpickle` packs a class's code along with the data. `sendable` tells spawn to use it for
# one class, until you define that class again. You need not follow how it does so.

# %%
from multiprocessing.reduction import ForkingPickler
import cloudpickle


def sendable(dataset_class):
    def with_its_code(dataset):
        return pickle.loads, (cloudpickle.dumps(dataset),)  # the call that rebuilds it

    ForkingPickler.register(dataset_class, with_its_code)
    return dataset_class


# %% [markdown]
# Now spawn works. With `dict` as the collate function, each batch maps its rows to the worker
# that fetched them.

# %%
sendable(Numbers)
numbers = Numbers()
two_spawned = {"num_workers": 2, "multiprocessing_context": "spawn"}
loader = DataLoader(numbers, batch_size=3, collate_fn=dict, **two_spawned)
with wf.deadline(60):
    batches = list(tqdm(loader))

# %%
fetched_by = {row: f"worker {worker}" for batch in batches for row, worker in batch.items()}
wf.show.tiles(
    {"batches": [list(batch) for batch in batches]},
    color_by=fetched_by.get,
    title="Workers take turns, and each makes whole batches",
)

# %% tags=["claim"]
assert [set(batch.values()) for batch in batches] == [{0}, {1}, {0}, {1}]

# %% [markdown]
# The sampler stays in the main process, and deals out one batch of indices at a time. The batches
# come back in their usual order, whichever worker finishes first.
#
# **Predict:** each fetch adds one to `self.calls`, and two workers have fetched twelve samples.
# What is `numbers.calls` now?
#
# - [ ] 12
#   Every fetch adds one, and there is only one `numbers`.
# - [ ] 6
#   Each worker fetched six, and the last to finish overwrites the other's count.
# - [ ] 0
#   This notebook did not fetch anything itself.

# %%
numbers.calls

# %% [markdown] tags=["answer"]
# Zero. **Each worker has its own copy of the dataset.** It counted in that copy, and the copy ended
# with the worker. The same holds under fork.

# %% [markdown]
# ### Exercise 16.1: a collate function that can be sent
#
# The `collate_fn` goes to a spawned worker by plain pickle. `collate(samples, width)` is a function
# that lives in a file, but a loader calls it with the samples only. The usual remedy,
# `lambda samples: collate(samples, width)`, has no name that a worker could import.
#
# Return a `collate_fn` that does the same and can be sent. You need neither a file nor
# `cloudpickle`: the module `functools`, from Python's standard library, has the tool.


# %% tags=["exercise"]
def with_width(collate, width):
    return ...


wf.check("16.1", with_width)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Pickle can send an object of an importable class, with the function and the width as its data.
# Read `help(functools.partial)`. Which argument of `collate` has to be filled in?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def with_width(collate, width):
#     return functools.partial(collate, width=width)
# ```
#
# </details>

# %% [markdown]
# ## When do workers save time?
#
# Now take real pictures, on slow storage. A pause of 30 ms stands for the wait for each file. As in
# [lesson 03](03_prefetch_and_cache.ipynb), a `Trace` records when each read begins and ends.
# The line `@sendable` calls our function on the class.

# %% draws=["read"]
import time


@sendable
class SlowPictures:
    def __init__(self, images, labels, trace):
        self.images, self.labels, self.trace = images, labels, trace

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        with self.trace.span("read"):
            time.sleep(0.03)
        return self.images[index], self.labels[index]


# %%
images, labels = wf.data.fashion("test")
trace = wf.show.Trace()
few = SlowPictures(images[:32], labels[:32], trace)

# %% [markdown]
# We take these 32 pictures in batches of four, and a second pause stands for the training step. The
# loop runs with no workers, and then with two, started by each method.
#
# **Predict:** reading a batch takes 120 ms, and a step takes 40 ms. Compared with no workers, how
# long do two spawned workers take for two epochs of eight batches?
#
# - [ ] As long, or longer
#   Workers bring costs of their own.
# - [ ] About half as long
#   Two workers read two batches at once.
# - [ ] Less than half as long
#   They also read while the loop trains.

# %% tags=["nbval-ignore-output", "slow"] draws=["no workers"]
runs = {"no workers": trace.measure(DataLoader(few, batch_size=4), step=0.04, epochs=2)}
for method in tqdm(methods):
    loader = DataLoader(few, batch_size=4, num_workers=2, multiprocessing_context=method)
    with wf.deadline(120):
        runs[method] = trace.measure(loader, step=0.04, epochs=2)
wf.show.timeline(runs, title="Two epochs of eight batches")

# %% tags=["claim", "timing"]
assert runs["spawn"].seconds > 0.8 * runs["no workers"].seconds
assert "fork" not in methods or runs["fork"].seconds < runs["no workers"].seconds

# %% [markdown] tags=["answer"]
# Spawned workers save nothing here, and on most machines they take much longer. Each has to start
# Python and import PyTorch before it reads anything. Forked workers have all that already, and
# they do save time. **The start method decides whether workers pay off in a short epoch.**

# %% [markdown]
# At the dashed line, an epoch ends. The loader then stops its workers, and makes new ones for the
# next. **`persistent_workers=True` keeps the workers between epochs.**

# %% tags=["nbval-ignore-output"] draws=["spawn, persistent"]
options = {"batch_size": 4, "persistent_workers": True, **two_spawned}
with wf.deadline(120):
    kept = trace.measure(tqdm(DataLoader(few, **options)), step=0.04, epochs=2)
both = {"spawn": runs["spawn"], "spawn, persistent": kept}
wf.show.timeline(both, title="Two epochs, with and without persistent workers")

# %% tags=["claim", "timing"]
assert kept.seconds - kept.epoch_ends[0] < runs["spawn"].seconds - runs["spawn"].epoch_ends[0]

# %% [markdown]
# The second epoch now begins at once. But persistent workers keep their copies of the dataset. If
# you change yours between epochs, for example with `dataset.size = 64`, they never see that.
#
# If your data is already in memory and needs little work, `num_workers=0` is often the fastest
# choice.
#
# ## How many workers are enough?
#
# A processor has a few **cores**, and each computes for one process at a time. The usual advice is
# one worker for each core. To test it, we take 80 pictures, run one epoch to start the workers, and
# measure the second. From here on the start method does not change the result, so we leave it to
# your system.


# %%
def second_epoch_with(count):
    pictures = SlowPictures(images[:80], labels[:80], trace)
    loader = DataLoader(pictures, batch_size=4, num_workers=count, persistent_workers=True)
    with wf.deadline(120):
        list(loader)
        return trace.measure(loader, step=0.04)


# %% [markdown]
# **Predict:** reading a batch takes 120 ms, and a step takes 40 ms. With how many workers does the
# epoch stop getting faster?
#
# - [ ] As many as the machine has cores
#   Each worker is a process, and you expect a process to need a core.
# - [ ] About three
#   The loop can use batches only so fast.
# - [ ] It never stops
#   Six workers read six batches at once.

# %% tags=["nbval-ignore-output", "slow"] draws=["measured", "training steps alone"]
sweep = {count: second_epoch_with(count) for count in tqdm([1, 2, 3, 6])}
seconds = {count: run.seconds for count, run in sweep.items()}
lines = {"measured": seconds, "training steps alone": dict.fromkeys(seconds, 20 * 0.04)}
wf.show.curves(lines, x="workers", y="seconds for one epoch", title="One epoch, by workers")

# %% tags=["claim", "timing"]
assert seconds[3] < 0.6 * seconds[1]
assert seconds[3] - seconds[6] < (seconds[1] - seconds[3]) / 3

# %% [markdown] tags=["answer"]
# About three. Three workers deliver a batch every 120 / 3 = 40 ms, which is as fast as the loop can use them.
# **Once the workers keep up, the training step sets the pace.** A busy machine may need one more.
#
# Our workers only wait, and any number of processes can wait at once. Decoding a JPEG is different:
# it occupies a core, and that is where the usual advice comes from.

# %% [markdown]
# Click through the counts. Watch how long the loop waits, and look for gaps in the workers' lanes.

# %% tags=["nbval-ignore-output"] draws=["{count} workers"]
frames = {}
for count in (2, 3, 6):
    name = f"{count} workers"
    frames[name] = wf.show.timeline(
        {"1 worker": sweep[1], name: sweep[count]}, title="Who waits: the loop or the workers?"
    )
wf.show.explore(frames)

# %% tags=["claim", "timing"]
assert {span.worker for span in sweep[6].spans if span.name == "read"} == set(range(6))
assert sweep[6].total("wait") < sweep[1].total("wait") / 2

# %% [markdown]
# A gap in a lane is a pause. A worker pauses once it is **`prefetch_factor`** batches ahead of the
# loop, which is two by default. Raising that helps when a few batches are much slower than the
# rest. It cannot help workers that are too slow on average, and all `num_workers * prefetch_factor`
# batches take up memory.
#
# ### Exercise 16.2: the smallest number that is enough
#
# For each batch, a worker waits `wait` ms for storage and then computes for `compute` ms. The
# workers share `cores` cores. A training step takes `step` ms on a GPU, and needs no core. All four
# are whole numbers, and `step` and `cores` are at least 1.
#
# Return the smallest number of workers, at least 1, beyond which more would not make training
# faster.


# %% tags=["exercise"]
def enough_workers(wait, compute, step, cores):
    return ...


wf.check("16.2", enough_workers)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Two things limit the pace however many workers there are: the step, and the cores, which together
# finish a batch every `compute / cores` ms. How many workers keep up with the slower of the two?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def enough_workers(wait, compute, step, cores):
#     best_pace = max(step, compute / cores)
#     count = 1
#     while (wait + compute) / count > best_pace:
#         count += 1
#     return count
# ```
#
# Take this as a first guess, and then measure as we did above.
#
# </details>

# %% [markdown]
# ## What do workers do with a stream?
#
# Some data has no index, such as a log that can only be read from its start. We call it a stream.
# PyTorch's **`IterableDataset`** has `__iter__` in place of `__getitem__`.


# %%
@sendable
class Stream(IterableDataset):
    def __iter__(self):
        yield from range(8)


# %% [markdown]
# **Predict:** this stream yields 0 to 7. What does an epoch hold, with two workers?
#
# - [ ] 0 to 7, in order
#   Workers did not change the order of the twelve numbers.
# - [ ] Every number twice
#   You expect both workers to do the same thing.
# - [ ] 0 to 7, in another order
#   Two workers take rows from the stream as they become free.

# %%
with wf.deadline(60):
    plain = list(DataLoader(Stream(), batch_size=2, num_workers=2))
print(*(batch.tolist() for batch in plain))

# %% [markdown] tags=["answer"]
# Every number twice, with no warning. There are no indices, so the main process has nothing to deal
# out, and each worker runs through the whole of its own copy. With eight workers, one "epoch" would
# really be eight. **An iterable dataset has to divide the work itself.**

# %% [markdown]
# Compare a second stream, which looks at the worker that it runs in.
# `islice(rows, start, None, step)` is `rows[start::step]` for a stream.

# %%
from itertools import islice


@sendable
class SecondStream(IterableDataset):
    def __iter__(self):
        worker = get_worker_info()  # None in the main process
        start, step = (worker.id, worker.num_workers) if worker else (0, 1)
        yield from islice(range(8), start, None, step)


# %%
with wf.deadline(60):
    second = list(DataLoader(SecondStream(), batch_size=2, num_workers=2))
wf.show.tiles(
    {"Stream": plain, "SecondStream": second},
    color_by={2: "row 2", 5: "row 5"}.get,
    title="One epoch of each stream",
)

# %% [markdown]
# Each worker starts at its own `id`, and steps by the number of workers. Giving each worker its own
# part of the data is called **sharding**. The rows are right, but `islice` still reads those that it skips. If
# reading is the slow part, every worker does all of it, and nothing is gained.
#
# ### Exercise 16.3: share out the files
#
# `files` is a list of file names, and `read(file)` gives the rows of one file. Yield the rows that
# belong to the current worker, as a dataset's `__iter__` would. Between them, the workers must
# yield every row once, open every file once, and share the files as evenly as possible. It must
# also work without workers.
#
# The checker starts no process. It makes `get_worker_info()` answer as each worker in turn.


# %% tags=["exercise"]
def my_rows(files, read):
    yield ...


wf.check("16.3", my_rows)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Divide the list of names before you open anything. What does `get_worker_info()` return in the
# main process?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def my_rows(files, read):
#     worker = get_worker_info()
#     mine = files[worker.id :: worker.num_workers] if worker else files
#     for file in mine:
#         yield from read(file)
# ```
#
# With more workers than files, some get nothing to do. So large data is stored as many files.
#
# </details>

# %% [markdown]
# ## What do workers do with random numbers?
#
# Augmentation needs new random numbers for every sample. This dataset draws two angles by which to
# turn a picture. One comes from a NumPy random generator of its own, as NumPy recommends. The other comes
# from PyTorch's global generator.


# %%
@sendable
class Angles:
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __len__(self):
        return 8

    def __getitem__(self, index):
        return {"own": self.rng.integers(360), "global": torch.randint(360, ())}


# %% [markdown]
# **Predict:** two workers read two epochs, which is 16 draws. How many different angles does the
# dataset's own generator give?
#
# - [ ] 4
#   The seed is fixed, so neither a second worker nor a second epoch adds any.
# - [ ] 8
#   The seed is fixed, so the second epoch repeats the first.
# - [ ] About 16
#   A generator moves on with every draw.

# %% draws=["epoch {number}", "epoch 1"]
seeded = torch.Generator().manual_seed(1)
loader = DataLoader(Angles(), batch_size=2, num_workers=2, generator=seeded)
with wf.deadline(120):
    epochs = {f"epoch {number}": list(loader) for number in (1, 2)}
own = {name: [batch["own"] for batch in epoch] for name, epoch in epochs.items()}
first = int(own["epoch 1"][0][0])
wf.show.tiles(own, color_by={first: "the first angle"}.get, title="The dataset's own generator")

# %% tags=["claim"]
assert len(torch.cat(own["epoch 1"] + own["epoch 2"]).unique()) == 4

# %% [markdown] tags=["answer"]
# Four. **A generator is copied along with its dataset.** So both workers start at the same point in
# its sequence. The original never draws, so the next epoch's workers start there again. Leaving out
# the seed would not help: the copies would still be equal.

# %% [markdown]
# Here are the other angles of the same samples:

# %%
drawn = {name: [batch["global"] for batch in epoch] for name, epoch in epochs.items()}
wf.show.tiles(drawn, title="PyTorch's global generator")

# %% [markdown]
# These repeat only by chance, because the loader seeds this generator. For each new set of workers it
# draws a number, and gives each worker that number plus its id, as `get_worker_info().seed`. **The
# loader seeds the global generators of PyTorch, NumPy and `random`, and no others.**
#
# ### Exercise 16.4: seed the dataset's generator
#
# A loader calls its `worker_init_fn` once in each new worker, with the worker's id. There,
# `get_worker_info().dataset` is that worker's copy of the dataset.
#
# Give the copy a new NumPy generator. Its draws must differ between workers and between epochs, and
# yet be the same when you repeat the whole run with the same seed for the loader.


# %% tags=["exercise"]
def reseed(worker_id):
    get_worker_info().dataset.rng = ...


wf.check("16.4", reseed)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# `worker_id` is the same in every epoch. Which number has the loader already chosen for this worker
# in this epoch?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def reseed(worker_id):
#     worker = get_worker_info()
#     worker.dataset.rng = np.random.default_rng(worker.seed)
# ```
#
# Pass it as `worker_init_fn=reseed`. For spawn, it has to be in a file. Persistent workers call it
# only once. That is enough, since their generators carry on from one epoch into the next.
#
# </details>

# %% [markdown]
# ## Recap
#
# **A worker is another process, with its own copy of the dataset.**
#
# | You see | Because | Do this |
# |---|---|---|
# | "worker exited unexpectedly" | spawn imports code by name | put it in a file; use no lambda |
# | a pause before every epoch | the workers start again | `persistent_workers=True` |
# | no gain from more workers | the step or the cores set the pace | stop where the curve is flat |
# | every row several times | each copy of a stream runs to its end | shard by `get_worker_info()` |
# | the same augmentations again | the generator was copied | seed it from `get_worker_info().seed` |
#
# In a script, also put the training under `if __name__ == "__main__":`, since a spawned worker
# imports the script. [Lesson 17](17_beyond_one_machine.ipynb) writes one, and runs it in several
# processes that all train.

# %% [markdown]
# ## Going further: memory
#
# Every spawned worker holds the whole dataset object from its start. A forked one shares the main
# process's memory until it writes there. But Python updates a reference count in every object that
# it touches, so a long list of file names gets copied bit by bit, which looks like a leak. **Keep long
# lists in a NumPy array or a `datasets` table**, whose data is only read.
#
# With an NVIDIA GPU, `pin_memory=True` puts each finished batch in **pinned memory**, which the
# operating system may not move. From there, `tensor.to("cuda", non_blocking=True)` can copy it
# while Python carries on. Without a GPU it gains nothing, and we have not run it on one.
