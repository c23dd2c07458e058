"""Time to collate tokenized rows, beside transformers' `DataCollatorWithPadding`.

All clean Chinese reviews are tokenized once by `bert-base-chinese`, cut at 500 tokens, shuffled and
grouped in batches of 16. A row is a dict of three lists and a label. Both collators must give equal
tensors for every batch. Then they take turns on parts of the epoch, so that a busy moment slows
both. The figure is the median of three epochs.
"""

import random
import statistics
import time
from collections.abc import Iterator

import torch
from transformers import AutoTokenizer, DataCollatorWithPadding

import wellfed as wf

BATCH_SIZE, TURN, EPOCHS = 16, 50, 3


def run() -> Iterator[tuple[str, str]]:
    tokenizer = AutoTokenizer.from_pretrained("google-bert/bert-base-chinese")
    reviews = wf.data.reviews_zh()[:]
    columns = {**tokenizer(reviews["text"], truncation=True, max_length=500)}
    columns["labels"] = reviews["label"]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    random.Random(0).shuffle(rows)
    batches = [rows[start : start + BATCH_SIZE] for start in range(0, len(rows), BATCH_SIZE)]

    peer = DataCollatorWithPadding(tokenizer)
    ours = wf.Collate(
        {"input_ids": tokenizer.pad_token_id, "token_type_ids": 0, "attention_mask": 0}
    )
    for batch in batches:
        torch.testing.assert_close(ours(batch), dict(peer(batch)), rtol=0, atol=0)

    seconds = {collate: [0.0] * EPOCHS for collate in ("ours", "peer")}
    for epoch in range(EPOCHS):
        for start in range(0, len(batches), TURN):
            for name, collate in (("ours", ours), ("peer", peer)):
                began = time.perf_counter()
                for batch in batches[start : start + TURN]:
                    collate(batch)
                seconds[name][epoch] += time.perf_counter() - began
    mine, theirs = (1000 * statistics.median(times) / len(batches) for times in seconds.values())
    yield (
        f"time to collate {BATCH_SIZE} tokenized reviews ({len(batches):,} batches, equal outputs)",
        f"Collate {mine:.2f} ms, DataCollatorWithPadding {theirs:.2f} ms: "
        f"{theirs / mine:.1f} times faster",
    )
