import warnings

import pytest

import wellfed as wf


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read text, bytes, or what a function writes. Return (text, label name) rows and warnings."""
    folder = tmp_path_factory.mktemp("我的 files")

    def read(content, name="table.csv", **options):
        path = folder / name
        if callable(content):
            content(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode("utf-8"))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            examples = wf.read_examples(path, **options)
        assert examples.column_names == ["text", "label"]
        read.names = examples.features["label"].names
        rows = [(row["text"], read.names[row["label"]]) for row in examples]
        return rows, " ".join(str(w.message) for w in caught if w.category is UserWarning)

    return read
