"""OpenCV, scipy and Halide on a CPU; NPP, cuDNN, CuPy and VkFFT on a GPU."""

import ctypes
import ctypes.util
from collections.abc import Callable
from functools import partial
from typing import Any

import halide_peer
import numpy as np
from harness import Harness, absent, load, load_torch, on_gpu, on_host, send
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Report = Callable[[str, list[float], Floats], None]

# Outputs are about 0.5, and a direct f32 sum of 127 x 127 terms drifts by up to about 1e-5.
TOLERANCE = 5e-5

# Past these widths a direct peer takes seconds a run, and cannot be the fastest.
MAX_DIRECT_ON_CPU = 11
MAX_DIRECT_ON_GPU = 63

# The widths at which `tensor` meets cuDNN's tensor cores, and the corner that gives their errors.
TENSOR_WIDTHS = (11, 15)
CORNER = 256


def run(harness: Harness) -> None:
    side, width = harness.work["side"], harness.work["width"]
    if not harness.has_room(9 * (side + width) ** 2):
        return
    random = np.random.default_rng(1)
    image = random.random((side + width - 1,) * 2, np.float32)
    line = np.exp(-0.5 * ((np.arange(width) - (width - 1) / 2) / (width / 8)) ** 2)
    line /= line.sum()
    weights = np.outer(line, line) if harness.work["separable"] else random.random((width, width))
    weights /= weights.sum()

    np.save(harness.folder / "in.npy", image)
    np.save(harness.folder / "filter.npy", weights)
    harness.ours(
        "convolution", "apply", "in.npy", "out.npy", "--filter=filter.npy", "--border=valid"
    )
    ours = np.load(harness.folder / "out.npy")

    def report(name: str, times: list[float], result: Floats) -> None:
        # Peers that keep the input's size have the valid region in their middle.
        start = width // 2 if len(result) > side else 0
        rows, columns = (min(side, len - start) for len in result.shape)
        valid = result[start : start + rows, start : start + columns]
        harness.report(name, times, bool(np.abs(valid - ours[:rows, :columns]).max() < TOLERANCE))

    factor = line.astype(np.float32) if harness.work["separable"] else None
    for peer in (opencv, scipy, halide) if harness.device == "cpu" else (cupy, cudnn, vkfft):
        peer(image, weights.astype(np.float32), factor, report)
    if harness.device == "gpu" and factor is None and width in TENSOR_WIDTHS:
        reduced_precision(harness, image, weights.astype(np.float32))


def halide(image: Floats, weights: Floats, line: Floats | None, report: Report) -> None:
    if line is None and (run := halide_peer.fastest(image, weights)):
        report("Halide", *run)


def opencv(image: Floats, weights: Floats, line: Floats | None, report: Report) -> None:
    if cv2 := load("cv2"):
        result = np.empty_like(image)
        if line is None:
            report("OpenCV", on_host(lambda: cv2.filter2D(image, -1, weights, result)), result)
        else:
            report(
                "OpenCV", on_host(lambda: cv2.sepFilter2D(image, -1, line, line, result)), result
            )


def scipy(image: Floats, weights: Floats, line: Floats | None, report: Report) -> None:
    ndimage, signal = load("scipy.ndimage"), load("scipy.signal")
    if not ndimage:
        return
    peers: dict[str, Callable[[], Any]] = {
        "scipy FFT": lambda: signal.fftconvolve(image, weights[::-1, ::-1], "valid")
    }
    if line is not None:
        peers["scipy direct"] = lambda: two_passes(ndimage, image, line)
    elif len(weights) <= MAX_DIRECT_ON_CPU:
        peers["scipy direct"] = lambda: ndimage.correlate(image, weights)
    for name, peer in peers.items():
        report(name, on_host(peer), peer())


def two_passes(ndimage: Any, image: Any, line: Any) -> Any:
    return ndimage.correlate1d(ndimage.correlate1d(image, line, 1), line, 0)


def cupy(host_image: Floats, host_weights: Floats, line: Floats | None, report: Report) -> None:
    cp = load("cupy")
    if not cp:
        return
    ndimage, signal = load("cupyx.scipy.ndimage"), load("cupyx.scipy.signal")
    image, weights = cp.asarray(host_image), cp.asarray(host_weights)
    flipped = weights[::-1, ::-1].copy()
    peers: dict[str, Callable[[], Any]] = {
        "CuPy FFT": lambda: signal.fftconvolve(image, flipped, "valid")
    }
    if line is not None:
        factor = cp.asarray(line)
        peers["CuPy direct"] = lambda: two_passes(ndimage, image, factor)
    elif len(weights) <= MAX_DIRECT_ON_GPU:
        peers["CuPy direct"] = lambda: ndimage.correlate(image, weights, mode="constant")
    for name, peer in peers.items():
        report(name, on_gpu(cp.cuda, peer), peer().get())
    if len(weights) <= MAX_DIRECT_ON_GPU:
        npp(cp, image, flipped, line, report)


def vkfft(host_image: Floats, host_weights: Floats, line: Floats | None, report: Report) -> None:
    """A circular convolution in place, of an image that has the size of our output.

    pyvkfft does not offer VkFFT's fused convolution, so the product is a pass of its own.

    Its last rows and columns wrap round, so it is let off a little of the work that we do.
    """
    width, side = len(host_weights), len(host_image) - len(host_weights) + 1
    if width <= MAX_DIRECT_ON_CPU or line is not None:
        return
    cp, library = load("cupy"), load("pyvkfft.cuda")
    if not cp or not library:
        return
    # A real transform in place needs two more columns.
    image = cp.zeros((side, side + 2), np.float32)
    spectrum = cp.conj(cp.fft.rfft2(cp.asarray(host_weights), (side, side))).astype(np.complex64)
    app = library.VkFFTApp(image.shape, np.float32, ndim=2, inplace=True, r2c=True)

    def peer() -> None:
        transformed = app.fft(image)
        transformed *= spectrum
        app.ifft(transformed)

    image[:, :side] = cp.asarray(host_image[:side, :side])
    peer()
    result = image[: side - width + 1, : side - width + 1].get()
    report("VkFFT", on_gpu(cp.cuda, peer), result)


class Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class StreamContext(ctypes.Structure):
    """NppStreamContext."""

    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device_and_threads", ctypes.c_int * 4),
        ("shared_bytes", ctypes.c_size_t),
        ("capability_and_flags", ctypes.c_int * 4),
    )


def npp(cp: Any, image: Any, flipped: Any, line: Floats | None, report: Report) -> None:
    try:
        library = ctypes.CDLL(
            ctypes.util.find_library("nppif") or "/usr/local/cuda/lib64/libnppif.so"
        )
    except OSError:
        absent("NPP is not installed")
        return
    card = cp.cuda.runtime.getDeviceProperties(0)
    threads = (
        0,
        card["multiProcessorCount"],
        card["maxThreadsPerMultiProcessor"],
        card["maxThreadsPerBlock"],
    )
    context = StreamContext(
        None, threads, card["sharedMemPerBlock"], (card["major"], card["minor"], 0, 0)
    )

    # NPP's kernels for 3 x 3 and 5 x 5 repeat the edge of their region in place of reading past
    # it. So it filters the whole image, set in a margin, and the valid region is cut out after.
    width, side = len(flipped), len(image)
    margin = 64  # keeps the rows aligned, as ours are
    whole = cp.pad(image, ((margin, margin), (margin, margin + -side % 32)))
    inner = (slice(margin, margin + side),) * 2
    source, between, result = whole[inner], cp.zeros_like(whole)[inner], cp.zeros_like(whole)[inner]
    factor = None if line is None else cp.asarray(line)
    anchor = (width - 1) // 2  # NPP convolves, so it takes the flipped filter and its centre

    def call(name: str, source: Any, target: Any, weights: Any, *shape: object) -> None:
        first, second, third = (ctypes.c_void_p(a.data.ptr) for a in (source, target, weights))
        pitch, function = whole.strides[0], getattr(library, f"nppi{name}_32f_C1R_Ctx")
        status = function(first, pitch, second, pitch, Pair(side, side), third, *shape, context)
        if status < 0:
            raise RuntimeError(f"NPP failed with status {status}")

    def peer() -> None:
        if factor is None:
            call("Filter", source, result, flipped, Pair(width, width), Pair(anchor, anchor))
        else:
            call("FilterRow", source, between, factor, width, anchor)
            call("FilterColumn", between, result, factor, width, anchor)

    report("NPP", on_gpu(cp.cuda, peer), result.get())


def cudnn(host_image: Floats, host_weights: Floats, line: Floats | None, report: Report) -> None:
    torch = load_torch()
    if not torch or len(host_weights) > 31:
        return
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True  # lets it find its fastest algorithm
    image = torch.from_numpy(host_image).cuda()[None, None]
    passes = [host_weights] if line is None else [line[None, :], line[:, None]]
    filters = [torch.tensor(weights).cuda()[None, None] for weights in passes]

    def peer() -> Any:
        result = image
        for weights in filters:
            result = torch.nn.functional.conv2d(result, weights)
        return result

    report("cuDNN", on_gpu(torch.cuda, peer), peer()[0, 0].cpu().numpy())


def reduced_precision(harness: Harness, host_image: Floats, host_weights: Floats) -> None:
    """cuDNN when it may use TF32 or half precision, and the errors of those and of `tensor`."""
    torch = load_torch()
    if not torch or torch.cuda.get_device_capability() < (8, 0):
        return
    conv2d = torch.nn.functional.conv2d
    image, weights = (torch.from_numpy(a).cuda()[None, None] for a in (host_image, host_weights))
    needed = CORNER + len(host_weights) - 1
    exact = conv2d(image[..., :needed, :needed].double(), weights.double())[0, 0].cpu().numpy()

    def error(result: Any) -> float:
        return float(np.abs(result[:CORNER, :CORNER] / exact - 1).max())

    np.save(harness.folder / "corner.npy", host_image[:needed, :needed])
    options = ["--filter=filter.npy", "--border=valid", "--kernel=tensor"]
    harness.ours("convolution", "apply", "corner.npy", "out.npy", *options)
    errors = {"tensor": error(np.load(harness.folder / "out.npy"))}
    torch.backends.cudnn.allow_tf32 = True
    for name, dtype in [("cuDNN, TF32", torch.float32), ("cuDNN, half", torch.float16)]:
        peer = partial(conv2d, image.to(dtype), weights.to(dtype))
        errors[name] = error(peer()[0, 0, :CORNER, :CORNER].cpu().numpy())
        harness.report(name, on_gpu(torch.cuda, peer), errors[name] < 1e-2)
    listed = "; ".join(f"{name} {value:.1e}" for name, value in errors.items())
    send("errors", f"width {len(host_weights)}: {listed}")
