# %% [markdown]
# # 06. Tokenizers
#
# Two customers write opposite opinions. Your model gives both the same answer, and no
# amount of training can change that. The difference between the two reviews was lost before the
# model saw them, in the tokenizer. A **tokenizer** is the step that turns text into numbers.
#
# A tokenizer loses text in four ways, and warns of none. We will catch it at each, and on the way
# you will learn to read everything that it returns, and to choose a length limit from your data.
# Some examples are in Chinese, and you do not need to read Chinese to follow them. The lesson
# follows [lesson 05](05_dataset_and_dataloader.ipynb), and takes about 40 minutes.
#
# ![The pipeline from files to model, with this lesson's stage marked: transform](figures/pipeline.svg#transform)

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

from collections import Counter
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

# %% [markdown]
# ## How does a text become numbers?
#
# A tokenizer cuts a text into pieces called **tokens**, and looks each one up in a fixed list, its
# **vocabulary**. A token's index in that list is its **id**. The model keeps one learned vector for
# each id, in its **embedding table**.
#
# **Ids mean something only to the model that was trained on them**, so you load a tokenizer by its
# model's name. BERT is a family of models that were trained to read text. We use two of them: a tiny
# English one, and a Chinese one.

# %%
ENGLISH, CHINESE = "google/bert_uncased_L-2_H-128_A-2", "google-bert/bert-base-chinese"
english = AutoTokenizer.from_pretrained(ENGLISH)
chinese = AutoTokenizer.from_pretrained(CHINESE)
print(f"vocabulary sizes: English {len(english):,}, Chinese {len(chinese):,}")

# %% [markdown]
# **Predict:** the review below has four words and an exclamation mark. How many ids will it become?
#
# - [ ] Five
#   One for each word, and one for the mark.
# - [ ] Seven
#   A model may want markers at the start and the end.
# - [ ] More than seven
#   English has far more words than this vocabulary has entries.

# %%
review = "The plot is unwatchable!"
ids = english(review)["input_ids"]
ids

# %% [markdown] tags=["answer"]
# Nine. The vocabulary has no entry for "unwatchable", so that word becomes three tokens. The
# tokenizer also adds one token at each end.

# %% [markdown]
# Numbers are hard to read. This picture puts each id under its token, and each token under the
# characters that it came from.

# %%
wf.show.tokens(review, english, title="One review, token by token")

# %% [markdown]
# `decode` goes back from ids to text. **Decoding is the quickest way to see what a model receives.**

# %%
print(english.decode(ids))
print(english.decode(ids, skip_special_tokens=True))

# %% [markdown]
# The capital T has gone. This model is *uncased*: its tokenizer puts all text in lower case first.
# That is the first thing to be lost, and it seldom matters.
#
# ## What happens inside a tokenizer?
#
# One call runs five steps, and the third is called
# [WordPiece](https://huggingface.co/docs/transformers/tokenizer_summary). **WordPiece takes the longest
# start of a word that the vocabulary has, and does the same with the rest.** `##` marks a piece that
# continues a word.
#
# ![The five steps of a tokenizer: normalize the text, split it into words, split those into pieces, add special tokens, and look up the ids](figures/tokenizer_steps.svg)
#
# `[CLS]` and `[SEP]` are **special tokens**, which stand for no text. BERT expects `[CLS]` at the
# start, where a classifier reads its summary of the text, and `[SEP]` at the end.

# %% [markdown]
# ## What becomes of a real review?
#
# Chinese is written without spaces, and its tokenizer makes each Chinese character a token. Its
# vocabulary also has Latin letters and many English words, since real reviews hold those too. This
# one says "It seems to be a DVD burner."

# %%
texts = list(wf.data.reviews_zh()["text"])
burner = texts[17251]
burner

# %% [markdown]
# **Predict:** the review is `好像是DVD刻录机。` What does the Chinese tokenizer make of `DVD`?
#
# - [ ] A token with none of its letters
#   WordPiece may find no way to spell it.
# - [ ] One token, `DVD` or `dvd`
#   It is a common word in product reviews.
# - [ ] Two or three pieces
#   WordPiece spells a rare word from shorter pieces.

# %%
wf.show.tokens(burner, chinese, title="A real review, token by token")

# %% [markdown] tags=["answer"]
# It becomes `[UNK]`, which has none of its letters. **When WordPiece cannot spell a word from its
# pieces, one `[UNK]` replaces the whole word.** There is no warning.
#
# `[UNK]` is the **unknown token**. **Every unknown word gets the same id**, so the model cannot
# tell one from another.

# %% [markdown]
# Now for the two customers, who are comparing versions of Windows. One says "XP is better than
# Vista", and the other says "Vista is better than XP". Compare their ids, which are all that a model
# gets.

# %% draws=["for XP", "for Vista"]
opinions = {"for XP": "XP比Vista好", "for Vista": "Vista比XP好"}
wf.show.tokens(opinions, chinese, title="Two opposite opinions, and their ids")

# %% [markdown]
# To trace a token back to the text, `decode` is no help, since it has only the ids. Ask the
# tokenizer for offsets instead. A token's **offsets** are the start and end of the characters that it
# came from. `[CLS]` and `[SEP]` come from no characters, and get `(0, 0)`.

# %%
encoded = chinese(burner, return_offsets_mapping=True)
for token, (start, end) in zip(encoded.tokens(), encoded["offset_mapping"]):
    print(f"text[{start}:{end}] = {burner[start:end]!r} -> {token}")

# %% [markdown]
# ## How often does this happen?
#
# You have now seen why the model cannot tell the two customers apart. Are they a rare case? We
# tokenize all the reviews, and use the offsets to look up every word that fares as theirs did.

# %%
corpus = [chinese(text, return_offsets_mapping=True) for text in tqdm(texts)]
lost = Counter(
    text[start:end]
    for text, row in zip(texts, corpus)
    for token_id, (start, end) in zip(row["input_ids"], row["offset_mapping"])
    if token_id == chinese.unk_token_id
)
affected = sum(chinese.unk_token_id in row["input_ids"] for row in corpus)
print(f"{affected:,} of {len(texts):,} reviews hold an [UNK]. The most frequent:")
for piece, count in lost.most_common(9):
    print(f"{count:6,}  {piece}")

# %% [markdown]
# One review in five has lost something, and rare Chinese characters are not the main cause. The
# list holds four punctuation marks, and words with capital letters. **This vocabulary has its
# English words in lower case, yet its tokenizer leaves capitals as they are.** In lower case, the two
# customers differ again:

# %%
for opinion in opinions.values():
    print(chinese.tokenize(opinion.lower()))

# %% [markdown]
# ### Exercise 06.1: nothing unknown
#
# Write `clean`, which prepares a text for the Chinese tokenizer and returns a string. Capital
# letters and the four marks `“`, `”`, `…` and `—` must no longer become `[UNK]`.
#
# Delete nothing: replace each mark that the vocabulary lacks with one that it knows. You
# can try your candidates with `chinese.tokenize`.


# %% tags=["exercise"]
def clean(text):
    return ...


wf.check("06.1", clean)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# The vocabulary has the plain marks of an English keyboard, such as `"`, `.` and `-`. A string's
# `replace` method returns a new string.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def clean(text):
#     for unknown, known in {"“": '"', "”": '"', "…": "...", "—": "-"}.items():
#         text = text.replace(unknown, known)
#     return text.lower()
# ```
#
# Whatever you do to the text in training, do the same when the model predicts. For the capitals
# alone, `from_pretrained(CHINESE, do_lower_case=True)` lets the tokenizer do it for you.
#
# </details>

# %% [markdown]
# ## How do texts of different lengths share a batch?
#
# Given a list of texts, the tokenizer returns a row of ids for each. A model takes tensors, and
# `return_tensors="pt"` asks for PyTorch's. Every row of a tensor must have the same length, and these
# three reviews do not:

# %%
three = [review, "Hard to resist.", "Delightful"]
with wf.raises(ValueError):
    english(three, return_tensors="pt")

# %% [markdown]
# **Padding** fills the shorter rows with the special token `[PAD]`. `padding=True` fills them up to
# the longest row in the call.

# %%
batch = english(three, padding=True, return_tensors="pt")  # each field is (rows, longest)
wf.show.tokens(batch, english, fields=["attention_mask"], title="The mask is 0 on the padding")

# %% [markdown]
# Beside `input_ids`, the tokenizer returns an **attention mask**: 1 on the tokens that the model
# should read, and 0 on those that it should ignore. **After padding, the mask gives each row's true
# length, and the shape does not.**

# %%
print("shape:  ", tuple(batch["input_ids"].shape))
print("lengths:", batch["attention_mask"].sum(dim=1).tolist())

# %% [markdown]
# When every batch must have the same width, pass `padding="max_length"` and a `max_length`.
# [The library's guide](https://huggingface.co/docs/transformers/pad_truncation) has a table of
# every combination.
#
# ## What if a text is too long?
#
# BERT has learned a vector for each of 512 positions, and can read no more tokens than that.
# Cutting a text to fit is called **truncation**.
#
# **Predict:** both models have 512 positions. Each tokenizer gets 600 words, with
# `truncation=True`. How many ids come back?
#
# - [ ] 512 from both
#   Each tokenizer was loaded by its model's name.
# - [ ] A different number from each
#   A tokenizer and its model are separate objects.
# - [ ] 514 from both
#   The two special tokens may be added after the cut.

# %%
long_review = "good " * 600
for name, tokenizer in {"Chinese": chinese, "English": english}.items():
    print(name, len(tokenizer(long_review, truncation=True)["input_ids"]))

# %% [markdown] tags=["answer"]
# 512 from the Chinese tokenizer, and 602 from the English one, which cut nothing. `truncation=True` cuts at `model_max_length`, a limit that is
# stored with the tokenizer, and this one was published without a limit. There is no warning.
#
# If you rely on a limit that is missing, everything works until the first long text reaches the
# model.

# %% [markdown]
# You can also set a limit of your own, with `max_length`. See what is left of the review
# of the unwatchable plot:

# %%
english.decode(english(review, truncation=True, max_length=5)["input_ids"])

# %% [markdown]
# That cut removed the whole opinion. A low limit makes training faster, and a high one loses less.
# **Look at your lengths before you choose a limit.** Measure them in tokens, with no padding or
# truncation. Here are the Chinese reviews. Click through the limits, and watch how many turn
# orange.

# %% draws=["A limit of {limit} loses {lost_tokens / sum(lengths):.0%} of all the tokens"]
lengths = [len(row["input_ids"]) for row in corpus]
frames = {}
for limit in (32, 64, 128, 256):
    lost_tokens = sum(length - limit for length in lengths if length > limit)
    title = f"A limit of {limit} loses {lost_tokens / sum(lengths):.0%} of all the tokens"
    frames[f"max_length={limit}"] = wf.show.histogram(lengths, cutoff=limit, title=title)
wf.show.explore(frames)

# %% [markdown]
# The popular limit of 128 cuts more than one review in six, and 256 keeps nearly everything.
#
# **Always pass `max_length` with `truncation`.** The limit counts the special tokens too. Without it,
# the model gets 602 tokens for its 512 positions. (Below, `**` hands the model each of the tokenizer's
# fields as a named argument.)

# %%
model = AutoModel.from_pretrained(ENGLISH)
with wf.raises(RuntimeError):
    model(**english(long_review, truncation=True, return_tensors="pt"))

# %% [markdown]
# ### Exercise 06.2: what did the model read?
#
# When a model gets a long review wrong, first ask whether it saw the words that mattered. Return
# the start of `text` that survives truncation to `max_length` tokens. It must be exactly as the
# customer wrote it, with its capitals, spaces and unknown words. `text` is never empty.


# %% tags=["exercise"]
def kept_text(tokenizer, text, max_length):
    return ...


wf.check("06.2", kept_text)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Truncate, and ask for the offsets in the same call. Where does the last token that came from the
# text end?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def kept_text(tokenizer, text, max_length):
#     encoded = tokenizer(text, truncation=True, max_length=max_length, return_offsets_mapping=True)
#     _, end = encoded["offset_mapping"][-2]
#     return text[:end]
# ```
#
# The last token is `[SEP]`, so we take the one before it.
#
# </details>

# %% [markdown]
# ## How does the model tell two texts apart?
#
# Some tasks read two texts together, such as a question and a review that may answer it. Two texts
# in a list are two rows. Two texts as two arguments, `english(question, review)`, are a **pair**,
# and become one row. For many pairs, pass two lists.

# %%
pair = ("Is it worth seeing?", "Hard to resist.")
wf.show.tokens(pair, english, fields=["token_type_ids"], title="A pair shares one row")

# %% [markdown]
# A `[SEP]` closes each text. The tokenizer's third field, `token_type_ids`, is 0 on the first text
# and 1 on the second. For a single text it is all zeros.
#
# **The two texts of a pair share one `max_length`.** `truncation=True` takes tokens from whichever
# is longer at the moment, so it can damage the question. `"only_second"` leaves the first text
# whole.
#
# ![A pair cut to nine tokens in two ways: truncation=True removes tokens from both texts, and only_second removes them from the second alone](figures/pair_truncation.svg)

# %%
for truncation in (True, "only_second"):
    encoded = english(*pair, truncation=truncation, max_length=9)
    print(f"{truncation!s:12}", english.decode(encoded["input_ids"]))

# %% [markdown]
# ### Exercise 06.3: bring old code up to date
#
# Many tutorials still have lines like this one:
#
# ```python
# tokenizer.batch_encode_plus(list(zip(questions, reviews)), max_length=width, pad_to_max_length=True)
# ```
#
# In transformers 5, `encode_plus` and `batch_encode_plus` raise an `AttributeError`: you call the
# tokenizer itself, for one text or many. `pad_to_max_length` has gone too, and is silently ignored.
#
# `questions` and `reviews` are lists of equal length. Return the tokenizer's three fields as
# PyTorch tensors, with one row for each pair. Every row has exactly `width` tokens, and no question
# is cut.


# %% tags=["exercise"]
def encode_pairs(tokenizer, questions, reviews, width):
    return ...


wf.check("06.3", encode_pairs)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# Each of the two arguments of a pair can be a list. Then one option fills the short rows, one cuts
# the long ones, one gives the width, and one asks for tensors.
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def encode_pairs(tokenizer, questions, reviews, width):
#     return tokenizer(
#         questions,
#         reviews,
#         padding="max_length",
#         truncation="only_second",
#         max_length=width,
#         return_tensors="pt",
#     )
# ```
#
# </details>

# %% [markdown]
# ## Going further: can you add a token?
#
# `add_tokens` puts a word of your own at the end of the vocabulary. But the tokenizer and the model
# are separate objects, and the model's embedding table has no row for the new id.

# %%
extended, model = AutoTokenizer.from_pretrained(ENGLISH), AutoModel.from_pretrained(ENGLISH)
extended.add_tokens(["unwatchable"])
batch = extended(review, return_tensors="pt")
print("ids:", batch["input_ids"][0].tolist())
print("rows in the table:", model.get_input_embeddings().num_embeddings)
with wf.raises(IndexError):
    model(**batch)

# %% [markdown]
# Rows are numbered from 0, so the new id is one past the end. **After adding tokens, resize the
# embedding table.** The model then returns its 128 numbers for each of the seven tokens:

# %%
model.resize_token_embeddings(len(extended))
model(**batch).last_hidden_state.shape  # (rows, tokens, numbers for each token)

# %% [markdown]
# The new row means nothing until it is trained, while the pieces that it replaces already meant
# something. So try cleaning the text first, and add a token only if your training data uses it
# often. Then save the tokenizer together with the model.
#
# ## Recap
#
# A tokenizer returns `input_ids`, an `attention_mask` that is 0 on padding, and `token_type_ids`
# that are 1 on the second text of a pair. **A tokenizer can lose text with no error, so look at what
# it made of yours.**
#
# | What is lost | How to see it | What to do |
# |---|---|---|
# | capitals, in an uncased model | `decode` the ids | use offsets to get back to the original |
# | unknown words and marks | count `[UNK]`, and read its offsets | clean the text, or add tokens and resize |
# | the end of a long text | draw the lengths in tokens | choose `max_length`, and always pass it |
# | part of a pair's first text | `decode` a long pair | `truncation="only_second"` |
#
# [Lesson 07](07_collate_with_tokenizers.ipynb) puts the tokenizer inside a `DataLoader`, and trains
# a model on its batches.
