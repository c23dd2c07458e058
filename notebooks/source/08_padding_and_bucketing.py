# %% [markdown]
# # 08. Padding and bucketing
#
# You send 17,363 Chinese reviews through BERT, each padded to 500 tokens. The results are right,
# but most of the model's work goes into padding, whose outputs you throw away.
#
# In the next 45 minutes you will take that padding away, step by step, and test at each step that
# the model's outputs have not changed. You will batch rows by length without losing the shuffle,
# limit a batch by its tokens, and pack several rows into one. We start where
# [lesson 07](07_collate_with_tokenizers.ipynb) stopped.
#
# ![The pipeline from files to model, with this lesson's stages marked: order and batch](figures/pipeline.svg#order,batch)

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

import time
import numpy as np
import torch
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

# %% [markdown]
# ## How much of a batch is padding?
#
# A batch is a rectangle: 16 rows that are 500 wide make 8,000 **positions**. A position holds a
# token or padding, and **the model does the same arithmetic on padding as on a token.**
#
# `pad` is a collate function like the one in exercise 07.2. Its mask holds `True` and `False`, so
# that it can also pick out the real tokens.


# %%
def pad(rows, width=None):
    sizes = torch.tensor([len(row) for row in rows])
    mask = torch.arange(width or sizes.max()) < sizes[:, None]  # (rows, width)
    ids = torch.zeros(mask.shape, dtype=torch.long)
    ids[mask] = torch.tensor(np.concatenate(rows))
    return {"input_ids": ids, "attention_mask": mask}


# %% [markdown]
# Two more functions do the rest of a `DataLoader`'s work. `cut` divides row numbers into groups, as
# a batch sampler does. `padded` fetches the rows of each group, and pads them into a batch.


# %%
def cut(order, size):
    return [list(order[start : start + size]) for start in range(0, len(order), size)]


def padded(groups, rows, width=None):
    return [pad([rows[row] for row in group], width) for group in groups]


# %% [markdown]
# Start with twelve short rows, in batches of four. We can pad every batch to one fixed width, or
# each batch to its own longest row, which is dynamic padding.

# %%
toy_lengths = np.array([3, 14, 5, 4, 6, 3, 9, 4, 5, 16, 2, 7])
toy = [[1] * length for length in toy_lengths]
toy_groups = cut(range(12), 4)
wf.show.padding(
    {"padded to 16": padded(toy_groups, toy, 16), "dynamic padding": padded(toy_groups, toy)},
    title="One long row sets the width of its whole batch",
)

# %% [markdown]
# Now take the real reviews. Most are short, and a few are very long. We tokenize them once, with no
# padding, and keep the limit of 500 from lesson 07.

# %%
reviews = wf.data.reviews_zh()
tokenizer = AutoTokenizer.from_pretrained("google-bert/bert-base-chinese")
texts = list(reviews["text"])
rows = [tokenizer(text, truncation=True, max_length=500)["input_ids"] for text in tqdm(texts)]
lengths, labels = np.array([len(row) for row in rows]), np.array(list(reviews["label"]))
print(f"{len(rows):,} reviews; tokens: median {np.median(lengths):.0f}, mean {lengths.mean():.0f}")

# %% [markdown]
# We measure an epoch in two ways: by its number of positions, and by the share that is padding.


# %%
def positions(batches):
    return sum(batch["input_ids"].numel() for batch in batches)


def waste(batches):
    tokens = sum(int(batch["attention_mask"].sum()) for batch in batches)
    return 1 - tokens / positions(batches)


# %% [markdown]
# **Predict:** in shuffled batches of 16, dynamic padding lowers the share of padding from 86% to
# 70%. What share of all the positions does that save?
#
# - [ ] About a sixth
#   The share falls by 16 points in 100.
# - [ ] About half
#   The share that holds tokens changes too.
# - [ ] About five sixths
#   The mean review has 72 tokens, and no longer takes 500 positions.

# %%
shuffled = cut(np.random.default_rng(0).permutation(len(rows)), 16)
fixed, dynamic = padded(shuffled, rows, 500), padded(shuffled, rows)
for name, batches in {"padded to 500": fixed, "dynamic padding": dynamic}.items():
    print(f"{name:16} {waste(batches):.0%} padding, {positions(batches):,} positions")

# %% [markdown] tags=["answer"]
# About half. The same tokens filled 14% of the positions and now fill 30%, so there are half as
# many positions. Yet more than two in three still hold padding. Long reviews are rare, but a batch
# has 16 chances to draw one.

# %% [markdown]
# ## Does the model notice the padding?
#
# Before we remove more, we need a test that the outputs stay the same. BERT returns one vector for
# each token. `compare` checks those vectors against the ones from each review run alone, with no
# padding and no neighbours. `numbers` lists the rows that the vectors belong to. To keep the lesson
# quick, we load only the first of BERT's twelve layers. The others have the same structure.

# %%
BERT = "google-bert/bert-base-chinese"
model = AutoModel.from_pretrained(BERT, num_hidden_layers=1).requires_grad_(False)


def compare(vectors, numbers):
    alone = [model(torch.tensor([rows[row]])).last_hidden_state[0] for row in numbers]
    change = (vectors - torch.cat(alone)).abs().max()  # both are (tokens, 768)
    return "same outputs" if change < 1e-4 else f"outputs change by up to {change:.1f}"


# %%
few = shuffled[0][:3]
for width in (500, None):
    batch = pad([rows[row] for row in few], width)
    real = batch["attention_mask"]
    print(f"width {real.shape[1]}:", compare(model(**batch).last_hidden_state[real], few))
print("no mask:", compare(model(batch["input_ids"]).last_hidden_state[real], few))

# %% [markdown]
# In **attention**, every token looks at the other positions in its row. It gives each a score for
# how much to take from it, and the mask keeps it away from the padding. Without the mask the
# outputs change, so our test can see a fault. **With the mask, padding does not change the outputs,
# so any rows may share a batch.**

# %% [markdown]
# ## Why not sort by length?
#
# If a batch's rows are about equally long, there is little to pad.

# %%
toy_sorted = cut(np.argsort(toy_lengths, kind="stable"), 4)
wf.show.padding(
    {"stored order": padded(toy_groups, toy), "sorted by length": padded(toy_sorted, toy)},
    title="Sorting puts the long rows in one batch",
)

# %%
by_length = cut(np.argsort(lengths, kind="stable"), 16)
print(f"sorted: {waste(padded(by_length, rows)):.1%} padding, in {len(by_length):,} batches")

# %% [markdown]
# **For evaluation and prediction, sort by length.** The only catch is that the outputs now come in
# the sorted order, and no longer line up with `labels`.
#
# ### Exercise 08.1: put the outputs back
#
# `groups` has a list of row numbers for each batch. Each row occurs once, and batches may differ in
# size. `outputs` has the same shape: `outputs[i][j]` is the prediction for row `groups[i][j]`.
# Return one flat list of the predictions, with that of row 0 first, then row 1, and so on.


# %% tags=["exercise"]
def in_stored_order(groups, outputs):
    return ...


wf.check("08.1", in_stored_order)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Pair each prediction with its row number. Then read the pairs in the order of the row numbers.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def in_stored_order(groups, outputs):
#     by_row = {}
#     for group, predictions in zip(groups, outputs):
#         by_row.update(zip(group, predictions))
#     return [by_row[row] for row in range(len(by_row))]
# ```
#
# </details>

# %% [markdown]
# ## Can we train on sorted batches?
#
# **Training needs batches that are like the data as a whole.** About half of our reviews are
# negative. As a check, we count the batches that hold only one class.


# %%
def one_class(groups):
    return sum(len(set(labels[group])) == 1 for group in groups)


# %% [markdown]
# **Predict:** the reviews are stored negative first. We sort them by length alone, and cut them
# into 1,086 batches of 16. How many batches hold just one class?
#
# - [ ] Almost none
#   A review's length says little about its opinion.
# - [ ] About a tenth
#   The very longest reviews may all be complaints.
# - [ ] More than half
#   Something of the stored order may survive the sort.

# %%
print(f"batches of one class: shuffled {one_class(shuffled)}, sorted {one_class(by_length)}")

# %% [markdown] tags=["answer"]
# More than half. Many reviews share each length, and a **stable** sort, such as ours or Python's
# `sorted`, leaves equal rows in their stored order. So the model would see several batches of
# negative reviews, then several of positive ones, and each such stretch would pull it towards one
# answer. [Lesson 02](02_shuffle_batch_repeat.ipynb) measures what such an order can cost.

# %% [markdown]
# Here are 100 batches from the middle of that epoch. Each thin column is a batch, coloured by the
# classes in it.

# %% draws=["negative", "positive"]
names = ["negative", "positive"]
wf.show.class_mix(
    {"batches 500 to 599": [labels[group] for group in by_length[500:600]]},
    names=names,
    title="The classes in batches that were sorted by length",
)

# %% [markdown]
# ## How do we get new batches in every epoch?
#
# A sort always gives the same batches, and training wants new ones. **Bucketing shuffles the rows,
# and then sorts only one part of them at a time.** Each part is called a bucket, and has its own
# colour in the diagram. The method is also known as grouping by length.
#
# ![Bucketing in four steps: shuffle the rows, sort each bucket by length, cut it into batches, and shuffle the batches](figures/bucketing.svg)
#
# Without the last step, training would run from long rows to short ones in every bucket.


# %%
def sorted_buckets(size, rng):
    buckets = cut(rng.permutation(len(lengths)), size)
    return [sorted(bucket, key=lambda row: -lengths[row]) for bucket in buckets]  # longest first


def bucketed(size, epoch):
    rng = np.random.default_rng(epoch)  # a new order in each epoch
    groups = [group for bucket in sorted_buckets(size, rng) for group in cut(bucket, 16)]
    return [groups[index] for index in rng.permutation(len(groups))]


# %% [markdown]
# How large should a bucket be? We make an epoch with each of four sizes, and one with the plain
# sort, whose batches we put in a random order too.

# %% draws=["buckets of {size}", "plain sort"]
sizes = [16, 64, 256, 4096]
epochs = {f"buckets of {size}": bucketed(size, epoch=0) for size in sizes}
epochs["plain sort"] = [by_length[i] for i in np.random.default_rng(0).permutation(len(by_length))]

# %% [markdown]
# Each thin bar below is a review, in the colour of its class, and a black line ends each batch.
# Click through the sizes. Watch the grey shrink, and see whether each batch keeps both colours.

# %% draws=["Whole epoch: {waste(batches):.1%} padding. Batches of one class: {one_class(groups)}"]
frames = {}
for name, groups in tqdm(epochs.items()):
    batches = padded(groups, rows)
    first = [{**batches[i], "labels": labels[groups[i]]} for i in range(8)]
    title = f"Whole epoch: {waste(batches):.1%} padding. Batches of one class: {one_class(groups)}"
    frames[name] = wf.show.padding({"first 8 batches": first}, title=title, width=500, names=names)
wf.show.explore(frames)

# %% [markdown]
# A bucket of 16 is one batch, so it is an ordinary shuffle. Buckets of 4,096 remove nearly all of
# the padding, and all but 23 of their batches still hold both classes. But no shuffle helps where
# length and class go together. About nine in ten reviews of around 180 tokens are positive, and so
# the two wide batches in that frame are orange. **After bucketing your own data, count the batches
# that hold only one class.**
#
# **A larger bucket leaves less padding, but also less variety.** Of the pairs of reviews that share
# a batch in one epoch, how many share one again in the next?


# %%
def pairs(groups):
    return {(a, b) for group in groups for a in group for b in group if a < b}


for size in (16, 256, 4096, len(rows)):
    before, after = pairs(bucketed(size, epoch=0)), pairs(bucketed(size, epoch=1))
    print(f"buckets of {size:5}: {len(before & after) / len(before):5.1%} of the pairs meet again")

# %% [markdown]
# We keep 4,096, where over nine pairs in ten are new.
#
# ## Must every batch have 16 rows?
#
# Memory has to hold the largest batch, which is 16 reviews of 500 tokens. A batch of short reviews
# uses a small part of that. **A token budget limits the positions in a batch, and not its rows.** A
# batch then holds many short rows or a few long ones. A row that is over the budget still gets a
# batch of its own.


# %%
def cut_to_budget(longest_first, lengths, max_tokens):
    groups, start = [], 0
    while start < len(longest_first):
        width = lengths[longest_first[start]]  # a batch's first row is its longest
        size = max(1, max_tokens // width)
        groups.append(longest_first[start : start + size])
        start += size
    return groups


# %% draws=["4 rows", "24 positions"]
toy_order = np.argsort(-toy_lengths, kind="stable")
limits = {"4 rows": cut(toy_order, 4), "24 positions": cut_to_budget(toy_order, toy_lengths, 24)}
wf.show.padding(
    {f"at most {limit}": padded(groups, toy) for limit, groups in limits.items()},
    title="Under a budget, long rows go in small batches",
)

# %% [markdown]
# Now cut the real buckets to a budget of 2,000 positions, and compare that with 16 rows a batch.

# %% draws=["buckets of 4096"]
buckets = sorted_buckets(4096, np.random.default_rng(0))
groups = [group for bucket in buckets for group in cut_to_budget(bucket, lengths, 2000)]
sixteens, budget = padded(epochs["buckets of 4096"], rows), padded(groups, rows)
for name, batches in {"16 rows": sixteens, "2,000 positions": budget}.items():
    largest = max(batch["input_ids"].numel() for batch in batches)
    print(f"{name:15} {len(batches):5} batches, largest {largest}, {waste(batches):.1%} padding")

# %% [markdown]
# The padding is about the same. The gain is that the epoch takes fewer steps, while its largest
# batch is a quarter of the size. Batches now differ in their number of rows, so weight each one's
# mean loss by that number when you average an epoch.
#
# ### Exercise 08.2: a budget without a sort
#
# Sometimes rows must be handled in the order in which they arrive. `lengths` is a list in that
# order. Group the row numbers 0, 1, 2 and so on, and return a list of lists, with none empty. A row
# joins the current batch if that batch, once padded, would have at most `max_tokens` positions.
# Otherwise it starts a new batch, even if it is over the budget by itself.


# %% tags=["exercise"]
def fill(lengths, max_tokens):
    return ...


wf.check("08.2", fill)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# A batch's size is not the sum of its lengths. Any row can be the longest now, and a long newcomer
# widens all the rows that are already in the batch.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def fill(lengths, max_tokens):
#     groups, width = [], 0
#     for row, length in enumerate(lengths):
#         width = max(width, length)
#         if groups and (len(groups[-1]) + 1) * width <= max_tokens:
#             groups[-1].append(row)
#         else:
#             groups.append([row])
#             width = length
#     return groups
# ```
#
# </details>

# %% [markdown]
# ## Can several reviews share a row?
#
# There is another way to fill the rectangle. **Sequence packing** lays several reviews end to end
# in one row, called a **pack**. Each review goes into the first pack that has room, so no sort is
# needed. A pack must be at least as wide as the longest review.


# %%
def pack(order, lengths, width):
    packs, room = {}, np.full(len(lengths), width)
    for row in order:
        first = np.argmax(room >= lengths[row])  # the first pack with enough room
        packs.setdefault(first, []).append(row)
        room[first] -= lengths[row]
    return list(packs.values())


# %% [markdown]
# BERT adds to each token a vector for its position, and counts from the start of the row unless we
# tell it otherwise. A pack needs **position ids**, which start again from 0 with each review.


# %%
def pad_packs(packs, rows):
    ids = [np.concatenate([rows[row] for row in members]) for members in packs]
    counts = [[i for row in members for i in range(len(rows[row]))] for members in packs]
    return {**pad(ids), "position_ids": pad(counts)["input_ids"]}


# %%
toy_packed = pad_packs(pack(range(12), toy_lengths, 16), toy)
print("position ids of the first pack:", toy_packed["position_ids"][0].tolist())
wf.show.padding({"packed to 16": toy_packed}, title="Twelve rows fit in five packs")

# %% [markdown]
# The shade changes where one of the twelve ends and the next begins. The last position id, a lone
# 0, belongs to the padding.
#
# Now we pack the real reviews to a width of 500. Four packs make a batch, which keeps to our budget
# of 2,000 positions.

# %%
packs = pack(np.concatenate(shuffled), lengths, 500)
packed = [pad_packs(four, rows) for four in cut(packs, 4)]
print(f"{len(packs):,} packs of 500, in {len(packed)} batches, with {waste(packed):.1%} padding")

# %% [markdown]
# **Predict:** every review in a pack has its own `[CLS]`, `[SEP]` and position ids. Which reviews
# get the same outputs as they do alone?
#
# - [ ] None of them
#   You doubt that the model respects those borders.
# - [ ] Only the first
#   Nothing comes before it, so nothing can disturb it.
# - [ ] All of them
#   `[SEP]` and the position ids show where each review ends.

# %%
members = packs[0]
batch = pad_packs([members], rows)  # one pack, so no padding
vectors = model(**batch).last_hidden_state[0]
for row, part in zip(members, vectors.split(lengths[members].tolist())):
    print(f"review {row:5}:", compare(part, [row]))

# %% [markdown] tags=["answer"]
# None of them, and nothing warns us. The ordinary mask only says which positions are tokens, so
# each review reads all the others in its pack, before it and after it. `[SEP]` is a token like any
# other, and does not stop that.

# %% [markdown]
# ## What can a token see?
#
# **To learn whether one token sees another, change the other, and watch the output of the first.**
# We change the last token of a row, and watch the one at its start.


# %%
def first_sees_last(model, input_ids, **inputs):
    changed = input_ids.clone()
    changed[0, -1] = tokenizer.unk_token_id
    before = model(input_ids, **inputs).last_hidden_state[0, 0]
    after = model(changed, **inputs).last_hidden_state[0, 0]
    return not torch.allclose(before, after, atol=1e-6)


# %% [markdown]
# Try it on our pack, whose first token and last token belong to different reviews. `True` means
# that the first token sees the last, and `False` that it does not.

# %%
first_sees_last(model, **batch)

# %% [markdown]
# The output moves, though the two tokens belong to different reviews. We need a mask with one entry
# for each *pair* of positions, which says whether token `i` may look at token `j`. A
# **block-diagonal attention mask** lets each token look only at its own review. In the diagram, a
# pack holds text `a`, of two tokens, and text `b`, of three.
#
# ![Three masks for a pack of two texts: the ordinary one allows every pair, the block-diagonal one only pairs within a text, and the causal one only earlier tokens of the same text](figures/packing_mask.svg)
#
# Counting the zeros in the position ids gives each review a number, and a pair is allowed when the
# numbers match. The model adds this mask to its attention scores, so 0 allows a pair and minus
# infinity forbids it. Padding has position 0, so each padded position is a block of its own.


# %%
def pair_mask(position_ids):
    review = (position_ids == 0).cumsum(dim=1)  # (packs, width)
    allowed = review[:, :, None] == review[:, None, :]  # (packs, width, width)
    return torch.where(allowed, 0.0, -torch.inf)[:, None]  # (packs, 1, width, width)


pair_mask(torch.tensor([[0, 1, 0, 1, 2]]))[0, 0]

# %% [markdown]
# Now test the mask on our pack, without the position ids and with them.

# %%
mask = pair_mask(batch["position_ids"])
for name, given in {"mask only": None, "mask and position ids": batch["position_ids"]}.items():
    output = model(batch["input_ids"], attention_mask=mask, position_ids=given)
    print(f"{name}:", compare(output.last_hidden_state[0], members))

# %% [markdown]
# **Packing needs both the mask and the position ids.** Some models and library versions work out
# the mask from the position ids, so run this comparison on yours. A classifier must also read every
# review's `[CLS]`, and not just the first of the row.
#
# ## Does that mask suit every model?
#
# A **causal** model, such as GPT, learns to predict the next token, and hides every later token
# with a mask of its own. `is_decoder=True` makes our BERT causal. Give it a single review:

# %%
causal = AutoModel.from_pretrained(BERT, num_hidden_layers=1, is_decoder=True)
one = pad_packs([members[:1]], rows)
for name, given in {"its own mask": None, "pair_mask": pair_mask(one["position_ids"])}.items():
    sees = first_sees_last(causal, one["input_ids"], attention_mask=given)
    print(f"with {name}, the first token sees the last: {sees}")

# %% [markdown]
# A mask of pairs *replaces* the model's own. **Never give `pair_mask` to a causal model: it reveals
# the tokens that the model has to predict.** Nothing fails. The training loss looks excellent, and
# the model learns to copy. It needs the third mask of the diagram, which you write next.
#
# ### Exercise 08.3: pack for a model that predicts the next token
#
# In a causal model, a token may look at itself and at earlier tokens of its own text, and at
# nothing else. `lengths` lists the texts in one pack, with `n` tokens in all and no padding. Return
# `position_ids, allowed`, as lists, arrays or tensors. The first has `n` numbers. The second is `n`
# by `n`, and `allowed[i][j]` is `True` if token `i` may look at token `j`.


# %% tags=["exercise"]
def causal_pack(lengths):
    return ...


wf.check("08.3", causal_pack)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Two conditions must both hold: `i` and `j` belong to the same text, and `j <= i`. The diagram's third
# mask is the answer for lengths `[2, 3]`.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def causal_pack(lengths):
#     position_ids = torch.cat([torch.arange(length) for length in lengths])
#     text = (position_ids == 0).cumsum(dim=0)
#     return position_ids, (text[:, None] == text[None, :]).tril()
# ```
#
# </details>

# %% [markdown]
# ## How much work have we saved?
#
# We now have five ways to batch the same 17,363 reviews.

# %% draws=["padded to 500", "dynamic padding", "bucketing", "token budget", "packing"]
methods = {"padded to 500": fixed, "dynamic padding": dynamic, "bucketing": sixteens}
methods |= {"token budget": budget, "packing": packed}

# %% [markdown]
# **Predict:** with bucketing, 1.5% of the positions are padding, and with packing 0.4%. What share
# of all the positions do we save by moving from bucketing to packing?
#
# - [ ] About three quarters
#   0.4 is about a quarter of 1.5.
# - [ ] About two fifths
#   An epoch has 630 batches in place of 1,086.
# - [ ] About a hundredth
#   The two shares are about one point apart.

# %%
work = {name: positions(batches) for name, batches in methods.items()}
wf.show.bars(work, axis="positions in one epoch", style="{:,.0f}", title="The work of each method")

# %% [markdown] tags=["answer"]
# About a hundredth. The tokens themselves have to be computed, and after bucketing there is little
# else left. **Bucketing leaves about a seventh of the positions that padding to 500 needs, and no
# method can leave much less.**

# %% [markdown]
# What does that mean on your machine? **Throughput** is the number of reviews that the model
# handles in a second. Whole epochs would take too long, so we time a few batches, and scale up by
# the number of positions.


# %%
def reviews_per_second(batches):
    timed, start = 0, time.process_time()
    for batch in batches[::50]:  # every 50th, so that their widths differ
        if "position_ids" in batch:
            batch = {**batch, "attention_mask": pair_mask(batch["position_ids"])}
        model(**batch)
        timed += batch["input_ids"].numel()
        if timed > 3000:
            break
    seconds_per_position = (time.process_time() - start) / timed
    return len(rows) / (seconds_per_position * positions(batches))


# %% [markdown]
# Other programs can disturb a measurement. So we run on one core, and `process_time` counts only
# the time that this notebook has on it.

# %%
threads = torch.get_num_threads()
torch.set_num_threads(1)
speed = {name: reviews_per_second(batches) for name, batches in tqdm(methods.items())}
torch.set_num_threads(threads)

# %% tags=["nbval-ignore-output"] draws=["reviews a second, through one layer on one CPU core"]
axis = "reviews a second, through one layer on one CPU core"
wf.show.bars(speed, axis=axis, style="{:.0f}", title="The throughput of each method")

# %% tags=["claim"]
assert list(speed) == list(work) and min(speed.values()) > 0
assert 6.5 < work["padded to 500"] / work["bucketing"] < 7.5
assert work["padded to 500"] > 2 * work["dynamic padding"] > 6 * work["bucketing"]
assert 0.98 < work["packing"] / work["bucketing"] < 1
assert lengths.sum() > 0.98 * max(work["bucketing"], work["token budget"])

# %% [markdown]
# The figures depend on your machine, and a few batches give only a rough estimate. Hold them
# against the counts of positions, which are the same everywhere.
#
# Packing has a cost that the counts miss: attention scores all the pairs in a row of 500, and our
# mask then discards most of them. It is worth its trouble when batches must keep one shape, when
# rows must not be grouped by length, or with GPU attention code that skips the forbidden pairs, for
# which transformers has
# [`DataCollatorWithFlattening`](https://huggingface.co/docs/transformers/main_classes/data_collator#transformers.DataCollatorWithFlattening).
#
# ## How does this fit in a DataLoader?
#
# **A `DataLoader` takes groups of row numbers as its `batch_sampler`**, in place of `batch_size`
# and `shuffle`. [PyTorch's guide](https://docs.pytorch.org/docs/stable/data.html) has the details.
# A plain list of groups would do, but it would be the same in every epoch. `wf.LengthBatches` does
# what `bucketed` and `cut_to_budget` did, and draws new groups for each loop. Give it a
# `batch_size`, `max_tokens`, or both.

# %%
sampler = wf.LengthBatches(lengths, max_tokens=2000, seed=0)
loader = DataLoader(rows, batch_sampler=sampler, collate_fn=pad)
for epoch in range(3):
    batches = list(loader)
    first = tuple(batches[0]["input_ids"].shape)
    print(f"epoch {epoch}: {len(batches)} batches, {waste(batches):.1%} padding, first {first}")

# %% [markdown]
# The batches change but their number does not, so a learning-rate schedule can rely on
# `len(loader)`. To resume a run, or to see an epoch again, call `set_epoch`. Here is the first
# batch of epoch 1 once more, put to our test:

# %%
sampler.set_epoch(1)
numbers = next(iter(sampler))
batch = pad([rows[row] for row in numbers])
vectors = model(**batch).last_hidden_state[batch["attention_mask"]]
print(tuple(batch["input_ids"].shape), compare(vectors, numbers))

# %% [markdown]
# ## Recap
#
# The model works on positions, whatever they hold. Count the padding, remove it, and compare the
# outputs with those of each row alone.
#
# | Method | Use it for | Take care |
# |---|---|---|
# | Dynamic padding | every pipeline, as a start | one long row widens its whole batch |
# | Sort by length | evaluation and prediction | put the outputs back in order |
# | Bucketing | training | count the batches of one class |
# | Token budget | even use of memory | padding counts too |
# | Packing | one shape, with no sorting | needs position ids and a block-diagonal mask, causal if the model is |
#
# Our rows have been single lists of ids. [Lesson 09](09_nested_and_ragged_batches.ipynb) batches
# samples that have many parts, of many sizes.
