"""Rebuild `data/reviews_en.jsonl` from the rated sentences in vaderSentiment's sdist."""

import hashlib
import io
import re
import tarfile

from tools.recipes._sources import pip_download, write_jsonl

SHA256 = "5d7c06e027fc8b99238edb0d53d970cf97066ef97654009890b83703849632f9"
STUDY = "vaderSentiment-3.3.2/additional_resources/hutto_ICWSM_2014.tar.gz"
PER_CLASS = 3000


def read_member(archive: bytes, name: str) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        member = tar.extractfile(name)
        assert member is not None
        return member.read()


def rated_sentences(study: bytes) -> list[tuple[float, str]]:
    """Return (mean rating, text). Of texts with the same letters and digits, keep the first."""
    sentences: dict[str, tuple[float, str]] = {}
    for kind in ("amazon", "movie"):
        table = read_member(study, f"hutto_ICWSM_2014/{kind}ReviewSnippets_GroundTruth.txt")
        for line in table.decode("utf-8").strip().split("\n"):
            _, rating, text = line.split("\t")
            sentences.setdefault(re.sub(r"\W", "", text.lower()), (float(rating), text.strip()))
    return list(sentences.values())


def main() -> None:
    sdist = pip_download("vaderSentiment==3.3.2", "--no-binary=vaderSentiment", sha256=SHA256)
    ranked = sorted(rated_sentences(read_member(sdist, STUDY)))
    classes = ranked[:PER_CLASS], ranked[-PER_CLASS:]
    rows = [(text, label) for label, rated in enumerate(classes) for _, text in rated]
    # A hash gives a shuffled order that no library's random generator can change.
    rows.sort(key=lambda row: hashlib.sha256(row[0].encode("utf-8")).digest())
    write_jsonl("reviews_en.jsonl", [{"text": text, "label": label} for text, label in rows])
    print(f"Negative up to {classes[0][-1][0]:.2f}, positive from {classes[1][0][0]:.2f}.")


if __name__ == "__main__":
    main()
