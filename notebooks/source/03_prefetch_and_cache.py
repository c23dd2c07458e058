# %% [markdown]
# # 03. Prefetch and cache
#
# You move your training to a GPU that is four times as fast, and an epoch takes almost as long as
# before. The GPU finishes each step quickly, and then stands idle until the next batch arrives.
#
# **Why is the training loop waiting?** A timeline of the pipeline shows it. In about 40 minutes you
# will learn to read one, find the slowest stage, and choose among four remedies: `prefetch`, a
# parallel `map`, `interleave` and `cache`. The cells measure time, so let other notebooks finish first.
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

wf.setup("tensorflow")

import tempfile
import time
import numpy as np
import tensorflow as tf
from tqdm import tqdm

# %% [markdown]
# ## Where does the time go?
#
# Our data lies in two files on a slow network disk, four batches to a file. Opening a file takes
# 0.2 seconds, and reading a batch takes 0.05. We imitate both with `time.sleep`, so that every
# machine sees nearly the same times, and a number stands for each batch.
#
# `trace` is a stopwatch. Each `with trace.span(name):` records a **span**: the moments at which
# that block began and ended.

# %% draws=["open", "read"]
trace = wf.show.Trace()


def read_file(file):
    with trace.span("open"):
        time.sleep(0.2)
    for index in range(4):
        with trace.span("read"):
            time.sleep(0.05)
        yield 4 * file + index  # file 0 holds batches 0 to 3, and file 1 holds 4 to 7


# %% [markdown]
# `batches_of` turns one file into a dataset. `flat_map` calls it for each file in turn, and joins
# the results into one stream.
#
# We also set two options, for the sake of the experiment. The first turns off a speed-up that
# tf.data applies unasked, and we will come back to it. The second gives the pipeline eight threads,
# however few cores you have. A **thread** is a line of work that can run alongside others.


# %%
def batches_of(file):
    batch = tf.TensorSpec((), tf.int64)
    return tf.data.Dataset.from_generator(read_file, args=(file,), output_signature=batch)


options = tf.data.Options()
options.experimental_optimization.inject_prefetch = False
options.threading.private_threadpool_size = 8

files = tf.data.Dataset.range(2).with_options(options)
source = files.flat_map(batches_of)
[int(batch) for batch in source]

# %% [markdown]
# `trace.measure` runs a training loop, `for batch in source: step(batch)`, and records when it
# waits and when it trains. `step` can be your real training step. We pass 0.1, which stands for a
# step of 0.1 seconds.

# %% tags=["nbval-ignore-output"]
plain = trace.measure(source, step=0.1)
wf.show.timeline(plain, title="Reading and training take turns")

# %% tags=["claim"]
assert plain.overlap("read", "train") == plain.overlap("open", "train") == 0
assert plain.seconds > 1.59

# %% [markdown]
# The epoch takes a little over 1.6 seconds, which is the sum of everything: 0.4 to open, 0.4 to read
# and 0.8 to train. The rest is tf.data starting up, in the gap before the first open. This picture is
# measured, so yours will differ slightly.
#
# Each row of the timeline is a **lane**. Start with the bottom one, which is the training loop.
# **Wherever the loop waits, look straight up to see what it is waiting for.** Then look above the
# training steps: nothing is happening there. A dataset produces a batch only when the loop asks for
# one, and the loop asks only when it has finished the last.
#
# ## Can we read while the model trains?
#
# [`prefetch(n)`](https://www.tensorflow.org/api_docs/python/tf/data/Dataset#prefetch) runs everything
# before it on a background thread, which keeps up to `n` elements ready in a buffer.

# %% [markdown]
# ![Without prefetch, one thread reads and then trains. With it, a background thread fills a buffer and the training loop empties it](figures/prefetch.svg)

# %% [markdown]
# **Predict:** the files need 0.8 seconds in all, and so does training. How long is the epoch with
# `prefetch(1)`?
#
# - [ ] About 0.8 seconds
#   You expect two sides of equal length to run side by side.
# - [ ] About 1.2 seconds
#   Reading can overlap with training, but perhaps not all of it.
# - [ ] Still 1.6 seconds
#   No open, read or step has become any shorter.

# %% tags=["nbval-ignore-output"]
ahead = trace.measure(source.prefetch(1), step=0.1)
wf.show.timeline({"no prefetch": plain, "prefetch(1)": ahead}, title="One epoch, measured twice")

# %% tags=["claim", "timing"]
assert ahead.overlap("read", "train") > 0
assert 1.19 < ahead.seconds < plain.seconds

# %% [markdown] tags=["answer"]
# About 1.2 seconds, after the start-up. The same work is done, but most reads now hide behind a
# training step. Two waits are left. Nothing can hide the first batch, since there is nothing to train
# on yet. And one batch in reserve does not last while the second file opens.
#
# **End every pipeline with `prefetch`.** Only the work before it moves to the background, so it
# goes last. Its `n` counts elements, and at the end of a pipeline each element is a batch.
#
# This is the speed-up that we turned off. Left alone, tf.data adds a `prefetch` to the end of many
# pipelines. So if you add one to your own and gain nothing, it may have been there already. Write
# it anyway, so that your speed does not depend on a default.

# %% [markdown]
# ## How large should the buffer be?
#
# Click through the sizes below, and watch the second span in the "open" lane.

# %% tags=["nbval-ignore-output"] draws=["no prefetch", "With more batches in reserve, the second file opens sooner"]
runs = {"no prefetch": plain, "prefetch(1)": ahead}
for size in tqdm([2, 4]):
    runs[f"prefetch({size})"] = trace.measure(source.prefetch(size), step=0.1)

longest = max(run.seconds for run in runs.values())  # one time axis for all the frames
title = "With more batches in reserve, the second file opens sooner"
frames = {name: wf.show.timeline(run, seconds=longest, title=title) for name, run in runs.items()}
wf.show.explore(frames)

# %% tags=["claim", "timing"]
# The first wait is for the first batch, and the fifth for the second file.
waits = {
    name: [span.end - span.start for span in run.spans if span.name == "wait"]
    for name, run in runs.items()
}
assert waits["prefetch(4)"][4] < waits["prefetch(1)"][4] / 2
assert min(seconds[0] for seconds in waits.values()) > 0.24

# %% [markdown]
# A larger buffer lets the reader get further ahead, so the loop has work while the file opens. With
# room for four, hardly any wait is left but the first. In your own code, pass `tf.data.AUTOTUNE` for
# `n`, and tf.data chooses the size as it runs.
#
# Real batches must also be decoded, for example from JPEG files to pixels. Say that this takes 0.15
# seconds. `map` applies a function to each element, and `tf.numpy_function` lets that function be
# ordinary Python. (Lesson 04 explains why it needs the help.)


# %% draws=["decode"]
@tf.numpy_function(Tout=tf.int64)
def decode(batch):
    with trace.span("decode"):
        time.sleep(0.15)
    return batch


decoded = source.map(decode)

# %% [markdown]
# **Predict:** each batch now takes another 0.15 seconds to decode. How much of the waiting does
# `prefetch(100)` save over `prefetch(1)`?
#
# - [ ] Nearly all of it
#   The buffer could hold the whole epoch many times over.
# - [ ] The wait for the second file
#   That is what a larger buffer saved a moment ago.
# - [ ] None of it
#   Room in a buffer is of no use unless something fills it.

# %% tags=["nbval-ignore-output"]
runs = {f"prefetch({n})": trace.measure(decoded.prefetch(n), step=0.1) for n in tqdm([1, 100])}
wf.show.timeline(runs, title="Two sizes of buffer, with decoding")

# %% tags=["claim"]
for run in runs.values():
    assert run.seconds > sum(run.total(stage) for stage in ("open", "read", "decode"))

# %% [markdown] tags=["answer"]
# None, apart from noise. The three upper lanes show that the background thread is never idle. It
# needs at least 0.2 seconds to make a batch, and the loop uses one up in 0.1. Each batch is taken
# the moment that it is ready, so the buffer stays empty, whatever its size.
#
# **`prefetch` lets two sides work at once, and the slower side sets the pace.** A larger buffer helps
# only when the pipeline is fast enough on average, but pauses now and then, as ours did before we
# added decoding.

# %% [markdown]
# ### Exercise 03.1: the time of an epoch
#
# A pipeline needs `read` seconds for each batch, and a training step needs `train` seconds. Either
# may be the larger. Return the seconds that an epoch of `batches` batches takes with `prefetch`,
# from the first read to the end of the last step. There are no files to open, and no overhead.


# %% tags=["exercise"]
def epoch_seconds(batches, read, train):
    return ...


wf.check("03.1", epoch_seconds)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Draw two lanes for three batches, once with slow reads and once with slow steps. When does the
# first step end? How long after it does each further step end?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def epoch_seconds(batches, read, train):
#     return read + train + (batches - 1) * max(read, train)
# ```
#
# Without `prefetch` it is `batches * (read + train)`. So `prefetch` can at best halve the time, and
# comes near that only when the two sides are equally slow.
#
# </details>

# %% [markdown]
# ## How do we speed up the slowest stage?
#
# The stage that holds up the others is the **bottleneck**, and ours is now `decode`. One batch's
# decoding does not depend on another's, so several can run at once. `num_parallel_calls` says how many.

# %% tags=["nbval-ignore-output"]
parallel = source.map(decode, num_parallel_calls=3)
run = trace.measure(parallel.prefetch(tf.data.AUTOTUNE), step=0.1)
wf.show.timeline(run, title="Several batches are decoded at once, and the loop stays busy")

# %% tags=["claim", "timing"]
assert run.at_once("decode") > 1
assert run.total("wait") < runs["prefetch(100)"].total("wait")

# %% [markdown]
# Each decode is as slow as before, but they overlap, and after the first batch the loop hardly
# waits, except for the second file. **A parallel `map` works on several elements at once.** The
# batches still come out in their original order. In your own code, pass `tf.data.AUTOTUNE` in place
# of the 3.
#
# Our imitation is generous, because sleeping needs no core. Waiting for a disk or a network
# overlaps just as well, but computation needs a free core for each call. And Python runs only one
# thread's Python code at a time, so do heavy work with TensorFlow's operations, such as
# `tf.io.decode_jpeg`.
#
# ## What if the files are the bottleneck?
#
# Leave decoding aside, and bring in the fast GPU from the first paragraph: a step now takes 0.025
# seconds. `flat_map` cannot keep up, since it finishes one file before it opens the next.
# `interleave` works on `cycle_length` files together, and takes an element from each in turn. Each
# tile below is one of our eight batches.

# %%
mixed = files.interleave(batches_of, cycle_length=2, num_parallel_calls=2)
wf.show.tiles(
    {"flat_map": source, "interleave": mixed},
    color_by=lambda batch: f"from file {batch // 4}",
    title="interleave takes from the files in turn",
)

# %% [markdown]
# `cycle_length` alone changes only the order. **`interleave` reads several files at the same time
# only if you give it `num_parallel_calls`.**

# %% tags=["nbval-ignore-output"]
pipelines = {"flat_map": source, "interleave": mixed}
runs = {name: trace.measure(p.prefetch(2), step=0.025) for name, p in pipelines.items()}
wf.show.timeline(runs, title="Two files are opened and read at the same time")

# %% tags=["claim", "timing"]
assert runs["flat_map"].at_once("open") == 1
assert max(runs["interleave"].at_once(stage) for stage in ("open", "read")) == 2

# %% [markdown]
# In the top panel, the fast GPU spends most of the epoch waiting. In the bottom one, both files
# open during a single wait, and then two reads at a time keep up with the GPU. This is one reason
# why large datasets are stored as many files.
#
# ### Exercise 03.2: two slow stages
#
# `files` is a dataset of file numbers, and `rows_of(file)` gives a slow dataset of that file's
# single rows. `decode` is ready for `map`. It accepts a row or a whole batch, and a call takes
# equally long for either.
#
# Return a dataset of decoded batches of `batch_size` rows. Read `at_once` files at the same time,
# run `at_once` decodes at the same time, and call `decode` as seldom as you can.


# %% tags=["exercise"]
def fast_batches(files, rows_of, decode, batch_size, at_once):
    return ...


wf.check("03.2", fast_batches)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Two steps need `num_parallel_calls`. `map` calls its function once for each element that reaches
# it. Which step turns many elements into one?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def fast_batches(files, rows_of, decode, batch_size, at_once):
#     rows = files.interleave(rows_of, cycle_length=at_once, num_parallel_calls=at_once)
#     batches = rows.batch(batch_size).map(decode, num_parallel_calls=at_once)
#     return batches.prefetch(tf.data.AUTOTUNE)
# ```
#
# Every call has a fixed cost. Where a function works on whole batches, as rescaling pixels does,
# put its `map` after `batch`.
#
# </details>

# %% [markdown]
# ## Why do the same work in every epoch?
#
# A dataset is a recipe, so the second epoch opens, reads and decodes everything again, with the
# same result. [`cache()`](https://www.tensorflow.org/api_docs/python/tf/data/Dataset#cache) keeps the
# elements in memory as they pass. **Once a cache is full, the steps before it no longer run.**

# %% [markdown]
# ![In the first epoch, every step runs and the cache keeps a copy. In later epochs the cache replays it, and the steps before it are skipped](figures/cache.svg)
#
# We go back to the pipeline with parallel decoding, and to the training step of 0.1 seconds. This
# time we run two epochs, and a dashed line divides them.

# %% tags=["nbval-ignore-output"]
cached = parallel.cache().prefetch(tf.data.AUTOTUNE)
run = trace.measure(cached, step=0.1, epochs=2)
wf.show.timeline(run, title="In the second epoch, nothing is opened, read or decoded")

# %% tags=["claim"]
assert run.count("train") == 16 and run.count("read") == run.count("decode") == 8

# %% [markdown]
# The first epoch gains nothing, and the second is all training. The cache is kept only if an epoch
# runs to its end. If you leave the first one early, the next starts from the files again.
#
# The price is memory, and decoded data is large. A colour picture of 224 by 224 pixels in `float32`
# takes 0.6 MB, so 100,000 of them take 60 GB. Give `cache` a file name, and it writes to disk. Then
# even a newly built pipeline, or tomorrow's program, can use it:

# %% draws=["read"]
with tempfile.TemporaryDirectory() as folder:
    for attempt in ("first", "second"):
        rebuilt = files.flat_map(batches_of).cache(f"{folder}/batches")
        reads = trace.measure(rebuilt).count("read")
        print(f"{attempt} pipeline: {reads} reads")

# %% [markdown]
# **Predict:** a pipeline multiplies by 10, and caches on disk. We correct the factor to 100 and run
# it again. How does it begin now?
#
# - [ ] 0, 10, 20
#   The name of the cache has not changed.
# - [ ] 0, 100, 200
#   It is a new pipeline, with a different function in it.
# - [ ] 0, 1000, 2000
#   You expect the new function to be applied to the stored numbers.

# %%
with tempfile.TemporaryDirectory() as folder:
    times_10 = tf.data.Dataset.range(5).map(lambda n: n * 10).cache(f"{folder}/numbers")
    print([int(n) for n in times_10])
    times_100 = tf.data.Dataset.range(5).map(lambda n: n * 100).cache(f"{folder}/numbers")
    print([int(n) for n in times_100])

# %% [markdown] tags=["answer"]
# The old numbers, with no warning. `cache` asks only whether its files exist, and knows nothing of
# the code that made them. **When you change the data, or any step before a cache on disk, delete
# the cache or give it a new name.**

# %% [markdown]
# ## Where does `cache` go?
#
# The later a cache stands, the more work it saves. In lesson 02, `shuffle` drew a new order in every
# epoch. We now put a cache on either side of it.
#
# **Predict:** both pipelines shuffle and cache. Which of them give a new order in the second epoch?
#
# - [ ] Both
#   Each has a `shuffle`, and a cache is only there for speed.
# - [ ] Only `shuffle(10).cache()`
#   Here the shuffle reads from the source, and not from a stored copy.
# - [ ] Only `cache().shuffle(10)`
#   Here the shuffle has the last word.
# - [ ] Neither
#   A cache makes every epoch a copy of the first.

# %% draws=["shuffle, cache", "cache, shuffle"]
numbers = tf.data.Dataset.range(10)
orders = {
    "shuffle, cache": numbers.shuffle(10, seed=0).cache(),
    "cache, shuffle": numbers.cache().shuffle(10, seed=1),
}
wf.show.tiles(
    {f"{name}: epoch {epoch}": order for name, order in orders.items() for epoch in (1, 2)},
    color_by={2: "row 2", 7: "row 7"}.get,
    title="Two epochs of each pipeline",
)

# %% [markdown] tags=["answer"]
# Only `cache().shuffle(10)`. **The steps before a cache run once, and that includes the random ones.**
# The other pipeline has stored one order, and will replay it in every epoch, without any error.

# %% [markdown]
# ## What does a cache do to augmentation?
#
# Most pipelines for pictures have a second random step. **Augmentation** makes random changes to each
# training picture, so that the model never sees quite the same one twice. Here is a simple kind, which
# covers a random square. We apply it to nine pictures, once before a cache and once after, and draw the
# changed pixels in orange.


# %%
def cover_a_square(pictures, seed):
    rng = np.random.default_rng(seed)

    @tf.numpy_function(Tout=tf.uint8)
    def cover(image):
        top, left = rng.integers(0, 18, size=2)
        image = image.copy()  # leave the stored picture as it is
        image[top : top + 10, left : left + 10] = 255
        return image

    return pictures.map(cover)


# %% draws=["cover, cache", "cache, cover", "{name}: epoch {n}"]
pictures = tf.data.Dataset.from_tensor_slices(wf.data.fashion()[0][::280])  # (9, 28, 28)
augmented = {
    "cover, cache": cover_a_square(pictures, seed=0).cache(),
    "cache, cover": cover_a_square(pictures.cache(), seed=1),
}
epochs = {f"{name}: epoch {n}": list(p) for name, p in augmented.items() for n in (1, 2)}
wf.show.images(
    epochs, originals=pictures, title="A cache after augmentation keeps the squares in one place"
)

# %% tags=["claim"]
assert np.array_equal(epochs["cover, cache: epoch 1"], epochs["cover, cache: epoch 2"])
assert not np.array_equal(epochs["cache, cover: epoch 1"], epochs["cache, cover: epoch 2"])

# %% [markdown]
# Seen alone, each of the top two rows looks well augmented. Only when you compare them do you see
# that the model gets the same pictures in every epoch. In the bottom two rows, the squares move.
#
# **Cache after the steps that are slow and always give the same result, and before every random
# step.**
#
# ### Exercise 03.3: put the steps in order
#
# `paths` is a dataset of file names, stored class by class, and `len(paths)` is their number.
# `load` turns one name into one picture, slowly. `augment` changes one picture at random. Both are
# ready for `map`, and the pictures fit in memory. Return a dataset of batches in which:
#
# - each picture is loaded only once, however many epochs run;
# - every epoch has a new, well mixed order, and new augmentations;
# - the next batch is prepared while the model trains, without relying on tf.data's default.


# %% tags=["exercise"]
def training_batches(paths, load, augment, batch_size):
    return ...


wf.check("03.3", training_batches)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# You need six steps. Sort them into those that may run once and those that must run in every
# epoch. `cache` stands between the two groups.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def training_batches(paths, load, augment, batch_size):
#     pictures = paths.map(load, num_parallel_calls=tf.data.AUTOTUNE).cache()
#     varied = pictures.shuffle(len(paths)).map(augment, num_parallel_calls=tf.data.AUTOTUNE)
#     return varied.batch(batch_size).prefetch(tf.data.AUTOTUNE)
# ```
#
# Lesson 02 suggested shuffling the file names, before loading. That is for data too large to
# cache. Here the cache would store that order.
#
# </details>

# %% [markdown]
# ## Recap
#
# Measure first. `wf.show.timeline(batches, step=my_step)` shows the loop's lane for any pipeline,
# with no spans needed. If the loop does not wait, a faster pipeline will gain you nothing.
#
# | The timeline shows | Remedy | Take care |
# |---|---|---|
# | reading and training take turns | `prefetch`, as the last step | the slower side still sets the pace |
# | one slow `map` | `num_parallel_calls` | computation needs free cores |
# | slow files, one after another | `interleave`, with `num_parallel_calls` | the order changes |
# | the same work in every epoch | `cache` | it goes before all random steps; on disk, it outlives your code |
#
# **The usual order is read, decode, `cache`, `shuffle`, augment, `batch`, `prefetch`.** TensorFlow's
# [performance guide](https://www.tensorflow.org/guide/data_performance) has more on each step.
#
# Our files were imitations. [Lesson 04](04_tf_data_from_files.ipynb) builds this pipeline on real
# ones, and trains a model with it.
