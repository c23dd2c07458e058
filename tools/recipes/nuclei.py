"""Rebuild `data/nuclei_*.png` from the example image in stardist's wheel."""

import io
import zipfile

import numpy as np
from PIL import Image

from tools.recipes._sources import DATA, pip_download

SHA256 = "46b0a4e8827a7418d93b8d5527aa22367ec6285af9d41c21a701a4f470c45215"
# The same wheel on every machine. Nothing in it is run.
WHEEL = ("--only-binary=:all:", "--platform=manylinux_2_28_x86_64", "--python-version=3.12")


def main() -> None:
    wheel = zipfile.ZipFile(io.BytesIO(pip_download("stardist==0.9.2", *WHEEL, sha256=SHA256)))
    for source, name in (("img2d", "image"), ("mask2d", "mask")):
        tiff = wheel.read(f"stardist/data/images/{source}.tif")
        pixels = np.array(Image.open(io.BytesIO(tiff)))
        assert pixels.max() <= 255, "8 bits would lose values"
        Image.fromarray(pixels.astype(np.uint8)).save(DATA / f"nuclei_{name}.png", optimize=True)


if __name__ == "__main__":
    main()
