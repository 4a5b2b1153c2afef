"""Makes the files in this folder, with scipy's answers. Needs scipy, Pillow and tifffile[all]."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image, ImageCms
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


def real_files() -> None:
    """The same greys as cameras, scanners and microscopes save them."""
    grey = np.array([[10, 20, 30], [40, 50, 60]], np.uint8)
    bands = np.dstack([grey, grey + 1, grey + 2, grey + 3])
    stack = np.stack([grey, grey + 1, grey + 2]).astype("u2")
    tifffile.imwrite(HERE / "stack.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(HERE / "signed.tif", grey.astype("i2") - 100, compression="zstd")
    tifffile.imwrite(HERE / "float.tif", grey.astype(">f4") / 4)
    tifffile.imwrite(HERE / "wide.tif", grey.astype("u4") + 70000)
    tifffile.imwrite(HERE / "twelve.tif", grey.astype("u2") * 16, bitspersample=12)
    tifffile.imwrite(HERE / "bands.tif", bands, photometric="rgb", extrasamples=["unspecified"])
    veil = np.dstack([grey, grey, grey, 2 * grey])
    tifffile.imwrite(HERE / "veil.tif", veil, photometric="rgb", extrasamples=["assocalpha"])
    planes = np.moveaxis(bands[..., :3], 2, 0)
    tifffile.imwrite(
        HERE / "planes.tif", planes, photometric="rgb", planarconfig="separate", tile=(16, 16)
    )
    tifffile.imwrite(HERE / "lossy.tif", grey, compression="jpeg", compressionargs={"level": 100})
    with tifffile.TiffWriter(HERE / "thumbnail.tif") as writer:
        writer.write(grey[:1, :1], subfiletype=1)
        writer.write(grey)
    for group in ["group3", "group4"]:
        Image.fromarray(grey > 25).save(HERE / f"{group}.tif", compression=group)
    frames = [Image.fromarray(grey + number) for number in range(2)]
    frames[0].save(HERE / "moving.png", save_all=True, append_images=frames[1:])
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(bands[..., :3]).save(HERE / "print.png", icc_profile=profile, dpi=(300, 300))
    noise = np.random.default_rng(2).integers(0, 256, (9, 37, 3), np.uint8)
    Image.fromarray(noise).save(HERE / "noise.png")


if __name__ == "__main__":
    real_files()
    (HERE / "scipy.jsonl").write_text("".join(json.dumps(case) + "\n" for case in border_cases()))
    pictures()
