# %% [markdown]
# # 04. From files to a trained model
#
# So far our rows came from arrays and generators. Real pictures arrive as thousands of files, which
# must be read, decoded, mixed and augmented while the model trains. Several of those steps can go
# wrong with no error, and we will catch three that do.
#
# **We follow one folder of pictures all the way from the disk to `fit`.** It takes about 45 minutes. On
# the way you will decode files inside a pipeline, pack them into TFRecord shards, and write augmentation
# that you can reproduce.
#
# ![The pipeline from files to model, with this lesson's stages marked: read, order, transform and batch](figures/pipeline.svg#read,order,transform,batch)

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
from pathlib import Path
import keras
import numpy as np
import tensorflow as tf
from PIL import Image
from tqdm import tqdm
from tqdm.keras import TqdmCallback

# %% [markdown]
# ## How does a file become a tensor?
#
# First we need files. We save the 2,500 pictures of clothes from lesson 02 as PNG files, in the
# usual layout: one folder for each class. It all goes into a temporary folder, which is removed
# when the kernel shuts down.

# %%
scratch = tempfile.TemporaryDirectory()
root = Path(scratch.name)
for row, (image, label) in enumerate(zip(*wf.data.fashion())):
    (root / str(label)).mkdir(exist_ok=True)
    Image.fromarray(image).save(root / str(label) / f"{row:04}.png")

# %% [markdown]
# From here on we use only the files. A pipeline starts from their names, which take little memory,
# and each label comes from its folder's name. We sort the list because a file system may return the
# names in any order.

# %%
paths = sorted(root.glob("*/*.png"))
labels = [int(path.parent.name) for path in paths]
files = tf.data.Dataset.from_tensor_slices(([str(path) for path in paths], labels))
print(len(files), "files, from", paths[0].name, "to", paths[-1].name)

# %% [markdown]
# `decode` turns a file's bytes into pixels. `channels=1` asks for grey. A decoder cannot know a
# picture's size before it sees the file, so `ensure_shape` states it, and raises an error for any
# picture that differs.


# %%
def decode(png):
    return tf.ensure_shape(tf.io.decode_png(png, channels=1), [28, 28, 1])


# %% [markdown]
# Next, `load` reads one file and decodes it, and `map` applies that function to the dataset. Each
# element is a pair, and `map` passes its two parts as two arguments. **Start from file names, and load each file inside `map`.**
#
# **Predict:** we loop over all 2,500 files. How many times does the `print` in `load` run?
#
# - [ ] 2,500 times
#   Each file has to be loaded.
# - [ ] Never
#   You expect the pipeline to run outside Python altogether.
# - [ ] Once
#   TensorFlow might look at the function, and then manage without it.


# %%
def load(path, label):
    print("load got a", type(path).__name__)
    return decode(tf.io.read_file(path)), label


pictures = files.map(load)
print(sum(1 for _ in pictures), "pictures were loaded")

# %% [markdown] tags=["answer"]
# Once, and not for any of our files: what `load` got was a stand-in for a file name. Yet all 2,500
# pictures were loaded. The next section shows how.

# %% [markdown]
# Before going on, look at what comes out, with its labels:

# %% draws=["wf.data.FASHION_CLASSES"]
names = wf.data.FASHION_CLASSES
all_images, all_labels = next(iter(pictures.batch(2500)))
some_images, some_labels = all_images[::320], all_labels[::320]  # (8, 28, 28, 1) and (8,)
wf.show.images(
    {"every 320th": some_images},
    captions={"every 320th": [names[label] for label in some_labels]},
    title="The files decode to the right pictures, with the right labels",
)

# %% [markdown]
# ## What does `map` do with your function?
#
# The pictures are right. Could we have opened them with Pillow, the library that saved them?

# %%
with wf.raises(AttributeError):
    files.map(lambda path, label: Image.open(path.numpy()))

# %% [markdown]
# There is no file name to open, because `map` calls your function as soon as you build the pipeline.
# Your function gets a **symbolic tensor**, which has a type and a shape but no value. `map` notes the
# TensorFlow operations that are applied to it, and they form a **graph**. This is called
# [tracing](https://www.tensorflow.org/guide/function#tracing).

# %% [markdown]
# ![Python runs once, on a symbolic tensor, and its TensorFlow operations are recorded in a graph. Only the graph runs for each element](figures/tracing.svg)
#
# **It is the graph that runs for each element, and not your Python.** That is why `map` can use many
# cores at once. `print` is not a TensorFlow operation, so it is not in the graph. (`tf.print` is.)
#
# Lesson 03 used `tf.numpy_function`, which puts a call back to Python into the graph. Keep that for
# work that TensorFlow has no operation for.
#
# ## What if there are a million files?
#
# This pipeline opens one file for every picture. For a small dataset on a local disk that is fine,
# and you need nothing more. On a network disk, opening a small file can take far longer than
# reading it. **Where opening is slow, pack many pictures into each of a few large files.**
#
# A [TFRecord](https://www.tensorflow.org/tutorials/load_data/tfrecord) file is a sequence of byte
# strings, called **records**, which is read from start to end.
# Each record usually holds one `tf.train.Example`: a dictionary from names to lists of bytes,
# integers or floats. We store the PNG's own bytes, which are already compressed.


# %%
def to_record(path):
    example = tf.train.Example()
    example.features.feature["png"].bytes_list.value.append(path.read_bytes())
    example.features.feature["label"].int64_list.value.append(int(path.parent.name))
    return example.SerializeToString()


# %% [markdown]
# To read a record, you say which fields you expect, and their types: `tf.string` for bytes,
# `tf.int64` or `tf.float32`. The shape `[]` means a single value. **Write one record and read it back
# before you convert a million.**


# %%
def parse(record):
    fields = {
        "png": tf.io.FixedLenFeature([], tf.string),
        "label": tf.io.FixedLenFeature([], tf.int64),
    }
    example = tf.io.parse_single_example(record, fields)
    return decode(example["png"]), example["label"]


image, label = parse(to_record(paths[-1]))
print(names[label], "- same pixels:", np.array_equal(image[..., 0], Image.open(paths[-1])))

# %% [markdown]
# ### Exercise 04.1: somebody else's records
#
# A shop sends you records with two fields. `"photo"` holds a PNG, and `"price"` holds one float.
# The photos have many sizes. Most are in colour, but some are grey, and some have a fourth channel
# for transparency.
#
# Write a function for `map` that returns `(image, price)`. Every image must have the shape
# `(32, 32, 3)`, and `float32` values from 0 to 1. You will need
# `tf.image.resize(image, [height, width])`.


# %% tags=["exercise"]
def parse_photo(record):
    return ...


wf.check("04.1", parse_photo)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# The decoder converts a picture to as many channels as you ask for. `resize` returns floats, but
# does it change their range?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def parse_photo(record):
#     fields = {
#         "photo": tf.io.FixedLenFeature([], tf.string),
#         "price": tf.io.FixedLenFeature([], tf.float32),
#     }
#     example = tf.io.parse_single_example(record, fields)
#     image = tf.io.decode_png(example["photo"], channels=3)
#     return tf.image.resize(image, [32, 32]) / 255, example["price"]
# ```
#
# </details>

# %% [markdown]
# ## How do we shuffle what we can only read in order?
#
# We spread the records over ten files, called **shards**, so that several can be read at once. We
# write two sets: one from the sorted list of paths, in which the pictures come class by class, and one
# from a shuffled list.


# %%
def write_shards(paths, name, count=10):
    shards = [str(root / f"{name}-{index:02}.tfrecord") for index in range(count)]
    for shard, part in zip(shards, np.array_split(paths, count)):
        with tf.io.TFRecordWriter(shard) as writer:
            for path in part:
                writer.write(to_record(path))
    return shards


sorted_shards = write_shards(paths, "sorted")
mixed_shards = write_shards(np.random.default_rng(0).permutation(paths), "mixed")

# %% [markdown]
# A TFRecord file has no index, so we cannot jump to a random record. And data that needs shards is
# usually too large for a full shuffle buffer. So the reader mixes in three smaller ways: it
# shuffles the shards, interleaves four of them, and passes the records through a small buffer.

# %% [markdown]
# ![The reader shuffles the ten shards, takes records from four of them in turn, and passes those through a shuffle buffer of 200](figures/tfrecord_reader.svg)


# %%
def read_shards(shards, seed):
    order = tf.data.Dataset.from_tensor_slices(shards).shuffle(len(shards), seed=seed)
    records = order.interleave(
        tf.data.TFRecordDataset, cycle_length=4, num_parallel_calls=tf.data.AUTOTUNE
    )
    return records.shuffle(200, seed=seed).map(parse, num_parallel_calls=tf.data.AUTOTUNE)


# %% [markdown]
# **Predict:** the sorted shards were written class by class, and our reader mixes them in three ways.
# How many of the ten classes does an average batch of 32 hold?
#
# - [ ] One or two
#   The rows are stored class by class, and the buffer is small.
# - [ ] About five
#   The mixing is real, but none of it sees the whole dataset.
# - [ ] Nine or ten
#   The rows have been mixed in three ways.

# %% draws=["written sorted", "written shuffled"]
written = {"written sorted": sorted_shards, "written shuffled": mixed_shards}
wf.show.class_mix(
    {name: read_shards(shards, seed=0).batch(32) for name, shards in written.items()},
    names=names,
    title="The same reader on two sets of shards",
)

# %% [markdown] tags=["answer"]
# About five, against nine or ten from the shuffled shards. Each sorted shard holds one class, so the
# model meets four classes, then four others, and ends the epoch on the last two. Lesson 02 showed
# what such an order costs.
#
# **Shuffle once, before you write the shards.** The reader's mixing then only has to make each epoch
# differ from the last.

# %% [markdown]
# ## How do we augment inside the graph?
#
# In lesson 03 we covered a random square of each picture, in Python. Here is the same augmentation
# in TensorFlow operations, so that it can run in the graph. It makes the square, pads it with zeros
# to the picture's size, and lays it over the picture. `corner` is the square's top left pixel.
#
# We will try it on the eight pictures that we drew above, for two epochs.


# %% draws=["epoch {epoch}"]
def cover(image, corner):
    square = tf.fill([10, 10, 1], tf.constant(255, tf.uint8))
    return tf.maximum(image, tf.image.pad_to_bounding_box(square, corner[0], corner[1], 28, 28))


def two_epochs(rows):
    return {f"epoch {epoch}": [image for image, _ in rows] for epoch in (1, 2)}


eight = tf.data.Dataset.from_tensor_slices((some_images, some_labels))

# %% [markdown]
# **Predict:** NumPy draws the square's corner at random, and there is no cache. Over eight pictures
# and two epochs, how many different corners do we get?
#
# - [ ] One
#   The call of NumPy is written only once, and might run only once.
# - [ ] Two
#   You expect one draw for each epoch.
# - [ ] Eight
#   Each picture gets a draw, and the seed repeats them in the second epoch.
# - [ ] Sixteen
#   Every call of `rng.integers` gives new numbers.

# %%
rng = np.random.default_rng(1)
covered = eight.map(lambda image, label: (cover(image, rng.integers(0, 19, size=2)), label))
wf.show.images(two_epochs(covered), originals=some_images, title="Corners drawn by NumPy")

# %% tags=["claim"]
corner = np.random.default_rng(1).integers(0, 19, size=2)
for epoch_images in two_epochs(covered).values():
    assert np.array_equal(epoch_images, [cover(original, corner) for original in some_images])

# %% [markdown] tags=["answer"]
# One. **Inside `map`, NumPy draws once, during tracing**, and its result goes into the graph as a
# constant. Python's `random` behaves in the same way. Called on one picture outside `map`, the
# function works perfectly, so this mistake passes a quick test.

# %% [markdown]
# ## What does a global seed do inside `map`?
#
# TensorFlow has random operations of its own, such as `tf.random.uniform`. To make their draws
# reproducible, many training scripts set a seed at the top. `tf.random.set_seed` sets the **global
# seed**, from which TensorFlow's random operations derive their own. `keras.utils.set_random_seed`
# sets it too.
#
# **Predict:** a global seed is set, and each of eight rows draws a number from 0 to 18. What do
# two epochs give?
#
# - [ ] New numbers in each epoch
#   In lesson 02, a seeded `shuffle` gave a new order in every epoch.
# - [ ] The same eight numbers in both epochs
#   Each epoch starts the pipeline again, perhaps with its seed.
# - [ ] One number, sixteen times
#   You expect the draw to happen during tracing.

# %%
tf.random.set_seed(0)
draws = eight.map(lambda image, label: tf.random.uniform([], 0, 19, tf.int32))
for epoch in (1, 2):
    print(f"epoch {epoch}:", [int(draw) for draw in draws])
tf.random.set_seed(None)  # remove the global seed again

# %% [markdown] tags=["answer"]
# The same eight numbers twice. The operation is in the graph, so it draws for each element, but it
# starts afresh in each loop. **With a global seed, every epoch repeats the same draws.** If the rows come in a fixed order, every
# picture gets the same square for ever. A shuffle earlier in the pipeline hides most of the harm, but
# not its cause. Without the global seed the epochs differ, and then you cannot reproduce a run.

# %% [markdown]
# ## How do you give each row its own seed?
#
# Randomness can also travel through the pipeline as data. A **stateless** random operation takes a seed
# of two integers, and the same seed always gives the same result. It keeps no memory between calls.
# [TensorFlow's guide](https://www.tensorflow.org/guide/random_numbers#stateless_rngs) says more.
#
# `Dataset.random` supplies an endless stream of integers, and `batch(2)` makes seeds of them. With
# `rerandomize_each_iteration=True` it behaves like `shuffle`: each epoch gets different integers,
# and yet one `seed` fixes them for all the epochs.
#
# `zip` gives every row a seed of its own. An element is then `((image, label), seed)`, so the
# function for `map` takes two arguments: the row and its seed. From that seed, `stateless_uniform`
# draws two integers from 0 to 18, the corner.

# %% [markdown]
# ![zip pairs each row with a seed of two integers, and map makes an augmented row from each pair](figures/row_seeds.svg)


# %%
def cover_at_random(row, seed):
    image, label = row
    return cover(image, tf.random.stateless_uniform([2], seed, 0, 19, tf.int32)), label


def augment(rows, seed):
    seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).batch(2)
    paired = tf.data.Dataset.zip(rows, seeds)
    return paired.map(cover_at_random, num_parallel_calls=tf.data.AUTOTUNE)


# %% draws=["epoch 1", "epoch 2"]
first_run, second_run = two_epochs(augment(eight, seed=0)), two_epochs(augment(eight, seed=0))
wf.show.images(
    {
        "run 1, epoch 1": first_run["epoch 1"],
        "run 1, epoch 2": first_run["epoch 2"],
        "run 2, epoch 2": second_run["epoch 2"],
    },
    originals=some_images,
    title="Every epoch is new, and a second run repeats the first",
)

# %% tags=["claim"]
assert not np.array_equal(first_run["epoch 1"], first_run["epoch 2"])
assert all(np.array_equal(first_run[epoch], second_run[epoch]) for epoch in first_run)

# %% [markdown]
# The square moves from picture to picture and from epoch to epoch, and the lower two strips are equal.
# That holds in a parallel `map` too, since a row's seed does not depend on which thread reaches it
# first. **With a seed for each row, augmentation is new in every epoch and the same in every run.**
#
# ### Exercise 04.2: two random choices
#
# `rows` is a dataset of `(image, label)` pairs from a microscope, where no direction is special.
# Return such pairs in the same order, each image flipped at random from left to right, and
# independently from top to bottom. Every epoch must be new, and the same `seed` must give the same
# series of epochs.
#
# `tf.image.stateless_random_flip_left_right(image, seed)` flips half of the time, and so does
# `tf.image.stateless_random_flip_up_down`.


# %% tags=["exercise"]
def flipped(rows, seed):
    return ...


wf.check("04.2", flipped)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# A picture can come out in four ways. If both flips get the same seed, how many of the four will
# you see? Each row needs two seeds, which is four integers.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def flipped(rows, seed):
#     def flip(row, seeds):
#         image, label = row
#         image = tf.image.stateless_random_flip_left_right(image, seeds[:2])
#         return tf.image.stateless_random_flip_up_down(image, seeds[2:]), label
#
#     seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).batch(4)
#     return tf.data.Dataset.zip(rows, seeds).map(flip)
# ```
#
# `tf.random.split(seed, 2)` also makes two seeds out of one.
#
# </details>

# %% [markdown]
# ## Does it train?
#
# Now we join the parts: read, augment, batch, prefetch. One thing is missing. A TFRecord file does
# not say how many records it holds, so the dataset does not know its length. `fit` would work, but
# it could not show how much of the first epoch is left. `assert_cardinality` declares the length,
# and raises an error if an epoch turns out to have another.

# %%
rows = read_shards(mixed_shards, seed=0)
rows = rows.apply(tf.data.experimental.assert_cardinality(len(paths)))
batches = augment(rows, seed=0).batch(32).prefetch(tf.data.AUTOTUNE)
print(len(batches), "batches of images with the shape", batches.element_spec[0].shape)

# %% [markdown]
# `None` stands for the batch's size, since the last batch is short. The pixels are still `uint8`,
# a quarter of the size of floats, and the model's first layer rescales them. After each epoch we
# score 500 held-out pictures. **Augment only the training rows.**

# %%
layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(128, "relu")]
model = keras.Sequential([*layers, keras.layers.Dense(10, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
held_images, held_labels = wf.data.fashion("test")
held_out = (held_images[..., None], held_labels)  # (500, 28, 28, 1), like the batches
progress = TqdmCallback(verbose=0, tqdm_class=tqdm)  # one bar for all the epochs
history = model.fit(
    batches, epochs=8, validation_data=held_out, shuffle=False, verbose=0, callbacks=[progress]
).history

# %% tags=["nbval-ignore-output"] draws=["training, covered", "held out, whole"]
lines = {"training, covered": history["accuracy"], "held out, whole": history["val_accuracy"]}
wf.show.curves(lines, x="epoch", y="accuracy", style="{:.0%}", title="The model learns from shards")

# %% tags=["claim"]
assert max(history["val_accuracy"]) > 0.65

# %% [markdown]
# Guessing would score 10%, so the pictures and their labels have come through every step together.
# Do not be surprised if the training line is the lower one. Its pictures are partly covered, which
# is a harder task. And it is an average over the epoch, while the held-out score is taken at the
# end.
#
# ## Going further: what if the rows differ in length?
#
# Pictures can be resized to one shape. Sentences cannot. Here are 6,000 sentences from reviews,
# with each word replaced by a number from 1 upwards. `batch` refuses rows of different lengths:

# %%
words = tf.data.Dataset.from_tensor_slices(list(wf.data.reviews_en()["text"])).map(tf.strings.split)
sentences = words.map(lambda row: tf.strings.to_hash_bucket_fast(row, 999) + 1)
with wf.raises(tf.errors.InvalidArgumentError):
    list(sentences.take(32).batch(32))

# %% [markdown]
# `padded_batch` fills each row with zeros, called **padding**, up to the longest in its batch. They
# carry no information, but cost the model as much work as real words do.
#
# `bucket_by_sequence_length` sorts the rows into **buckets** by length, and batches each bucket on its
# own. It sends out a batch whenever a bucket has enough rows. The boundaries `[10, 20, 30]` make
# four buckets, the first for lengths below 10, and each bucket has its own batch size. The first
# argument is a function that gives an element's length. It is traced before any length is known, so
# it asks with the operation `tf.shape`.

# %% draws=["buckets"]
padded = {
    "padded_batch": sentences.padded_batch(32),
    "buckets": sentences.bucket_by_sequence_length(
        lambda ids: tf.shape(ids)[0], bucket_boundaries=[10, 20, 30], bucket_batch_sizes=[32] * 4
    ),
}
zeros = {}
for name, pipeline in padded.items():
    all_ids = np.concatenate([np.ravel(batch) for batch in pipeline])
    zeros[name] = np.mean(all_ids == 0)
wf.show.bars(zeros, axis="share that is padding", style="{:.0%}", title="Buckets need less padding")

# %% [markdown]
# **Rows of similar length need less padding.** Lesson 08 measures what that saving is worth.
#
# ### Exercise 04.3: buckets with labels
#
# `rows` is a dataset of `(ids, label)` pairs, both `int32`. Return padded batches of `batch_size`
# pairs, in three buckets: sentences of up to 8 words, of 9 to 16 words, and longer ones. Lose no
# row.
#
# In this vocabulary 0 is a real word, so pad with `pad_id`. The option `padding_values` takes one
# value for each part of a pair.


# %% tags=["exercise"]
def sentence_batches(rows, batch_size, pad_id):
    return ...


wf.check("04.3", sentence_batches)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# The length function now receives two arguments, as a function for `map` would. A boundary is the
# first length of the next bucket.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def sentence_batches(rows, batch_size, pad_id):
#     return rows.bucket_by_sequence_length(
#         lambda ids, label: tf.shape(ids)[0],
#         bucket_boundaries=[9, 17],
#         bucket_batch_sizes=[batch_size] * 3,
#         padding_values=(pad_id, 0),
#     )
# ```
#
# A label is a single number, so its padding value is never used.
#
# </details>

# %% [markdown]
# ## Recap
#
# **`map` runs your Python once, to record a graph.** Only TensorFlow's operations run for each element.
#
# | Step | With | The mistake to avoid |
# |---|---|---|
# | 1. Pack, if the files are many | `TFRecordWriter`, `tf.train.Example` | writing shards in sorted order |
# | 2. Read | `shuffle` the shards, `interleave`, `shuffle` the records | expecting this to mix sorted shards |
# | 3. Decode | `tf.io` operations in a parallel `map` | Python that needs a tensor's value |
# | 4. Augment | stateless operations, with seeds from `Dataset.random` | NumPy draws once; with a global seed, `tf.random` repeats in each epoch |
# | 5. Batch | `batch`, or padding and buckets; then `prefetch` | padding with a value that means something |
#
# That completes the tf.data track. [Lesson 05](05_dataset_and_dataloader.ipynb) builds the same
# kind of pipeline in PyTorch, where your Python does run for every row.
