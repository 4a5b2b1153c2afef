"""Convolution as a user waits for it: a whole process, on files."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from harness import Harness, load, on_host

# Each script takes a folder to write to, and then the files. Several files get a pool.
ARRAY_SCRIPT = """
import sys, cv2, numpy as np
np.save(sys.argv[1] + "/0.npy", cv2.filter2D(np.load(sys.argv[2]), -1, np.load("filter.npy"),
                                             borderType=cv2.BORDER_REFLECT))
"""
PHOTO_SCRIPT = """
import sys, multiprocessing, {module}
def blur(name):
    target = sys.argv[1] + "/" + name
    {statement}
if len(sys.argv) == 3:
    blur(sys.argv[2])
else:
    with multiprocessing.get_context("fork").Pool() as pool:
        pool.map(blur, sys.argv[2:], 1)
"""
OPENCV = "cv2.imwrite(target, cv2.GaussianBlur(cv2.imread(name), (25, 25), 3, borderType=2))"

# libvips cuts its Gaussian off at 11 weights where we have 25, so it is let off some work.
LIBVIPS = (
    'pyvips.Image.new_from_file(name, access="sequential").gaussblur(3)'
    '.write_to_file(target + ("[Q=95,subsample_mode=on]" if name.endswith("jpg") else ""))'
)


def make_array(harness: Harness, size: list[int], width: int) -> None:
    random = np.random.default_rng(1)
    image, weights = random.random(size[::-1], np.float32), random.random((width, width))
    weights = (weights / weights.sum()).astype(np.float32)
    np.save(harness.folder / "0.npy", image)
    np.save(harness.folder / "filter.npy", weights)


def make_photo(cv2: Any, size: list[int]) -> Any:
    """Shapes at several scales under a little noise. It compresses much as a photograph does."""
    random = np.random.default_rng(1)
    photo = 128 + random.standard_normal((*size[::-1], 3), np.float32) * 3
    for cells, strength in [(12, 40), (150, 15), (1500, 6)]:
        coarse = random.standard_normal((cells, cells, 3), np.float32) * strength
        photo += cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    return photo.clip(0, 255).astype(np.uint8)


def files(harness: Harness) -> None:
    suffix, count, size = (harness.work[key] for key in ("format", "count", "size"))
    cv2, names = load("cv2"), [f"{number}.{suffix}" for number in range(count)]
    if not cv2 or not harness.has_room(24 * size[0] * size[1] + count * size[0] * size[1]):
        return
    if suffix == "npy":
        make_array(harness, size, 3)
        spec, scripts = "filter.npy", {"OpenCV": ARRAY_SCRIPT}
    else:
        encoded = cv2.imencode(f".{suffix}", make_photo(cv2, size))[1]
        for name in names:
            (harness.folder / name).write_bytes(encoded)
        spec, scripts = (
            "gaussian:3",
            {"OpenCV": PHOTO_SCRIPT.format(module="cv2", statement=OPENCV)},
        )
        if load("pyvips"):
            scripts["libvips"] = PHOTO_SCRIPT.format(module="pyvips", statement=LIBVIPS)

    def read(folder: str) -> Any:
        path = harness.folder / folder / names[-1]
        return np.load(path) if suffix == "npy" else cv2.imread(str(path)).astype(np.int16)

    def measure(name: str, role: str, command: list[Any]) -> None:
        folder = harness.folder / name
        folder.mkdir()

        def run() -> None:
            subprocess.run([*command, f"./{name}", *names], cwd=harness.folder, check=True)

        times = on_host(run)
        # Codecs differ by a level here and there, and so does a shorter Gaussian.
        equal = np.abs(read(name) - read(first)).mean() < (1e-6 if suffix == "npy" else 2.5)
        written = sum(path.stat().st_size for path in folder.iterdir())
        harness.report(
            name, times, bool(equal), "", role, bytes=read(name).size * count, file_bytes=written
        )

    def ours(device: str) -> list[str | Path]:
        program = harness.bin_dir / "convolution"
        options = ["-q", "--tuning", "none", "--device", device]
        return [program, *options, "apply", "--filter", spec, "--into"]

    first = "verified"
    subprocess.run([*ours(harness.device), first, names[-1], "-e"], cwd=harness.folder, check=True)
    measure(f"--device {harness.device}", "auto", ours(harness.device))
    lists_cpu: list[str | Path] = [harness.bin_dir / "ceilings", "--list", "--device", "cpu"]
    if harness.device == "gpu" and not subprocess.run(lists_cpu, capture_output=True).returncode:
        measure("--device cpu", "rung", ours("cpu"))
    for name, script in scripts.items():
        measure(name, "peer", [sys.executable, "-c", script])
