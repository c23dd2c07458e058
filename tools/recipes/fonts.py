"""Rebuild the pictures' Chinese fonts from Debian's fonts-noto-cjk, which must be installed.

The first font has every character. The second has only those that Taiwan writes differently.
"""

import hashlib
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

from wellfed.show._fonts import FOLDER, SIMPLIFIED, TRADITIONAL, file_of

SOURCE = Path("/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc")
SHA256 = "b76b0433203017ca80401b2ee0dd69350349871c4b19d504c34dbdd80541690a"
_FACES = {SIMPLIFIED: 2, TRADITIONAL: 3}
_HAN = range(0x4E00, 0xA000)
# Punctuation, kana and bopomofo, and the full-width forms.
_MARKS = {*range(0x3000, 0x3130), *range(0xFF01, 0xFF66)}
_LAST_COMMON_BIG5 = b"\xc6\x7e"
# In neither standard: newer simplified forms, and the everyday characters of written Cantonese.
_EXTRA = "啰瞭镕堃喆昇玥珺旻祎赟犇囧冇嘅咗喺嘢啲哋嚟嗰噉嘞攞睇搵啱咁佢唔裏綫着衞"


def _han_in(encoding: str) -> set[int]:
    return {code for code in _HAN if chr(code).encode(encoding, "ignore")}


def _face(family: str) -> TTFont:
    return TTFont(SOURCE, fontNumber=_FACES[family], recalcTimestamp=False)


def _write(family: str, characters: set[int]) -> None:
    font = _face(family)
    options = subset.Options(hinting=False, layout_features=[], name_IDs=[0, 1, 2, 4, 6, 13, 14])
    options.drop_tables += ["BASE", "GPOS", "GSUB", "VORG", "vhea", "vmtx"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=characters)
    subsetter.subset(font)
    # A name of its own keeps a subset from standing in for an installed Noto.
    names = {1: family, 4: family, 6: family}
    for record in font["name"].names:
        record.string = names.get(record.nameID, record.toUnicode())
    font["CFF "].cff.fontNames = [family]
    font.save(file_of(family))


def main() -> None:
    if (found := hashlib.sha256(SOURCE.read_bytes()).hexdigest()) != SHA256:
        raise ValueError(f"{SOURCE.name} has SHA-256 {found}, but the recipe expects {SHA256}.")
    FOLDER.mkdir(exist_ok=True)
    big5 = _han_in("cp950")
    _write(SIMPLIFIED, _han_in("gb2312") | big5 | _MARKS | set(map(ord, _EXTRA)))
    common = {code for code in big5 if chr(code).encode("cp950") <= _LAST_COMMON_BIG5}
    mainland, taiwan = _face(SIMPLIFIED).getBestCmap(), _face(TRADITIONAL).getBestCmap()
    _write(
        TRADITIONAL, {code for code in common | _MARKS if mainland.get(code) != taiwan.get(code)}
    )


if __name__ == "__main__":
    main()
