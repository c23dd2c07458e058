# %% [markdown]
# # 11. An extra input
#
# Sooner or later you will want to tell a model something that the tokenizer does not: which words
# are names, who is speaking, or what has been said already. You add a field to your rows, train for
# a day, and the score does not move. Was the idea bad, or the pipeline?
#
# We carry one new field from the data to the loss, and mend what breaks at each of five stages. At
# the end you have a test that tells the two apart in a second. It takes about 45 minutes, and uses
# the offsets and labels of [lesson 10](10_span_features.ipynb).
#
# ![The pipeline from files to model, with this lesson's stages marked: transform, batch and model](figures/pipeline.svg#transform,batch,model)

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
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import AutoTokenizer, BertForQuestionAnswering
from transformers.trainer_utils import RemoveColumnsCollator

NAME = "google/bert_uncased_L-2_H-128_A-2"
tokenizer = AutoTokenizer.from_pretrained(NAME)

# %% [markdown]
# ## What does the model need to know?
#
# In **conversational question answering**, several questions are asked about one passage, and each
# may depend on the earlier ones. Here is the start of a dialogue from the QuAC dataset:

# %%
dialogues = wf.data.dialogues()
dialogue = dialogues[0]
for turn in (0, 1):
    print("Q:", dialogue["questions"][turn])
    print("A:", dialogue["answers"][turn][:90], "...")

# %% [markdown]
# Nobody can answer the second question without knowing what "other" leaves out. The earlier answers
# are the **history**. They are spans of the passage, so we need not repeat their text. We can give
# each token a **marker**: 1 if it was part of an earlier answer, and otherwise 0. That is our new
# field, `history_marker_ids`, and this is the way that it has to go:
#
# ![The new field passes five stages: the features, Trainer, the collate function, the model and the loss](figures/extra_input_path.svg)
#
# ## Which tokens get a marker?
#
# We take the second question and the first two sentences of the passage.

# %%
question = dialogue["questions"][1]
context = dialogue["context"][: dialogue["context"].index(" Prominent")]
earlier = dialogue["answer_starts"][0], dialogue["answer_ends"][0]  # a range of characters
pair = tokenizer(question, context, return_offsets_mapping=True)
sides = pair.sequence_ids()  # 1 for a token of the passage
offsets = [span if side == 1 else None for span, side in zip(pair["offset_mapping"], sides)]

# %% [markdown]
# The earlier answer is the first sentence. A common first try is to count its words, mark that
# many tokens of the passage, and fill the rest with zeros.

# %%
words = len(context[earlier[0] : earlier[1]].split())
counted = [0] * sides.index(1) + [1] * words
counted += [0] * (len(offsets) - len(counted))
feature = {"offsets": offsets, "history_marker_ids": counted}
wf.show.spans(context, [feature], history=[earlier], title="Counting words misses the name")

# %% [markdown]
# The top row shows the true earlier answer, and the row below shows our markers. The field has the
# right length, but it misses "Sirius Black", the two words that matter most. Punctuation marks are
# tokens too, and a rare word is several, so the markers run out too early.
#
# Chinese has no spaces, and `bert-base-chinese` gives most characters a token each, so there we can
# count characters. In this model-written passage, the earlier answer is 河边的旧粮仓, "the old granary
# by the river".

# %%
chinese = AutoTokenizer.from_pretrained("google-bert/bert-base-chinese")
library = "2015年，图书馆迁入河边的旧粮仓，并开通了免费Wi-Fi。"
start = library.index("河边的旧粮仓")
by_character = [int(start <= i < start + 6) for i in range(len(library))]
by_character = [0] + by_character + [0]  # for [CLS] and [SEP]

# %% [markdown]
# **Predict:** we make one marker for each character of a Chinese passage, with six 1s on the answer,
# and lay them beside its tokens. Where do the 1s fall?
#
# - [ ] Exactly on the answer
#   Each of its six characters is one token, and we allowed for `[CLS]`.
# - [ ] Too early
#   You expect more tokens than characters before the answer, as with English words.
# - [ ] Too late
#   You expect fewer tokens than characters before the answer.

# %%
tokens = chinese(library).tokens()
print("tokens:", *tokens)
print("marked:", *[token for token, marker in zip(tokens, by_character) if marker])

# %% [markdown] tags=["answer"]
# Three tokens too late, because `2015` is four characters and one token. Other characters, such as
# spaces, yield no token at all. **Never count words or characters: use the offsets.**

# %% [markdown]
# Lesson 10 found the label with a test that serves every language: a token belongs to a span if
# their characters overlap. The same test gives the markers.


# %%
def markers(offsets, history):
    return [
        int(span is not None and any(span[0] < end and start < span[1] for start, end in history))
        for span in offsets
    ]


feature = {"offsets": offsets, "history_marker_ids": markers(offsets, [earlier])}
wf.show.spans(context, [feature], history=[earlier], title="Our markers, made from the offsets")

# %% tags=["claim"]
(by_tool,) = wf.span_features(tokenizer, question, context, history=[earlier])
assert by_tool["history_marker_ids"] == feature["history_marker_ids"]

# %% [markdown]
# The two rows now agree. `wf.span_features` makes the same markers, in every window, when you pass
# `history`. Draw this picture for your own data: **the history must hold only earlier answers.** If
# the current one gets in, the model learns to copy the markers, and fails as soon as it is really used.

# %% [markdown]
# ### Exercise 11.1: how long ago?
#
# A follow-up question is usually about the latest answer, so let the markers say more. `history`
# lists the earlier answers' character ranges, oldest first. Return a list with one number for each
# item of `offsets`: 1 for a token that overlaps the latest answer, 2 for the one before, and so on.
# A token in several answers takes the most recent. Every other token gets 0.


# %% tags=["exercise"]
def turn_markers(offsets, history):
    return ...


wf.check("11.1", turn_markers)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Start with zeros, and go through the answers from the oldest to the latest, so that later ones
# overwrite earlier ones. The oldest answer's number is `len(history)`.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def turn_markers(offsets, history):
#     result = [0] * len(offsets)
#     for turn, (start, end) in enumerate(history):
#         for i, span in enumerate(offsets):
#             if span and span[0] < end and start < span[1]:
#                 result[i] = len(history) - turn
#     return result
# ```
#
# </details>

# %% [markdown]
# ## Who pads the new field?
#
# Make two rows that are short enough to read, each with "Sirius Black" as its history. We leave out
# `offsets` and `is_max_context`, which are only needed to turn a prediction into text.


# %%
def inputs_of(feature):
    return {name: feature[name] for name in feature if name not in ("offsets", "is_max_context")}


turns = [  # question, passage, answer, earlier answer
    ("Who else?", "He played Sirius Black and Gordon", (27, 33), (10, 22)),
    ("When?", "Sirius Black, 2004", (14, 18), (0, 12)),
]
rows = []
for asked, text, now, before in turns:
    (feature,) = wf.span_features(tokenizer, asked, text, answer=now, history=[before])
    rows.append(inputs_of(feature))
rows[1]

# %% [markdown]
# The rows differ in length, so they need padding. `tokenizer.pad` is what
# `DataCollatorWithPadding` calls.

# %%
with wf.raises(ValueError):
    tokenizer.pad(rows, padding=True, return_tensors="pt")

# %% [markdown]
# The message advises `padding=True`, which we have passed. To see the real cause, ask for plain
# lists, and look at their lengths:

# %%
padded = tokenizer.pad(rows, padding=True)
for name in ("input_ids", "attention_mask", "history_marker_ids"):
    print(f"{name:20}", [len(row) for row in padded[name]])

# %% [markdown]
# **The tokenizer pads only the fields that it knows.** A new field is ours to pad, with a value that
# means "nothing here". So we write the collate function ourselves, with
# [`pad_sequence`](https://docs.pytorch.org/docs/stable/generated/torch.nn.utils.rnn.pad_sequence.html).

# %%
PAD = {"token_type_ids": 0, "attention_mask": 0, "history_marker_ids": 0}
PAD["input_ids"] = tokenizer.pad_token_id


def join(name, values):
    if name in PAD:  # a value for each token: (rows, longest)
        return pad_sequence(values, batch_first=True, padding_value=PAD[name])
    return torch.stack(values)  # a label: (rows,)


def collate(rows):
    return {name: join(name, [torch.tensor(row[name]) for row in rows]) for name in rows[0]}


# %%
batch = collate(rows)
wf.show.tokens(
    batch,
    tokenizer,
    fields=["history_marker_ids", "attention_mask"],
    highlight="history_marker_ids",
    title="In both rows, the markers stand under Sirius Black",
)

# %% [markdown]
# Each column is one token, in every field. The second row ends in three `[PAD]` tokens, with a 0
# under each.

# %% [markdown]
# ### Exercise 11.2: pad on the other side
#
# Some models want their padding on the left. Write `pad_left(row, length, pad)`, which returns a new
# row, padded on the left to `length` tokens. `row` is a dict like `rows[1]`, and may have other
# per-token fields. `pad` is a dict like `PAD`, with a value for each per-token field. Use plain
# lists. The padded row must teach the model the same answer as before.


# %% tags=["exercise"]
def pad_left(row, length, pad):
    return ...


wf.check("11.2", pad_left)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Two fields of the row are not lists. What do their numbers point at, and where is that now?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def pad_left(row, length, pad):
#     extra = length - len(row["input_ids"])
#     padded = {name: [pad[name]] * extra + row[name] for name in pad}
#     for name in ("start_positions", "end_positions"):
#         padded[name] = row[name] + extra
#     return padded
# ```
#
# The label for "no answer" moves too, since `[CLS]` is no longer at position 0.
#
# </details>

# %% [markdown]
# ## What does BERT make of it?
#
# The batch is right. Our model is a very small BERT with a new, untrained layer on top that scores
# starts and ends. First see its loss without the new field:


# %%
def new_bert():
    torch.manual_seed(0)
    return BertForQuestionAnswering.from_pretrained(NAME)


bert = new_bert()
usual = {name: batch[name] for name in batch if name != "history_marker_ids"}
print(f"loss: {bert(**usual).loss:.2f}")

# %% [markdown]
# **Predict:** BERT has never heard of `history_marker_ids`. What happens when we pass it too?
#
# - [ ] A `TypeError`
#   Python refuses a keyword that a function does not know.
# - [ ] The same loss, and no complaint
#   You expect BERT to take any keyword, and to read only its own.

# %%
try:
    print(f"loss: {bert(**batch).loss:.2f}")
except TypeError as error:
    print(error)

# %% [markdown] tags=["answer"]
# No error, and no effect. Like many transformers models, BERT accepts keywords that it does not
# know, and ignores them. We could train for a day, and conclude that history does not help.
# **An input that raises no error may still be unused.**

# %% tags=["claim"]
assert bert(**batch).loss == bert(**usual).loss

# %% [markdown]
# ## How do you give a model a new input?
#
# To use the markers, the model needs weights for them. An **embedding** is a table with one learned
# vector for each id. BERT adds up three for each token: for its word, its position and its segment,
# which is question or passage. We add a fourth, with two rows, and hand BERT `inputs_embeds` in place
# of `input_ids`.
#
# ![For each token, the vectors for its word and its marker are added to make inputs_embeds. BERT adds those for its position and its segment, and the sum enters its layers](figures/embedding_sum.svg)
#
# **Start a new embedding at zero, so that it does not disturb what the model has learned.**


# %%
class WithHistory(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.qa = new_bert()
        self.history = torch.nn.Embedding(2, self.qa.config.hidden_size)
        torch.nn.init.zeros_(self.history.weight)

    def embed(self, input_ids, history_marker_ids):
        words = self.qa.get_input_embeddings()(input_ids)  # (rows, tokens, 128)
        return words + self.history(history_marker_ids)


# %% [markdown]
# It still needs a `forward`. Our first draft names the inputs, and accepts whatever else the batch
# holds.


# %%
class FirstDraft(WithHistory):
    def forward(self, input_ids, history_marker_ids, attention_mask, token_type_ids, **rest):
        others = {"attention_mask": attention_mask, "token_type_ids": token_type_ids}
        return self.qa(inputs_embeds=self.embed(input_ids, history_marker_ids), **others)


output = FirstDraft()(**batch)
print("logits:", tuple(output.start_logits.shape), " loss:", output.loss)
with wf.raises(AttributeError):
    output.loss.backward()

# %% tags=["claim"]
misspelled = dict(usual)
misspelled["start_position"] = misspelled.pop("start_positions")
assert bert(**misspelled).loss is None

# %% [markdown]
# **`loss=None` means that the labels did not reach the model.** Without labels, BERT assumes that
# you only want predictions. Ours fell into `**rest`, and stayed there. A misspelled name, such as
# `start_position`, ends the same way.
#
# The obvious repair is to take everything and pass everything on:


# %%
class SecondDraft(WithHistory):
    def forward(self, **batch):
        embeds = self.embed(batch.pop("input_ids"), batch.pop("history_marker_ids"))
        return self.qa(inputs_embeds=embeds, **batch)


print(f"loss: {SecondDraft()(**batch).loss:.2f}")

# %% [markdown]
# ## Does it work with `Trainer`?
#
# The second draft works in a loop of your own. But many people train with transformers'
# [`Trainer`](https://huggingface.co/docs/transformers/main/en/main_classes/trainer), which has one
# more step. Before it collates, it looks at `forward`, and removes the fields that the model has no
# use for. We can run that step alone, with the class that `Trainer` uses for it.


# %%
def fields_after_trainer(model):
    names = list(inspect.signature(model.forward).parameters)
    return list(RemoveColumnsCollator(collate, names)(rows))


# %% [markdown]
# **Predict:** our second draft accepts any keyword at all. Under `Trainer`, which of our six fields
# reach it?
#
# - [ ] All six
#   `**batch` takes every keyword, so no field is unused.
# - [ ] All but the markers
#   `Trainer` knows the usual fields, and ours is new.
# - [ ] None
#   You expect `Trainer` to take the signature literally.

# %%
fields_after_trainer(SecondDraft())

# %% [markdown] tags=["answer"]
# None. The step only compares names: the draft's one parameter is called `batch`, and no field has
# that name. (`Trainer` would also keep one called `label` or `label_ids`.) This is the cause of its
# error "The batch received was empty", which sends people to search a dataset that has nothing
# wrong with it. If the rows are a Hugging Face `Dataset`, the same cause reads "No columns in the
# dataset match the model's forward method". `remove_unused_columns=False` in the training arguments
# turns the step off.

# %% [markdown]
# For comparison, here is the same step with plain BERT. Look for the markers.

# %%
fields_after_trainer(bert)

# %% [markdown]
# They are gone, so under `Trainer` plain BERT would not even be offered them. It would train with
# no history at all, and nothing would fail.
#
# Our third `forward` is longer, and is the one to keep. Compare it with the second draft, and
# decide what `fields_after_trainer` will say about it before you read on.


# %%
class HistoryQA(WithHistory):
    def forward(
        self, input_ids, history_marker_ids, attention_mask, token_type_ids,
        start_positions=None, end_positions=None,
    ):  # fmt: skip
        return self.qa(
            inputs_embeds=self.embed(input_ids, history_marker_ids),
            attention_mask=attention_mask,
            token_type_ids=token_type_ids,
            start_positions=start_positions,
            end_positions=end_positions,
        )


# %% [markdown]
# **Name every field in `forward`, and accept no others.** Then every field survives `Trainer`, there
# is a loss, and a misspelled name is an error:

# %%
model = HistoryQA()
print(f"{len(fields_after_trainer(model))} of {len(batch)} fields survive")
print(f"loss: {model(**batch).loss:.2f}")
with wf.raises(TypeError):
    model(**batch, start_position=torch.tensor([0, 0]))

# %% [markdown]
# ## How can you prove that it arrived?
#
# The loss is the same as plain BERT's, since the new table holds only zeros. For the same reason,
# changing the markers would prove nothing yet. So we ask the weights. A **gradient** says how the
# loss would change if a weight changed. Our table has one row for marker 0 and one for marker 1.


# %%
def has_gradient(batch):
    model.zero_grad()
    model(**batch).loss.backward()
    gradient = model.history.weight.grad  # (2, 128)
    return {f"row {marker}": bool(gradient[marker].any()) for marker in (0, 1)}


# %% [markdown]
# A test is only worth having if it fails on a broken pipeline, so try that first.
#
# **Predict:** our new embedding has two rows, both all zeros. A bug has set every marker to 0. Which
# rows get a gradient?
#
# - [ ] Neither
#   The inputs are zeros, and so are the weights.
# - [ ] Only row 0
#   You expect 0 to be an id like any other.
# - [ ] Both
#   The table is one parameter, and the loss depends on it.

# %%
blank = torch.zeros_like(batch["history_marker_ids"])
has_gradient({**batch, "history_marker_ids": blank})

# %% [markdown] tags=["answer"]
# Only row 0. An embedding looks a row up, and multiplies nothing: every token now adds row 0, so that
# row affects the loss. A test that asks whether the *table* has a gradient would pass on this broken
# pipeline. **Look at the row that only a real marker can reach.**
#
# If row 1 has a gradient, the markers have arrived.

# %% [markdown]
# Now with our real batch:

# %%
has_gradient(batch)

# %% [markdown]
# The markers have arrived. **One backward pass tests the features, the collate function and the
# model together.** Run it before any long training.

# %% [markdown]
# ### Exercise 11.3: find what never learns
#
# Make that test general. `model(**batch).loss` is a loss. Return the names, as in
# `model.named_parameters()`, of the trainable parameters that get no gradient from this batch, or
# one that is zero everywhere. Skip frozen ones, whose `requires_grad` is false. The model may be in
# the middle of training, with gradients left from another batch.


# %% tags=["exercise"]
def unused_parameters(model, batch):
    return ...


wf.check("11.3", unused_parameters)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# `backward` adds to the gradients that are already there. After it, a parameter that took no part
# in the loss has `None` as its `grad`.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def unused_parameters(model, batch):
#     model.zero_grad()
#     model(**batch).loss.backward()
#     return [
#         name
#         for name, weight in model.named_parameters()
#         if weight.requires_grad and (weight.grad is None or not weight.grad.any())
#     ]
# ```
#
# </details>

# %% [markdown]
# ## Can the model learn from it?
#
# A last test is a task that needs the new input. On the real passages, we ask "What did you just
# say?". The right answer is the earlier answer itself, which only the markers reveal. This is the
# copying that we warned of, done on purpose. It tests our pipeline, and says nothing about how well
# the model would do on QuAC. We keep the windows that hold the answer.

# %%
echo = "What did you just say?"
echoes = []
for row in dialogues:
    for said in zip(row["answer_starts"], row["answer_ends"]):
        windows = wf.span_features(
            tokenizer, echo, row["context"], answer=said, history=[said], max_length=96, stride=60
        )
        echoes += [inputs_of(window) for window in windows if window["start_positions"] > 0]
len(echoes)

# %% [markdown]
# We train plain BERT and our model for one epoch, on the same batches. Both are handed the markers.
# `wf.Collate`, from [lesson 09](09_nested_and_ragged_batches.ipynb), takes our dict of pad values, and
# gives the same batches as our own `collate`.


# %%
def losses_of(model):
    torch.manual_seed(0)
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-3)
    loader = DataLoader(echoes, batch_size=8, shuffle=True, collate_fn=wf.Collate(pad=PAD))
    losses = []
    for batch in tqdm(loader):
        loss = model(**batch).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


# %% tags=["slow", "nbval-ignore-output"] draws=["plain BERT", "with the embedding"]
losses = {"plain BERT": losses_of(new_bert()), "with the embedding": losses_of(HistoryQA())}
wf.show.curves(losses, x="step", y="loss", title="Only the model that reads the markers can copy")

# %% tags=["claim"]
plain, ours = (sum(curve[-10:]) / 10 for curve in losses.values())
assert ours < plain / 2
assert plain < sum(losses["plain BERT"][:10]) / 10
assert all(torch.equal(wf.Collate(pad=PAD)(rows)[name], batch[name]) for name in batch)

# %% [markdown]
# Plain BERT improves too, since it can learn where answers tend to start and end. **A falling loss
# is no proof that a new input is used.** The gap between the two curves is.
#
# ## Recap
#
# A new input has to pass five stages, and each fails in its own way:
#
# | Stage | Symptom | Repair |
# |---|---|---|
# | 1. The features | markers on the wrong tokens | align by offsets, and never by counting |
# | 2. `Trainer` | a lost field, or an empty batch | name every field in `forward` |
# | 3. The collate function | an error that advises `padding=True` | pad the new field yourself |
# | 4. The model | no error, and no effect | add an embedding, and look at its gradient |
# | 5. The loss | `loss=None` | pass the labels on, under their exact names |
#
# To get a validation loss from `Trainer`, also set `label_names=["start_positions", "end_positions"]`
# in its arguments. In a class of your own, it takes only names that contain "label" for labels,
# unless the class's name contains `QuestionAnswering`: then it takes the two positions too.
# [Lesson 20](20_collators_and_trainer.ipynb) runs the real `Trainer`.
#
# Our table has two rows. The markers of exercise 11.1 can be 2 or more, and would index past its
# end. [Lesson 12](12_device_side_assert.ipynb) explains what such an index does on a GPU.
