# %% [markdown]
# # 22. Splits and leaks
#
# It is June. You have the spring's chats from a website, and a model to build that tells what a chat
# is about. It goes into service in September, and before then you will be asked for one number:
# how often will it be right? Whatever you answer is a promise, and in the autumn it will be checked.
#
# This last lesson answers one question: **is the validation score true?** We have the autumn's chats
# too, so we can check each promise at once. Afterwards you can split by group and by time, find
# near-duplicates, and balance uneven classes without spoiling the score.
#
# It takes about 45 minutes, and builds on lessons [05](05_dataset_and_dataloader.ipynb) and
# [15](15_capstone_sentiment.ipynb).
#
# ![The pipeline from files to model, with this lesson's stages marked: split and order](figures/pipeline.svg#split,order)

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

import textwrap
import numpy as np
import pandas as pd
import torch
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.metrics import precision_score, recall_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from torch.utils.data import DataLoader, Subset, TensorDataset, WeightedRandomSampler
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

# %% [markdown]
# ## What is a row?
#
# In 2018, pairs of students chatted online. Each pair was given a question to start from, such as
# "Mozart or Beethoven?", and the topic of that question is our label. A **turn** is what one person
# writes before the other replies. Our sample leaves out turns with names or private matters.

# %%
sample = wf.data.chat_turns()
topics = sample.features["label"].names
turns = sample.to_pandas()  # columns: text, label, chat, day
print(len(turns), "turns of", turns.chat.nunique(), "chats, on", ", ".join(topics))
for text in turns[turns.chat == 121].text[:4]:
    print("-", text)

# %% [markdown]
# One turn says little, so each row will be a **window** of four turns. Moving the window on by one
# turn at a time gives the most rows. The same is often done with long documents, sound and sensor
# readings. We build the model from the spring's rows alone, and put the autumn's away.


# %%
def windows(turns, step):
    rows = [
        {**chat.iloc[0], "text": " ".join(chat.text.iloc[start : start + 4])}
        for _, chat in turns.groupby("chat")
        for start in range(0, len(chat) - 3, step)
    ]
    return pd.DataFrame(rows)


is_spring = turns.day < "2018-07-01"
spring, autumn = windows(turns[is_spring], step=1), windows(turns[~is_spring], step=1)
print(len(spring), "rows in spring, of which", spring.text.nunique(), "are different")
print(len(autumn), "rows in autumn")

# %% [markdown]
# ## Which rows do we hold out?
#
# We shall train many times, so the model is a quick one. As in lesson 15, TF-IDF turns a text into
# weighted counts of its words. Naive Bayes then learns which words go with which topic. A split is
# two arrays of row numbers, and the simplest holds out the last fifth. We count each side's rows by
# topic, and score the model.


# %%
def trained_on(rows):
    model = make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=0.1))
    return model.fit(rows.text, rows.label)


def accuracy(model, rows):
    return model.score(rows.text, rows.label)


tail = np.split(np.arange(len(spring)), [len(spring) * 4 // 5])
train, validation = (spring.iloc[side] for side in tail)
print("topics in training:  ", np.bincount(train.label, minlength=6))
print("topics in validation:", np.bincount(validation.label, minlength=6))
print(f"validation accuracy: {accuracy(trained_on(train), validation):.0%}")

# %% tags=["claim"]
assert accuracy(trained_on(train), validation) < 0.1
assert (train.label == 5).sum() < 10 and (validation.label == 5).mean() > 0.95

# %% [markdown]
# The file is sorted by topic, so every row of the last topic went to validation. **The tail of
# sorted rows tests the model on a class that it has not learned.** Keras's
# `fit(validation_split=0.2)` takes just this tail, before it shuffles.
#
# A score this bad gets looked into. So we do the usual thing, and hold out a fifth of the rows at random:

# %%
by_row = next(ShuffleSplit(test_size=0.2, random_state=0).split(spring))
train, validation = (spring.iloc[side] for side in by_row)
model = trained_on(train)
print("texts on both sides:", len(set(train.text) & set(validation.text)))
print(f"validation accuracy: {accuracy(model, validation):.0%}")

# %% [markdown]
# **Predict:** on a random fifth of the spring's rows, none of them trained on, the model scores 96%.
# What will it score on the autumn's chats?
#
# - [ ] About 95%
#   The topics are the same six, and the validation rows were unseen.
# - [ ] About 75%
#   New people in a new term should cost something.
# - [ ] About 30%
#   You suspect that the model has learned something other than the topic.

# %% draws=["validation", "autumn", "autumn, always guessing one topic"]
commonest = train.label.mode()[0]
scores = {
    "validation": accuracy(model, validation),
    "autumn": accuracy(model, autumn),
    "autumn, always guessing one topic": (autumn.label == commonest).mean(),
}
wf.show.bars(scores, axis="accuracy", style="{:.0%}", title="The promise, and the autumn")

# %% tags=["claim"]
promised, delivered, guessed = scores.values()
assert promised > 0.9 and guessed < delivered < 0.35

# %% [markdown] tags=["answer"]
# About 30%, which is not far above guessing. Most chats soon wander from their first question, so
# the task is hard. The validation score hid that completely.

# %% [markdown]
# ## How new were the validation rows?
#
# A **leak** is any help that the model has in validation and will not have in service. To look for one, find
# each held-out row's nearest training row. The **cosine similarity** of two TF-IDF vectors is 0 for
# texts with no word in common, and 1 for texts with the same words in the same proportions.

# %%
vectorize = model[0].transform
for name, rows in {"validation": validation, "autumn": autumn}.items():
    similarity = cosine_similarity(vectorize(rows.text), vectorize(train.text))  # (rows, train)
    same_chat = train.chat.to_numpy()[similarity.argmax(axis=1)] == rows.chat
    typical = np.median(similarity.max(axis=1))
    print(f"{name:10}  nearest row: similarity {typical:.2f}, same chat {same_chat.mean():.0%}")

# %% [markdown]
# Almost every validation row has a close match in training, from its own chat. A typical autumn row
# has nothing close. The cause is that neighbouring windows share three of their four turns.
# Different texts with nearly the same content are called **near-duplicates**. The model had only to
# recognise the chat, and every row of a chat has the same label.
#
# ![One chat of seven turns gives four overlapping windows. Split by row, every turn of the validation window is also in a training window. Split by chat, all four windows are on one side](figures/window_leak.svg)
#
# ## How do you keep related rows together?
#
# **A group is a set of rows with one origin, and a split must keep it on one side.** Here it is a
# chat. Elsewhere it is a patient, a speaker, or the review that lesson 15's paragraphs came from.
# [`GroupShuffleSplit`](https://scikit-learn.org/stable/modules/generated/sklearn.model_selection.GroupShuffleSplit.html)
# draws groups in place of rows, so its `test_size` is a share of the groups.

# %% draws=["V", "T", "by row", "by chat"]
by_chat = next(GroupShuffleSplit(test_size=0.2, random_state=0).split(spring, groups=spring.chat))

short_chats = [chat.index for _, chat in spring.groupby("chat") if len(chat) == 5][:5]
sides = {
    name: [["V" if row in held_out else "T" for row in chat] for chat in short_chats]
    for name, (_, held_out) in {"by row": by_row, "by chat": by_chat}.items()
}
wf.show.tiles(
    sides,
    color_by={"T": "training", "V": "validation"}.get,
    title="Five chats of five rows: only a split by chat keeps each on one side",
)

# %% [markdown]
# Now measure it. One split can be lucky, so `cross_val_score` trains and scores a new model on each of
# ten. We also try windows that do not overlap, to see whether the overlap was the whole leak.


# %% draws=["overlapping, by row", "overlapping, by chat", "no overlap, by row", "no overlap, by chat"]
def ten_scores(rows, kind, groups=None):
    model = make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=0.1))
    splits = kind(n_splits=10, test_size=0.2, random_state=0)
    return cross_val_score(model, rows.text, rows.label, groups=groups, cv=splits)


apart = windows(turns[is_spring], step=4)
ways = {
    "overlapping, by row": (spring, ShuffleSplit),
    "overlapping, by chat": (spring, GroupShuffleSplit, spring.chat),
    "no overlap, by row": (apart, ShuffleSplit),
    "no overlap, by chat": (apart, GroupShuffleSplit, apart.chat),
}
trials = {name: ten_scores(*way) for name, way in tqdm(ways.items())}

# %%
wf.show.bars(
    {name: scores.mean() for name, scores in trials.items()},
    intervals={name: (scores.min(), scores.max()) for name, scores in trials.items()},
    highlight=["overlapping, by row", "no overlap, by row"],
    axis="validation accuracy: mean and range of ten splits",
    style="{:.0%}",
    limit=1,
    title="A split by row scores higher, even with no overlap",
)

# %% tags=["claim"]
leaky, grouped, apart_leaky, apart_grouped = (scores.mean() for scores in trials.values())
assert leaky > grouped + 0.6 and apart_leaky > apart_grouped + 0.04
assert 0 < accuracy(model, autumn) - grouped < 0.1

# %% [markdown]
# The overlap was most of the leak. Without it, the split by row still scores higher on average,
# though the two ranges meet. Rows of one chat still share two writers, their habits and their
# digressions. **A split by group gives an honest score, and not a better model.** It would have
# promised about one right answer in four, which is within a few points of the autumn's score.
#
# To choose the group, ask what will be new in service. If it is the people, and one person joins many
# chats, then even the chat is too small a group.
#
# ## What if no column names the groups?
#
# Then look for them. Collected text is full of quotations, templates and revisions. No two of these
# Wikipedia passages are equal, so dropping duplicates would remove none:

# %%
passages = wf.data.documents().to_pandas().text
similarity = cosine_similarity(TfidfVectorizer().fit_transform(passages))
pairs = np.argwhere(np.triu(similarity, k=1) > 0.9).tolist()  # each pair once
print(passages.nunique(), "different passages,", len(pairs), "pairs of near-duplicates. One is:")
for row in min(pairs, key=lambda pair: len(passages[pair[0]])):
    print(textwrap.fill(passages[row], 90, initial_indent="\n"))

# %% [markdown]
# **Treat near-duplicates as one group.** We counted a pair when its similarity was over 0.9. For
# your own data, choose that threshold by reading pairs on either side of it.
#
# ### Exercise 22.1: from pairs to groups
#
# There are `count` rows, and `pairs` lists the near-duplicates as `(i, j)`, in any order. Return
# one whole number for each row, to give to `GroupShuffleSplit` as `groups`. Two rows get the same
# number exactly when a pair, or a chain of pairs, links them.


# %% tags=["exercise"]
def groups_of(count, pairs):
    return ...


wf.check("22.1", groups_of)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Start with each row in a group of its own. When a pair links two groups, which rows have to move?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def groups_of(count, pairs):
#     groups = np.arange(count)
#     for i, j in pairs:
#         groups[groups == groups[j]] = groups[i]
#     return groups
# ```
#
# These are the connected components of a graph. For many rows, use SciPy's `connected_components`.
#
# </details>

# %% [markdown]
# ## Is the future like the past?
#
# The split by chat still draws both sides from the same weeks. In service, the model always works on
# days later than any it has seen, and the data may have changed by then, which is called **drift**.

# %%
print(f"{'':12}spring  autumn")
for label, topic in enumerate(topics):
    shares = [(rows.label == label).mean() for rows in (spring, autumn)]
    print(f"{topic:12}{shares[0]:6.0%}{shares[1]:8.0%}")

# %% [markdown]
# The mix of topics differs, which among so few chats may be chance. We see no harm from it: the
# autumn scored a little above the split by chat. With prices, news or fraud you should not count on
# that. **If the model will predict the future, validate on the latest rows.**
# [`TimeSeriesSplit`](https://scikit-learn.org/stable/modules/generated/sklearn.model_selection.TimeSeriesSplit.html)
# makes several such cuts in rows that are sorted by time.
#
# Our autumn plays the **test set**, the rows kept for the final check. We look at it often, in order to learn.
# In your own work look once, since each choice that you make by its score leaks a little of it.
#
# ### Exercise 22.2: new customers, next month
#
# Row `i` is an order by `customers[i]` on `days[i]`, and the rows are in no order. The model will
# serve only customers whom it has never seen. Return `train, validation`, two lists of row numbers.
# Train on every row from before the day `cutoff`, and validate on all the other rows that make a fair test.


# %% tags=["exercise"]
def split_in_time(customers, days, cutoff):
    return ...


wf.check("22.2", split_in_time)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Some customers order both before and after the cutoff. Does every row have to be on a side?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def split_in_time(customers, days, cutoff):
#     train = [row for row, day in enumerate(days) if day < cutoff]
#     known = {customers[row] for row in train}
#     return train, [row for row, customer in enumerate(customers) if customer not in known]
# ```
#
# If the model were for returning customers, their later rows would be just the ones to validate on.
#
# </details>

# %% [markdown]
# ## Does it matter what happens before the split?
#
# We often prepare the whole table first, and split it afterwards. To test that habit, take 300
# single turns, and label each by tossing a coin. `CountVectorizer` counts their words, and
# `SelectKBest` keeps the words that best tell the labels apart. By default, `cross_val_score` holds
# out each fifth of the rows in turn.
#
# **Predict:** the labels are coin tosses. We pick the 100 best words, then split, train and validate.
# What is the accuracy?
#
# - [ ] About 50%
#   No model can predict a coin, and it never trains on the validation rows.
# - [ ] About 55%
#   A small sample allows a little luck.
# - [ ] Over 65%
#   You expect the best of so many words to fit even coin tosses.

# %% tags=["nbval-ignore-output"]
rng = np.random.default_rng(0)
counts = CountVectorizer().fit_transform(rng.choice(turns.text.tolist(), 300, replace=False))
coins = rng.integers(2, size=300)

best_words = SelectKBest(chi2, k=100).fit_transform(counts, coins)
before = cross_val_score(MultinomialNB(), best_words, coins).mean()
print(f"validation accuracy: {before:.0%}")

# %% tags=["claim"]
assert before > 0.65

# %% [markdown] tags=["answer"]
# Over 65%. Among so many words, some match the coins by luck, and we picked those that do so
# in the validation rows too.

# %% [markdown]
# A [scikit-learn pipeline](https://scikit-learn.org/stable/common_pitfalls.html#data-leakage) fits all its steps
# again inside each split, on the training rows alone:

# %% tags=["nbval-ignore-output"]
inside = cross_val_score(make_pipeline(SelectKBest(chi2, k=100), MultinomialNB()), counts, coins)
print(f"validation accuracy: {inside.mean():.0%}")

# %% tags=["claim"]
assert 0.38 < inside.mean() < 0.62

# %% [markdown]
# That is chance, give or take a little luck.
# **Split first, and fit every step on the training rows only.** This includes a vocabulary, a mean to
# subtract, and a value to fill gaps with. Those usually leak far less than a step that reads the labels.
#
# ## What if one class is rare?
#
# Suppose that we only want to find the chats on superpowers, about one row in five. The usual
# remedy for a rare class changes which rows a loader draws, and that can change the score too. So
# this time the model is in PyTorch. A row's input is the mean of its tokens' vectors from a small
# pretrained BERT, scaled with the statistics of the training side.

# %%
checkpoint = "google/bert_uncased_L-2_H-128_A-2"
token_ids = AutoTokenizer.from_pretrained(checkpoint)(spring.text.tolist())["input_ids"]
table = AutoModel.from_pretrained(checkpoint).get_input_embeddings().weight.detach()
vectors = torch.stack([table[ids].mean(dim=0) for ids in token_ids])  # (rows, 128)
vectors = (vectors - vectors[by_chat[0]].mean(dim=0)) / vectors[by_chat[0]].std(dim=0)

wanted = torch.tensor((spring.label == topics.index("superpower")).tolist()).long()
train_set, validation_set = (TensorDataset(vectors[side], wanted[side]) for side in by_chat)

# %% [markdown]
# A model can be right about four times in five by always saying no. To make yes worth learning,
# [`WeightedRandomSampler`](https://docs.pytorch.org/docs/stable/data.html#torch.utils.data.WeightedRandomSampler)
# draws rows in proportion to their weights, and may draw the same row many times. It takes the
# place of `shuffle=True`. **The sampler needs one weight for each row, not one for each class.**


# %% draws=["shuffled", "balanced"]
def balanced(dataset):
    labels = dataset.tensors[1]
    weights = 1 / labels.bincount()[labels]  # one over the size of the row's class
    return DataLoader(dataset, 32, sampler=WeightedRandomSampler(weights, len(dataset)))


torch.manual_seed(0)
loaders = {"shuffled": DataLoader(train_set, 32, shuffle=True), "balanced": balanced(train_set)}
wf.show.class_mix(
    loaders, names=["other", "superpower"], title="The sampler gives the rare class half the rows"
)

# %% [markdown]
# Accuracy would reward saying no, so we use two other measures. **Recall** is the share of the
# superpower rows that the model finds. **Precision** is the share of its finds that are right.


# %%
def train_on(loader):
    torch.manual_seed(0)
    layer = torch.nn.Linear(128, 2)
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.03)
    for _ in range(3):
        for inputs, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(layer(inputs), labels).backward()
            optimizer.step()
    return layer


def judge(layer, loader):
    # The labels come from the same batches as the predictions, so any order will do.
    batches = [(labels, layer(inputs).argmax(dim=1)) for inputs, labels in loader]
    truth, said = (torch.cat(column) for column in zip(*batches, strict=True))
    return recall_score(truth, said), precision_score(truth, said, zero_division=0)


# %% [markdown]
# **Predict:** we train on balanced batches. By mistake, the validation loader is balanced too. Which
# score does that mistake inflate?
#
# - [ ] Neither
#   The model is the same, and no validation row was trained on.
# - [ ] Recall
#   There are more superpower rows to find.
# - [ ] Precision
#   There are fewer other rows to raise a false alarm on.

# %% tags=["nbval-ignore-output"] draws=["shuffled", "balanced"]
layers = {name: train_on(loader) for name, loader in loaders.items()}
as_it_is = DataLoader(validation_set, 32)
results = {
    "no sampler": judge(layers["shuffled"], as_it_is),
    "in training": judge(layers["balanced"], as_it_is),
    "on both sides": judge(layers["balanced"], balanced(validation_set)),
}
for name, (recall, precision) in results.items():
    print(f"{name:14} recall {recall:4.0%}   precision {precision:4.0%}")

# %% tags=["claim"]
plain, honest, inflated = results.values()
assert honest[0] > plain[0] + 0.15 and honest[1] < plain[1]
assert inflated[1] > honest[1] + 0.2 and abs(inflated[0] - honest[0]) < 0.15

# %% [markdown] tags=["answer"]
# Precision. The last two lines are one model, but the last tests it in a world where half of all
# chats are on superpowers.

# %% [markdown]
# The first two lines show what balancing really does: the model says yes more often, so it finds
# more of the rare rows, and raises more false alarms. The sampler adds no new rows, and cannot make
# a hard task easy. **Balance only the training side, and leave validation in the proportions of
# real life.**
#
# In tf.data, make one stream for each class of the training arrays `x` and `y`, and draw from them
# with
# [`sample_from_datasets`](https://www.tensorflow.org/api_docs/python/tf/data/Dataset#sample_from_datasets).
# Without `repeat`, the rare class would run out early. With it, `fit` needs `steps_per_epoch`.
#
# ```python
# classes = [tf.data.Dataset.from_tensor_slices((x[y == c], y[y == c])) for c in (0, 1)]
# streams = [rows.shuffle(len(rows)).repeat() for rows in classes]
# batches = tf.data.Dataset.sample_from_datasets(streams, weights=[0.5, 0.5]).batch(32)
# ```
#
# ### Exercise 22.3: weights for a subset
#
# `labels` has the class of every row of `dataset`, and `train_rows` lists the row numbers of the
# training side. Both are NumPy arrays. Return the `weights` that make each class equally likely here:
#
# ```python
# sampler = WeightedRandomSampler(weights, len(train_rows))
# loader = DataLoader(Subset(dataset, train_rows), 32, sampler=sampler)
# ```


# %% tags=["exercise"]
def row_weights(labels, train_rows):
    return ...


wf.check("22.3", row_weights)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# The sampler draws positions in `weights`, and the loader looks them up in the `Subset`. Which
# label belongs to position 0?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def row_weights(labels, train_rows):
#     train_labels = labels[train_rows]
#     return 1 / np.bincount(train_labels)[train_labels]
# ```
#
# With one weight for each of two classes, nothing fails: the sampler draws rows 0 and 1 all epoch.
#
# </details>

# %% [markdown]
# ## Can a check find a leak?
#
# Only some. `wf.audit` reads both sides and compares their rows exactly. Its `key` tells it to know
# a row by something else, such as its chat. Here is what it finds in our three splits:

# %%
records = spring[["text", "label", "chat"]].to_dict("records")
torch.manual_seed(0)
for name, split in {"tail": tail, "by row": by_row, "by chat": by_chat}.items():
    kept, held_out = (Subset(records, side.tolist()) for side in split)
    both = DataLoader(kept, 32, shuffle=True), DataLoader(held_out, 32)
    for how, key in {"": None, ", with key": lambda batch: batch["chat"]}.items():
        codes = [finding.code for finding in wf.audit(*both, key=key).findings]
        print(f"{name + how:19}", ", ".join(codes) or "no findings")

# %% [markdown]
# The audit names the tail's missing class, and with the key it sees that the cut fell inside a chat.
# But the split that promised 96% passes, until we name the groups. Then it has a `validation-leak`, and the
# split by chat has none. (`repeated-rows` is to be expected with this key, since a chat has many rows.)
#
# **A clean audit does not prove that a score is true.** It cannot see near-duplicates, groups that you
# do not name, training rows from the future, or a step that was fitted before the split. For those,
# ask where the rows came from, and distrust a score that is better than the task should allow.
#
# ## Recap
#
# **Validation should differ from training in the same way that real use will.**
#
# | Mistake | What it does to the score | Instead |
# |---|---|---|
# | Holding out the tail of sorted rows | tests a class that was not learned | split at random, keeping groups whole |
# | A group on both sides | rewards recognising the group | `GroupShuffleSplit` |
# | Near-duplicates on both sides | rewards memory | find them, and group them |
# | Mixing past and future | hides drift | validate on the latest rows |
# | Fitting a step before the split | can find a pattern in coin tosses | fit it on the training rows |
# | Balancing validation | inflates the rare class's precision | balance only training |
#
# ## Going further
#
# - [`StratifiedGroupKFold`](https://scikit-learn.org/stable/modules/generated/sklearn.model_selection.StratifiedGroupKFold.html)
#   keeps groups whole, and gives each side about the same mix of classes.
# - A score can be falsely low, too. If you predict on a shuffled loader, and compare with the labels
#   in file order, you get chance. Take the labels from the batches, as `judge` does.
# - Comparing every pair is too slow for millions of texts. Search for *MinHash deduplication*.
# - A pretrained model may have read your test set on the web, which is called *contamination*. No
#   split of yours undoes that, but rows written after it was trained are safe from it.
#
# That is the end of the course. You have followed a row from its file to the loss, and the habit to
# keep is the same at every stage: look at what the model really receives. When a run of your own goes
# wrong, start from the symptom in [the bug clinic](14_bug_clinic.ipynb).
