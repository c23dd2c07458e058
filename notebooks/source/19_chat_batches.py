# %% [markdown]
# # 19. Chat batches
#
# A chat model does not know that it has finished. It writes one token after another, until it
# happens to write the one that means "my turn is over". It learns that token as it learns any
# other, from labels, and a collate function decides which tokens have one.
#
# We will fine-tune a real chat model twice, with collate functions that differ in one line, to answer
# one question: **which tokens of a conversation is the model taught?** You leave with a collate
# function for your own conversations. It takes about 45 minutes, and follows
# [lesson 18](18_text_for_language_models.ipynb).
#
# ![The pipeline from files to model, with this lesson's stages marked: transform and batch](figures/pipeline.svg#transform,batch)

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
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import AutoModelForCausalLM, AutoTokenizer, DataCollatorForLanguageModeling

# %% [markdown]
# ## How does a conversation become one row?
#
# **A conversation is a list of messages, each with a role and a content.** The `system` message sets
# the scene, and then `user` and `assistant` take turns. Ours come from QuAC, in which people ask about
# Wikipedia passages. We want a model that answers briefly, so we sort the conversations by the length
# of their answers, and will train on the shortest.


# %%
def as_chat(dialogue, system, turns):
    messages = [{"role": "system", "content": system}]
    for question, answer in zip(dialogue["questions"][:turns], dialogue["answers"]):
        messages.append({"role": "user", "content": question})
        messages.append({"role": "assistant", "content": answer.rstrip(" ,.;:") + "."})
    return messages


dialogues = wf.data.dialogues()
chats = [as_chat(dialogue, "Answer briefly.", turns=2) for dialogue in dialogues]
chats.sort(key=lambda chat: len(chat[2]["content"] + chat[4]["content"]))
chat = chats[0]
for message in chat:
    print(message)

# %% [markdown]
# A model reads only a row of ids. **The chat template writes the messages as one text, in the format
# that the model was trained on.** Each family of models has its own, which
# [comes with the tokenizer](https://huggingface.co/docs/transformers/chat_templating). SmolLM2's writes this:

# %%
NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = AutoTokenizer.from_pretrained(NAME)
text = tokenizer.apply_chat_template(chat, tokenize=False)
print(text)

# %% [markdown]
# Roles are just text between special tokens. `<|im_end|>` closes each turn. It is this model's
# **end token**, or `eos_token`: generation stops when the model writes it.
#
# The text already has its special tokens, but many tokenizers, such as Llama's, put a start token
# before whatever they are given. The row then opens on two, which the model never saw in training.
# SmolLM2's tokenizer adds none, so we switch that on to see it:

# %%
adds_start = AutoTokenizer.from_pretrained(NAME, add_bos_token=True)
for add in (True, False):
    ids = adds_start(text, add_special_tokens=add)["input_ids"]
    print(f"add_special_tokens={add!s:5}", adds_start.convert_ids_to_tokens(ids[:2]))

# %% [markdown]
# **Tokenize a template's text with `add_special_tokens=False`**, or let `apply_chat_template`
# tokenize it for you.
#
# ## Which tokens should be taught?
#
# A token is **taught** when its label is its own id, and skipped by the loss when its label is -100.
# For documents, the labels were a copy of the ids. Try that on a conversation:


# %%
def chat_ids(messages, **options):
    return tokenizer.apply_chat_template(messages, return_dict=True, **options)["input_ids"]


ids = chat_ids(chat)
wf.show.loss_mask({"input_ids": ids, "labels": ids}, tokenizer, title="A copy teaches every role")

# %% [markdown]
# This trains, and some people choose it. But most of the taught tokens are now text that the model
# will never be asked to write. **Teach each answer and its end token, and nothing else.** The model
# still reads the rest: -100 hides a token from the loss, and not from attention. SmolLM2 also pads
# with its end token, so that one id has three jobs.
#
# ![A row's ids, attention mask and labels. Each token predicts the next label. The end token occurs three times: after the question it is only read, after the answer it is taught, and as padding it is neither](figures/chat_labels.svg)
#
# Where does an answer start? Searching the ids for a marker is fragile, since a word can have other
# ids alone than in its context. So we ask the template. An answer's prompt is all the messages before
# it, and then the header that opens an assistant's turn, which `add_generation_prompt=True` appends.
# **An answer starts where its prompt ends, and runs through its end token.**

# %%
END = tokenizer.eos_token_id


def answer_span(messages, turn, ids):
    prompt = chat_ids(messages[:turn], add_generation_prompt=True)
    answer = chat_ids(messages[: turn + 1])[len(prompt) :]
    if ids[: len(prompt)] != prompt:
        raise ValueError(f"Message {turn} changes its prompt. Strip it, or check the template.")
    if answer.count(END) != 1:
        raise ValueError(f"Message {turn} must hold END just once. Is END what closes a turn?")
    answer = answer[: answer.index(END) + 1]  # + 1 takes in the end token
    span = slice(len(prompt), len(prompt) + len(answer))
    if ids[span] != answer:
        raise ValueError(f"The template rewrites message {turn}. Label only the last answer.")
    return span


tokenizer.decode(ids[answer_span(chat, 2, ids)])

# %% [markdown]
# The three errors guard one assumption: that the whole row holds this very prompt, and then this very
# answer. Not every template keeps to that, as "Going further" shows.
#
# Now label every answer. We refuse two faults of data that would pass in silence: an answer under
# another name, such as `gpt`, would not be taught, and an empty one would teach the model to say nothing.


# %%
def encode(messages):
    ids = chat_ids(messages)
    labels = [-100] * len(ids)
    for turn, message in enumerate(messages):
        if message["role"] not in ("system", "user", "assistant"):
            raise ValueError(f"The role of message {turn} must be system, user or assistant.")
        if message["role"] == "assistant":
            if turn == 0 or not message["content"].strip():
                raise ValueError(f"Message {turn} is empty, or answers nothing. Leave it out.")
            span = answer_span(messages, turn, ids)
            labels[span] = ids[span]  # no shift: the model makes it
    return {"input_ids": ids, "labels": labels}


wf.show.loss_mask(encode(chat), tokenizer, title="Both answers are taught, each with its end token")


# %% tags=["claim"]
def outcome(messages):
    try:
        return tokenizer.decode([label for label in encode(messages)["labels"] if label != -100])
    except ValueError as error:
        return str(error)


for role, content, expected in [
    ("assistant", " Ruskin.", " Ruskin.<|im_end|>"),
    ("assistant", "\n\nRuskin.", "changes its prompt"),
    ("assistant", "Write <|im_end|> last.", "just once"),
    ("assistant", "", "is empty"),
    ("gpt", "Ruskin.", "must be system, user or assistant"),
]:
    assert expected in outcome([chat[1], {"role": role, "content": content}])
assert "answers nothing" in outcome(chat[2:])

# %% [markdown]
# ## Can the library find the answers?
#
# `apply_chat_template` has an option for this job, which returns a 1 for each of the assistant's tokens.
#
# **Predict:** we ask for the assistant's mask of our conversation. What does it mark?
#
# - [ ] Both answers, with their end tokens
#   That is what the option is for.
# - [ ] Both answers, without their end tokens
#   The template writes those, and not the assistant.
# - [ ] Nothing
#   To a template, a role might be one more piece of text.

# %%
marked = tokenizer.apply_chat_template(chat, return_assistant_tokens_mask=True)
print(sum(marked["assistant_masks"]), "of", len(marked["input_ids"]), "tokens are marked")

# %% [markdown] tags=["answer"]
# Nothing, and no error is raised. The option marks only what a template puts between
# `{% generation %}` and `{% endgeneration %}`, and SmolLM2's, like many, has no such tags.
# transformers logs a warning, which is easy to miss, and which `wf.setup` has silenced.

# %% [markdown]
# A template is a small program in the Jinja language, and you can pass your own. This one writes
# the same text for our conversations:

# %%
TAGGED = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' }}"
    "{% if m.role == 'assistant' %}"
    "{% generation %}{{ m.content + '<|im_end|>' }}{% endgeneration %}"
    "{% else %}{{ m.content + '<|im_end|>' }}{% endif %}"
    "{{ '\n' }}{% endfor %}"
)
row = tokenizer.apply_chat_template(chat, chat_template=TAGGED, return_assistant_tokens_mask=True)
labels = [token if mark else -100 for token, mark in zip(row["input_ids"], row["assistant_masks"])]
print("the same as ours:", {"input_ids": row["input_ids"], "labels": labels} == encode(chat))

# %% [markdown]
# **Generation tags must enclose the answer and its end token.** Then the two methods agree. We keep
# `encode`, which needs no change to the template.
#
# ## What if a conversation is too long?
#
# Truncation keeps the start of a row, and the answers are at its end. Put each dialogue's whole
# passage in the system message, and cut at 512 tokens:

# %%
long_rows = [encode(as_chat(dialogue, dialogue["context"], turns=3)) for dialogue in dialogues]
truncated = [row["labels"][:512] for row in long_rows]
print(len(truncated), "conversations")
print(sum(set(labels) == {-100} for labels in truncated), "teach nothing")
print(sum(labels[-1] not in (-100, END) for labels in truncated), "lose an answer's end token")

# %% [markdown]
# A row that teaches nothing costs as much as any other, and shows no symptom until a whole batch is
# like it, when the loss is NaN. Adding an end token to half an answer is no cure, since that teaches
# the model to stop in mid-sentence. **Cut after the last whole answer that fits.**


# %% draws=["A limit of 53 tokens: row 0 is sliced, and row 1 is cut after a whole answer"]
def cut(row, max_length):
    ends = [at + 1 for at, label in enumerate(row["labels"][:max_length]) if label == END]
    return {name: values[: max(ends, default=0)] for name, values in row.items()}


sliced = {name: values[:53] for name, values in encode(chat).items()}
title = "A limit of 53 tokens: row 0 is sliced, and row 1 is cut after a whole answer"
wf.show.loss_mask([sliced, cut(encode(chat), 53)], tokenizer, title=title)

# %% [markdown]
# If no whole answer fits, the row comes back empty. That includes the rows that had room for only
# part of their first answer. **Count the empty rows before you train**, and raise the limit or leave
# them out.

# %%
for limit in (512, 768, 1024):
    empty = sum(not cut(row, limit)["labels"] for row in long_rows)
    print(f"max_length {limit:4}: no whole answer fits in {empty} of {len(long_rows)}")

# %% [markdown]
# ### Exercise 19.1: keep the latest turns
#
# Sometimes the last answer matters most. `messages` may open with a system message, and then has
# pairs of a question and its answer. Drop as few of the oldest pairs as you can, so that
# `length_of(result)` is at most `max_length`. Keep the system message. Return a new list, which is
# empty if even the last pair does not fit.


# %% tags=["exercise"]
def latest_turns(messages, max_length, length_of):
    return ...


wf.check("19.1", latest_turns)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Set the system message aside, if there is one. Try it with all the pairs, and then with one pair fewer.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def latest_turns(messages, max_length, length_of):
#     system = messages[:1] if messages[0]["role"] == "system" else []
#     for start in range(len(system), len(messages), 2):
#         if length_of(system + messages[start:]) <= max_length:
#             return system + messages[start:]
#     return []
# ```
#
# </details>

# %% [markdown]
# ## How do the rows become a batch?
#
# Only padding is left, and transformers has a collator for language models that pads.
#
# **Predict:** we hand our labelled row to `DataCollatorForLanguageModeling`. What is taught afterwards?
#
# - [ ] The answers and their end tokens
#   One row needs no padding, so there is nothing to change.
# - [ ] Every token but the end tokens
#   It may make labels of its own, and take some tokens for padding.
# - [ ] Every token
#   It may make labels of its own, and our row has no padding to skip.

# %%
stock = DataCollatorForLanguageModeling(tokenizer, mlm=False)
wf.show.loss_mask(stock([encode(chat)]), tokenizer, title="After the stock collator")

# %% tags=["claim"]
try:
    stock([encode(chat), encode(chat[:3])])
    refusal = ""
except ValueError as error:
    refusal = str(error)
assert "labels" in refusal

# %% [markdown] tags=["answer"]
# Every token but the end tokens. It replaces our labels with a copy of the ids, and then puts -100
# wherever it sees the padding id. SmolLM2 pads with its end token, as does any model after the
# common line `tokenizer.pad_token = tokenizer.eos_token`. Nor can this collator pad labels: labelled
# rows of different lengths make it raise an error.

# %% [markdown]
# Our own collate function takes rows with a `messages` field, the usual form of a chat dataset.
# **Pad each field with its own value.** Any id can fill
# `input_ids`, since the mask and the labels say where the padding is.


# %%
def pad(rows, value):
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value)


def collate(examples, max_length=1024):
    rows = [cut(encode(example["messages"]), max_length) for example in examples]
    if not all(row["labels"] for row in rows):
        raise ValueError(f"A conversation has no answer within {max_length} tokens. Leave it out.")
    return {
        "input_ids": pad([row["input_ids"] for row in rows], END),
        "attention_mask": pad([[1] * len(row["input_ids"]) for row in rows], 0),
        "labels": pad([row["labels"] for row in rows], -100),
    }


# %% [markdown]
# Put a conversation of your own in `mine`. Ours has no system message, so watch what the template
# does about that.

# %%
mine = [
    {"role": "user", "content": "How do I say hello in Chinese?"},
    {"role": "assistant", "content": "你好"},
    {"role": "user", "content": "And in French?"},
    {"role": "assistant", "content": "Bonjour."},
    {"role": "user", "content": "Thanks!"},
]
batch = collate([{"messages": chat}, {"messages": mine}])
wf.show.loss_mask(batch, tokenizer, title="One id ends a question, ends an answer, and pads")

# %% tags=["claim"]
taught_text = [tokenizer.decode(labels[labels != -100]) for labels in batch["labels"]]
assert taught_text[0] == "John Ruskin.<|im_end|>in August 1869.<|im_end|>"
assert taught_text[1] == "你好<|im_end|>Bonjour.<|im_end|>"
assert tokenizer.pad_token_id == END and not batch["attention_mask"].all()

# %% [markdown]
# The template wrote a system message of its own, and `cut` dropped the last message, which has no
# answer. To use this elsewhere, load your model's `tokenizer`, and copy the imports, `END`, `chat_ids`,
# `answer_span`, `encode`, `cut`, `pad` and `collate`.
#
# ## How do you ask for a batch of replies?
#
# We will train on 16 conversations, and test on the first questions of eight others. Each becomes a
# prompt, which ends on the assistant's header. `model.generate` adds one token at a time to it, and
# with `do_sample=False` always takes the likeliest.

# %%
model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
train = [{"messages": messages} for messages in chats[:16]]
questions = [messages[:2] for messages in chats[16:24]]
texts = tokenizer.apply_chat_template(questions, add_generation_prompt=True, tokenize=False)


def prompts(side):
    options = {"add_special_tokens": False, "padding": True, "return_tensors": "pt"}
    return tokenizer(texts, padding_side=side, **options)


# %% [markdown]
# We allow 20 new tokens, and count a reply as stopped if it holds the end token.


# %%
def replies(model, batch):
    rows = model.generate(**batch, max_new_tokens=20, do_sample=False)
    rows = rows[:, batch["input_ids"].shape[1] :].tolist()  # only the new tokens
    return [row[: row.index(END) + 1] if END in row else row for row in rows]


def report(name, rows):
    print(f"{name}: {sum(END in row for row in rows)} of {len(rows)} stop")
    for row in rows:
        print("  stops  " if END in row else "  goes on", repr(tokenizer.decode(row)))


# %% [markdown]
# **Predict:** we pad eight prompts on the left, and then on the right, with a correct attention mask
# both times. Which replies are the same?
#
# - [ ] All eight
#   Lesson 08 showed that masked padding changes no token's output.
# - [ ] Only the reply to the longest prompt
#   It has no padding on either side.
# - [ ] None
#   Every token of the batch might have moved.

# %% tags=["nbval-ignore-output"]
padded = {side: replies(model, prompts(side)) for side in tqdm(["left", "right"])}
for side, rows in padded.items():
    report(f"padded on the {side}", rows)

# %% tags=["claim"]
same = [left == right for left, right in zip(padded["left"], padded["right"])]
assert same == prompts("right")["attention_mask"].all(dim=1).tolist() and sum(same) == 1
alone = tokenizer(texts[5], add_special_tokens=False, return_tensors="pt")
assert not same[5] and replies(model, alone) == [padded["left"][5]]
assert sum(not tokenizer.decode(r, skip_special_tokens=True).strip() for r in padded["right"]) == 7
assert model(**alone, labels=torch.full_like(alone["input_ids"], -100)).loss.isnan()

# %% [markdown] tags=["answer"]
# Only the reply to the longest prompt, and the others are blank. `generate` continues from the last
# position of each row, and with right padding that position is padding. The mask keeps other tokens
# from reading it, but cannot change where the reply starts. Training has no such trouble, since it
# scores each label where it stands. **For generation, pad on the left.**

# %% [markdown]
# Here is one of the prompts, padded both ways:

# %%
both = [{name: rows[5] for name, rows in prompts(side).items()} for side in ("left", "right")]
wf.show.loss_mask(both, tokenizer, title="Row 0 is padded on the left, and row 1 on the right")

# %% [markdown]
# ### Exercise 19.2: prompts for a test set
#
# Each conversation ends on an answer, and may have several turns. Return a batch of tensors,
# `input_ids` and `attention_mask`, from which `generate` would write that last answer. It must
# also be right for a tokenizer that adds a start token. Leave both arguments as you found them.


# %% tags=["exercise"]
def last_prompts(conversations, tokenizer):
    return ...


wf.check("19.2", last_prompts)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Which message must the model not see, and what takes its place? Setting `tokenizer.padding_side`
# would also change your training batches.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def last_prompts(conversations, tokenizer):
#     asked = [messages[:-1] for messages in conversations]
#     texts = tokenizer.apply_chat_template(asked, add_generation_prompt=True, tokenize=False)
#     return tokenizer(
#         texts, add_special_tokens=False, padding=True, padding_side="left", return_tensors="pt"
#     )
# ```
#
# </details>

# %% [markdown]
# ## Does the model learn to stop?
#
# With left padding, SmolLM2 ends some replies within our limit, and is too wordy in the others. We
# fine-tune a copy for eight steps. To be quick on a CPU we train only the top four of its 30 layers,
# at a learning rate far above what a real run would use.


# %%
def fine_tune(collate_fn):
    student = copy.deepcopy(model).requires_grad_(False)
    top = student.model.layers[-4:].requires_grad_(True)
    optimizer = torch.optim.AdamW(top.parameters(), lr=1e-3)
    losses = []
    for batch in tqdm(DataLoader(train, batch_size=2, collate_fn=collate_fn)):
        loss = student(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    print(f"loss: {losses[0]:.1f} on the first batch, {losses[-1]:.1f} on the last")
    return student


# %% tags=["slow", "nbval-ignore-output"]
taught = replies(fine_tune(collate), prompts("left"))
report("end token taught", taught)

# %% tags=["claim"]
assert sum(END in row for row in taught) >= 6

# %% [markdown]
# The answers are invented, since the model never saw the passages. But it has learned their form: a few
# words, and then the end token. The second collate function adds a line that many scripts have, to
# keep padding out of the loss:


# %%
def collate_by_id(examples):
    batch = collate(examples)
    batch["labels"][batch["input_ids"] == tokenizer.pad_token_id] = -100
    return batch


wf.show.loss_mask(collate_by_id(train[:1]), tokenizer, title="Two labels fewer")

# %% [markdown]
# **Predict:** SmolLM2 could already stop. We train a fresh copy on the same short answers, with
# their end tokens ignored. How often does it stop?
#
# - [ ] More often than before training
#   It learns short answers, and knows how to end one.
# - [ ] About as often as before
#   An ignored label teaches nothing, for or against.
# - [ ] Hardly ever
#   Training might wear away what it does not practise.

# %% tags=["slow", "nbval-ignore-output"]
ignored = replies(fine_tune(collate_by_id), prompts("left"))
report("end token ignored", ignored)

# %% tags=["claim"]
assert sum(END in row for row in ignored) <= 1 < sum(END in row for row in padded["left"])

# %% [markdown] tags=["answer"]
# Hardly ever: it has lost what it could do before. Every step makes the taught tokens likelier
# at the expense of all the others, and the end token is now always among the others. Yet the two
# runs end on much the same loss. **The loss cannot report on a token that it ignores.**
#
# A gentler run would change the model more slowly.

# %% tags=["nbval-ignore-output"] draws=["before training", "end token taught", "end token ignored", "replies of 8 that stop within 20 tokens"]
runs = {"before training": padded["left"], "end token taught": taught, "end token ignored": ignored}
stops = {name: sum(END in row for row in rows) for name, rows in runs.items()}
axis = "replies of 8 that stop within 20 tokens"
wf.show.bars(stops, axis=axis, style="{:.0f}", title="Three models, and the same eight prompts")

# %% tags=["claim"] draws=["before training", "end token taught", "end token ignored"]
assert stops["end token ignored"] < stops["before training"] < stops["end token taught"]

# %% [markdown]
# Eight prompts are a small test. Test your own model in the same way, and do not only count: the
# blank replies to right padding stopped too. **After fine-tuning, generate some replies, read them,
# and see that they stop.**
#
# ### Exercise 19.3: catch it before training
#
# `labels` is a list of rows, in which each run of values other than -100 is one answer. Return the
# numbers of the faulty rows, in order: those that teach nothing, and those in which any answer
# does not end on `end_id`.


# %% tags=["exercise"]
def faulty_rows(labels, end_id):
    return ...


wf.check("19.3", faulty_rows)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# An answer's last label is followed by -100, or by the end of the row. Collect those last labels.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def faulty_rows(labels, end_id):
#     def last_labels(row):
#         pairs = zip(row, [*row[1:], -100])
#         return {label for label, after in pairs if label != -100 and after == -100}
#
#     return [number for number, row in enumerate(labels) if last_labels(row) != {end_id}]
# ```
#
# </details>

# %% [markdown]
# ## What would have told you sooner?
#
# **Check one training batch and one batch of prompts before you start a run.** `wf.check_inputs`
# names both of the faults that spoiled our replies, without running the model.

# %%
print(wf.check_inputs(collate_by_id(train[:2]), model, tokenizer))

# %%
print(wf.check_inputs(prompts("right"), model, tokenizer, generate=True))

# %% tags=["claim"]
assert "eos-not-taught" in str(wf.check_inputs(collate_by_id(train[:2]), model, tokenizer))
assert "padded-right" in str(wf.check_inputs(prompts("right"), model, tokenizer, generate=True))
assert not wf.check_inputs(collate(train), model, tokenizer).findings
assert not wf.check_inputs(prompts("left"), model, tokenizer, generate=True).findings

# %% [markdown]
# ## Going further: will it work with my model?
#
# **With each new model, look at one batch in `wf.show.loss_mask` before you train.** We tried `encode` on
# small imitations of other families' templates, with SmolLM2's tokenizer, and not on their own
# tokenizers. This is what you may meet:
#
# | The error says | Why | What to do |
# |---|---|---|
# | `must hold END just once` | Gemma closes a turn with `<end_of_turn>`, which is not its `eos_token`; or an answer quotes the end token | set `END` to the closing token's id, and give it to `generate` as `eos_token_id`; or remove the quote |
# | `changes its prompt` | white space at the start of an answer merges with the header's newline | strip the answer |
# | `changes its prompt` | some Mistral templates write the system message only into a question that is the last message, so a training row loses it | put its text into the first question yourself, in training and in use |
# | `changes its prompt`, for every answer | the template does not suit the tokenizer, as with Llama 3's on SmolLM2's, which splits the header's two newlines once a word follows | use the model's own template |
# | `rewrites message` | templates for reasoning models, such as Qwen3, drop the thinking from earlier answers | make a conversation that ends on each answer, and label only that one |
#
# One fault raises no error: if a template has a header but ignores `add_generation_prompt`, the
# header is taught too. And `encode` is for text only, with no tool calls or images.

# %% tags=["claim"]
from unittest.mock import patch


def imitate(turn, header, end, messages=chat, tokens=()):
    other = copy.deepcopy(tokenizer)
    other.add_tokens(["<end_of_turn>", "<|eot_id|>", "</s>", *tokens])
    other.chat_template = "{% for m in messages %}{{ " + turn + " }}{% endfor %}"
    other.chat_template += "{{ '" + header + "' if add_generation_prompt }}"
    with patch.dict(globals(), tokenizer=other, END=other.convert_tokens_to_ids(end)):
        return outcome(messages).replace(end, "|")


answers = "John Ruskin.|in August 1869.|"
gemma = "m.role + '\n' + m.content + '<end_of_turn>\n'"
assert "just once" in imitate(gemma, "assistant\n", "<|im_end|>")
assert imitate(gemma, "assistant\n", "<end_of_turn>") == answers
assert imitate(gemma, "", "<end_of_turn>").startswith("assistant\nJohn")
llama = "m.role + '\n\n' + m.content + '<|eot_id|>'"
assert "changes its prompt" in imitate(llama, "assistant\n\n", "<|eot_id|>")
assert imitate(llama, "assistant\n\n", "<|eot_id|>", tokens=["\n\n"]) == answers
system = "(messages[0].content if loop.last and messages[0].role == 'system' else '')"
question = f"'[INST]' + {system} + m.content + '[/INST]'"
mistral = "{'system': '', 'user': " + question + ", 'assistant': m.content + '</s>'}[m.role]"
assert "changes its prompt" in imitate(mistral, "", "</s>")
assert imitate(mistral, "", "</s>", messages=chat[1:]) == answers
thinking = "('<think>' if loop.last and m.role == 'assistant' else '')"
qwen = f"m.role + '\n' + {thinking} + m.content + '<|im_end|>\n'"
assert "rewrites message 2" in imitate(qwen, "assistant\n", "<|im_end|>")

# %% [markdown]
# ## Going further: what does TRL call these?
#
# Many people fine-tune with TRL's [`SFTTrainer`](https://huggingface.co/docs/trl/sft_trainer), which
# builds the batches for them. These settings of its `SFTConfig` were read in the documentation of
# TRL 1.12, and were not run here.
#
# | To | Set | Take care |
# |---|---|---|
# | teach only the answers | `assistant_only_loss=True` | off by default; needs a template with generation tags |
# | teach only a `completion` that follows a `prompt` | `completion_only_loss` | on by default for data with those two fields |
# | use another template | `chat_template_path` | its special tokens must be in the tokenizer |
# | name the end token | `eos_token` | it must be the one that closes a turn |
# | limit a row | `max_length` | 1,024 by default; keeps the start, and can split an answer |
#
# ## Recap
#
# **A model learns only the tokens that have labels, and stopping is one of them.**
#
# | Step | Do | If not |
# |---|---|---|
# | 1. Write the row | use the model's chat template, and add no special tokens | a format that the model has never seen |
# | 2. Label | each answer and its end token | the model is taught the user's words, or never to stop |
# | 3. Cut | after a whole answer | rows that teach nothing, or never end |
# | 4. Pad | each field with its own value | the end token is lost with the padding |
# | 5. Generate | add the assistant's header, and pad on the left | the reply continues the padding |
#
# A stock collator changed our labels without a word. [Lesson 20](20_collators_and_trainer.ipynb) opens
# the others, and the `Trainer` that calls them.
