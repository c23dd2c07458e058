"""Where the capstone reads its table, and where it keeps its classifier."""

import os
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest
from datasets import ClassLabel, Dataset, Features, Value
from hypothesis import given, settings
from hypothesis import strategies as st

from wellfed import capstone
from wellfed._language import speaking


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scratch").mkdir()
    Path("scratch/config.json").write_text("{}")
    Path("scratch/model.safetensors").write_text("weights")


def test_keeping_says_where_and_can_be_repeated(capsys):
    for _ in range(2):
        capstone.keep("scratch", " models/my classifier ")
    folder = Path("models/my classifier").resolve()
    assert sorted(os.listdir(folder)) == ["config.json", "model.safetensors"]
    assert capsys.readouterr().out.splitlines() == [
        f"Saved the classifier in {folder}",
        f"This classifier is already saved in {folder}",
    ]


def test_another_classifier_is_never_replaced():
    capstone.keep("scratch", "kept")
    Path("scratch/model.safetensors").write_text("retrained")
    with pytest.raises(ValueError, match="already in use"):
        capstone.keep("scratch", "kept")
    assert Path("kept/model.safetensors").read_text() == "weights"


def test_a_failed_copy_leaves_the_name_free():
    def fill_the_disk(source, target):
        target.write_text("half")
        raise OSError("No space left on device")

    with patch.object(shutil, "copyfile", fill_the_disk), pytest.raises(OSError):
        capstone.keep("scratch", "kept")
    assert os.listdir("kept") == []
    capstone.keep("scratch", "kept")
    assert Path("kept/model.safetensors").read_text() == "weights"


@pytest.mark.parametrize(
    ("save_to", "phrase"),
    [
        ("scratch", "already in use"),
        (".", "already in use"),
        ("scratch/config.json", "already in use"),
        ("scratch/config.json/model", "Nothing can be saved"),
        ("drive/MyDrive/model", "not mounted"),
        ("./drive/MyDrive/model", "not mounted"),
        ("/content/drive/MyDrive/model", "not mounted"),
        ("C:\new\\model", "forward slashes"),
    ],
)
def test_a_bad_destination_is_refused_and_nothing_is_written(save_to, phrase):
    with pytest.raises(ValueError, match=phrase):
        capstone.check_destination(save_to)
    assert os.listdir() == ["scratch"]


def test_a_plain_folder_called_drive_is_no_mounted_drive():
    Path("drive/MyDrive").mkdir(parents=True)
    with pytest.raises(ValueError, match="not mounted"):
        capstone.check_destination("drive/MyDrive/model")
    with patch("os.path.ismount", return_value=True):
        capstone.keep("scratch", "drive/MyDrive/model")
    assert Path("drive/MyDrive/model/config.json").exists()


def test_any_destination_is_accepted_or_explained_and_checking_writes_nothing():
    @settings(max_examples=50)
    @given(st.text("ab 评.\t", max_size=300).map("new/x{}".format))
    def check(save_to):
        try:
            capstone.check_destination(save_to)
        except ValueError as error:
            assert "SAVE_TO" in str(error)
        assert os.listdir() == ["scratch"]

    check()


def test_a_file_is_read_with_the_columns_as_a_form_holds_them():
    Path("data").mkdir()
    Path("data/reviews").write_text("kind,words\ngood,It works\nbad,It broke\n")
    for source in ("data/reviews", ' "data/reviews" '):
        table = capstone.read_table(source, text="1", label=" kind ")
        assert table[:] == {"text": ["It works", "It broke"], "label": [1, 0]}


@pytest.mark.parametrize("source", ["reviews", "data/reviews.CSV", "a/b/c", "D:/data", "./data"])
def test_a_missing_file_is_not_taken_for_a_hub_dataset(source):
    with patch("datasets.load_dataset") as load, pytest.raises(FileNotFoundError, match="no file"):
        capstone.read_table(source)
    load.assert_not_called()


def test_a_hub_dataset_keeps_its_class_names():
    features = Features(text=Value("string"), label=ClassLabel(names=["pos", "neg"]))
    rows = Dataset.from_dict({"text": ["It works", "It broke"], "label": [0, 1]}, features)
    with patch("datasets.load_dataset", return_value=rows) as load:
        table = capstone.read_table("shop/reviews-v1.0")
    load.assert_called_once_with("shop/reviews-v1.0", split="train")
    names = table.features["label"].names
    labels = {row["text"]: names[row["label"]] for row in table}
    assert labels == {"It works": "pos", "It broke": "neg"}


def test_a_hub_dataset_that_does_not_load_is_explained():
    failing = patch("datasets.load_dataset", side_effect=ConnectionError("offline"))
    with failing, pytest.raises(ValueError, match="owner/name.*offline"):
        capstone.read_table("shop/reviews")


def test_it_speaks_chinese_and_braces_in_a_path_stay_text(capsys):
    with speaking("zh-TW"):
        capstone.keep("scratch", "{kept}")
        with pytest.raises(ValueError, match=r"\{kept\} 已經有東西了"):
            capstone.check_destination("{kept}")
    assert capsys.readouterr().out == f"分類器已儲存到 {Path('{kept}').resolve()}\n"
