"""Rebuild `data/fashion_*.npz` from Debian's dataset-fashion-mnist. Needs apt-get and dpkg-deb."""

import gzip
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tools.recipes._sources import DATA

SPLITS = {"train": ("train", 250), "test": ("t10k", 50)}


def read_idx(path: Path, header_bytes: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", "dataset-fashion-mnist"], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "-x", *Path(folder).glob("*.deb"), folder], check=True)
        source = Path(folder, "usr/share/datasets/fashion-mnist")
        for split, (prefix, per_class) in SPLITS.items():
            images = read_idx(source / f"{prefix}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
            labels = read_idx(source / f"{prefix}-labels-idx1-ubyte.gz", 8)
            rows = np.concatenate([np.flatnonzero(labels == c)[:per_class] for c in range(10)])
            np.savez_compressed(
                DATA / f"fashion_{split}.npz", images=images[rows], labels=labels[rows]
            )


if __name__ == "__main__":
    main()
