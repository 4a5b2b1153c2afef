"""What the peer scripts share: running our tools, timing, and reporting."""

import importlib
import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

RUNS = 11

# A peer that takes longer than this in all gets fewer runs, but at least three.
PATIENCE_SECONDS = 1.0


class Harness:
    """One piece of work, and a scratch folder for it."""

    def __init__(self, job: dict[str, Any], work: dict[str, Any], folder: Path) -> None:
        self.work = work
        self.folder = folder
        self.device: str = job["device"]
        self.threads: int = job["threads"]
        self.bin_dir = Path(job["bin_dir"])

    def ours(self, program: str, *args: object) -> None:
        """Runs one of our tools in the scratch folder."""
        options = ["-q", "--tuning", "none", "--device", self.device]
        command = [str(self.bin_dir / program), *options, *map(str, args)]
        subprocess.run(command, cwd=self.folder, check=True)

    def has_room(self, size: int) -> bool:
        """Whether the scratch folder can hold `size` bytes. Says so if not."""
        fits = shutil.disk_usage(self.folder).free > size
        if not fits:
            absent(f"peers of {self.work['kind']}: {self.folder.parent} lacks {size >> 20} MiB")
        return fits

    def report(
        self,
        name: str,
        times: list[float],
        equal: bool,
        operation: str = "",
        role: str = "peer",
        **extras: int,
    ) -> None:
        """A time counts only if the output was equal to ours."""
        if not equal:
            send("failure", f"{name} and we disagree on {json.dumps(self.work)} {operation}")
            return
        entry = {"work": self.work, "operation": operation, "name": name, "role": role}
        seconds = {"seconds": statistics.median(times), "min_seconds": min(times)}
        send("entry", {**entry, **seconds, "bytes": self.work.get("bytes", 0), **extras})


def send(kind: str, value: object) -> None:
    print(json.dumps({kind: value}), flush=True)


def absent(note: str) -> None:
    send("absent", note)


def load(module: str) -> Any:
    """The module, or None after saying that it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        absent(f"{module} is not installed")
        return None


def load_torch() -> Any:
    """PyTorch, if it is installed and sees a GPU."""
    torch = load("torch")
    if torch and not torch.cuda.is_available():
        absent("torch sees no GPU")
        return None
    return torch


def repeat(once: Callable[[], float]) -> list[float]:
    """The times of several runs, after a warm-up."""
    once()
    times: list[float] = []
    while len(times) < 3 or (len(times) < RUNS and sum(times) < PATIENCE_SECONDS):
        times.append(once())
    return times


def on_host(run: Callable[[], object]) -> list[float]:
    def once() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    return repeat(once)


def on_gpu(cuda: Any, run: Callable[[], object]) -> list[float]:
    """Times by CUDA events. `cuda` is `torch.cuda` or `cupy.cuda`."""
    is_torch = cuda.__name__.startswith("torch")

    def once() -> float:
        start, end = (cuda.Event(enable_timing=True) if is_torch else cuda.Event() for _ in "ab")
        # An untimed run keeps the GPU busy while Python queues the timed one.
        run()
        start.record()
        run()
        end.record()
        end.synchronize()
        return (
            float(start.elapsed_time(end) if is_torch else cuda.get_elapsed_time(start, end)) / 1e3
        )

    return repeat(once)
