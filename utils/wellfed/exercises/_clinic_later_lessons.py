"""Checkers for the clinic's cases from lessons 18 to 22. None needs those lessons' models."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from wellfed._language import say, say_count
from wellfed.exercises._bert_tokenizers import ENGLISH, load_tokenizer, tensor_field
from wellfed.exercises._judging import NotYet, attempt


def _tiny_llama() -> Any:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=30,
        hidden_size=32,
        intermediate_size=32,
        num_attention_heads=2,
        num_hidden_layers=1,
        initializer_range=0.3,  # Large weights make a wrong position or neighbour show.
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return LlamaForCausalLM(config).requires_grad_(False)


def _why_packed_differs(batch: Any, positions: list[int]) -> str:
    if "position_ids" not in batch or batch["position_ids"].tolist() != [positions]:
        return say("Do the position ids start again at 0 with each document?")
    if batch.get("attention_mask") is not None:
        return say(
            "A model that is given a mask builds none of its own. What does yours let it read?"
        )
    return say(
        "The fields are right. Which setting, on by default, stops the model using the borders?"
    )


def packed_documents(answer: Any) -> str:
    model = _tiny_llama()
    for documents in ([[4, 8, 2], [9, 5, 7, 3, 2]], [[6, 2], [11, 12, 13, 2], [7, 7, 9, 2]]):
        batch = attempt(answer, [list(ids) for ids in documents])
        ids, labels = (tensor_field(batch, name) for name in ("input_ids", "labels"))
        if ids.tolist() != [sum(documents, [])]:
            raise NotYet("input_ids should stay a pack: one row, with the documents end to end.")
        wanted = [label for document in documents for label in [-100, *document[1:]]]
        if labels.shape != ids.shape or labels[0, 1:].tolist() != wanted[1:]:
            raise NotYet(
                "For {documents}, your labels are {labels}.\n"
                "Each token should be its own label, except that no document is asked to predict "
                "the start of the next.",
                documents=documents,
                labels=labels.tolist(),
            )
        parts = model(**batch).logits[0].split([len(document) for document in documents])
        positions = [place for document in documents for place in range(len(document))]
        for document, packed in zip(documents, parts, strict=True):
            if not torch.allclose(model(torch.tensor([document])).logits[0], packed, atol=1e-3):
                cause = _why_packed_differs(batch, positions)
                raise NotYet(
                    "In the pack {documents}, the logits of {document} are not those that it has "
                    "alone.",
                    cause,
                    documents=documents,
                    document=document,
                )
    return say("The documents share a row, and each is read as if it were alone.")


def empty_replies(answer: Any) -> str:
    for prompts, pad_id in (([[5, 6], [2, 3, 4, 5], [7]], 0), ([[4, 9, 6], [1, 2, 3, 5, 8]], 9)):
        batch = attempt(answer, [list(prompt) for prompt in prompts], pad_id)
        ids, mask = (tensor_field(batch, name) for name in ("input_ids", "attention_mask"))
        if ids.ndim != 2 or ids.shape != mask.shape or len(ids) != len(prompts):
            raise NotYet("Both fields should have one shape, with a row for each prompt.")
        for prompt, row, real in zip(prompts, ids, mask, strict=True):
            evidence = say(
                "With pad_id={pad_id}, the prompt {prompt} has the row {row}, and the mask {mask}.",
                pad_id=pad_id,
                prompt=prompt,
                row=row.tolist(),
                mask=real.tolist(),
            )
            if (read := row[real != 0].tolist()) != prompt:
                question = (
                    say("That id also ends a turn. Can the ids alone tell you what is padding?")
                    if read == [token for token in prompt if token != pad_id]
                    else say(
                        "The mask should be 1 under the whole prompt, in order, and nowhere else."
                    )
                )
                raise NotYet(
                    "{evidence} So the model reads {read}.", question, evidence=evidence, read=read
                )
            if not real[-len(prompt) :].all():
                raise NotYet(
                    "{evidence}\nFrom which column does generate continue?", evidence=evidence
                )
            if (row[real == 0] != pad_id).any():
                raise NotYet("{evidence}\nFill the empty slots with pad_id.", evidence=evidence)
    return say("Every prompt now ends in the last column, where its reply begins.")


_TAGGED = (
    {"Ada": 1, "met": 0, "Grace": 1},
    {"Then": 0, "Okonkwo": 1, "unpacked": 0, "in": 0, "Lima": 1},
)


def _judge_tags(tagged: dict[str, int], encoded: Any, labels: list[int]) -> None:
    firsts = [encoded.word_to_tokens(number).start for number in range(len(tagged))]
    for (word, tag), first in zip(tagged.items(), firsts, strict=True):
        if labels[first] != tag:
            question = (
                say("Which token stands before the first word?")
                if first == firsts[0]
                else say("Does every word have exactly one token?")
            )
            raise NotYet(
                "The tokens are {tokens}, and your labels {labels}. "
                "{word!r} has the tag {tag}, but its first token has the label {label}.",
                question,
                tokens=encoded.tokens(),
                labels=labels,
                word=word,
                tag=tag,
                label=labels[first],
            )
    for place, label in enumerate(labels):
        if place not in firsts and label != -100:
            token = (encoded.tokens()[place:] or ["[PAD]"])[0]
            raise NotYet(
                "The token {token!r} has the label {label}, so the loss counts it.\n"
                "Each word should count once. Which label does the loss skip?",
                token=token,
                label=label,
            )


def drifting_tags(answer: Any) -> str:
    tokenizer = load_tokenizer(ENGLISH)
    rows = [{"words": list(tagged), "tags": list(tagged.values())} for tagged in _TAGGED]
    batch = attempt(answer, tokenizer, rows)
    ids, labels, mask = (
        tensor_field(batch, name) for name in ("input_ids", "labels", "attention_mask")
    )
    if not ids.shape == labels.shape == mask.shape or len(ids) != len(_TAGGED):
        raise NotYet("The three fields should have one shape, with a row for each sentence.")
    for number, tagged in enumerate(_TAGGED):
        encoded = tokenizer(list(tagged), is_split_into_words=True)
        if ids[number, mask[number] == 1].tolist() != encoded["input_ids"]:
            raise NotYet("input_ids should stay as they were, with [CLS] and [SEP]. Move the tags.")
        _judge_tags(tagged, encoded, labels[number].tolist())
    return say("Each tag now stands under the first token of its word.")


def dim_pictures(answer: Any) -> str:
    from transformers import ViTImageProcessorPil

    pictures = np.random.default_rng(0).integers(0, 256, (2, 6, 8, 3), dtype=np.uint8)
    for light, mean, std in ((0.9, 0.5, 0.5), (0.5, 0.4, 0.25)):
        processor = ViTImageProcessorPil(
            do_resize=False, image_mean=[mean] * 3, image_std=[std] * 3
        )
        settings = processor.to_dict()
        pixels = attempt(answer, processor, list(pictures.copy()), light)
        if not isinstance(pixels, torch.Tensor) or pixels.shape != (2, 3, 6, 8):
            raise NotYet("Return a tensor of shape (pictures, 3, height, width), as case_16 does.")
        if processor.to_dict() != settings:
            raise NotYet(
                "You changed the processor, which also prepares the training pictures.\n"
                "Give the option to this one call."
            )
        plain = pictures.transpose(0, 3, 1, 2) / 255
        found = pixels.numpy() * std + mean
        if np.allclose(found, plain * light, atol=1.5 / 255):
            continue
        if np.ptp(found) < 0.02:
            question = say("Every picture is one flat colour. How often is a pixel divided by 255?")
        elif found.max() > 10:
            question = say("They are far brighter than white. Does anything still divide by 255?")
        elif np.allclose(found, plain, atol=1.5 / 255):
            question = say("The scale is right, but the pictures are no longer dimmed.")
        else:
            question = say("Dim the pixels first, and let the processor normalise them afterwards.")
        low, high = ((value - mean) / std for value in (0, light))
        raise NotYet(
            "With light={light}, your values run from {lowest:.2f} to {highest:.2f}. "
            "This processor should give about {low:.2f} to {high:.2f}.",
            question,
            light=light,
            lowest=pixels.min(),
            highest=pixels.max(),
            low=low,
            high=high,
        )
    return say("The pixels are divided by 255 once, and the processor is as it was.")


def returning_patients(answer: Any) -> str:
    random = np.random.default_rng(0)
    patient_of_visit = np.repeat(random.permutation(500)[:80], random.integers(1, 5, 80))
    visits = random.permutation(np.repeat(np.arange(len(patient_of_visit)), 2))
    patients = patient_of_visit[visits]
    scans = pd.DataFrame({"patient": patients, "visit": visits, "ill": patients % 2})
    sides = attempt(answer, scans.copy())
    if not (isinstance(sides, tuple | list) and len(sides) == 2):
        raise NotYet("Return two things: the row numbers for training, and those for validation.")
    kept, held_out = (np.asarray(side) for side in sides)
    if any(side.ndim != 1 or side.dtype.kind not in "iu" for side in (kept, held_out)):
        raise NotYet("Each side should be a list or array of row numbers, with some rows in it.")
    if sorted([*kept, *held_out]) != list(range(len(scans))):
        raise NotYet(
            "Of {scans} scans, you train on {kept} and hold out {held_out}.\n"
            "Every scan should go to exactly one side.",
            scans=len(scans),
            kept=len(kept),
            held_out=len(held_out),
        )
    if shared := np.intersect1d(patients[kept], patients[held_out]).size:
        question = (
            say("Even the scans of one visit are parted. Which rows have one origin?")
            if np.intersect1d(visits[kept], visits[held_out]).size
            else say("Each visit is whole. But who will the model meet in use?")
        )
        evidence = say_count(
            "{count} patient has scans on both sides.",
            "{count} patients have scans on both sides.",
            shared,
        )
        raise NotYet("{evidence}\n{question}", evidence=evidence, question=question)
    if any(len(set(patients[side] % 2)) < 2 for side in (kept, held_out)):
        raise NotYet("No patient is shared, but each side needs both ill and healthy patients.")
    if not 0.1 <= (share := len(held_out) / len(scans)) <= 0.3:
        raise NotYet(
            "You hold out {share:.0%} of the scans, and it should be about a fifth.", share=share
        )
    return say("Validation now meets only new patients, as the model will in use.")
