"""Sums, transposes and records: numpy on a CPU, PyTorch on a GPU.

A transpose is compared with our tool's. The sums and the columns are exact, so they are compared
with the exact answer, as ours are.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import Harness, load_torch, on_gpu, on_host

TRANSPOSE = "np.save('theirs', np.ascontiguousarray(np.load('matrix.npy').T))"
SPLIT = "a = np.load('records.npy'); [np.save('theirs/' + n, a[n]) for n in a.dtype.names]"
JOIN = """
columns = {name: np.load(f'columns/{name}.npy') for name in ('place', 'time', 'colour')}
a = np.empty(len(columns['time']), [(n, c.dtype, c.shape[1:]) for n, c in columns.items()])
for name, column in columns.items():
    a[name] = column
np.save('theirs', a)
"""


def random_bytes(size: int) -> Any:
    words = np.random.default_rng(1).bit_generator.random_raw(size // 8 + 1)
    return np.asarray(words).view(np.uint8)[:size]


def run(harness: Harness) -> None:
    records, fields = harness.work["records"], harness.work["fields"]
    torch = load_torch() if harness.device == "gpu" else None
    if (harness.device == "gpu" and not torch) or not harness.has_room(9 * records * fields):
        return
    aos = np.random.default_rng(1).integers(-(2**31), 2**31, (records, fields), np.int32)
    np.save(harness.folder / "aos.npy", aos)
    harness.ours("soa_aos", "transpose", "aos.npy", "soa.npy")
    soa = np.load(harness.folder / "soa.npy")
    sums = soa.sum(0, np.int64).astype(np.int32)

    for layout, other, data, turned, axis in [
        ("aos", "soa", aos, soa, 1),
        ("soa", "aos", soa, aos, 0),
    ]:
        totals: Any = np.zeros_like(sums)
        target: Any = np.zeros_like(turned)
        if torch:
            source, totals, target = (torch.from_numpy(a).cuda() for a in (data, totals, target))
            name = "PyTorch"
            adding = on_gpu(
                torch.cuda, partial(torch.sum, source, axis, dtype=torch.int32, out=totals)
            )
            turning = on_gpu(torch.cuda, partial(target.copy_, source.T))
            totals, target = totals.cpu().numpy(), target.cpu().numpy()
        else:
            name = "numpy"
            adding = on_host(partial(np.sum, data, axis, np.int32, totals))
            turning = on_host(partial(np.copyto, target, data.T))
        harness.report(name, adding, np.array_equal(totals, sums), f"sum-{layout}")
        harness.report(name, turning, np.array_equal(target, turned), f"{layout}-to-{other}")


def records(harness: Harness) -> None:
    """A copy for each field, in the widest integers that its place and the record's size allow."""
    count, sizes = harness.work["count"], harness.work["sizes"]
    torch = load_torch() if harness.device == "gpu" else None
    if harness.device == "gpu" and not torch:
        return
    data = random_bytes(count * sum(sizes)).reshape(count, -1)
    library: Any = torch or np
    source = torch.from_numpy(data).cuda() if torch else data
    target = library.zeros_like(source)

    fields, offset = [], 0
    for size in sizes:
        width = next(w for w in (8, 4, 2, 1) if (offset | size | sum(sizes)) % w == 0)
        dtype = getattr(library, f"int{8 * width}")
        place = np.s_[:, offset // width : (offset + size) // width]
        view = source.view(dtype)[place]
        column = view.new_zeros(view.shape) if torch else np.zeros(view.shape, dtype)
        fields.append((view, column, target.view(dtype)[place]))
        offset += size

    def split() -> None:
        for view, column, _ in fields:
            column[...] = view

    def join() -> None:
        for _, column, view in fields:
            view[...] = column

    name, timer = ("PyTorch", partial(on_gpu, torch.cuda)) if torch else ("numpy", on_host)
    splitting, joining = timer(split), timer(join)
    equal = bool((target == source).all())
    harness.report(name, splitting, equal, "split")
    harness.report(name, joining, equal, "join")


def files(harness: Harness) -> None:
    """Whole processes. `cp` of the same file and our own start are the floor."""
    size, folder = harness.work["bytes"], harness.folder
    if not harness.has_room(6 * size):
        return
    data, side = random_bytes(size), int((size // 4) ** 0.5)
    dtype = np.dtype([("place", "<f4", 3), ("time", "<u8"), ("colour", "u1", 3)])
    np.save(folder / "matrix.npy", data[: 4 * side * side].view("<u4").reshape(side, side))
    np.save(folder / "records.npy", data[: size // 23 * 23].view(dtype))
    np.save(folder / "tiny.npy", np.zeros((2, 2), "<u4"))
    names = [f"{name}.npy" for name in dtype.names or ()]

    def times(run: Callable[[], object], output: str, runs: int = 3) -> list[float]:
        results = []
        for _ in range(runs):
            (folder / f"{output}.npy").unlink(missing_ok=True)
            shutil.rmtree(folder / output, ignore_errors=True)
            (folder / output).mkdir()
            start = time.perf_counter()
            run()
            results.append(time.perf_counter() - start)
        return results

    def process(*command: str) -> Callable[[], object]:
        return partial(subprocess.run, command, cwd=folder, check=True)

    def ours(*args: str) -> Callable[[], None]:
        return partial(harness.ours, "soa_aos", *args)

    starts = times(ours("transpose", "tiny.npy", "ours.npy"), "ours")
    harness.report("our start alone", starts, True, "floor", "rung")
    if shutil.which("cp"):
        copies = times(process("cp", "matrix.npy", "ours.npy"), "ours")
        harness.report("cp", copies, True, "floor", "rung")

    for args, script, output in [
        (["transpose", "matrix.npy", "ours.npy"], TRANSPOSE, "ours"),
        (["split", "records.npy", "columns"], SPLIT, "columns"),
        (["join", *(f"columns/{name}" for name in names), "ours.npy"], JOIN, "ours"),
    ]:
        our_times = times(ours(*args), output)
        script = "import numpy as np\n" + script
        their_times = times(process(sys.executable, "-c", script), "theirs", 2)
        pairs = [(f"columns/{name}", f"theirs/{name}") for name in names]
        pairs = pairs if args[0] == "split" else [("ours.npy", "theirs.npy")]
        equal = all(same_array(folder / a, folder / b) for a, b in pairs)
        harness.report("soa_aos", our_times, equal, args[0], "auto")
        harness.report("numpy", their_times, equal, args[0])


def same_array(first: Path, second: Path) -> bool:
    a, b = (np.load(path, mmap_mode="r") for path in (first, second))
    same_kind = (a.dtype, a.shape) == (b.dtype, b.shape)
    return same_kind and np.array_equal(a.view(np.uint8), b.view(np.uint8))
