"""Checkers for lesson 21: image batches."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from PIL import Image

from wellfed._language import say, say_count
from wellfed.exercises._judging import NotYet, attempt

_SPLITS = ((30, 10), (41, 7))  # Photographs, and how many are held out.
_FIRST_LABEL = 100
_PAIRS = (((96, 72), 128), ((80, 120), 100))  # The pair's size, and the size asked for.
_DRAWS = 20
_MASK_IDS = np.array([[0, 9, 40, 200], [120, 70, 0, 9], [40, 200, 160, 70]], np.uint8)
_BLOCK = 16
_STEP = 2


def _pictures() -> Iterator[tuple[str, Image.Image, tuple[int, int, int]]]:
    """Pictures of one colour, each with its description and its colour on a white page."""
    size = (6, 4)
    yield say("an RGB picture"), Image.new("RGB", size, (200, 30, 0)), (200, 30, 0)
    yield say("a black RGB picture"), Image.new("RGB", size), (0, 0, 0)
    yield say("a grey picture"), Image.new("L", size, 90), (90, 90, 90)
    yield say("an opaque RGBA picture"), Image.new("RGBA", size, (9, 80, 7, 255)), (9, 80, 7)
    yield say("a transparent picture"), Image.new("RGBA", size, (0, 50, 0, 0)), (255, 255, 255)
    half_red = Image.new("RGBA", size, (255, 0, 0, 128))
    yield say("a half-transparent picture"), half_red, (255, 127, 127)
    palette = Image.new("P", size, 1)
    palette.putpalette([0, 0, 0, 10, 20, 250])
    yield say("a palette picture"), palette.copy(), (10, 20, 250)
    palette.info["transparency"] = 1
    yield say("a transparent palette picture"), palette, (255, 255, 255)


def on_white(answer: Any) -> str:
    for name, photo, expected in _pictures():
        try:
            result = attempt(answer, photo)
        except ValueError as error:
            raise NotYet(
                "For {picture}, in mode {mode}, your function raised ValueError: {error}.\n"
                "Not every mode has an opacity channel. Which mode can hold all the others?",
                picture=name,
                mode=photo.mode,
                error=error,
            ) from None
        if not isinstance(result, Image.Image):
            raise NotYet("Return a Pillow image.")
        if result.mode != "RGB":
            raise NotYet(
                "For {picture}, you gave mode {mode}. Convert the result to RGB.",
                picture=name,
                mode=result.mode,
            )
        if result.size != photo.size:
            raise NotYet(
                "A picture of size {size} came back as {got}. Keep its size.",
                size=photo.size,
                got=result.size,
            )
        if not np.allclose(np.array(result), expected, atol=2):
            raise NotYet(
                "For {picture}, you gave the colour {got}, not {expected}.",
                _fault_in_colour(photo),
                picture=name,
                got=result.getpixel((0, 0)),
                expected=expected,
            )
    return say("Every mode comes out as RGB, and the page shows through as far as it should.")


def _fault_in_colour(photo: Image.Image) -> str:
    opacity = np.array(photo.convert("RGBA"))[0, 0, 3]
    if opacity == 255:
        return say("An opaque pixel must keep its colour.")
    if opacity:
        return say("Opacity has degrees. Mix the pixel's colour with the page's.")
    if photo.mode == "P":
        return say("A palette can be transparent too, and converting it to RGBA brings that out.")
    return say("A transparent pixel should show the white page. What happens to its opacity?")


class _Transform:
    """Stands for a transform, and notes each photograph that it is given."""

    def __init__(self) -> None:
        self.seen: list[int] = []

    def __call__(self, photo: Image.Image) -> Image.Image:
        self.seen.append(int(np.array(photo)[0, 0, 0]))
        return photo


def split(answer: Any) -> str:
    for count, held_out in _SPLITS:
        photos = [Image.new("RGB", (8, 8), (n, 0, 0)) for n in range(count)]
        labels = np.arange(count) + _FIRST_LABEL
        augment, plain = _Transform(), _Transform()
        sides = attempt(answer, photos, labels, held_out, augment, plain)
        if not (isinstance(sides, tuple | list) and len(sides) == 2):
            raise NotYet("Return two datasets: `return train, validation`.")
        if not all(hasattr(side, "__len__") and hasattr(side, "__getitem__") for side in sides):
            raise NotYet("Each side must be a dataset, with a length and rows. Return no loader.")
        sizes = [len(side) for side in sides]
        if sizes != [count - held_out, held_out]:
            raise NotYet(
                "With {held_out} of {count} held out, "
                "train has {train} rows and validation has {validation}.\n"
                "Validation gets `held_out` rows, and train gets the rest.",
                held_out=held_out,
                count=count,
                train=sizes[0],
                validation=sizes[1],
            )
        train, validation = _read_sides(sides, augment, plain)
        if sorted(train + validation) != list(range(count)):
            raise NotYet(
                "The two sides hold only {found} of the {count} photographs, so some come twice.\n"
                "Do both sides cut the same order?",
                found=len({*train, *validation}),
                count=count,
            )
        if max(validation) - min(validation) < held_out and {0, count - 1} & {*validation}:
            raise NotYet(
                "Validation holds rows {first} to {last}, one end of the list.\n"
                "Photographs are often stored class by class. Draw the rows at random.",
                first=min(validation),
                last=max(validation),
            )
    return say(
        "No photograph is on both sides, and only training is augmented, anew at each reading."
    )


def _read_sides(sides: Any, augment: _Transform, plain: _Transform) -> tuple[list[int], list[int]]:
    """Read each side once, and return the numbers of its photographs."""
    augment.seen.clear()
    plain_before = len(plain.seen)
    train = _numbers(sides[0])
    if len(plain.seen) > plain_before:
        raise NotYet("Reading train called `plain`. Do the two sides share one dataset?")
    if len(augment.seen) != len(train):
        raise NotYet(
            "Reading {rows} training rows called `augment` {calls} times.\n"
            "It must run each time that a row is read, or every epoch gets the same variants.",
            rows=len(train),
            calls=len(augment.seen),
        )
    if augment.seen != train:
        raise NotYet("The labels belong to other photographs. Pick both by the same row numbers.")
    validation = _numbers(sides[1])
    if len(augment.seen) > len(train):
        raise NotYet("Reading validation called `augment`. Do the two sides share one dataset?")
    if not {*validation} <= {*plain.seen}:
        raise NotYet("Each validation row needs its own photograph, passed through `plain`.")
    return train, validation


def _numbers(side: Any) -> list[int]:
    rows = [side[n] for n in range(len(side))]
    if not all(isinstance(row, Mapping) and {"pixel_values", "labels"} <= {*row} for row in rows):
        raise NotYet("A row is a dict of `pixel_values` and `labels`, as `Photos` gives it.")
    return [int(row["labels"]) - _FIRST_LABEL for row in rows]


def _ids_at(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    rows, columns = _MASK_IDS.shape
    return _MASK_IDS[y // _BLOCK % rows, x // _BLOCK % columns]


def _pair(size: tuple[int, int]) -> tuple[Image.Image, Image.Image]:
    """Red and green tell where a pixel came from. Blue has stripes, which smoothing blends."""
    x, y = np.meshgrid(*map(np.arange, size))
    pixels = np.stack([x * _STEP, y * _STEP, x // 4 % 2 * 255], axis=-1).astype(np.uint8)
    return Image.fromarray(pixels), Image.fromarray(_ids_at(x, y))


def random_crop_pair(answer: Any) -> str:
    mirrored = set()
    for pair_size, size in _PAIRS:
        boxes = set()
        for _ in range(_DRAWS):
            image, mask = _as_arrays(attempt(answer, *_pair(pair_size), size), size)
            x, y = image[..., 0] // _STEP, image[..., 1] // _STEP
            _judge_pair(mask, _ids_at(x, y), stripes=image[..., 2])
            boxes.add((x.min(), y.min(), x.max(), y.max()))
            mirrored.add(x[0, 0] > x[0, -1])
        if len(boxes) < 3:
            raise NotYet(
                "{count} calls cut out the same part. Draw a new box in each call.", count=_DRAWS
            )
    if all(mirrored):
        raise NotYet("The pair was always mirrored. Leave that to chance, in each call.")
    if not any(mirrored):
        raise NotYet("The pair was never mirrored. Leave that to chance, in each call.")
    return say("The pair shares its box and its mirror, and the mask holds only ids that it had.")


def _as_arrays(result: Any, size: int) -> tuple[np.ndarray, np.ndarray]:
    is_pair = isinstance(result, tuple | list) and len(result) == 2
    if not is_pair or not all(isinstance(part, Image.Image) for part in result):
        raise NotYet("Return two Pillow images: `return image, mask`.")
    image, mask = result
    if (image.mode, mask.mode) != ("RGB", "L"):
        raise NotYet(
            "You gave the modes {image_mode} and {mask_mode}. They must stay RGB and L.",
            image_mode=image.mode,
            mask_mode=mask.mode,
        )
    if {image.size, mask.size} != {(size, size)}:
        raise NotYet(
            "For size={size}, you gave {image_size} and {mask_size}. Resize both.",
            size=size,
            image_size=image.size,
            mask_size=mask.size,
        )
    return np.array(image), np.array(mask)


def _judge_pair(mask: np.ndarray, expected: np.ndarray, stripes: np.ndarray) -> None:
    if invented := len(np.setdiff1d(mask, _MASK_IDS)):
        evidence = say_count(
            "The mask has {count} id that it did not have before.",
            "The mask has {count} ids that it did not have before.",
            invented,
        )
        raise NotYet("{evidence}\nWhich filter resized it?", evidence=evidence)
    # The two filters place a border up to a pixel apart, so a right answer falls short of 100%.
    if (share := np.mean(mask == expected)) < 0.8:
        if np.mean(mask[:, ::-1] == expected) >= 0.8:
            cause = say("One of the two was mirrored alone. How often do you toss the coin?")
        else:
            cause = say("They show different parts. How many boxes do you draw?")
        raise NotYet(
            "In one call, only {share:.0%} of the pixels kept their label.", cause, share=share
        )
    if len(np.unique(stripes)) <= 2:
        raise NotYet("The image came out jagged. Only the mask must be resized without blending.")


CHECKERS = {"21.1": on_white, "21.2": split, "21.3": random_crop_pair}
