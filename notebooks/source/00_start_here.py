# %% [markdown]
# # 00. Start here
#
# A model learns from whatever reaches it. The code that brings it data, the **input pipeline**, can
# be wrong and still run without an error. Then you spend days on a model that was never the problem.
#
# Well Fed teaches you to build that pipeline, in TensorFlow and in PyTorch, and to see what it
# really does. You need Python and NumPy, and to have trained a model once.
#
# This page takes about 15 minutes. Run each cell with **Shift+Enter**.
#
# ![The seven stages of a pipeline: read, split, order, transform, batch, deliver and model. The first is marked](figures/pipeline.svg#read)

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

wf.setup()

import tempfile
from pathlib import Path
import numpy as np
from PIL import Image

# %% [markdown]
# ## It runs. Is it right?
#
# Someone sends you 500 pictures of clothes, named `0.png` to `499.png`, and a list of their 500
# labels, in the same order. This cell only makes that folder, from the Fashion-MNIST dataset, so
# you need not study it.

# %% draws=["wf.data.FASHION_CLASSES"]
pictures, classes = wf.data.fashion("test")
rows = np.random.default_rng(864).permutation(500)
names = wf.data.FASHION_CLASSES
labels = [names[classes[row]] for row in rows]
folder = Path(tempfile.mkdtemp())
for number, row in enumerate(rows):
    Image.fromarray(pictures[row]).save(folder / f"{number}.png")

# %% [markdown]
# You load it with care. A folder lists its files in no fixed order, so you sort them. Then you check
# that the counts agree.

# %%
files = sorted(folder.glob("*.png"))
images = np.stack([Image.open(file) for file in files])
print(f"{len(images)} images of shape {images[0].shape}, and {len(labels)} labels")

# %% [markdown]
# Any model would train on this. Before we look, make a prediction, as you will in every lesson.
# **Click the choice that you believe, run the cell, and only then open the answer.** Nothing is
# scored, and a wrong guess shows you what there is to learn.
#
# **Predict:** we have sorted the files, and paired them with the list of labels. Of the first eight
# pictures, how many have the right label?
#
# - [ ] All eight
#   The files are sorted, and the counts agree.
# - [ ] Two
#   You expect the two lists to start together, and then part.
# - [ ] None
#   You expect every label to be off by one.

# %%
wf.show.images(
    {"picture\nand label": images[:8]},
    captions={"picture\nand label": labels[:8]},
    title="What the model would be taught",
)

# %% [markdown] tags=["answer"]
# Only the first two. The third would teach the model that a coat is a sneaker. If you had checked
# just the first picture, you would have missed the fault.

# %% [markdown]
# ## What are the stages of a pipeline?
#
# The strip at the top of this page is the course's map. Every lesson opens with it, and marks its own
# stages in blue. **When the data surprises you, go back along the pipeline, one stage at a time.**
#
# | Stage | What it does |
# |---|---|
# | Read | gets the rows, each an input with its label, from files or tables |
# | Split | sets some rows aside, for validation |
# | Order | decides which row comes next |
# | Transform | turns a row into the numbers that the model takes |
# | Batch | stacks a few rows for one training step |
# | Deliver | has the next batch ready in time |
# | Model | computes its answers, and the loss that says how wrong they are |

# %% [markdown]
# ## Which files did we read?
#
# So far our pipeline only reads, so there is one stage to look at. These are its first eight files:

# %%
[file.name for file in files[:8]]

# %% [markdown]
# File names are text, and text is sorted one character at a time, so `10.png` comes before `2.png`.
# **Sorting moved the pictures, and the labels stayed where they were.**

# %% [markdown]
# ![Sorted as text, the files run 0, 1, 10, 100, 101, while the labels run 0, 1, 2, 3, 4. Only the first two pairs match](figures/files_and_labels.svg)
#
# The fix is to stop relying on two lists having the same order. Use the number in each file's name
# to look up its label. (The `stem` of a `Path` is its name without `.png`.)

# %%
own_labels = [labels[int(file.stem)] for file in files]
wrong = sum(before != after for before, after in zip(labels, own_labels))
wf.show.images(
    {"before": images[:8], "after": images[:8]},
    captions={"before": labels[:8], "after": own_labels[:8]},
    true_captions=own_labels[:8],
    title=f"{wrong} of the 500 labels were wrong, and one line fixes them all",
)

# %% [markdown]
# There was no error, and every shape was right. We found the fault only because we looked. That is
# the habit this course builds. **Look at what the model receives.**
#
# ## How do the exercises work?
#
# You write a small function, and `wf.check` tries it on several inputs. **A wrong answer gets the
# evidence, and a pointer to the cause.** The task below is to put file names in order of their numbers.
# Here is what happens if we hand in plain `sorted`:

# %%
wf.check("00.1", sorted)

# %% [markdown]
# ### Exercise 00.1: the other fix
#
# We could also have sorted the files by their numbers, which is the order of the labels.
# `file_names` is a list of strings such as `"10.png"` and `"2.png"`. Return a list of the same
# strings, with the smallest number first.
#
# Replace the `...` and run the cell, as often as you like. A hint and a solution are folded below it.
# No later cell depends on an exercise, so you can always skip one and come back.


# %% tags=["exercise"]
def in_number_order(file_names):
    return ...


wf.check("00.1", in_number_order)

# %% [markdown] tags=["solution"]
# <details><summary>Hint</summary>
#
# `sorted(file_names, key=f)` compares `f(name)` in place of each name. What turns `"10.png"` into
# the number 10?
#
# </details>
# <details><summary>Solution</summary>
#
# ```python
# def in_number_order(file_names):
#     return sorted(file_names, key=lambda name: int(Path(name).stem))
# ```
#
# This works until a file is missing: then every later picture gets the wrong label again. Finding
# the label from the name is the safer fix.
#
# </details>

# %% [markdown]
# ## Is this machine ready?
#
# This cell loads both frameworks, which takes several seconds, and has each compute a sum. If it
# ends without an error, you are ready.
#
# **No lesson needs a GPU.** Lessons 12, 13 and 15 use one if the last line of the output names it. On
# Windows that line says `none` even if you have an NVIDIA card, because the PyTorch that pip installs
# there has no CUDA, the software that drives the card. The course's `docs/installing.md` says how to
# choose another build.

# %% tags=["nbval-ignore-output", "slow"]
wf.setup("torch", "tensorflow")
import os
import platform
import tensorflow as tf
import torch

sums = int(torch.arange(5).sum()), int(tf.reduce_sum(tf.range(5)))
print("0+1+2+3+4 ", *sums)
print("Python    ", platform.python_version(), "on", platform.system())
print("PyTorch   ", torch.__version__)
print("TensorFlow", tf.__version__)
print("CPU cores ", os.cpu_count())
print("CUDA GPU  ", torch.cuda.get_device_name() if torch.cuda.is_available() else "none")

# %% tags=["claim"]
assert sums == (10, 10)

# %% [markdown]
# ## How do you stop, and carry on later?
#
# **Save with Ctrl+S, since your saved notebooks are the only record of your progress.** On a Mac it is
# Cmd+S. In Colab, choose File > Save a copy in Drive.
#
# A notebook's variables live in its **kernel**, the Python process that runs the cells. After a restart
# your code and outputs are still on the page, but the variables are gone, and a cell raises `NameError`.
# **After a restart, run the cells above the one that you are at:** Run > Run All Above Selected Cell in
# JupyterLab, or Runtime > Run before in Colab.
#
# Save now, and run this cell. It reads the saved notebooks of your course folder, and lists the lessons
# and their exercises. Colab has no such folder, so there it only says so.

# %%
wf.progress()

# %% [markdown]
# In a terminal, `python run.py progress` prints the same list. After you update the course, it also
# names the lessons that have changed. Save and close such a lesson, and run `python run.py reset NN`
# with its number: you get the current version with your answers carried over, and the old file is kept.
# If you installed the course with pip, the commands are `wellfed progress` and `wellfed reset NN`.
#
# ## Where do you go from here?
#
# **Take the core first: tf.data, batches of text, and checking labels.** If you use only PyTorch,
# start it at 05. Then choose the route that fits your work.
#
# | Route | Lessons |
# |---|---|
# | **The core** | 01 to 03, 05 to 07, 12, 13 |
# | Language models | 06, 07, 18 to 20 |
# | Images | 04, 05, 09, 21 |
# | Scale | 08, 16, 17 |
# | True scores | 15, 22 |
# | Practice | 14, the bug clinic, with 17 cases |

# %% [markdown]
# Here are all 23 lessons, which you can also take in order. Each runs by itself, and most take about
# 45 minutes. The capstone takes an hour, and the clinic three or four sittings. Lesson 18 also draws
# on 08, and the clinic's last five cases need 18 to 22.
#
# | Track | Lesson | Its question |
# |---|---|---|
# | **Start** | [00. Start here](00_start_here.ipynb) | It runs. Is it right? |
# | **tf.data** | [01. tf.data sources](01_tf_data_sources.ipynb) | What is one element of my dataset? |
# | | [02. Shuffle, batch, repeat](02_shuffle_batch_repeat.ipynb) | In what order does the model see the rows? |
# | | [03. Prefetch and cache](03_prefetch_and_cache.ipynb) | Why is the training loop waiting? |
# | | [04. From files to a trained model](04_tf_data_from_files.ipynb) | How does a folder of images reach `fit`? |

# %% [markdown]
# | Track | Lesson | Its question |
# |---|---|---|
# | **PyTorch** | [05. Dataset and DataLoader](05_dataset_and_dataloader.ipynb) | How do rows become a batch? |
# | | [06. Tokenizers](06_tokenizers.ipynb) | How much of a text reaches the model? |
# | | [07. Collate with tokenizers](07_collate_with_tokenizers.ipynb) | How do I build a batch of text? |
# | | [08. Padding and bucketing](08_padding_and_bucketing.ipynb) | How much padding can I remove? |
# | | [09. Nested and ragged batches](09_nested_and_ragged_batches.ipynb) | What if the rows do not stack? |
# | | [10. Span features](10_span_features.ipynb) | Which tokens hold the answer to a question? |
# | | [11. An extra input](11_an_extra_input.ipynb) | How does a new field reach the model? |

# %% [markdown]
# | Track | Lesson | Its question |
# |---|---|---|
# | **Checking** | [12. The device-side assert](12_device_side_assert.ipynb) | How do I trace a GPU's error to one bad label? |
# | | [13. Label validation on the GPU](13_label_validation_on_gpu.ipynb) | How do I catch that label first? |
# | | [14. The bug clinic](14_bug_clinic.ipynb) | Which fault causes this symptom? |
# | | [15. Capstone: from a table to a classifier](15_capstone_sentiment.ipynb) | Will my classifier do as well on new reviews? |
# | **Scale** | [16. Workers](16_workers.ipynb) | How do several processes share the loading? |
# | | [17. Beyond one machine](17_beyond_one_machine.ipynb) | How do two ranks share a stream, and resume it? |

# %% [markdown]
# | Track | Lesson | Its question |
# |---|---|---|
# | **Language models** | [18. Text for language models](18_text_for_language_models.ipynb) | How do documents become batches? |
# | | [19. Chat batches](19_chat_batches.ipynb) | Which tokens of a conversation is the model taught? |
# | | [20. Collators and Trainer](20_collators_and_trainer.ipynb) | Which labels really reach the loss? |
# | **Images** | [21. Image batches](21_image_batches.ipynb) | How does a photograph become the right numbers? |
# | **True scores** | [22. Splits and leaks](22_splits_and_leaks.ipynb) | Is the validation score true? |

# %% [markdown]
# ## Recap
#
# - **A pipeline can run, give the right shapes, and be wrong.** Look at several rows with their labels.
# - Two lists stay paired only until something reorders one of them.
#
# [Lesson 01](01_tf_data_sources.ipynb) builds your first `tf.data` pipeline, in which a picture and
# its label travel together.
