"""A dense filter in Halide, compiled for this processor and this filter's size."""

import statistics
from functools import partial
from typing import Any

import numpy as np
from harness import load, on_host

# The columns and rows of sums that a schedule keeps in registers.
TILES = [(16, 4), (16, 8), (32, 4), (32, 8), (64, 4)]
TILES_IN_A_STRIP = 8

# Past this width the unrolled code takes long to compile, and the FFT is faster.
MAX_WIDTH = 31


def fastest(image: Any, weights: Any) -> tuple[list[float], Any] | None:
    """The times of the fastest schedule, and its result for the valid region."""
    hl = load("halide") if len(weights) <= MAX_WIDTH else None
    if not hl:
        return None
    # The rows of both images are aligned, as ours are.
    side = len(image) - len(weights) + 1
    source, taps = hl.Buffer(aligned_zeros(len(image))), hl.Buffer(weights)
    np.asarray(source)[:, : len(image)] = image
    runs = []
    for tile in TILES:
        result = aligned_zeros(side)
        function = schedule(hl, source, taps, tile)
        runs.append((on_host(partial(function.realize, hl.Buffer(result))), result))
    return min(runs, key=lambda run: statistics.median(run[0]))


def aligned_zeros(side: int) -> Any:
    pitch = -(-side // 32) * 32
    floats = np.zeros(side * pitch + 32, np.float32)
    return floats[-floats.ctypes.data % 128 // 4 :][: side * pitch].reshape(side, pitch)


def schedule(hl: Any, source: Any, taps: Any, tile: tuple[int, int]) -> Any:
    """The filter's columns are the outer loop, and its rows are unrolled."""
    x, y, column, row, strip = (hl.Var(name) for name in ("x", "y", "column", "row", "strip"))
    window = hl.RDom([(0, taps.width()), (0, taps.height())])
    sums, output = hl.Func("sums"), hl.Func("output")
    sums[x, y] = hl.f32(0)
    sums[x, y] += taps[window.x, window.y] * source[x + window.x, y + window.y]
    output[x, y] = sums[x, y]

    output.tile(x, y, column, row, *tile).vectorize(column).unroll(row)
    output.split(y, strip, y, TILES_IN_A_STRIP).parallel(strip)
    sums.compute_at(output, x).vectorize(x).unroll(y)
    sums.update().reorder(x, y, window.y, window.x).vectorize(x).unroll(y).unroll(window.y)
    return output
