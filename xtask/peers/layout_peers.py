"""Sums and transposes: numpy on a CPU, PyTorch on a GPU.

A transpose is compared with our tool's. The sums are exact, so they are compared with the exact
answer, as ours are.
"""

from functools import partial
from typing import Any

import numpy as np
from harness import Harness, load_torch, on_gpu, on_host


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
