"""Checkers for lesson 06: tokenizers."""

import re
from typing import Any

from wellfed._language import say
from wellfed.exercises._bert_tokenizers import CHINESE, ENGLISH, load_tokenizer, tensor_field
from wellfed.exercises._judging import NotYet, attempt

_LOST_MARKS = "“”…—"


def _text_from(answer: Any, *args: Any) -> str:
    result = attempt(answer, *args)
    if not isinstance(result, str):
        raise NotYet(
            "Return the text as one string. You returned a {type}.", type=type(result).__name__
        )
    return result


def clean(answer: Any) -> str:
    for text in ("XP比Vista好", "这也叫“五星级”", "还行…就是USB口少…", "第2天—第3天，“免费”的WiFi"):
        result = _text_from(answer, text)
        tokenizer = load_tokenizer(CHINESE)
        encoded = tokenizer(result, return_offsets_mapping=True)
        places = zip(encoded["input_ids"], encoded["offset_mapping"], strict=True)
        evidence = say("From {text!r} you made {result!r}.", text=text, result=result)
        if lost := [result[a:b] for n, (a, b) in places if n == tokenizer.unk_token_id]:
            cause = say("Capital letters are still there.")
            if lost[0] == lost[0].lower():
                cause = say(
                    "Replace each such mark with one that you can type on an English keyboard."
                )
            raise NotYet(
                "{evidence} In that, {lost!r} becomes [UNK].",
                cause,
                evidence=evidence,
                lost=lost[0],
            )
        if re.findall(r"[^\W_]", result.lower()) != re.findall(r"[^\W_]", text.lower()):
            raise NotYet(
                "{evidence}\nNothing is unknown, but the words have changed. Keep them.",
                evidence=evidence,
            )
        pattern = "".join(r"[\W_]+" if c in _LOST_MARKS else re.escape(c) for c in text.lower())
        if not re.search(pattern.replace("，", "[，,]"), "".join(result.split())):
            raise NotYet(
                "{evidence}\nA mark is gone. Quotation marks can turn praise into mockery, so put "
                "a known mark in the place of each.",
                evidence=evidence,
            )
    return say(
        "Nothing becomes [UNK], and nothing was deleted. Clean the text at prediction time too."
    )


def kept_text(answer: Any) -> str:
    cases = [  # not a message
        (ENGLISH, "The plot is unwatchable!", 7),
        (ENGLISH, "Great  Café, but it isn't cheap.", 6),
        (CHINESE, "好像是DVD刻录机。", 7),
        (ENGLISH, "Hard to resist.", 50),
    ]
    for name, text, max_length in cases:
        tokenizer = load_tokenizer(name)
        result = _text_from(answer, tokenizer, text, max_length)
        encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        ends = [end for _, end in encoded["offset_mapping"]]
        right = text[: ends[: max_length - 2][-1]]
        if result.rstrip() == right:
            continue
        if not result:
            cause = say(
                "The last token is [SEP], and its offsets are (0, 0). Which token do you need?"
            )
        elif not text.startswith(result):
            cause = say(
                "Decoding or joining tokens changes the text. Cut `text` itself, by offsets."
            )
        elif result == text[:max_length]:
            cause = say("max_length counts tokens, and you have counted characters.")
        elif result == text[: len(right) + 1] and len(result) not in ends:
            cause = say(
                "That is one character too many. An offset's end is already past the token."
            )
        elif len(result) > len(right):
            cause = say("That is too much. Two of the max_length places go to [CLS] and [SEP].")
        else:
            cause = say("That is too little. Cut where the last token before [SEP] ends.")
        raise NotYet(
            "Of {text!r} with max_length={max_length}, the model receives {right!r}. "
            "You gave {result!r}.",
            cause,
            text=text,
            max_length=max_length,
            right=right,
            result=result,
        )
    return say("Offsets lead from the last token that was kept back to the original characters.")


def encode_pairs(answer: Any) -> str:
    tokenizer = load_tokenizer(ENGLISH)
    cases = [  # not a message
        (["Is it loud?", "Is it good?", "Why?"], ["No.", "It is a winner.", "Hard to say."], 20),
        (["Does the battery last for a whole day?"], ["It lasts for two days, or even three."], 15),
    ]
    for questions, reviews, width in cases:
        try:
            batch = attempt(answer, tokenizer, list(questions), list(reviews), width)
        except ValueError as error:
            if "Unable to create tensor" not in str(error):
                raise
            raise NotYet(
                "Your rows differ in length, so they cannot become a tensor.\n"
                "pad_to_max_length is ignored. Which option fills every row to max_length?"
            ) from None
        ids = tensor_field(batch, "input_ids")
        if ids.ndim != 2 or len(ids) != len(questions):
            raise NotYet(
                "{count} pairs should give {count} rows. Your input_ids have "
                "the shape {shape}.\nPass the two lists as two arguments.",
                count=len(questions),
                shape=tuple(ids.shape),
            )
        if ids.shape[1] != width:
            cause = say("Which argument shortens a pair that is too long?")
            if ids.shape[1] < width:
                cause = say("Which value of `padding` fills a row beyond the longest in the batch?")
            raise NotYet(
                "With width={width}, your rows have {got} tokens.",
                cause,
                width=width,
                got=ids.shape[1],
            )
        right = tokenizer(
            questions, reviews, padding="max_length", truncation="only_second", max_length=width
        )
        for got, wanted in zip(ids.tolist(), right["input_ids"], strict=True):
            if got == wanted:
                continue
            if got.count(tokenizer.sep_token_id) < 2:
                cause = say(
                    "The texts were joined into one. Let the tokenizer join them as a pair."
                )
            elif got[1] != wanted[1]:
                cause = say("The question comes first, and the review second.")
            else:
                cause = say("The question must stay whole. Which value of `truncation` spares it?")
            raise NotYet("One of your rows reads: {row}", cause, row=tokenizer.decode(got))
        for name in ("token_type_ids", "attention_mask"):
            if tensor_field(batch, name).tolist() != right[name]:
                raise NotYet(
                    "The ids are right, but {name} is not. Keep the tokenizer's own.", name=name
                )
    return say("Every row has the same width, and only the reviews are ever cut.")


CHECKERS = {"06.1": clean, "06.2": kept_text, "06.3": encode_pairs}
