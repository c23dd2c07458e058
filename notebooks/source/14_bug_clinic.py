# %% [markdown]
# # 14. The bug clinic
#
# So far, each lesson's title has told you what kind of mistake to expect. In your own project you
# get only a symptom: an error from deep inside a library, or a number that looks wrong.
#
# **How do you get from a symptom to its cause?** We work through one case together, in three steps.
# Then seventeen broken pipelines are yours to mend: six raise an error, and eleven raise nothing. Five
# are marked "TensorFlow", and you can skip those if you use only PyTorch. The last five need lessons
# 18 to 22, and can wait until you have taken those.
#
# Plan three or four sittings: about 20 minutes for the method, and 10 for each case.
#
# ![The pipeline from files to model, with every stage marked](figures/pipeline.svg#read,split,order,transform,batch,deliver,model)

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

# %% tags=["slow"]
import wellfed as wf

wf.setup("torch", "tensorflow")

import io
import keras
import numpy as np
import pandas as pd
import tensorflow as tf
import torch
from PIL import Image
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from transformers import AutoTokenizer, BertForSequenceClassification
from transformers import GPT2Config, GPT2LMHeadModel, RobertaConfig, RobertaModel

# %% [markdown]
# ## What does the symptom tell you?
#
# A colleague has moved a project from BERT to RoBERTa, a similar model. Now a review's score changes
# a little from one run to the next. Their collate function has worked for a year.
#
# First make the case small. An untrained model and two rows, one short and one long, are enough.


# %%
def collate(rows, pad_id):
    fields = {name: [torch.tensor(row[name]) for row in rows] for name in rows[0]}
    return {
        name: pad_sequence(values, batch_first=True, padding_value=pad_id)
        for name, values in fields.items()
    }


# %%
torch.manual_seed(0)
roberta = RobertaModel(RobertaConfig(vocab_size=20, hidden_size=48, num_hidden_layers=1)).eval()
pad_id = roberta.config.pad_token_id
short = {"input_ids": [0, 7, 2], "attention_mask": [1, 1, 1]}
long = {"input_ids": [0, 5, 9, 8, 6, 2], "attention_mask": [1, 1, 1, 1, 1, 1]}


# %% [markdown]
# Step 1: **Read the symptom: find when it happens, and when it does not.** Between two runs, a
# shuffle gives each review new neighbours. So we compare a row's output alone with its output in a
# batch, and change one thing at a time.


# %%
def is_unchanged(rows, collate):
    alone = roberta(**collate(rows[:1], pad_id)).pooler_output[0]  # the first row's summary
    together = roberta(**collate(rows, pad_id)).pooler_output[0]
    return torch.allclose(alone, together, atol=1e-5)


# %% [markdown]
# **Predict:** a review's score depends on its batch. When does a row's output differ from its output
# alone?
#
# - [ ] Beside any other row
#   You suspect that the model mixes the rows of a batch.
# - [ ] Beside a row of another length
#   You suspect the step that gives the two rows one shape.
# - [ ] Only beside a longer row
#   You suspect something that is done to one row, and not to the other.

# %%
print("long beside short, unchanged: ", is_unchanged([long, short], collate))
print("short beside short, unchanged:", is_unchanged([short, short], collate))
print("short beside long, unchanged: ", is_unchanged([short, long], collate))

# %% [markdown] tags=["answer"]
# Only beside a longer row, and a longer neighbour means padding. Three small runs have narrowed the
# search from a whole project to one step.

# %% [markdown]
# ## What is in the batch?
#
# Step 2: **Look at a batch that shows the symptom.** Before you print it, say what it should hold,
# since a wrong value looks like any other until you expect a different one. Four questions find
# most faults:
#
# | Ask | With |
# |---|---|
# | Are the shapes and dtypes what the model takes? | `.shape`, `.dtype` |
# | Are the values in range? | `.min()`, `.max()`, `.unique()` |
# | Do the fields of one row agree? | that row of each field, one above the other |
# | Does the row still mean what it meant? | `tokenizer.decode`, or the picture beside its label |


# %% draws=["{n} (pad)", "{pad_id} (pad)", "padding", "attend to this token", "skip this token"]
def show_first_row(batch, title):
    tokens = [f"{n} (pad)" if n == pad_id else str(n) for n in batch["input_ids"][0].tolist()]
    meanings = {f"{pad_id} (pad)": "padding", 1: "attend to this token", 0: "skip this token"}
    rows = {"input_ids": tokens, "attention_mask": batch["attention_mask"][0]}
    return wf.show.tiles(rows, color_by=meanings.get, title=title)


# %% [markdown]
# Here the third question is the one to ask. The mask should be 1 under the text, and 0 elsewhere.

# %% draws=["The mask tells the model to attend to the padding"]
batch = collate([short, long], pad_id)
show_first_row(batch, "The mask tells the model to attend to the padding")

# %% [markdown]
# The function pads every field with the pad token's id. BERT's is 0, which happens to suit the mask
# too. RoBERTa's is 1, and in a mask that means "attend to this token". Each field needs its own value.


# %% draws=["Now the mask ends where the text ends"]
def mended_collate(rows, pad_id):
    return wf.Collate(pad={"input_ids": pad_id, "attention_mask": 0})(rows)


mended = mended_collate([short, long], pad_id)
show_first_row(mended, "Now the mask ends where the text ends")

# %% [markdown]
# **A repair is finished only when the test that showed the symptom passes.**

# %%
print("short beside long, unchanged:", is_unchanged([short, long], mended_collate))

# %% [markdown]
# ## Which check should you ask?
#
# You can read six numbers by eye, but not 16 rows of 500. Step 3: **Let a check look at the rest.**
# `wf.check_inputs` compares a batch with a transformers model. Give it the tokenizer too, when you
# have one. Here are the faulty batch and the mended one:

# %%
print(wf.check_inputs(batch, roberta), wf.check_inputs(mended, roberta), sep="\n\n")

# %% [markdown]
# **Before you trust an "ok", read what was "checked" and what was "skipped".** These lines say what
# the check read, and what it could not judge. So far it has only applied rules. With `run=True` it
# also runs the model, if the rules find no error, and makes the comparison that we made by hand:

# %%
wf.check_inputs(mended, roberta, run=True)

# %% [markdown]
# Some faults are in no single batch. Every batch below is valid, and yet a model would learn from
# them for only one epoch. `wf.audit` reads two whole epochs of a `DataLoader`, a `tf.data.Dataset`
# or any other source of batches, and compares them. If your loop makes a new loader for each epoch,
# give it a function from the epoch's number to that loader.

# %%
batches = (mended_collate([row], pad_id) for row in (short, long))
wf.audit(batches)

# %% [markdown]
# The "skipped" lines show how much this audit left open, and what it would need.
#
# With `check_labels` from [lesson 13](13_label_validation_on_gpu.ipynb), that makes three checks.
# Each reads one stage of the pipeline. If not even a batch can be made, look at single rows.
#
# ![Four places to look: one row, one batch, the inputs of the loss, and two epochs. The last three each have a check](figures/where_to_look.svg)

# %% [markdown]
# **If you have a training loop and no suspect, run it under `wf.watch()`.** You met it in
# [lesson 12](12_device_side_assert.ipynb). It applies the three checks to what the loop really uses.
# This loop raises nothing, and has two faults from earlier lessons.

# %%
pictures, classes = map(torch.from_numpy, wf.data.fashion())
rows = torch.utils.data.TensorDataset(pictures.flatten(1) / 255, classes)
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(784, 10), torch.nn.Softmax(dim=1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
with wf.watch() as watched:
    for x, y in DataLoader(rows, batch_size=50):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()

# %% tags=["claim"]
assert [found.code for found in watched.report.findings] == ["outputs-not-logits", "class-runs"]

# %% [markdown]
# `check_labels` found the softmax in the first step, and `audit` found the missing shuffle when the
# loop ended. The loop ran on, since `watch` stops a program only for what would assert on a GPU. It
# has no rules of its own, so it misses whatever the three checks miss.

# %% [markdown]
# The symptom tells you where to start.
#
# | The symptom is | Ask |
# |---|---|
# | in the loss: an error there, or a model that hardly learns | `wf.check_labels(outputs, labels, loss=loss)` |
# | in a transformers model, which includes its own loss | `wf.check_inputs(batch, model, tokenizer)` |
# | in the replies to a batch of prompts | `wf.check_inputs(batch, model, tokenizer, generate=True)` |
# | in the whole run: epochs, order, or a score at chance or too good | `wf.audit(train, validation)` |
# | somewhere in a training loop, or only after many steps | `with wf.watch():`, or `wellfed watch train.py` for a script |
#
# A score is "at chance" when guessing would do as well: 10%, for ten equal classes. Always pass
# the loss that you train with; a compiled Keras model keeps it in `model.loss`.
#
# The cases share some data, a small BERT, and an untrained GPT-2 with a vocabulary of 30 tokens.

# %%
NAME = "google/bert_uncased_L-2_H-128_A-2"
tokenizer = AutoTokenizer.from_pretrained(NAME)
reviews = wf.data.reviews_en()
images, labels = wf.data.fashion()
test_images, test_labels = wf.data.fashion("test")


# %%
def new_bert():
    torch.manual_seed(0)
    return BertForSequenceClassification.from_pretrained(NAME)


def new_gpt2():
    torch.manual_seed(0)
    sizes = {"vocab_size": 30, "n_embd": 32, "n_layer": 1, "n_head": 2}
    return GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))


# %% [markdown]
# Try all three checks on one more fault. This collate function swaps the labels of all reviews, so
# that "positive" means negative.


# %%
def swapped(rows):
    inputs = tokenizer([row["text"] for row in rows], padding=True, return_tensors="pt")
    return {**inputs, "labels": torch.tensor([1 - row["label"] for row in rows])}


# %% [markdown]
# **Predict:** every positive review is labelled negative, and every negative one positive. Which
# check reports it?
#
# - [ ] `check_labels`
#   The fault is in the labels, and it sees them beside the outputs.
# - [ ] `check_inputs`
#   It has the tokenizer, so it can read the text.
# - [ ] `audit`
#   It sees every row, twice.
# - [ ] None
#   You expect the batches to look like any others.

# %%
torch.manual_seed(0)
loader = DataLoader(reviews.select(range(200)), batch_size=8, shuffle=True, collate_fn=swapped)
batch, bert = next(iter(loader)), new_bert()
print("check_labels:", wf.check_labels(bert(**batch).logits, batch["labels"]), sep="\n")
print("\ncheck_inputs:", wf.check_inputs(batch, bert, tokenizer), sep="\n")
print("\naudit:", wf.audit(loader), sep="\n")

# %% [markdown] tags=["answer"]
# None of them. A check knows what a model can take, and not what your data means. Only reading a
# review beside its label shows this fault. **A clean report never replaces looking.** For the
# same reason, a report's "Fix" is the usual one, and you must judge whether it suits your data.

# %% [markdown]
# ## What is behind the error?
#
# Each case has a broken function, such as `case_1`, and shows its symptom. Add a cell below it, and
# follow the three steps. Then copy the function's body into `mended_1`, and repair it there. The
# cases reuse names such as `batch`, so run a case's cell again before you examine it.
#
# Name the cause yourself before you run a check. Each hint says where to look, and each solution
# says which check would have confirmed it. **A repair must keep the data right, and not only end the
# error.**

# %% [markdown]
# ### Exercise 14.1: short documents work, and long ones do not
#
# BERT reads at most `limit` tokens, so this function spreads a document over as few rows as it can.
# Each row starts with `[CLS]` and ends with `[SEP]`, and each token of the text appears once.


# %%
def case_1(tokenizer, text, limit):
    ids = tokenizer(text, add_special_tokens=False)["input_ids"]
    pieces = [ids[start : start + limit] for start in range(0, len(ids), limit)]
    rows = [[tokenizer.cls_token_id, *piece, tokenizer.sep_token_id] for piece in pieces]
    return tokenizer.pad({"input_ids": rows}, return_tensors="pt")


with wf.raises(RuntimeError):
    for count in (5, 60):
        batch = case_1(tokenizer, " ".join(reviews[:count]["text"]), limit=512)
        new_bert()(**batch)
        print(f"a document of {count} sentences works")


# %% tags=["exercise"]
def mended_1(tokenizer, text, limit):
    return ...


wf.check("14.1", mended_1)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Print `batch["input_ids"].shape`. How wide did you expect a row to be? Then decode the first and
# last few tokens of row 0, and see which of them the text did not have.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_1(tokenizer, text, limit):
#     ids = tokenizer(text, add_special_tokens=False)["input_ids"]
#     room = limit - 2
#     pieces = [ids[start : start + room] for start in range(0, len(ids), room)]
#     rows = [[tokenizer.cls_token_id, *piece, tokenizer.sep_token_id] for piece in pieces]
#     return tokenizer.pad({"input_ids": rows}, return_tensors="pt")
# ```
#
# The special tokens take positions too.
# `wf.check_inputs(batch, new_bert(), tokenizer)` reports the width.
#
# </details>

# %% [markdown]
# ### Exercise 14.2: training stops after some good steps (TensorFlow)
#
# This pipeline gives shuffled batches of pictures with one-hot labels, for Keras's categorical loss.
# It should work for any number of classes. They are numbered from 0, and `labels` holds all of them.
# Zeros stand in for the model's outputs.


# %%
def case_2(images, labels):
    def encode(x, y):
        return x, tf.one_hot(y, tf.cast(tf.reduce_max(y), tf.int32) + 1)

    rows = tf.data.Dataset.from_tensor_slices((images, labels))
    return rows.shuffle(len(rows), seed=0).batch(32).map(encode)


loss = keras.losses.CategoricalCrossentropy(from_logits=True)
steps = 0
with wf.raises(ValueError):
    for x, y in case_2(images, labels):
        outputs = tf.zeros((len(x), 10))  # (rows, classes)
        loss(y, outputs)
        steps += 1
print("good steps:", steps)


# %% tags=["exercise"]
def mended_2(images, labels):
    return ...


wf.check("14.2", mended_2)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# `y` still holds the labels that failed. Compare `y.shape` with `outputs.shape`, and count each
# class with `tf.reduce_sum(y, axis=0)`. What is special about this batch?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_2(images, labels):
#     classes = int(labels.max()) + 1
#     rows = tf.data.Dataset.from_tensor_slices((images, labels))
#     return rows.shuffle(len(rows)).batch(32).map(lambda x, y: (x, tf.one_hot(y, classes)))
# ```
#
# The width came from each batch, and one batch happened to lack the last class.
# `wf.check_labels(outputs, y, loss=loss)` reports the two widths.
#
# </details>

# %% [markdown]
# ### Exercise 14.3: "index out of range in self"
#
# Two people speak in turn. This function makes their conversation one row, in which
# `token_type_ids` tell BERT who is speaking. The tokenizer is the model's own, with no added tokens.


# %%
def case_3(tokenizer, turns):
    ids, types = [tokenizer.cls_token_id], [0]
    for number, turn in enumerate(turns):
        piece = tokenizer(turn)["input_ids"][1:]
        ids += piece
        types += [number] * len(piece)
    return {"input_ids": torch.tensor([ids]), "token_type_ids": torch.tensor([types])}


batch = case_3(tokenizer, ["Was it good?", "Very.", "And the ending?", "Too long."])
with wf.raises(IndexError):
    new_bert()(**batch)


# %% tags=["exercise"]
def mended_3(tokenizer, turns):
    return ...


wf.check("14.3", mended_3)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Some field is used as an index, and the error does not say which. Print each field's `max()`. Then
# print `new_bert().bert.embeddings`, which gives the size of each table. How many speakers are
# there?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_3(tokenizer, turns):
#     ids, types = [tokenizer.cls_token_id], [0]
#     for number, turn in enumerate(turns):
#         piece = tokenizer(turn)["input_ids"][1:]
#         ids += piece
#         types += [number % 2] * len(piece)
#     return {"input_ids": torch.tensor([ids]), "token_type_ids": torch.tensor([types])}
# ```
#
# The field counted turns, and BERT's table for it has only two rows.
# `wf.check_inputs(batch, new_bert(), tokenizer)` names the field.
#
# </details>

# %% [markdown]
# ### Exercise 14.4: "Target 255 is out of bounds"
#
# A model gives each pixel of a microscope image one of two classes: 0 for the background, and 1 for
# a nucleus. The function turns a picture of the right answer into a batch of labels. Below, larger
# pixel values are drawn darker.

# %%
cells, nuclei = wf.data.nuclei()
mask = Image.fromarray(nuclei[:128, :128] > 0).convert("L")
wf.show.images(
    {"one example": [cells[:128, :128], np.array(mask)]},
    captions={"one example": ["image", "mask"]},
    title="The model should find the nuclei",
)


# %%
def case_4(mask):
    return torch.tensor(np.array(mask)).long()[None]


loss = torch.nn.CrossEntropyLoss()
outputs, targets = torch.zeros(1, 2, 128, 128), case_4(mask)
with wf.raises(IndexError):
    loss(outputs, targets)


# %% tags=["exercise"]
def mended_4(mask):
    return ...


wf.check("14.4", mended_4)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Look at `targets.unique()`, and find each value in the picture of the mask. The usual advice for
# this error is to ignore 255. What would be left to learn here?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_4(mask):
#     return torch.tensor(np.array(mask) > 0).long()[None]
# ```
#
# A picture file stores a two-colour mask as 0 and 255.
# `wf.check_labels(outputs, targets, loss=loss)` finds the 255, and the picture tells you what it
# means.
#
# </details>

# %% [markdown]
# ### Exercise 14.5: the pictures have one size, and will not make a batch (TensorFlow)
#
# `files` holds the contents of PNG files from several sources. All have the same height and width.
# The model takes batches of four colour pictures, of shape `(4, height, width, 3)`, with pixels from
# 0 to 255.

# %%
files = []
for image, mode in zip(test_images, ["RGB"] * 6 + ["L", "RGB"]):
    file = io.BytesIO()
    Image.fromarray(image).convert(mode).save(file, "PNG")
    files.append(file.getvalue())


# %%
def case_5(files):
    return tf.data.Dataset.from_tensor_slices(files).map(tf.io.decode_png).batch(4)


with wf.raises(tf.errors.InvalidArgumentError):
    for pictures in case_5(files):
        print("a batch of shape", pictures.shape)


# %% tags=["exercise"]
def mended_5(files):
    return ...


wf.check("14.5", mended_5)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# No batch can be made, so look at the rows: `[tf.io.decode_png(file).shape for file in files]`.
# Which one differs, and on which axis? Then read
# [the options of `decode_png`](https://www.tensorflow.org/api_docs/python/tf/io/decode_png).
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_5(files):
#     contents = tf.data.Dataset.from_tensor_slices(files)
#     return contents.map(lambda file: tf.io.decode_png(file, channels=3)).batch(4)
# ```
#
# A grey file has one channel, and one with transparency has four. `padded_batch` would end the
# error too, but its zeros would turn a grey picture red.
#
# </details>

# %% [markdown]
# ### Exercise 14.6: yesterday's code fails on today's spreadsheet
#
# The function reads the text of a CSV file. It should return the reviews that have a label, exactly
# as they were written, and a tensor of their class ids.


# %%
def case_6(table):
    frame = pd.read_csv(io.StringIO(table))
    return frame["text"].tolist(), torch.tensor(frame["label"].tolist())


table = "text,label\nA joy,1\nDull,0\nToo long,0\nNot sure,\nLoved it,1\n"
texts, targets = case_6(table)
batch = {**tokenizer(texts, padding=True, return_tensors="pt"), "labels": targets}
with wf.raises(ValueError):
    new_bert()(**batch)


# %% tags=["exercise"]
def mended_6(table):
    return ...


wf.check("14.6", mended_6)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Print `targets` and its dtype, and find each value's line in `table`. Why are the labels floats?
# When you leave rows out, remember that a review may be the single word "None".
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_6(table):
#     frame = pd.read_csv(io.StringIO(table), dtype=str, keep_default_na=False)
#     frame = frame[frame["label"] != ""]
#     return frame["text"].tolist(), torch.tensor([int(label) for label in frame["label"]])
# ```
#
# One empty cell became NaN, which made the whole column float. Given floats, the model assumes that
# a row can have several classes at once. It keeps that setting, so load it again after the repair.
# `wf.check_inputs(batch, new_bert(), tokenizer)` points to the labels.
#
# </details>

# %% [markdown]
# ## What if there is no error?
#
# The next six pipelines run to the end. No traceback points anywhere, so step 1 matters more. **With
# no error, say what you expected, and how the result differs.**

# %% [markdown]
# ### Exercise 14.7: a Keras model hardly learns (TensorFlow)
#
# In lesson 02, a one-layer model got well over half of the test pictures right after two epochs.
# This one has the same data, shuffled beforehand so that the run can be repeated. The function
# returns a compiled model. The labels are class ids.


# %%
def case_7(classes):
    layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten()]
    start = keras.initializers.GlorotUniform(seed=0)
    model = keras.Sequential([*layers, keras.layers.Dense(classes, kernel_initializer=start)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(), metrics=["accuracy"])
    return model


# %% tags=["nbval-ignore-output"]
model, order = case_7(10), np.random.default_rng(0).permutation(len(labels))
model.fit(images[order], labels[order], epochs=2, shuffle=False, verbose=0)
accuracy = model.evaluate(test_images, test_labels, verbose=0)[1]
print(f"test accuracy: {accuracy:.0%}")

# %% tags=["claim"]
assert accuracy < 0.45


# %% tags=["exercise"]
def mended_7(classes):
    return ...


wf.check("14.7", mended_7)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Look at what the loss receives. Print `model(images[:2])`: are those logits, or probabilities?
# Then print `model.loss.get_config()`. Which of the two does the loss expect?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_7(classes):
#     layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten()]
#     model = keras.Sequential([*layers, keras.layers.Dense(classes)])
#     loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
#     model.compile("adam", loss, metrics=["accuracy"])
#     return model
# ```
#
# Unlike PyTorch's, Keras's cross-entropy expects probabilities by default. A softmax at the end of
# the model is the other repair.
# `wf.check_labels(model(images[:8]), labels[:8], loss=model.loss)` reports the mismatch.
#
# </details>

# %% [markdown]
# ### Exercise 14.8: some rows are never trained on
#
# The training loop calls this function at the start of each epoch, counting from 0. Every batch
# must have exactly 16 rows, and the same epoch number must always give the same batches, so that a
# run can be repeated. A row may miss one epoch, but not all twenty.


# %%
def case_8(dataset, epoch):
    generator = torch.Generator().manual_seed(0)
    return DataLoader(dataset, batch_size=16, shuffle=True, drop_last=True, generator=generator)


dataset, seen = torch.arange(110), set()
for epoch in range(20):
    seen.update(*(rows.tolist() for rows in case_8(dataset, epoch)))
print(f"after 20 epochs, {len(dataset) - len(seen)} of {len(dataset)} rows were never seen")


# %% tags=["exercise"]
def mended_8(dataset, epoch):
    return ...


wf.check("14.8", mended_8)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# One epoch cannot show this, so compare two. Print `next(iter(case_8(dataset, epoch)))` for epochs
# 0 and 1. What did you expect? And which rows does `drop_last` drop?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_8(dataset, epoch):
#     generator = torch.Generator().manual_seed(epoch)
#     return DataLoader(dataset, batch_size=16, shuffle=True, drop_last=True, generator=generator)
# ```
#
# Each epoch started from the same seed, so the same rows always came last.
# `wf.audit(lambda epoch: case_8(dataset, epoch))` compares the epochs for you.
#
# </details>

# %% [markdown]
# ### Exercise 14.9: the loss is NaN, but only sometimes
#
# A language model should learn every token of an answer, and none of the prompt before it. Both are
# lists of ids, and the row may hold `limit` tokens. An answer is always shorter than that, and
# already has its end token, here 0. The end of a prompt matters most, and the model should see as
# much of it as possible.


# %%
def case_9(prompt, answer, limit):
    ids = prompt + answer
    targets = [-100] * len(prompt) + answer
    return {"input_ids": torch.tensor([ids[:limit]]), "labels": torch.tensor([targets[:limit]])}


for prompt in ([4, 9], [8, 3, 5, 7, 4, 9], [6, 2, 8, 3, 5, 7, 4, 9]):
    batch = case_9(prompt, answer=[21, 22, 0], limit=8)
    print(f"prompt {prompt}: loss {new_gpt2()(**batch).loss:.1f}")


# %% tags=["exercise"]
def mended_9(prompt, answer, limit):
    return ...


wf.check("14.9", mended_9)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# For each of the three prompts, print `input_ids` above `labels`, and count the labels that are not
# -100. There should be three. The second prompt's loss is a number, but is its row right?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_9(prompt, answer, limit):
#     ids = prompt + answer
#     targets = [-100] * len(prompt) + answer
#     return {"input_ids": torch.tensor([ids[-limit:]]), "labels": torch.tensor([targets[-limit:]])}
# ```
#
# The cut removed the answer, and a mean over no labels is NaN. Skipping the NaN steps would have
# left the answers that were only partly cut.
# `wf.check_inputs(batch, new_gpt2())` reports a batch with nothing to learn.
#
# </details>

# %% [markdown]
# ### Exercise 14.10: the accuracy is at chance, whatever the model (TensorFlow)
#
# The next two cases use a model with no settings to get wrong, a
# [nearest-neighbour classifier](https://scikit-learn.org/stable/modules/neighbors.html). It answers
# with the label of the most similar training picture. `score` trains it on some batches, and tests it on others. It
# returns the mean of the classes' accuracies, so that a rare class counts as much as a common one.


# %%
def arrays(batches):
    x, y = (np.concatenate(part) for part in zip(*batches))
    return x.reshape(len(x), -1).astype("float64"), y


def score(train, test):
    x, y = arrays(test)
    return balanced_accuracy_score(y, KNeighborsClassifier(1).fit(*arrays(train)).predict(x))


print(f"trained on the plain arrays: {score([(images, labels)], [(test_images, test_labels)]):.0%}")

# %% [markdown]
# This pipeline should do as well. It gives `(pixels, labels)` batches, in a new order in each epoch,
# with the pixels scaled to between 0 and 1. It shuffles only once, after pairing.


# %%
def case_10(images, labels):
    rows = tf.data.Dataset.from_tensor_slices((images, labels)).shuffle(len(labels), seed=0)
    pixels = rows.map(lambda image, label: tf.cast(image, tf.float32) / 255)
    targets = rows.map(lambda image, label: label)
    return tf.data.Dataset.zip(pixels, targets).batch(32)


accuracy = score(case_10(images, labels), [(test_images / 255, test_labels)])
print(f"trained on the pipeline: {accuracy:.0%}")


# %% tags=["exercise"]
def mended_10(images, labels):
    return ...


wf.check("14.10", mended_10)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Take one batch, `x, y = next(iter(case_10(images, labels)))`, and look at its pictures beside
# their labels:
# `wf.show.images({"batch": x[:8]}, captions={"batch": y[:8].numpy()}, title="One batch")`.
# `wf.data.FASHION_CLASSES` has the names. A dataset is a recipe. How many times does one epoch run
# the recipe `rows`?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_10(images, labels):
#     rows = tf.data.Dataset.from_tensor_slices((images, labels)).shuffle(len(labels))
#     return rows.map(lambda image, label: (tf.cast(image, tf.float32) / 255, label)).batch(32)
# ```
#
# Each branch ran the shuffle for itself, and drew an order of its own. Keep a pair in one element.
# `wf.audit(case_10(images, labels))` sees a picture change its label between epochs.
#
# </details>

# %% [markdown]
# ### Exercise 14.11: excellent in validation, and poor in use (TensorFlow)
#
# The task is to tell shirts (class 1) from T-shirts (class 0), with one shirt to ten T-shirts.
# The function returns `train, validation`, as batches. Training should see the two classes about
# equally often, and about a fifth of the pictures should be held out. The repair will make
# validation honest, and not the model better.

# %%
chosen = [*range(250), *range(1500, 1525)]  # 250 T-shirts and 25 shirts
new = np.isin(test_labels, [0, 6])
tops, is_shirt = images[chosen], (labels[chosen] == 6).astype(int)
new_tops = [(test_images[new], (test_labels[new] == 6).astype(int))]


def shuffled_batches(x, y):
    return tf.data.Dataset.from_tensor_slices((x, y)).shuffle(len(y), seed=0).batch(32)


# %% draws=["validation", "new pictures"]
def case_11(images, labels):
    rows = np.repeat(np.arange(len(labels)), np.where(labels == 1, 10, 1))
    held_out, kept = np.split(np.random.default_rng(0).permutation(rows), [len(rows) // 5])
    return [shuffled_batches(images[part], labels[part]) for part in (kept, held_out)]


train, validation = case_11(tops, is_shirt)
scores = {"validation": score(train, validation), "new pictures": score(train, new_tops)}
wf.show.bars(scores, axis="accuracy", style="{:.0%}", title="Validation promises too much")


# %% tags=["exercise"]
def mended_11(images, labels):
    return ...


wf.check("14.11", mended_11)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# A score that is too good suggests that the model has seen the answers. Make a set of each side's
# pictures, as in `{row.tobytes() for row in arrays(train)[0]}`, and count what the two sets share.
# Repeating the shirts is intended. Where do the copies of one shirt end up?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_11(images, labels):
#     order = np.random.default_rng(0).permutation(len(labels))
#     held_out, kept = np.split(order, [len(order) // 5])
#     kept = np.repeat(kept, np.where(labels[kept] == 1, 10, 1))
#     return [shuffled_batches(images[part], labels[part]) for part in (kept, held_out)]
# ```
#
# Split first, and copy or augment afterwards. Validation now holds only a few shirts, so its score
# is rough, and can fall below that of the new pictures.
# `wf.audit(train, validation)` counts the shared rows.
#
# </details>

# %% [markdown]
# ### Exercise 14.12: the loss falls, and the model counts wrongly
#
# We teach a language model to count, on rows such as `[3, 4, 5, 6, 7, 8]`. The function turns a
# tensor of such rows into a batch for the model. After training, we give it a 1 to continue.


# %%
def case_12(rows):
    return {"input_ids": rows[:, :-1], "labels": rows[:, 1:]}


# %%
gpt2 = new_gpt2()
batch = case_12(torch.arange(1, 25)[:, None] + torch.arange(6))  # 24 rows of 6 numbers
optimizer = torch.optim.AdamW(gpt2.parameters(), lr=0.01)
for _ in range(60):
    optimizer.zero_grad()
    loss = gpt2(**batch).loss
    loss.backward()
    optimizer.step()
print("the loss is under 0.2:", loss.item() < 0.2)
print(gpt2.eval().generate(torch.tensor([[1]]), max_new_tokens=4)[0].tolist())


# %% tags=["exercise"]
def mended_12(rows):
    return ...


wf.check("14.12", mended_12)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Print row 0 of `input_ids` above row 0 of `labels`. How far ahead is each label? How far does the
# generated text jump at each step? Something must add the difference.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_12(rows):
#     return {"input_ids": rows, "labels": rows.clone()}
# ```
#
# A transformers language model compares each position's output with the *next* label by itself.
# Shifting is right only when you compute the loss yourself.
# `wf.check_inputs(batch, gpt2)` recognises the shifted labels.
#
# </details>

# %% [markdown]
# ## Do the steps work on other kinds of batch?
#
# The last five cases need lessons 18 to 22, one each, so come back to a case when you have taken its
# lesson. They download nothing, and none raises an error. **A ready-made tool does what you ask of
# it, so look at what comes out.**

# %%
from sklearn.model_selection import GroupShuffleSplit
from transformers import DataCollatorForTokenClassification, LlamaConfig, LlamaForCausalLM
from transformers import ViTImageProcessorPil

# %% [markdown]
# ### Exercise 14.13: packing made training faster, and changed the results
#
# This case needs [lesson 18](18_text_for_language_models.ipynb). The function packs documents, which
# are lists of ids, into one row with no padding. Our own loop then calls `model(**batch)`. Each
# document should be read, and scored, just as it is alone.


# %%
def case_13(documents):
    row = {
        "input_ids": [token for ids in documents for token in ids],
        "position_ids": [place for ids in documents for place in range(len(ids))],
        "labels": [label for ids in documents for label in [-100, *ids[1:]]],
        "attention_mask": [1 for ids in documents for _ in ids],
    }
    return {name: torch.tensor([values]) for name, values in row.items()}


# %%
torch.manual_seed(0)
sizes = {"vocab_size": 30, "hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
llama = LlamaForCausalLM(LlamaConfig(**sizes, num_hidden_layers=1)).eval()
documents = [[5, 9, 8, 2], [7, 4, 2], [6, 3, 9, 5, 2]]  # 2 is the end token
batch = case_13(documents)
parts = llama(**batch).logits[0].split([len(ids) for ids in documents])
for ids, packed in zip(documents, parts):
    alone = llama(torch.tensor([ids])).logits[0]
    print(f"{ids} has the same logits as alone:", torch.allclose(alone, packed, atol=1e-5))


# %% tags=["exercise"]
def mended_13(documents):
    return ...


wf.check("14.13", mended_13)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Which document is spared, and what does it lack that the others have? Put another document first,
# and see whose logits move. Then print the four fields, one above the other. Which of them show
# where a document starts, and which says that the row is one text? One more cause is not in the
# batch: print `llama.config.use_cache`.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_13(documents):
#     row = {
#         "input_ids": [token for ids in documents for token in ids],
#         "position_ids": [place for ids in documents for place in range(len(ids))],
#         "labels": [label for ids in documents for label in [-100, *ids[1:]]],
#     }
#     return {**{name: torch.tensor([values]) for name, values in row.items()}, "use_cache": False}
# ```
#
# The model finds the borders in the position ids only if it has no mask and no cache. Either one is
# enough to cause the leak, so a right change can seem to do nothing.
# `wf.check_inputs(batch, llama)` reports that the documents mix.
#
# </details>

# %% [markdown]
# ### Exercise 14.14: the model answers one prompt, and is silent in a batch
#
# This case needs [lesson 19](19_chat_batches.ipynb). We teach a model to count up to 9, and then to
# write its end token, 0, which also serves as padding.

# %%
counter, rows = new_gpt2(), torch.arange(1, 11)[:, None] + torch.arange(10)
rows[rows > 9] = 0
optimizer = torch.optim.AdamW(counter.parameters(), lr=0.01)
for _ in range(60):
    optimizer.zero_grad()
    counter(rows, labels=rows).loss.backward()
    optimizer.step()

# %% [markdown]
# The function makes one batch for `generate` from prompts, which are lists of ids. Each prompt should
# get the reply that it gets alone. As in a chat, a prompt may have an end token in its middle.


# %%
def case_14(prompts, pad_id):
    ids = [torch.tensor(prompt) for prompt in prompts]
    return {
        "input_ids": pad_sequence(ids, batch_first=True, padding_value=pad_id),
        "attention_mask": pad_sequence([torch.ones_like(row) for row in ids], batch_first=True),
    }


for prompts in ([[5, 6]], [[5, 6], [2, 3, 4, 5], [4, 5, 6]]):
    batch = case_14(prompts, pad_id=0)
    written = counter.eval().generate(**batch, max_new_tokens=5, pad_token_id=0)
    replies = [row[row != 0].tolist() for row in written[:, batch["input_ids"].shape[1] :]]
    print(f"prompts {prompts}: replies {replies}")


# %% tags=["exercise"]
def mended_14(prompts, pad_id):
    return ...


wf.check("14.14", mended_14)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# One prompt of the batch does get its reply. What is special about it? Print `written`, which holds
# each row with what the model added. Which token was the model asked to continue?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_14(prompts, pad_id):
#     ids = [torch.tensor(prompt) for prompt in prompts]
#     left = {"batch_first": True, "padding_side": "left"}
#     return {
#         "input_ids": pad_sequence(ids, padding_value=pad_id, **left),
#         "attention_mask": pad_sequence([torch.ones_like(row) for row in ids], **left),
#     }
# ```
#
# `generate` continues from the last column, whatever the mask says. There it found an end token, and
# in this model's training only more end tokens came after one.
# `wf.check_inputs(batch, counter, generate=True)` reports the side of the padding.
#
# </details>

# %% [markdown]
# ### Exercise 14.15: the tagger learns its labels, and finds the wrong words
#
# This case needs [lesson 20](20_collators_and_trainer.ipynb). Each row has `words`, and `tags` that
# are 1 for a name and 0 for any other word. The function makes a training batch, in which each word
# should count once in the loss. In use, we read a word's tag from its first token.


# %%
def case_15(tokenizer, rows):
    encoded = [
        {**tokenizer(row["words"], is_split_into_words=True), "labels": row["tags"]} for row in rows
    ]
    return DataCollatorForTokenClassification(tokenizer)(encoded)


def names_in(words, predicted):
    encoded = tokenizer(words, is_split_into_words=True)
    return [word for n, word in enumerate(words) if predicted[encoded.word_to_tokens(n).start] == 1]


# %% [markdown]
# No training is needed to see the symptom. A perfect model would predict exactly the labels, so we
# let them stand in for its predictions.

# %%
rows = [
    {"words": ["Then", "Ada", "flew", "to", "Paris"], "tags": [0, 1, 0, 0, 1]},
    {"words": ["We", "saw", "Okonkwo", "at", "home", "in", "Lima"], "tags": [0, 0, 1, 0, 0, 0, 1]},
]
batch = case_15(tokenizer, rows)
for row, predicted in zip(rows, batch["labels"]):
    print(*row["words"], "->", names_in(row["words"], predicted))


# %% tags=["exercise"]
def mended_15(tokenizer, rows):
    return ...


wf.check("14.15", mended_15)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Find each of the returned words in its sentence. Where is the name? And why is Lima lost? Then
# put each label under its token: `wf.show.tokens(batch, tokenizer, fields=["labels"])`. Where does
# the drift start, and where does it grow?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_15(tokenizer, rows):
#     encoded = []
#     for row in rows:
#         tokens = tokenizer(row["words"], is_split_into_words=True)
#         words = tokens.word_ids()
#         labels = [
#             -100 if word in (None, previous) else row["tags"][word]
#             for previous, word in zip([None, *words], words)
#         ]
#         encoded.append({**tokens, "labels": labels})
#     return DataCollatorForTokenClassification(tokenizer)(encoded)
# ```
#
# The collator pads the tags to the width of the batch, and never aligns them, so the shapes agree.
# With a tagger as `model`, `wf.check_inputs(batch, model, tokenizer)` sees one tag for each word.
#
# </details>

# %% [markdown]
# ### Exercise 14.16: a little less light, and the accuracy is at chance
#
# This case needs [lesson 21](21_image_batches.ipynb). We want to know how the nearest-neighbour
# model in 14.10's `score` copes with dim photographs. The function takes RGB arrays of `uint8`,
# multiplies their brightness by `light`, which is at most 1, and returns the processor's
# `pixel_values`. The same processor prepares the training pictures.


# %%
def case_16(processor, pictures, light):
    dimmed = [picture / 255 * light for picture in pictures]
    return processor(dimmed, return_tensors="pt")["pixel_values"]


# %%
processor = ViTImageProcessorPil(do_resize=False)
known, pictures = (list(np.stack([grey[::5]] * 3, axis=-1)) for grey in (images, test_images))
train = [(processor(known, return_tensors="pt")["pixel_values"], labels[::5])]
plain = processor(pictures, return_tensors="pt")["pixel_values"]
pixels = case_16(processor, pictures, light=0.9)
print(f"as they are:      {score(train, [(plain, test_labels[::5])]):.0%}")
print(f"90% of the light: {score(train, [(pixels, test_labels[::5])]):.0%}")


# %% tags=["exercise"]
def mended_16(processor, pictures, light):
    return ...


wf.check("14.16", mended_16)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Is it the light? Try `light=1`, which should change nothing. Then print the `min()` and `max()` of
# `plain` and of `pixels`. By what factor has the range shrunk? `print(processor)` lists its steps.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_16(processor, pictures, light):
#     dimmed = [picture / 255 * light for picture in pictures]
#     return processor(dimmed, do_rescale=False, return_tensors="pt")["pixel_values"]
# ```
#
# The processor divided by 255 again, so every picture was almost black. Leaving out our own division
# is the other repair.
# `wf.audit([(pixels, test_labels[::5])], epochs=1)` recognises pixels that were scaled twice.
#
# </details>

# %% [markdown]
# ### Exercise 14.17: the split keeps groups together, and still promises too much
#
# This case needs [lesson 22](22_splits_and_leaks.ipynb). A hospital wants to screen new patients for
# an illness. In our made-up data a scan is eight numbers, and no two scans are the same. The table
# `scans` says where each one came from.


# %%
def hospital(seed):
    random, visit = np.random.default_rng(seed), np.arange(900) // 2
    scans = pd.DataFrame({"patient": visit // 3, "visit": visit, "ill": visit // 3 % 2})
    body = random.normal(size=(150, 8))[scans["patient"]]
    values = body + 0.4 * scans[["ill"]].to_numpy() + random.normal(scale=0.1, size=(900, 8))
    return scans, values, scans["ill"].to_numpy()


# %% [markdown]
# The function returns `train, validation`, as row numbers. Every scan goes to one side, and about a
# fifth are held out. As in 14.11, the repair will make validation honest, and not the model better.


# %% draws=["validation", "in use"]
def case_17(scans):
    splitter = GroupShuffleSplit(test_size=0.2, random_state=0)
    return next(splitter.split(scans, groups=scans["visit"]))


scans, values, ill = hospital(seed=0)
kept, held_out = case_17(scans)
tests = {"validation": (values[held_out], ill[held_out]), "in use": hospital(seed=1)[1:]}
scores = {name: score([(values[kept], ill[kept])], [test]) for name, test in tests.items()}
wf.show.bars(scores, axis="accuracy", style="{:.0%}", title="The score does not hold in use")


# %% tags=["exercise"]
def mended_17(scans):
    return ...


wf.check("14.17", mended_17)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Print `scans.head(12)`, and mark the rows that are in `held_out`. Then, for each column, count the
# values that the two sides share. What will be new to the model in use, and is that new in validation?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def mended_17(scans):
#     splitter = GroupShuffleSplit(test_size=0.2, random_state=0)
#     return next(splitter.split(scans, groups=scans["patient"]))
# ```
#
# A visit was too small a group. The model recognised each patient from their other visits, and
# needed to know nothing of the illness. No row is a copy, so `wf.audit` finds this leak only if its
# `key` gives each row's patient.
#
# </details>

# %% [markdown]
# ## Recap
#
# 1. **Read the symptom.** Make the case small, and find when it happens and when it does not.
# 2. **Look at a batch that shows it.** Say what you expect, then read its shapes, values and meaning.
# 3. **Let a check look at the rest.** Use `check_labels` for the loss, `check_inputs` for a transformers model,
#    and `audit` for whole epochs. Read what each one skipped. `watch` applies all three to a running loop.
#
# Then repair the cause, and repeat the test that showed the symptom.
#
# The tables below give away the cases, so keep them for afterwards, and for your own projects.
# Libraries reword their messages, so search for a few words. On a GPU, an index that is out of range
# reads "device-side assert triggered": run the batch on the CPU to get the message below, or run the
# loop under `wf.watch()` to get the row and the step.

# %% [markdown]
# ### Errors before there is a batch
#
# | Message | Likely cause | See |
# |---|---|---|
# | stack expects each tensor to be equal size | rows differ in length or count | lesson 09 |
# | Cannot batch tensors; Cannot add tensor to the batch | rows differ in length or channels | lesson 04, 14.5 |
# | non-rectangular Python sequence | rows of unequal length, given as one array | lesson 01 |
# | Unable to create tensor | a field that the tokenizer does not pad | lesson 11 |
# | The batch received was empty | `forward` does not name the fields | lesson 11 |
# | worker exited unexpectedly; Can't get attribute; Can't pickle | a worker cannot import your code | lesson 16 |

# %% [markdown]
# ### Errors in the model or the loss
#
# | Message | Likely cause | See |
# |---|---|---|
# | index out of range in self | an added token; `token_type_ids` above 1 | lesson 06, 14.3 |
# | size of tensor a (602) must match ... (512); expanded size of the tensor | more tokens than positions | lesson 06, 14.1 |
# | Target 3 is out of bounds | labels from 1; too narrow a head | lesson 12 |
# | Target 255 is out of bounds | a mask's foreground, or its unlabelled pixels | 14.4 |
# | Target size must be the same as input size | float labels, often from an empty cell | 14.6 |
# | `target` and `output` must have the same shape | one-hot rows of the wrong width | 14.2 |
# | 'NoneType' object has no attribute 'backward' | the labels did not reach the model | lesson 11 |

# %% [markdown]
# ### No error, and a wrong loss
#
# | Symptom | Likely cause | See |
# |---|---|---|
# | NaN for some batches | every label is ignored; in TensorFlow, a bad label | 14.9, lesson 12 |
# | it stops well above 0 | softmax before a loss that takes logits | lesson 13 |
# | a Keras model hardly learns | logits for a loss that takes probabilities | 14.7 |
# | it is flat, with accuracy at chance | labels parted from their inputs; text lost | 14.10, lesson 07 |
# | the second epoch has no steps | a generator that is used up | lesson 01 |
# | the first epoch never ends | `repeat()` with no step count | lesson 02 |
# | it changes when documents are packed | they read each other, through a mask or the cache | lesson 18, 14.13 |

# %% [markdown]
# ### No error, and wrong results
#
# | Symptom | Likely cause | See |
# |---|---|---|
# | validation is much better than real use | a split after reshuffling or copying | lesson 02, 14.11 |
# | the model favours the last classes | too small a shuffle buffer | lesson 02 |
# | all epochs are alike | `cache` after a random step; a seed set again | lesson 03, 14.8 |
# | a row's output depends on its neighbours | the mask does not hide the padding | the first case |
# | generated text skips tokens | the labels are shifted twice | 14.12 |
# | generated text never ends | the end token is masked as padding | lesson 07 |

# %% [markdown]
# ### No error, in chats, tags, pictures and groups
#
# | Symptom | Likely cause | See |
# |---|---|---|
# | replies are empty or odd, but only in a batch | the prompts are padded on the right | lesson 19, 14.14 |
# | a tagger marks the words before the names | a tag for each word, and not for each token | lesson 20, 14.15 |
# | all pictures get the same answer | the pixels are divided by 255 twice | lesson 21, 14.16 |
# | validation is too good, and no row is a copy | one group is on both sides of the split | lesson 22, 14.17 |
#
# [Lesson 15](15_capstone_sentiment.ipynb) builds one whole pipeline, from a file of reviews to a
# saved classifier.
