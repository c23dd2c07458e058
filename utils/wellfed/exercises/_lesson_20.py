"""Checkers for lesson 20: collators and Trainer."""

from numbers import Real
from typing import Any

import numpy as np

from wellfed._language import say
from wellfed.exercises._judging import NotYet, attempt

_IGNORED = -100

# Each has word_ids, a prediction for each token, and the number of words.
_PREDICTIONS: list[tuple[list[int | None], list[int], int]] = [
    ([None, 0, 0, 1, 1, 1, 2, None], [1, 2, 1, 0, 2, 2, 1, 2], 3),
    ([None, 0, 1, 1, None, None], [2, 0, 1, 0, 1, 1], 2),
    ([None, 0, 2, 2, 3, None], [0, 1, 2, 0, 0, 1], 4),  # Word 1 has no token.
    ([None, 0, 0, 1, None], [0, 2, 0, 1, 0], 4),  # Words 2 and 3 are truncated away.
]


def word_tags(answer: Any) -> str:
    for word_ids, predicted, count in _PREDICTIONS:
        result = attempt(answer, list(word_ids), list(predicted), count)
        got = _as_list(result, say("the tags"))
        pairs = list(zip(word_ids, predicted, strict=True))
        firsts, lasts = dict(reversed(pairs)), dict(pairs)
        right = [firsts.get(word) for word in range(count)]
        if got == right:
            continue
        if len(got) > count:
            cause = say(
                "There are only {count} words. Which tokens should give no tag?", count=count
            )
        elif len(got) < count:
            cause = say("Every word needs an item, even one with no token, or the later tags slip.")
        elif got == [lasts.get(word) for word in range(count)]:
            cause = say("You read each word's last token. Which of its tokens did we train on?")
        elif got == predicted[:count] or got == predicted[1 : count + 1]:
            cause = say("A word's index is not its token's position. Look it up in word_ids.")
        elif None in right and None not in got:
            cause = say("The model never saw a word that has no token, so its tag is None.")
        elif got == sorted(right, key=lambda tag: tag is None):
            cause = say(
                "A word in the middle has no token. Its None belongs there, and not at the end."
            )
        else:
            cause = say("A word's tag is the prediction at the first position that has its index.")
        raise NotYet(
            "For word_ids {word_ids} and the predictions {predicted}, "
            "the {count} words should get {expected}. You gave {got}.",
            cause,
            word_ids=word_ids,
            predicted=predicted,
            count=count,
            expected=right,
            got=got,
        )
    return say(
        "Each word takes the tag of its first token, and a word with no token keeps its place."
    )


# Each has the predicted tags, and the labels.
_TAGGINGS = [
    (
        [[1, 2, 2, 0, 1, 0, 2], [0, 1, 0, 2, 0, 2, 0]],
        [[-100, 2, -100, 1, 2, 0, -100], [-100, 1, 2, 0, 1, 2, -100]],
    ),
    ([[0, 3, 3, 4, 0, 1]], [[-100, 3, -100, 4, 2, 0]]),
    ([[2, 0, 0, 1]], [[-100, 2, 0, -100]]),
]


def precision(answer: Any) -> str:
    for tags, truth in _TAGGINGS:
        predicted, labels = np.array(tags), np.array(truth)
        logits = np.eye(predicted.max() + 1, dtype=np.float32)[predicted] * 3 - 1
        got = _as_number(attempt(answer, logits, labels.copy()))
        is_right, counted = predicted == labels, labels != _IGNORED
        called = (predicted > 0) & counted
        right = _share(is_right, called)
        if _is_near(got, right):
            continue
        if not called.any():
            cause = say("The model calls no word a name here, so return 0.0.")
        elif _is_near(got, _share(is_right, predicted > 0)):
            cause = say(
                "Positions labelled -100 are counted against the model. They are not words."
            )
        elif _is_near(got, _share(is_right, labels > 0)):
            cause = say("That is recall. Start from the words that the model calls names.")
        elif _is_near(got, _share(is_right, counted)):
            cause = say("That is accuracy. Leave out the words that the model calls 0.")
        elif _is_near(got, _share(labels > 0, called)):
            cause = say(
                "A person that is called a place is a mistake. Compare the tags themselves."
            )
        else:
            cause = say("Of the words with a predicted tag above 0, count those that are right.")
        raise NotYet(
            "For the predicted tags {tags} and the labels {truth}, "
            "the precision is {expected:.2f}. You gave {got:.2f}.",
            cause,
            tags=tags,
            truth=truth,
            expected=right,
            got=got,
        )
    return say(
        "Only real words that the model calls names are counted, and each needs its exact tag."
    )


def _is_near(got: float, value: float) -> bool:
    return abs(got - value) < 1e-4


def _share(is_right: np.ndarray, among: np.ndarray) -> float:
    return float(is_right[among].mean()) if among.any() else 0.0


def _as_number(result: Any) -> float:
    number = result.item() if getattr(result, "ndim", None) == 0 else result
    if not isinstance(number, Real):
        raise NotYet(
            "Return one number. You returned a value of type {type}.", type=type(result).__name__
        )
    return float(number)


# Each has input_ids, word_ids, the chosen words, and the mask's id.
_MASKINGS: list[tuple[list[int], list[int | None], set[int], int]] = [
    ([101, 11, 12, 13, 14, 15, 102], [None, 0, 0, 1, 1, 2, None], {1}, 103),
    ([1, 21, 22, 23, 21, 24, 2, 0], [None, 0, 0, 0, 1, 2, None, None], {0, 2}, 4),
    ([101, 31, 32, 102], [None, 0, 1, None], set(), 103),
]


def hide_words(answer: Any) -> str:
    for ids, word_ids, chosen, mask_id in _MASKINGS:
        given = list(ids)
        result = attempt(answer, given, list(word_ids), set(chosen), mask_id)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise NotYet("Return two lists: `return inputs, labels`.")
        inputs = _as_list(result[0], say("the inputs"))
        labels = _as_list(result[1], say("the labels"))
        if given != ids:
            raise NotYet(
                "Your function wrote into input_ids, so the next epoch would find those words "
                "gone. Build new lists."
            )
        hidden = [(token, word in chosen) for token, word in zip(ids, word_ids, strict=True)]
        right_inputs = [mask_id if is_hidden else token for token, is_hidden in hidden]
        right_labels = [token if is_hidden else _IGNORED for token, is_hidden in hidden]
        if inputs != right_inputs:
            raise NotYet(
                "For the ids {ids}, word_ids {word_ids} and the chosen words {chosen}, "
                "the inputs should be {expected}. Yours are {inputs}.\n"
                "Put mask_id on every token whose word is chosen, and on no other.",
                ids=ids,
                word_ids=word_ids,
                chosen=sorted(chosen),
                expected=right_inputs,
                inputs=inputs,
            )
        if labels != right_labels:
            cause = _why_not_restored(labels, ids, right_labels, mask_id)
            raise NotYet(
                "For the ids {ids}, word_ids {word_ids} and the chosen words {chosen}, "
                "the labels should be {expected}. Yours are {labels}.",
                cause,
                ids=ids,
                word_ids=word_ids,
                chosen=sorted(chosen),
                expected=right_labels,
                labels=labels,
            )
    return say("Each chosen word is hidden whole, and the model is asked for just those tokens.")


def _why_not_restored(labels: list[Any], ids: list[int], right: list[int], mask_id: int) -> str:
    if mask_id in labels:
        return say("The labels were copied after masking, so the answer to [MASK] is [MASK].")
    if labels == ids:
        return say("The model is also asked for tokens that it can see. Which label is skipped?")
    if labels.count(_IGNORED) > right.count(_IGNORED):
        return say(
            "A tag is asked for once in a word, but every hidden token has an answer of its own."
        )
    return say("A hidden token's label is its original id, and every other label is -100.")


def _as_list(values: Any, what: str) -> list[Any]:
    plain = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(plain, list | tuple):
        raise NotYet(
            "Return {what} as a list. You gave a value of type {type}.",
            what=what,
            type=type(values).__name__,
        )
    return list(plain)


CHECKERS = {"20.1": word_tags, "20.2": precision, "20.3": hide_words}
