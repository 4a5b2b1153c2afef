"""Convolution as a program waits for it: one call, from host memory to host memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from harness import Harness, absent, load, on_host

# Past this many multiply-adds a direct peer takes seconds a run, and cannot be the fastest.
MOST_DIRECT = {"cpu": 3e9, "gpu": 1e11}


def run(harness: Harness) -> None:
    side, width = harness.work["side"], harness.work["width"]
    shape, is_bytes = (harness.work.get("rows", side), side), harness.work.get("data") == "u8"
    random = np.random.default_rng(1)
    image: Any = random.integers(0, 256, shape, "u1") if is_bytes else random.random(shape, "f4")
    weights = random.random((width, width), np.float32)
    weights /= weights.sum()
    np.save(harness.folder / "in.npy", image)
    np.save(harness.folder / "filter.npy", weights)
    depth = "--depth=8" if is_bytes else "--depth=f32"
    harness.ours("convolution", "apply", "in.npy", "out.npy", "--filter=filter.npy", depth)
    ours, result = np.load(harness.folder / "out.npy"), np.empty_like(image)

    def measure(name: str, call: Callable[[], Any], is_on_host: bool = False) -> None:
        # pyclesperanto has another border, and some peers cut integers off where we round them.
        inner = np.s_[width:-width, width:-width]
        error = np.abs(call()[inner].astype(np.float32) - ours[inner]).max()
        equal = bool(error <= (1 if is_bytes else 5e-5))
        harness.report(name, on_host(call), equal, on_host=is_on_host)

    is_gpu = harness.device == "gpu"
    if cv2 := load("cv2"):
        border = cv2.BORDER_REFLECT
        measure(
            "OpenCV", lambda: cv2.filter2D(image, -1, weights, result, borderType=border), is_gpu
        )
    if image.size * weights.size > MOST_DIRECT[harness.device]:
        return
    if is_gpu and (cp := load("cupy")):
        correlate, on_device = load("cupyx.scipy.ndimage").correlate, cp.asarray(weights)
        measure("CuPy", lambda: correlate(cp.asarray(image), on_device).get(out=result))
    if cle := load_clesperanto(harness.device):
        pushed, output = cle.push(weights), cle.create(shape, dtype=image.dtype)
        measure("pyclesperanto", lambda: cle.pull(cle.convolve(image, pushed, output)))


def load_clesperanto(kind: str) -> Any:
    """pyclesperanto, set to the first OpenCL device of this kind."""
    cle = load("pyclesperanto")
    names = cle.list_available_devices(kind) if cle else []
    if cle and not names:
        absent(f"pyclesperanto sees no {kind}")
    if not names:
        return None
    cle.select_device(names[0], kind)
    return cle
