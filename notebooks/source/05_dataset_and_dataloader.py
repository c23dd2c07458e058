# %% [markdown]
# # 05. Dataset and DataLoader
#
# You describe each customer review with eight numbers, and ask PyTorch for batches of eight
# reviews. Each batch has the shape `(8, 8)`, training runs without a warning, and the model learns
# nothing. Every review in your dataset is correct. The damage is done on the way from the dataset
# to the model.
#
# To find it, we take PyTorch's `DataLoader` apart, and see how single samples become a batch. You
# will write a `Dataset`, learn to say what a loader will make of it, and take over when that is not
# what your model needs. Allow about 40 minutes. No earlier lesson is needed.
#
# ![The pipeline from files to model, with this lesson's stages marked: read, order and batch](figures/pipeline.svg#read,order,batch)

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

import re
import numpy as np
import torch
from torch.utils.data import BatchSampler, DataLoader, Dataset, RandomSampler, default_collate
from tqdm import tqdm

# %% [markdown]
# ## What does a dataset have to do?
#
# A **sample** is one example, such as a review with its label. A PyTorch **dataset** answers two
# questions about its samples: how many are there, and what is sample number `index`? Start with
# five reviews of one word each, which we can follow by eye.


# %%
class Reviews(Dataset):
    def __init__(self, texts, names):
        self.texts, self.names = texts, names

    def __len__(self):
        return len(self.texts)

    def __getitem__(self, index):
        return self.texts[index], self.names[index]  # one sample, never a batch


# %%
texts = ["great", "awful", "superb", "dull", "fun"]
names = ["pos", "neg", "pos", "neg", "pos"]
five = Reviews(texts, names)
len(five), five[3]

# %% [markdown]
# **Anything with a length and an index is a dataset**, even a list. `__getitem__` runs only when a
# sample is asked for, so it could as well open a file, and the data need not fit in memory.
#
# A model trains on a **batch**, a group of samples for one step. The dataset knows nothing about
# batches. Making them is the job of a `DataLoader`. One loop over all the batches is an **epoch**.

# %%
for batch in DataLoader(five, batch_size=2):
    print(batch)

# %% [markdown]
# The first batch is not `[("great", "pos"), ("awful", "neg")]`. The texts have been put together,
# and so have the labels. To see why, we take the loader apart.
#
# ## What does a DataLoader do?
#
# It begins with numbers, before it touches any data. A **sampler** gives the indices of one epoch,
# in the order in which they will be used. A **batch sampler** cuts them into groups. (The seeded
# generator only makes your run match this page.)


# %%
def seeded(seed):
    return torch.Generator().manual_seed(seed)


order = list(RandomSampler(five, generator=seeded(0)))
groups = list(BatchSampler(order, batch_size=3, drop_last=False))
print("sampler:      ", order)
print("batch sampler:", groups)

# %% [markdown]
# For each group, the loader fetches the samples from the dataset, and then collates them. To
# **collate** is to merge a list of samples into one batch. Here is the first group, by hand:

# %%
indices = groups[0]
samples = [five[index] for index in indices]
batch = default_collate(samples)
wf.show.tiles(
    {"1. choose indices": [indices], "2. fetch samples": samples, "3. collate a batch": batch},
    color_by=lambda value: "text" if value in texts else "label" if value in names else "index",
    title="Collating turns three samples of two fields into two fields of three samples",
)

# %% [markdown]
# Each part of a sample is a **field**. Collating regroups the data by field, since a model wants
# all the inputs in one place and all the labels in another.
#
# Those three steps are the whole loader. Give it the same order, and it makes the same batches:

# %%
by_hand = [default_collate([five[index] for index in group]) for group in groups]
print("by hand:   ", by_hand)
print("DataLoader:", list(DataLoader(five, batch_size=3, sampler=order)))

# %% [markdown]
# **A loader chooses indices, fetches their samples, and collates them.** By default your own
# process does all three. With `num_workers=2`, two **worker** processes take turns at the fetching
# and collating, and the batches are the same. [Lesson 16](16_workers.ipynb) is about those.
#
# ![The sampler gives each worker a group of indices. The worker fetches those samples from the dataset and collates them, and the loop gets the batches in order](figures/sampler_workers_collate.svg)

# %% [markdown]
# ## What changes from epoch to epoch?
#
# You seldom build the samplers yourself. `shuffle=True` makes the loader use a `RandomSampler`, and
# `batch_size` and `drop_last` go to its `BatchSampler`.
# [PyTorch's guide](https://docs.pytorch.org/docs/stable/data.html) lists the other options. Five
# reviews do not fill batches of two, so `drop_last=True` leaves one out.
#
# **Predict:** this loader has a seed, and leaves out one of the five reviews. Over three epochs,
# which one?
#
# - [ ] Always the fifth, "fun"
#   `drop_last` drops the last, and that is the last one in the dataset.
# - [ ] A random one, the same each time
#   A seed is there to make a random result repeat.
# - [ ] A random one, which can change
#   Training would want a new order in each epoch.

# %%
loader = DataLoader(five, batch_size=2, shuffle=True, drop_last=True, generator=seeded(0))
for epoch in (1, 2, 3):
    seen = [text for batch_texts, _ in loader for text in batch_texts]
    print(f"epoch {epoch}: {seen}, left out {set(texts) - set(seen)}")

# %% [markdown] tags=["answer"]
# A random one, which can change. **Each loop asks the sampler for a new order.** The seed fixes the whole series
# of orders, and `drop_last` drops whatever comes last in each. In shuffled training that costs
# little. In evaluation it leaves samples unscored, so keep it off there.

# %% [markdown]
# ### Exercise 05.1: an epoch with equal classes
#
# Any list of indices can serve as a sampler, and an index may occur in it more than once. Suppose
# that one class is rare, and you want the model to meet it as often as the others.
#
# `labels` is a list with each sample's class. Return a list of indices in which every sample occurs
# at least once, and every class occurs exactly as often as the largest class does in `labels`. The
# order does not matter here.


# %% tags=["exercise"]
def balanced_indices(labels):
    return ...


wf.check("05.1", balanced_indices)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Collect the indices of each class in a list of its own. Go round and round each list until you
# have taken as many as the longest one holds.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def balanced_indices(labels):
#     members = {}
#     for index, label in enumerate(labels):
#         members.setdefault(label, []).append(index)
#     largest = max(len(group) for group in members.values())
#     return [group[turn % len(group)] for group in members.values() for turn in range(largest)]
# ```
#
# To train with it, pass `sampler=torch.utils.data.SubsetRandomSampler(indices)`, which shuffles the
# list in each epoch. The dataset itself does not change, and no sample is copied.
#
# </details>

# %% [markdown]
# ## What does the collate function receive?
#
# The function that merges samples into a batch is the **collate function**. It is `default_collate`, unless you
# pass your own as `collate_fn`. Whatever that function returns is the batch. So `collate_fn=list`
# shows us exactly what it was given. We store our reviews in three ways: as tuples, as dicts, and
# as bare strings. `next(iter(...))` takes a loader's first batch.

# %%
dicts = [{"text": text, "label": name} for text, name in zip(texts, names)]
for dataset in (five, dicts, texts):
    print(next(iter(DataLoader(dataset, batch_size=2, collate_fn=list))))

# %% [markdown]
# **A collate function always receives a list of samples, each exactly as `dataset[index]` returned
# it.** Nothing is wrapped, converted or added. If a sample is a bare string, it arrives as a bare
# string, with no label beside it. So print `dataset[0]` before you write a collate function.
#
# Now go back to the default function, and give the dicts to a loop that was written for pairs.
#
# **Predict:** each sample is a dict with a text and a label. What does `inputs` hold in the first
# turn of this loop?
#
# - [ ] The first three texts
#   A batch has two fields, and the texts come first.
# - [ ] One string
#   You expect Python to unpack something other than the fields.
# - [ ] Nothing: the loop raises an error
#   A dict is not a pair.

# %%
for inputs, labels in DataLoader(dicts, batch_size=3):
    print(f"inputs = {inputs!r}, labels = {labels!r}")

# %% [markdown] tags=["answer"]
# One string, `'text'`. The default function keeps the form of a sample, so from dicts it makes one
# dict, and unpacking a dict gives its keys. Write `for batch in loader`, and take each field by its
# key, as in `batch["text"]`.

# %% [markdown]
# ## What does the default do to each field?
#
# A model computes with **tensors**, which are PyTorch's arrays. A tensor's **dtype** is the type
# of its numbers. `default_collate` looks at the type of each field to decide whether to make a tensor,
# and with which dtype.

# %%
sample = {"int": 1, "float": 0.5, "str": "pos", "array": np.array([1, 2, 3], dtype="float32")}
for key, field in default_collate([sample, sample]).items():
    made = f"{field.dtype}, shape {tuple(field.shape)}" if torch.is_tensor(field) else field
    print(f"{key:5} -> {made}")

# %% [markdown]
# Arrays and tensors are **stacked**: they keep their dtype, and get a new first axis with one row
# for each sample. Integers become `int64`, which is what a loss wants for class ids.
#
# The other two need care. Python floats become `float64`, which is also NumPy's default, but a
# model's weights are `float32`. And strings stay strings, so each class name has to become a number
# first. A loss refuses our labels as they are. (`wf.raises` marks an error that we expect: it
# prints the message, and lets the notebook go on.)

# %%
_, labels = next(iter(DataLoader(five, batch_size=2)))
with wf.raises(TypeError):
    torch.nn.functional.cross_entropy(torch.zeros(2, 2), labels)

# %% [markdown]
# One common type is left: the plain list. Below, each of three samples is a list of three numbers.
# The first digit of a number tells you its sample.

# %%
lists = [[10, 11, 12], [20, 21, 22], [30, 31, 32]]
arrays = [np.array(row) for row in lists]

# %% [markdown]
# **Predict:** the samples are `[10, 11, 12]`, `[20, 21, 22]` and `[30, 31, 32]`. Which numbers are in
# `default_collate(lists)[0]`?
#
# - [ ] 10, 11 and 12
#   Row 0 of a batch is its first sample.
# - [ ] 10, 20 and 30
#   A list might be treated like a tuple.
# - [ ] All nine
#   The samples have one field, so the batch has one too.

# %% draws=["batch of arrays", "batch of lists"]
batches = {"batch of arrays": default_collate(arrays), "batch of lists": default_collate(lists)}
wf.show.tiles(
    {"samples": lists, **batches},
    color_by=lambda number: f"from sample {number // 10}",
    title="The same numbers, collated as arrays and as lists",
)

# %% [markdown] tags=["answer"]
# 10, 20 and 30: the first number of *every* sample. `default_collate` cannot tell `[10, 11, 12]`
# from `("great", "pos")`. It takes each position for a field, and regroups by field as always. A
# batch of lists is **transposed**, with rows and columns exchanged. It is also a list of three tensors, and
# not one tensor. **Numbers that belong together must be an array or a tensor.**

# %% [markdown]
# ### Exercise 05.2: a dataset that the default can collate
#
# `rows` is a list of equally long lists of Python numbers, and `names` has each row's class as a
# string. Complete the class, so that a plain `DataLoader` gives `(features, labels)` batches:
#
# - `features` is a `float32` tensor with one row for each sample;
# - `labels` is an `int64` tensor of class ids, which number the names alphabetically from 0.


# %% tags=["exercise"]
class Measurements(Dataset):
    def __init__(self, rows, names):
        self.rows, self.names = rows, names

    def __len__(self):
        return ...

    def __getitem__(self, index):
        return ...


wf.check("05.2", Measurements)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Work backwards from the batch. Which type of field is stacked and keeps its dtype? Which becomes
# `int64`? Build a dict from name to id once, in `__init__`.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# class Measurements(Dataset):
#     def __init__(self, rows, names):
#         self.rows, self.names = rows, names
#         self.ids = {name: number for number, name in enumerate(sorted(set(names)))}
#
#     def __len__(self):
#         return len(self.rows)
#
#     def __getitem__(self, index):
#         return torch.tensor(self.rows[index], dtype=torch.float32), self.ids[self.names[index]]
# ```
#
# Without `sorted`, the ids could change whenever Python restarts, since a set has no fixed order.
#
# </details>

# %% [markdown]
# ## What does a Hugging Face dataset give the loader?
#
# Real text often comes as a `Dataset` of Hugging Face's `datasets` library. Despite its name, that
# is another class: a table with named columns. But it has a length, and an index gives one row as a
# dict, so a `DataLoader` accepts it.

# %%
reviews = wf.data.reviews_en()
print(len(reviews), "reviews, with the classes", reviews.features["label"].names)
reviews[48]

# %% [markdown]
# We describe each review by how often it uses eight words. `map` calls a function on each row, and
# adds the dict that it returns as new columns. It runs once, now, and returns a new table. We want
# the counts to be stacked, so our function returns an array.

# %%
clues = ["great", "best", "love", "easy", "not", "no", "bad", "too"]


def count_clues(row):
    words = re.findall(r"\w+", row["text"].lower())
    return {"counts": np.array([words.count(clue) for clue in clues], dtype="float32")}


# %% [markdown]
# **Predict:** `count_clues` returns `counts` as a NumPy array. What type is that field when we read
# a row back from the table?
#
# - [ ] A Python list
#   The table may not keep the objects that it is given.
# - [ ] A NumPy array
#   That is what our function returned.
# - [ ] A PyTorch tensor
#   The table is made for feeding models.

# %%
counted = reviews.map(count_clues)
print(type(counted[48]["counts"]).__name__, counted[48]["counts"])

# %% [markdown] tags=["answer"]
# A list. The table stores its values in a format of its own, Apache Arrow. **By default, a Hugging Face
# dataset gives back lists where you put in arrays.** So our array is gone, and the default collate
# function will transpose the counts.

# %% [markdown]
# `filter` keeps the rows for which a function is true. We keep the reviews that use at least one of
# our words, since this small model can say nothing about the others. Then `train_test_split`
# shuffles the rows and sets some aside for validation, under the key `"test"`. With a seed, it
# chooses the same rows every time.

# %%
useful = counted.filter(lambda row: sum(row["counts"]) > 0)
parts = useful.train_test_split(test_size=0.2, seed=0)
train, validation = parts["train"], parts["test"]
len(useful), len(train), len(validation)

# %% [markdown]
# ## Why does the model learn nothing?
#
# Now we can reproduce the fault that opened this lesson. Here is what a plain loader makes of the
# counts of eight reviews:

# %%
field = next(iter(DataLoader(train, batch_size=8)))["counts"]
print(f"a {type(field).__name__} of {len(field)} tensors, with dtype {field[0].dtype}")

# %% [markdown]
# A model wants one tensor. The tempting repair is to join them with `torch.stack`, convert to
# `float32`, and check the shapes:


# %%
def patched(samples):
    batch = default_collate(samples)
    return torch.stack(batch["counts"]).float(), batch["label"]


shapes = [(tuple(x.shape), tuple(y.shape)) for x, y in DataLoader(train, 8, collate_fn=patched)]
print("first batch:", *shapes[0])
print("last batch: ", *shapes[-1])

# %% [markdown]
# The first batch looks right. Only the last, short one shows the truth: it still has eight rows,
# one for each *word*. Training would raise an error there, and `drop_last=True` makes that error go
# away. Now nothing complains, and every label is paired with the counts of one word across eight
# reviews. **A transposed batch has the right shape when the batch size equals the number of
# features.**
#
# ## How do you mend it?
#
# The usual cure is one call. **`with_format("torch")` makes a table give tensors in place of
# lists**, and the default collate function stacks those. It returns a new view of the table, and
# copies no data. [The library's guide](https://huggingface.co/docs/datasets/use_with_pytorch) has
# the details.

# %%
batch = next(iter(DataLoader(train.with_format("torch"), batch_size=3)))
print(batch["counts"], batch["label"], sep="\n")

# %% [markdown]
# Three reviews give three rows. **Test a loader with a batch size that equals no other size in your
# data**, so that each axis can be recognised.
#
# That is enough when the rows are equally long, and a dict is the batch that you want. Otherwise,
# write the collate function yourself. Our `collate` returns a pair, and `torch.tensor` reads a list of
# lists row by row:


# %%
def collate(samples):
    counts = torch.tensor([sample["counts"] for sample in samples], dtype=torch.float32)
    labels = torch.tensor([sample["label"] for sample in samples])
    return counts, labels  # shapes (rows, 8) and (rows,)


counts, labels = next(iter(DataLoader(train, batch_size=3, collate_fn=collate)))
torch.equal(counts, batch["counts"]), torch.equal(labels, batch["label"])

# %% [markdown]
# Both cures give the same numbers. What did the fault cost? We train the same one-layer model with
# `collate` and with `patched`, and record its mean loss in each epoch. With two classes, guessing
# gives a loss of about 0.69.


# %%
def losses_with(collate_fn):
    options = {"shuffle": True, "drop_last": True, "generator": seeded(0)}
    loader = DataLoader(train, 8, collate_fn=collate_fn, **options)
    weights = torch.zeros(8, 2, requires_grad=True)  # 8 words, 2 classes
    optimizer = torch.optim.SGD([weights], lr=0.05)
    losses = [0.0] * 4
    for epoch in tqdm(range(4)):
        for counts, labels in loader:
            loss = torch.nn.functional.cross_entropy(counts @ weights, labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses[epoch] += loss.item() / len(loader)
    return losses


# %%
wf.show.curves(
    {"one row for each review": losses_with(collate), "transposed": losses_with(patched)},
    x="epoch",
    y="training loss",
    title="On transposed batches, the model never does better than guessing",
)

# %% [markdown]
# Both runs had the same reviews, in the same order and in batches of the same shape. Only the
# collate function differs.
#
# ### Exercise 05.3: from a table to two loaders
#
# `table` is a Hugging Face `Dataset` with two columns: `scores`, a list of numbers, and `stars`,
# from 1 to 5. Leave out the rows with 3 stars. The label is 1 for more stars than that, and 0 for
# fewer. Return two loaders, `train, validation`, so that:
#
# - a batch is a pair of tensors: `float32` scores with one row for each sample, and `int64` labels;
# - `validation` has a quarter of the remaining rows, chosen at random but the same in every call;
# - each loader gives all of its rows in every epoch, and `train` gives them in a new order.


# %% tags=["exercise"]
def make_loaders(table, batch_size):
    return ...


wf.check("05.3", make_loaders)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Filter, then split, then make the loaders. The label can come from `map`, or from your collate
# function. A comparison gives `True` or `False`, and `int` turns that into a class id.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def scores_and_labels(samples):
#     scores = torch.tensor([sample["scores"] for sample in samples], dtype=torch.float32)
#     return scores, torch.tensor([int(sample["stars"] > 3) for sample in samples])
#
#
# def make_loaders(table, batch_size):
#     parts = table.filter(lambda row: row["stars"] != 3).train_test_split(test_size=0.25, seed=0)
#     train = DataLoader(parts["train"], batch_size, shuffle=True, collate_fn=scores_and_labels)
#     return train, DataLoader(parts["test"], batch_size, collate_fn=scores_and_labels)
# ```
#
# </details>

# %% [markdown]
# ## Going further: how does TensorFlow do the same?
#
# TensorFlow's loader is called `tf.data`. It needs no indices and no sampler. **In `tf.data`, samples
# flow through a chain of steps**, and each step takes over one job of the `DataLoader`. (Loading TensorFlow takes
# a few seconds.)

# %%
wf.setup("tensorflow")
import tensorflow as tf

columns = train[:]
stream = tf.data.Dataset.from_tensor_slices((columns["counts"], columns["label"]))
stream = stream.shuffle(len(train), seed=0)
stream = stream.batch(3, drop_remainder=True)

tf_counts, tf_labels = next(iter(stream))
print(len(stream), "batches of", tf_counts.shape, tf_counts.dtype.name, "and", tf_labels.shape)
print(len(DataLoader(train, 3, drop_last=True)), "batches from the DataLoader")

# %% [markdown]
# | Line | In PyTorch | Difference |
# |---|---|---|
# | `train[:]` | nothing | a slice of the table gives a dict of whole columns |
# | `from_tensor_slices` | the dataset | it makes tensors at once, so no list is left to transpose |
# | `shuffle(len(train))` | `shuffle=True` | it mixes samples and not indices, and holds that many in memory |
# | `batch(3)` | `batch_size=3` and `default_collate` | it takes no collate function |
# | `drop_remainder=True` | `drop_last=True` | only the name |
#
# [Lesson 01](01_tf_data_sources.ipynb) starts on `tf.data` from the beginning. The next lessons do
# not need it.

# %% [markdown]
# ## Recap
#
# A `DataLoader` takes indices from a sampler, fetches `dataset[index]` for each, and gives the list
# of those samples to a collate function. **The default collate function regroups the samples by
# field, and a field's type decides what it becomes.**
#
# | A field that is | Becomes | So |
# |---|---|---|
# | an array or a tensor | one tensor, with a row for each sample | make it `float32` yourself |
# | an `int` | an `int64` tensor | use it for class ids |
# | a `float` | a `float64` tensor | convert it for the model |
# | a string | a tuple or list of strings | turn class names into ids |
# | a dict or a tuple | the same fields, each collated | read a dict by key |
# | a list of numbers | a list of tensors, transposed | use an array, `with_format("torch")` or a `collate_fn` |
#
# Counting eight words throws most of a review away. [Lesson 06](06_tokenizers.ipynb) turns the
# whole text into numbers.
