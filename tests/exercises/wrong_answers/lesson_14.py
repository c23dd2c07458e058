"""Each case left as it was, and repairs that only hide its symptom."""

import io

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
import torch
from sklearn.model_selection import GroupShuffleSplit
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from transformers import DataCollatorForTokenClassification, DataCollatorWithFlattening

slices = tf.data.Dataset.from_tensor_slices


def pieces(step, size, special=True):
    def answer(tokenizer, text, limit):
        ids = tokenizer(text, add_special_tokens=False)["input_ids"]
        rows = [ids[i : i + limit - size] for i in range(0, len(ids), limit - step)]
        rows = [[101, *row, 102] for row in rows] if special else rows
        return tokenizer.pad({"input_ids": rows}, return_tensors="pt")

    return answer


def encoded(encode):
    return lambda images, labels: (
        slices((images, labels)).batch(32).map(lambda x, y: (x, encode(y)))
    )


def typed(kind):
    def answer(tokenizer, turns):
        parts = [tokenizer(turn)["input_ids"][1:] for turn in turns]
        types = [0, *(kind(n) for n, part in enumerate(parts) for _ in part)]
        fields = {"input_ids": sum(parts, [101]), "token_type_ids": types}
        return {name: torch.tensor([row]) for name, row in fields.items()}

    return answer


def pixels(mask):
    return torch.tensor(np.array(mask)).long()[None]


def read(mend, **options):
    def answer(table):
        frame = mend(pd.read_csv(io.StringIO(table), **options))
        return frame["text"].tolist(), torch.tensor(frame["label"].tolist())

    return answer


def compiled(activation, from_logits=False):
    def answer(classes):
        layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten()]
        model = keras.Sequential([*layers, keras.layers.Dense(classes, activation)])
        model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits))
        return model

    return answer


def seeded(dataset, drop_last):
    generator = torch.Generator().manual_seed(0)
    return DataLoader(dataset, 16, shuffle=True, drop_last=drop_last, generator=generator)


def joined(prompt, answer, limit=None):
    ids, labels = prompt + answer, [-100] * len(prompt) + answer
    return {"input_ids": torch.tensor([ids[:limit]]), "labels": torch.tensor([labels[:limit]])}


def branched(reshuffle):
    def answer(images, labels):
        rows = slices((images, labels)).shuffle(len(labels), 0, reshuffle)
        scaled = rows.map(lambda x, y: tf.cast(x, tf.float32) / 255)
        return tf.data.Dataset.zip(scaled, rows.map(lambda x, y: y)).batch(32)

    return answer


def split(copies, mix=True):
    def answer(images, labels):
        rows = np.repeat(np.arange(len(labels)), np.where(labels == 1, copies, 1))
        rows = np.random.default_rng(0).permutation(rows) if mix else rows
        held, kept = np.split(rows, [len(rows) // 5])
        return [slices((images[part], labels[part])).batch(32) for part in (kept, held)]

    return answer


def packed(change):
    def answer(documents):
        pack = DataCollatorWithFlattening()([{"input_ids": ids} for ids in documents])
        return {**pack, **change(pack["input_ids"], documents)}

    return answer


def block_mask(ids, documents):
    blocks = torch.block_diag(*[torch.ones(len(row), len(row)) for row in documents])
    return {"attention_mask": blocks.tril().bool()[None, None]}


def padded(ids_side, mask_side, fill=None):
    def answer(prompts, pad_id):
        rows = [torch.tensor(prompt) for prompt in prompts]
        ids = pad_sequence(rows, True, pad_id if fill is None else fill, ids_side)
        ones = [torch.ones_like(row) for row in rows]
        mask = pad_sequence(ones, True, 0, mask_side) if mask_side else (ids != pad_id).long()
        return {"input_ids": ids, "attention_mask": mask}

    return answer


def tagged(align, special=True):
    def answer(tokenizer, rows):
        encoded = []
        for row in rows:
            tokens = tokenizer(row["words"], is_split_into_words=True, add_special_tokens=special)
            encoded.append({**tokens, "labels": align(row["tags"], tokens.word_ids())})
        return DataCollatorForTokenClassification(tokenizer)(encoded)

    return answer


def processed(dim, **options):
    def answer(processor, pictures, light):
        dimmed = [dim(picture, light) for picture in pictures]
        return processor(dimmed, return_tensors="pt", **options)["pixel_values"]

    return answer


def reconfigured(processor, pictures, light):
    processor.do_rescale = False
    return processed(lambda x, light: x / 255 * light)(processor, pictures, light)


def grouped(column, share=0.2):
    splitter = GroupShuffleSplit(test_size=share, random_state=0)
    return lambda scans: next(splitter.split(scans, groups=scans[column]))


RIGHT = {
    "14.13": [packed(lambda ids, _: {"use_cache": False}), packed(block_mask)],
    "14.16": [
        processed(lambda x, light: x * light),
        processed(lambda x, light: (x * light).astype("uint8")),
    ],
    "14.17": [lambda scans: [scans.index[(scans.patient % 5 == 0) == held] for held in (0, 1)]],
}

WRONG = {
    "14.1": {
        "besides its piece": pieces(0, 0),
        "start where the one before": pieces(0, 2),
        "must still start with [CLS]": pieces(0, 0, special=False),
        "the text fits in": pieces(4, 4),
        "follow `limit`": lambda tokenizer, text, limit: pieces(2, 2)(tokenizer, text, 512),
        "the rest of the text": lambda tokenizer, text, limit: tokenizer(
            text, truncation=True, max_length=limit, return_tensors="pt"
        ),
    },
    "14.2": {
        "widths [9, 10]": encoded(lambda y: tf.one_hot(y, tf.cast(tf.reduce_max(y), "int32") + 1)),
        "With 4 classes": encoded(lambda y: tf.one_hot(y, 10)),
        "keep the encoding": encoded(lambda y: y),
        "largest label is 9": encoded(lambda y: tf.one_hot(y, 9)),
        "still be shuffled": lambda x, y: slices((x, tf.one_hot(y, y.max() + 1))).batch(32),
    },
    "14.3": {"has two rows": typed(int), "who is speaking": typed(lambda n: min(n, 1))},
    "14.4": {
        "[255] on the nuclei": pixels,
        "now ignored": lambda mask: pixels(mask).where(pixels(mask) == 0, -100),
        "must be torch.int64": lambda mask: pixels(mask) / 255,
    },
    "14.5": {
        "after decoding": lambda files: slices(files).map(tf.io.decode_png).batch(4),
        "have changed": lambda files: slices(files).map(tf.io.decode_png).padded_batch(4),
        "(4, 5, 6, 1)": lambda files: slices(files).map(lambda f: tf.io.decode_png(f, 1)).batch(4),
        "from 0 to 255": lambda files: (
            slices(files).map(lambda f: tf.io.decode_png(f, 3) / 255).batch(4)
        ),
    },
    "14.6": {
        "[1.0, nan, 0.0]": read(lambda frame: frame),
        "[1, 0, 0]": read(lambda frame: frame.fillna({"label": 0}).astype({"label": int})),
        "still torch.float32": read(lambda frame: frame.dropna()),
        "keep_default_na": read(lambda frame: frame.dropna().astype({"label": int})),
        "which dropna keeps": read(lambda frame: frame.dropna(), keep_default_na=False),
        "labels are strings": read(
            lambda frame: frame.dropna().astype({"label": int}), keep_default_na=False
        ),
    },
    "14.7": {
        "does that loss expect": compiled(None),
        "does not sum to 1": compiled("sigmoid"),
        "Keep one": compiled("softmax", from_logits=True),
    },
    "14.8": {
        "were never seen": lambda dataset, epoch: seeded(dataset, True),
        "must have 16 rows": lambda dataset, epoch: seeded(dataset, False),
        "epoch 3 again": lambda dataset, epoch: DataLoader(dataset, 16, True, drop_last=True),
    },
    "14.9": {
        "Which end of the row": joined,
        "labels that count are []": lambda prompt, answer, limit: {
            **joined(prompt, answer, limit),
            "input_ids": torch.tensor([(prompt + answer)[-limit:]]),
        },
        "has 11 tokens": lambda prompt, answer, limit: joined(prompt, answer),
        "end of the prompt": lambda p, answer, limit: joined(p[: limit - len(answer)], answer),
    },
    "14.10": {
        "Each branch": branched(True),
        "a new order": branched(False),
        "white pixel": lambda images, labels: slices((images, labels)).shuffle(999).batch(32),
    },
    "14.11": {
        "also trained on": split(10),
        "equally often": split(1),
        "from both classes": split(1, mix=False),
    },
    "14.12": {
        "3 is followed by 5": lambda rows: {"input_ids": rows[:, :-1], "labels": rows[:, 1:]},
        "4 is followed by 4": lambda rows: {"input_ids": rows[:, 1:], "labels": rows[:, :-1]},
        "the same shape": lambda rows: {"input_ids": rows, "labels": rows[:, 1:]},
    },
    "14.13": {
        "given a mask": packed(
            lambda ids, _: {"attention_mask": torch.ones_like(ids), "use_cache": False}
        ),
        "on by default": packed(lambda ids, _: {}),
        "start again at 0": packed(
            lambda ids, _: {"position_ids": torch.arange(ids.numel())[None], "use_cache": False}
        ),
        "the start of the next": packed(lambda ids, _: {"labels": ids, "use_cache": False}),
        "stay a pack": packed(
            lambda _, rows: {"input_ids": pad_sequence(list(map(torch.tensor, rows)), True)}
        ),
    },
    "14.14": {
        "From which column": padded("right", "right"),
        "under the whole prompt": padded("left", "right"),
        "also ends a turn": padded("left", None),
        "slots with pad_id": padded("left", "left", fill=0),
    },
    "14.15": {
        "before the first word": tagged(lambda tags, words: tags),
        "exactly one token": tagged(lambda tags, words: [-100, *tags]),
        "The token '##": tagged(
            lambda tags, words: [-100 if word is None else tags[word] for word in words]
        ),
        "The token '[CLS]'": tagged(
            lambda tags, words: [0 if word is None else tags[word] for word in words]
        ),
        "Move the tags": tagged(lambda tags, words: tags, special=False),
    },
    "14.16": {
        "one flat colour": processed(lambda x, light: x / 255 * light),
        "brighter than white": processed(lambda x, light: x * light, do_rescale=False),
        "no longer dimmed": processed(lambda x, light: x),
        "normalise them afterwards": processed(lambda x, light: x * light, do_normalize=False),
        "changed the processor": reconfigured,
    },
    "14.17": {
        "Each visit is whole": grouped("visit"),
        "one visit are parted": lambda scans: np.split(
            np.arange(len(scans)), [len(scans) * 4 // 5]
        ),
        "ill and healthy": grouped("ill"),
        "about a fifth": grouped("patient", 0.5),
        "exactly one side": lambda scans: grouped("patient")(scans.drop_duplicates("patient")),
    },
}
