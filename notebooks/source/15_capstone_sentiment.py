# ---
# jupyter:
#   accelerator: GPU
# ---

# %% [markdown]
# # 15. Capstone: from a table to a classifier
#
# You have a table of reviews, each with a label. A colleague wants a classifier, and will ask how
# often it is right. Training takes a few lines. Most of the work is to make sure that **the
# classifier does as well for your colleague as it did for you**.
#
# In about an hour you will build the whole pipeline, and end with a saved model and a score that
# you can defend. It needs no GPU. It uses an NVIDIA one if PyTorch sees it, which on Windows takes
# [a CUDA build of PyTorch](https://pytorch.org/get-started/locally/).
#
# ![The pipeline from files to model, with this lesson's stages marked: read, split, order, transform, batch and model](figures/pipeline.svg#read,split,order,transform,batch,model)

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

import copy
import tempfile
import numpy as np
import torch
from scipy.stats import binomtest
from torch.utils.data import DataLoader, TensorDataset
from tqdm import tqdm
from wellfed import capstone

# %%
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from transformers import AutoConfig, AutoTokenizer, BertForSequenceClassification
from transformers import BatchEncoding, DataCollatorWithPadding, pipeline

device = "cuda" if torch.cuda.is_available() else "cpu"

# %% [markdown]
# ## Whose data?
#
# **Run the lesson once as it is, and then on a table of your own.** The course's reviews are
# Chinese, and about hotels, books and computers. Wherever the text names them, it describes that
# first run. For the second, change these fields, and run all the cells again.
#
# | Field | Takes |
# |---|---|
# | `DATA` | the path of a CSV, TSV, JSON, Parquet or XLSX file, or a Hugging Face dataset's `owner/name` |
# | `TEXT_COLUMN`, `LABEL_COLUMN`, `ENCODING` | nothing, unless a message asks for `text=`, `label=` or `encoding=`; then the value alone |
# | `MODEL` | a BERT in your data's language; for English, try the tiny `google/bert_uncased_L-2_H-128_A-2` |
# | `TRAIN_ROWS`, `TEST_ROWS`, `MAX_LENGTH` | the most rows to train on, rows to test on, and tokens to read of each |
# | `FINE_TUNE` | `True` to train the whole model, which needs a GPU or the tiny model |
# | `SAVE_TO` | a new folder, to keep the classifier |

# %% [markdown]
# In JupyterLab, type between the quotes; a plain file name means a file beside this notebook. In
# Colab, use the form, and upload your file in the Files pane. **Write paths with forward slashes,
# on Windows too.** `"C:/Users/me/reviews.csv"` works, while `"C:\Users\me\reviews.csv"` is a
# `SyntaxError`, since a backslash starts a special character.

# %%
DATA = ""  # @param {type:"string"}
TEXT_COLUMN = ""  # @param {type:"string"}
LABEL_COLUMN = ""  # @param {type:"string"}
ENCODING = ""  # @param {type:"string"}
MODEL = "google-bert/bert-base-chinese"  # @param ["google-bert/bert-base-chinese", "google/bert_uncased_L-2_H-128_A-2"] {allow-input: true}
TRAIN_ROWS = 300  # @param {type:"integer"}
TEST_ROWS = 400  # @param {type:"integer"}
MAX_LENGTH = 64  # @param {type:"integer"}
FINE_TUNE = False  # @param {type:"boolean"}
SAVE_TO = ""  # @param {type:"string"}

capstone.check_destination(SAVE_TO)  # better to hear of a problem now than after the training

# %% [markdown]
# The sizes are small so that a laptop is done in a minute or two. With a GPU or the tiny model,
# raise all three. The model sets limits of its own:

# %%
config = AutoConfig.from_pretrained(MODEL)
if config.model_type != "bert":
    raise ValueError(f"MODEL is of the type {config.model_type}. Choose one of the type bert.")
if not 3 <= MAX_LENGTH <= config.max_position_embeddings:
    raise ValueError(f"Set MAX_LENGTH to a number from 3 to {config.max_position_embeddings}.")

# %% [markdown]
# ## What is in the table?
#
# `read_table` passes your table to `wf.read_examples`, which finds the encoding and the two columns,
# and gives each class an id: its position in the list `names`. We hold the rows in a pandas table,
# `raw`. **Look at the rows before you train on them.** Are the texts readable? Do the labels fit?
# Is any class tiny, or a misspelling of another?

# %%
if DATA.strip():
    examples = capstone.read_table(DATA, text=TEXT_COLUMN, label=LABEL_COLUMN, encoding=ENCODING)
else:
    examples = wf.data.reviews_zh(raw=True)
raw, names = examples.to_pandas(), examples.features["label"].names

print(f"{len(raw):,} rows in {len(names)} classes")
for label, count in raw.label.value_counts().head(8).items():
    print(f"{count:8,} {count / len(raw):4.0%}  {names[label]}")
for row in raw.sample(frac=1, random_state=0).head(4).itertuples():
    print(f"{names[row.label]}: {row.text[:30]!r}")

# %% [markdown]
# In the course's reviews, the second row says only "now the bad points:", and the last is a complaint
# that is labelled positive. Some rows are one paragraph of a longer review, and carry the label of
# the whole. No classifier will get them all right.
#
# ## Which rows do we test on?
#
# The usual step is to set a random fifth of the rows aside as **test rows**, used only for the final
# score. No row is on both sides.
#
# **Predict:** of the course's reviews, what share of the test texts will also be in training?
#
# - [ ] Under 1%
#   Two people seldom write the same words.
# - [ ] About 10%
#   Short reviews such as "very good" must come up often.
# - [ ] Over half
#   Whoever gathered the reviews may have fetched some twice.

# %%
naive_test = raw.sample(frac=0.2, random_state=0)
naive_train = raw.drop(naive_test.index)
seen = naive_test.text.isin(set(naive_train.text)).mean()
print(f"{seen:.0%} of the test texts are also in training")

# %% tags=["claim"]
sizes = (TRAIN_ROWS, TEST_ROWS, MAX_LENGTH)
as_written = not (DATA or FINE_TUNE) and "base-chinese" in MODEL and sizes == (300, 400, 64)
assert DATA or (seen > 0.5 and 0.45 < raw.text.duplicated().mean() < 0.55)

# %% [markdown] tags=["answer"]
# Over half. About half of the course's rows are copies, so a typical test row has a twin, which
# lands in training four times out of five. That is a **leak**: the score would reward memorising.

# %% [markdown]
# In any table, a split keeps *rows* apart, and knows nothing of what they say. So keep each text
# once, and drop any text that has two different labels, since we cannot tell which is right.
# **Remove duplicates first, then split.**

# %%
disputed = raw.groupby("text").label.transform("nunique") > 1
clean = raw[~disputed].drop_duplicates("text")
print(f"{raw.text.duplicated().sum():6,} rows repeat an earlier text")
print(f"{raw[disputed].text.nunique():6,} texts have conflicting labels")
print(f"{len(clean):6,} rows are left")

# %% [markdown]
# Now we hold out `TEST_ROWS` rows, but at most a fifth of the table. A **stratified** split gives
# each class the same share of the test rows as it has of the table. That takes a few rows of every class.

# %%
held_out = min(TEST_ROWS, len(clean) // 5)
if held_out < 1 or TRAIN_ROWS < 1:
    raise ValueError("We need five distinct texts, and TRAIN_ROWS and TEST_ROWS of 1 or more.")
can_stratify = clean.label.value_counts().min() >= 5 and held_out >= len(names)
classes = clean.label if can_stratify else None
rest, test = train_test_split(clean, test_size=held_out, stratify=classes, random_state=0)
train = rest.head(TRAIN_ROWS)  # rest is already shuffled
if train.label.nunique() < 2:
    raise ValueError("The training rows have only one class. Raise TRAIN_ROWS, or add rows.")
print(f"{len(train):,} rows to train on, {len(test)} to test, {len(rest) - len(train):,} to spare")
if missing := [names[label] for label in range(len(names)) if label not in train.label.values]:
    print(f"These classes have no training row, and will not be learned: {missing}")

# %% tags=["claim"]
assert not set(test.text) & set(rest.text)

# %% [markdown]
# ## What can this split not promise?
#
# No text is on both sides now. But two paragraphs of one review are different texts, with the same
# writer, product and label. A model can recognise the hotel, and never judge the words.
#
# ![Ten paragraphs of four reviews. Split by row, three reviews have paragraphs in both training and test. Split by group, each review is on one side](figures/paragraph_split.svg)

# %% [markdown]
# The cure is a **split by group**, which keeps all the rows of a review, a customer or a patient on
# one side. scikit-learn's
# [`GroupShuffleSplit`](https://scikit-learn.org/stable/modules/generated/sklearn.model_selection.GroupShuffleSplit)
# does it, given a column that names each row's group. The course's reviews have no such column, and
# this lesson splits every table by row. **Where rows belong together, a split by row can score
# higher than new data will.** Say so when you report the score.
# [Lesson 22](22_splits_and_leaks.ipynb) measures such a leak, and shows how to find groups that no
# column names.
#
# ### Exercise 15.1: copies in disguise
#
# `drop_duplicates` takes `"Well made"` and `"well  made"` for two texts. Write a stricter cleaner.
# `rows` is a list of `(text, label)` pairs. Texts are copies if they are equal in lower case, with
# all white space removed. Return a list with the first row of each group of copies, unchanged and
# in the original order. Leave out the whole group if its labels disagree.


# %% tags=["exercise"]
def without_copies(rows):
    return ...


wf.check("15.1", without_copies)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# `"".join(text.split())` removes all white space. Gather the rows in a dict under such a key, and
# decide on each group only after you have seen every row.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def without_copies(rows):
#     groups = {}
#     for text, label in rows:
#         groups.setdefault("".join(text.lower().split()), []).append((text, label))
#     return [group[0] for group in groups.values() if len({label for _, label in group}) == 1]
# ```
#
# </details>

# %% [markdown]
# ## How do the rows become batches?
#
# First look at the lengths, which set the cost. Look at the unknown tokens too (lesson 06): more
# than a few in a hundred suggest that the model does not suit the language.

# %%
tokenizer = AutoTokenizer.from_pretrained(MODEL, model_max_length=MAX_LENGTH)
token_ids = tokenizer([*train.text, *test.text])["input_ids"]  # not yet truncated
lengths = [len(ids) for ids in token_ids]
unknown = sum(ids.count(tokenizer.unk_token_id) for ids in token_ids)
print(f"{unknown / sum(lengths):.1%} of the tokens are unknown")
wf.show.histogram(lengths, cutoff=MAX_LENGTH, title="Any row beyond the line loses its end")

# %% [markdown]
# The tokenizer now carries our limit, so `truncation=True` cuts there. We sort both tables by
# length, so that a batch needs little padding (lesson 08). **Sort whole rows, so that each text
# keeps its label.** Then we tokenize each row, and leave the padding to the collate function (lesson 07).


# %%
def token_counts(texts):
    return texts.map(lambda text: len(tokenizer.tokenize(text)))


def tokenized(table):
    pairs = zip(table.text, table.label)
    return [{**tokenizer(text, truncation=True), "labels": label} for text, label in pairs]


train = train.sort_values("text", key=token_counts, kind="stable")
test = test.sort_values("text", key=token_counts, kind="stable")
collator = DataCollatorWithPadding(tokenizer)

# %% [markdown]
# Check the shapes, and read the start of one row back from its batch.

# %%
batches = list(DataLoader(tokenized(train), batch_size=16, collate_fn=collator))
print("the first batch:", {key: tuple(value.shape) for key, value in batches[0].items()})
print("the last batch: ", {key: tuple(value.shape) for key, value in batches[-1].items()})
last_ids, last_label = batches[-1]["input_ids"][-1], batches[-1]["labels"][-1]
print(f"{names[last_label]}:", *tokenizer.convert_ids_to_tokens(last_ids[:20]))

# %% [markdown]
# ### Exercise 15.4: a collate function for next month's rows
#
# New rows will come straight from a file, such as `{"text": "It broke.", "label": "negative"}`. The
# label is a name, and a batch may lack some of the classes. Write their `collate_fn`. Return the
# tokenizer's tensors, cut at its own limit and padded to the batch's longest row, and `labels`, a
# tensor of each label's position in `names`.


# %% tags=["exercise"]
def collate(rows, tokenizer, names):
    return ...


wf.check("15.4", collate)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Given a list of texts, one call of the tokenizer can truncate, pad and make tensors. Take the ids
# from `names` alone: if you number the classes that you meet, 1 means "positive" in one batch and
# "neutral" in the next.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def collate(rows, tokenizer, names):
#     texts = [row["text"] for row in rows]
#     batch = tokenizer(texts, truncation=True, padding=True, return_tensors="pt")
#     batch["labels"] = torch.tensor([names.index(row["label"]) for row in rows])
#     return batch
# ```
#
# </details>

# %% [markdown]
# ## How often must BERT read each row?
#
# The classifier has two parts. The **encoder** turns a text into a vector: its output for the first
# token, `[CLS]`. The **head**, two small layers, turns that vector into a **logit**, a raw score,
# for each class. We **freeze** the encoder, which means that training leaves its weights alone.
# **A frozen encoder needs to read each row only once.**
#
# ![The rows pass once through the collate function and the frozen encoder. The stored vectors are shuffled in every epoch, and train the head](figures/frozen_encoder.svg)

# %% [markdown]
# We use the library's standard classifier, and put the class names into it now, so that they are
# saved with the weights. Its encoder is `model.bert`, which we run without the head.

# %%
torch.manual_seed(0)  # the last layer is new, and starts from random weights
pretrained = BertForSequenceClassification.from_pretrained(
    MODEL,
    id2label=dict(enumerate(names)),
    label2id={name: label for label, name in enumerate(names)},
    ignore_mismatched_sizes=True,  # MODEL may come with a head for other classes
    dtype=torch.float32,
)
pretrained = pretrained.to(device).eval()


# %%
@torch.no_grad()
def encode(model, table):
    vectors = []
    for batch in tqdm(DataLoader(tokenized(table), batch_size=16, collate_fn=collator)):
        del batch["labels"]
        tokens = model.bert(**batch.to(device)).last_hidden_state  # (rows, tokens, width)
        vectors.append(tokens[:, :1].clone())  # a mere slice would keep every token in memory
    return torch.cat(vectors)


def head_of(model):
    return torch.nn.Sequential(model.bert.pooler, model.classifier)


# %% [markdown]
# `encode` keeps one token of each row, so its result has the shape (rows, 1, width). That is the
# shape that the head's first layer, the `pooler`, reads. This is the slow step of the lesson.

# %% tags=["slow"]
train_vectors, test_vectors = encode(pretrained, train), encode(pretrained, test)
print(tuple(train_vectors.shape), tuple(test_vectors.shape))

# %% [markdown]
# ## Does the head learn?
#
# The stored vectors are a dataset of their own. They are still in order of length, so its loader
# must shuffle. We train for about 200 steps, and at least three epochs. The learning rate falls
# towards zero, so that the last few batches cannot tip the result. `wf.guard` checks the labels
# before the loss sees them (lesson 13).

# %%
train_labels = torch.tensor(train.label.tolist(), device=device)
stored = DataLoader(TensorDataset(train_vectors, train_labels), batch_size=32, shuffle=True)
epochs = max(3, 200 // len(stored))
loss_of = wf.guard(torch.nn.CrossEntropyLoss())


# %%
def train_head(head):
    optimizer = torch.optim.AdamW(head.parameters(), lr=3e-4)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, total_iters=epochs)
    losses = [0.0] * epochs
    for epoch in tqdm(range(epochs)):
        for vectors, labels in stored:
            loss = loss_of(head(vectors), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses[epoch] += loss.item() * len(labels) / len(train)
        schedule.step()
    return losses


# %% tags=["nbval-ignore-output"]
torch.manual_seed(0)
frozen = copy.deepcopy(pretrained)  # so that running this cell again starts afresh
losses = train_head(head_of(frozen))
wf.show.curves({"training rows": losses}, x="epoch", y="mean loss", title="The head's loss")

# %% tags=["claim"]
assert losses[-1] < losses[0] / 2 or not as_written

# %% [markdown]
# A falling loss shows only that the head fits its training rows. We fixed the number of steps
# beforehand. To tune it, set aside validation rows for that purpose. **Test rows that guide a choice
# are no longer unseen.**

# %% [markdown]
# ## What if the encoder learns too?
#
# **Fine-tuning** trains the encoder too, so every batch must go through BERT in every epoch.
# `wf.LengthBatches` shuffles the batches and still keeps their padding small. This runs only if
# `FINE_TUNE` is on.


# %%
def fine_tune(model):
    torch.manual_seed(0)
    model, rows = copy.deepcopy(model).train(), tokenized(train)
    sampler = wf.LengthBatches([len(row["input_ids"]) for row in rows], batch_size=16)
    loader = DataLoader(rows, batch_sampler=sampler, collate_fn=collator)
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-5)
    for _ in range(3):
        for batch in tqdm(loader):
            optimizer.zero_grad()
            model(**batch.to(device)).loss.backward()
            optimizer.step()
    return model.eval()


# %% [markdown]
# Either way, we end with one `model` to hand over, and its logits for the test rows.

# %% draws=["frozen BERT, {len(train):,} rows", "fine-tuned BERT, {len(train):,} rows"]
model, logits = frozen, head_of(frozen)(test_vectors)
by_bert = {f"frozen BERT, {len(train):,} rows": logits.argmax(dim=1).cpu().numpy()}
if FINE_TUNE:
    model = fine_tune(frozen)
    logits = head_of(model)(encode(model, test))
    by_bert[f"fine-tuned BERT, {len(train):,} rows"] = logits.argmax(dim=1).cpu().numpy()
truth, predicted = test.label.to_numpy(), logits.argmax(dim=1).cpu().numpy()

# %% [markdown]
# ## Is it any good?
#
# **A score means little without a baseline**, a simpler method on the same test rows. The simplest
# always names the largest class. A stronger one is **TF-IDF**: count the words and pairs of words in
# each text, give rare ones more weight, and fit a linear model.


# %%
def tf_idf(rows):
    words = r"[^\W\u4e00-\u9fff]+|\S"  # a word, or one Chinese character
    counts = TfidfVectorizer(token_pattern=words, ngram_range=(1, 2), sublinear_tf=True)
    baseline = make_pipeline(counts, LogisticRegression(C=10, solver="newton-cg"))
    return baseline.fit(list(rows.text), rows.label).predict(list(test.text))


# %% [markdown]
# TF-IDF is cheap, so it can also learn from any rows that we had to spare, up to 50,000. And if the
# table holds copies of the test texts, we train it once more with those left in.

# %% tags=["slow"] draws=["TF-IDF, {len(train):,} rows", "TF-IDF, {len(more):,} rows", "TF-IDF, with the leak", "always the largest class"]
tables = {f"TF-IDF, {len(train):,} rows": train}
if len(more := rest.head(50_000)) > len(train):
    tables[f"TF-IDF, {len(more):,} rows"] = more
leaky = raw.drop(test.index).sample(frac=1, random_state=0).head(50_000)
if leaky.text.isin(set(test.text)).any():
    tables["TF-IDF, with the leak"] = leaky

predictions = {"always the largest class": np.full(len(test), train.label.mode()[0]), **by_bert}
for method, table in tqdm(tables.items()):
    predictions[method] = tf_idf(table)

# %% [markdown]
# Other test rows would give another score. So each score gets an error bar, its 95% **confidence
# interval**: the range of true accuracies that could plausibly have produced it.


# %% draws=["accuracy", "TF-IDF, with the leak", "Accuracy on {len(rows):,} test rows"]
def show_scores(rows):
    scores, intervals = {}, {}
    for method, guesses in predictions.items():
        right = guesses[rows] == truth[rows]
        scores[method] = right.mean()
        intervals[method] = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    look = {"axis": "accuracy", "style": "{:.0%}", "highlight": ["TF-IDF, with the leak"]}
    title = f"Accuracy on {len(rows):,} test rows"
    return wf.show.bars(scores, intervals=intervals, limit=1, title=title, **look)


# %% [markdown]
# **Predict:** on the course's reviews, BERT had 300 rows, and TF-IDF gets 17,000. Which scores higher?
#
# - [ ] BERT, by 10 points or more
#   It has already read far more Chinese than the table holds.
# - [ ] They are within a few points
#   Pretraining and extra labels might be worth about the same.
# - [ ] TF-IDF, by 10 points or more
#   It has over fifty times the labels, and our encoder was never trained on one.

# %% tags=["nbval-ignore-output"]
show_scores(np.arange(len(test)))

# %% tags=["claim"]
if as_written:
    largest, bert, few, many, leaked = [(said == truth).mean() for said in predictions.values()]
    assert largest < few < bert - 0.04 and abs(bert - many) < 0.06 and leaked > many + 0.1

# %% [markdown] tags=["answer"]
# On the course's reviews they are within a few points, and their error bars overlap. When both
# get 300 rows, BERT is ahead: pretraining helps most when labels are few. But with labels to spare,
# counting words does as well, and takes seconds. On your own table, either may win.
#
# An orange bar is a model that has read copies of test texts. On the course's reviews it beats them
# all. You would promise your colleague that score, and they would get about the one above it.

# %% [markdown]
# ## How many test rows are enough?
#
# Here are the same predictions, scored on fewer of the test rows. Click through the sizes, and see
# which differences you would still trust.

# %% tags=["nbval-ignore-output"]
mixed = np.random.default_rng(0).permutation(len(test))
sizes = [max(1, len(test) // share) for share in (16, 4, 1)]
wf.show.explore({f"{size} test rows": show_scores(mixed[:size]) for size in sizes})

# %% tags=["claim"]
wide, narrow = (binomtest(n * 4 // 5, n).proportion_ci(method="wilson") for n in (100, 400))
assert 1.9 < (wide.high - wide.low) / (narrow.high - narrow.low) < 2.1

# %% [markdown]
# **It takes about four times the test rows to halve an error bar.** Where two error bars overlap
# widely, do not name a winner from this picture.

# %% [markdown]
# ## Which class does it get wrong?
#
# One number hides *which* mistakes are made. If nine rows in ten are positive, always saying so
# scores 90%. A **confusion matrix** counts the test rows by their true class and by BERT's
# prediction. Read it row by row: does every class have most of its count on the diagonal?

# %% tags=["nbval-ignore-output"] draws=["{(predicted != truth).sum()} of {len(truth)} test rows get the wrong class"]
title = f"{(predicted != truth).sum()} of {len(truth)} test rows get the wrong class"
wf.show.confusion(truth, predicted, names=names, title=title)

# %% tags=["claim"]
shares = [(predicted[truth == label] == label).mean() for label in set(truth)]
assert min(shares) > 0.6 or not as_written

# %% [markdown]
# ## What does your colleague need?
#
# **Save the weights, the class names and the tokenizer in one folder.** We use a temporary one for
# now, and then act as the colleague. The library's
# [`pipeline`](https://huggingface.co/docs/transformers/main_classes/pipelines) turns such a folder
# into a function from a text to a label, and needs nothing else from this lesson.

# %%
scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
model.save_pretrained(scratch.name)
tokenizer.save_pretrained(scratch.name)
classify = pipeline("text-classification", scratch.name, device=device)
print("The saved tokenizer's limit:", classify.tokenizer.model_max_length)

# %% [markdown]
# **Predict:** your colleague pastes in a text of 1,000 words. What happens?
#
# - [ ] The call fails
#   BERT has positions for only 512 tokens.
# - [ ] The text is cut at 512 tokens
#   The pipeline knows what its model can take.
# - [ ] The text is cut at our limit
#   That limit was saved with the tokenizer.

# %%
try:
    print(classify("good " * 1000))
except Exception as error:
    print(f"Raised {type(error).__name__}: {error}")

# %% [markdown] tags=["answer"]
# It fails. A tokenizer cuts only when it is asked to, and a pipeline does not ask. A text between
# our limit and 512 tokens is worse: it raises nothing, but is read further than any row that we
# tested, and can get another answer. Your colleague must pass `truncation=True`.

# %% [markdown]
# ## Does the saved model give our answers?
#
# **Test the hand-over as you would test any other step.** Begin with one test row of middling
# length, which the model has never trained on:

# %%
review = test.iloc[len(test) // 2]
print(review.text)
print("its label:", names[review.label])

# %% [markdown]
# In the course's reviews, that customer ordered a novel, paid through the bank, and asks why it has
# not come after two weeks. No word in it says "bad". Open the folder as your colleague should, and
# ask the model:

# %% tags=["nbval-ignore-output"]
classify = pipeline("text-classification", scratch.name, device=device, truncation=True)
(answer,) = classify(review.text)
print(f"the model: {answer['label']}, with a probability of {answer['score']:.0%}")

# %% tags=["claim"]
assert answer["label"] == names[review.label] or not as_written

# %% [markdown]
# One row proves little. The longest rows are the ones that would show a lost limit, so compare
# their names and probabilities with those that we scored.

# %%
ours = logits.softmax(dim=1)[-8:]  # the test rows are in order of length
theirs = classify(list(test.text.tail(8)))
agree = 0
for probabilities, answer in zip(ours, theirs):
    same_name = answer["label"] == names[probabilities.argmax()]
    agree += same_name and abs(answer["score"] - probabilities.max().item()) < 0.001
print(f"The saved model agrees on {agree} of the {len(ours)} longest test rows")

# %% tags=["claim"]
assert agree == len(ours)

# %% [markdown]
# ## How do you keep it?
#
# Set `SAVE_TO` to a new folder, such as `"my-classifier"`. Run the cell with the fields again, and
# then the one below. There is no need to train again, and no folder is ever replaced.
#
# Colab deletes its disk when a session ends. There, mount Google Drive from the Files pane first,
# and save to `"drive/MyDrive/my-classifier"`.

# %%
capstone.keep(scratch.name, SAVE_TO)

# %% [markdown]
# **Hand over the folder, the score with its interval, and the code that loads it.**
#
# ```python
# from transformers import pipeline
#
# classify = pipeline("text-classification", "my-classifier", truncation=True)
# ```

# %% [markdown]
# ### Exercise 15.5: the pipeline for next month's rows
#
# Your colleague has 100,000 new rows, and wants an answer beside each. Batches in order of length
# are fastest, but this time the rows are not yours to reorder. Return a list with the predicted class
# id of each row, **in the order of `rows`**.
#
# `rows` is a list as in 15.4, and the number of characters will do for a length. `collate_fn` turns
# a list of rows into a batch, which `batch.to(model.device)` moves, and `model(**batch).logits`
# holds its logits. The model may come in training mode, and you need no gradients.


# %% tags=["exercise"]
def predict(model, rows, collate_fn, batch_size):
    return ...


wf.check("15.5", predict)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Sort the positions `0, 1, 2, ...` by the length of their rows. A `DataLoader` takes such a list as
# its `sampler`. The same list tells you where each answer belongs.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# @torch.no_grad()
# def predict(model, rows, collate_fn, batch_size):
#     model.eval()
#     order = sorted(range(len(rows)), key=lambda position: len(rows[position]["text"]))
#     said = []
#     for batch in DataLoader(rows, batch_size, sampler=order, collate_fn=collate_fn):
#         said += model(**batch.to(model.device)).logits.argmax(dim=1).tolist()
#     by_position = dict(zip(order, said))
#     return [by_position[position] for position in range(len(rows))]
# ```
#
# </details>

# %% [markdown]
# Once both pass, your two functions are a whole pipeline. Run it on the real model, with some test
# rows in random order. It should give the answers that we scored.


# %%
def collate_fn(rows):
    return BatchEncoding(collate(rows, tokenizer, names))  # a dict that has .to(device)


chosen = mixed[:32]
rows = [{"text": row.text, "label": names[row.label]} for row in test.iloc[chosen].itertuples()]
yours = ...  # what an unfinished exercise returns
if collate(rows, tokenizer, names) is not ...:
    yours = predict(model, rows, collate_fn, 8)
if yours is ...:
    print("Finish exercises 15.4 and 15.5, and run this cell again.")
else:
    same = np.equal(yours, predicted[chosen]).sum()
    print(f"Your pipeline agrees on {same} of {len(rows)} rows")

# %% [markdown]
# ## Recap
#
# | Step | If you skip it |
# |---|---|
# | Look at rows, classes and lengths | you train on something other than you think |
# | Remove duplicates, then split, by group if you can | the score rewards memorising |
# | With a frozen encoder, encode once, in order of length | you wait many times longer |
# | Report a baseline and error bars | chance looks like progress |
# | Save names and tokenizer, and test long texts | the same weights give other answers |
#
# The score holds for texts like the test rows. For another shop or another year, test again.
#
# Now go back to the fields, and run your own table. [Lesson 16](16_workers.ipynb) turns to data
# that one process cannot load fast enough.
