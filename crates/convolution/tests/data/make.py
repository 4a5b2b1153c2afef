"""Makes the files in this folder, with scipy's answers. Needs numpy, scipy and Pillow."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

HERE = Path(__file__).parent
RANDOM = np.random.default_rng(1)


def border_cases() -> list[dict[str, Any]]:
    """Small whole numbers, so that every answer is exact."""
    cases = []
    for image_shape, filter_shape in [((3, 4), (2, 4)), ((2, 3), (6, 9)), ((1, 1), (2, 4))]:
        image = RANDOM.integers(-9, 10, image_shape).astype(float)
        weights = RANDOM.integers(-9, 10, filter_shape).astype(float)
        for border in ["reflect", "nearest", "mirror", "wrap", "constant"]:
            cases.append(
                {
                    "image": image.tolist(),
                    "filter": weights.tolist(),
                    "border": border,
                    "correlate": ndimage.correlate(image, weights, mode=border).tolist(),
                    "convolve": ndimage.convolve(image, weights, mode=border).tolist(),
                }
            )
    return cases


def pictures() -> None:
    """The same 3 x 2 greys, 10 to 60, in forms that the `image` crate cannot write."""
    grey = np.array([[10, 20, 30], [40, 50, 60]], np.uint8)
    indexed = Image.fromarray(grey // 10)
    indexed.putpalette([part for level in range(0, 70, 10) for part in (level, 0, 255)])
    for extension in ["png", "tif", "bmp"]:
        indexed.save(HERE / f"palette.{extension}")
    turned = Image.Exif()
    turned[0x0112] = 6
    for extension in ["png", "tif", "jpg"]:
        settings: dict[str, Any] = {"quality": 100} if extension == "jpg" else {}
        Image.fromarray(np.rot90(grey)).save(HERE / f"turned.{extension}", exif=turned, **settings)
    np.save(HERE / "fortran.npy", np.asfortranarray(grey.astype(">i2")))
    np.save(HERE / "half.npy", grey.astype("<f2"))


if __name__ == "__main__":
    (HERE / "scipy.jsonl").write_text("".join(json.dumps(case) + "\n" for case in border_cases()))
    pictures()
