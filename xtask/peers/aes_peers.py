"""OpenSSL: its library over a buffer, and `openssl enc` over a file. Also CUDA streams."""

import ctypes
import ctypes.util
import filecmp
import itertools
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import Harness, absent, on_host

KEY = bytes(range(32))
IV = (1 << 64) - 1000  # its low half carries


def random_bytes(size: int) -> bytes:
    return np.random.default_rng(1).bytes(size)


def thread_pinner() -> Callable[[], None] | None:
    """Gives each thread that calls it a core of its own, as the benchmark does for PoCL's."""
    if sys.platform != "linux":
        return None
    cores = itertools.cycle(sorted(os.sched_getaffinity(0)))
    return lambda: os.sched_setaffinity(0, {next(cores)})


def in_memory(harness: Harness) -> None:
    """As many threads as the device has cores, each on its share of one buffer."""
    size, mode, bits = (harness.work[key] for key in ("bytes", "mode", "key_bits"))
    if harness.device != "cpu" or not harness.has_room(2 * size):
        return
    path = ctypes.util.find_library("crypto")
    if path is None:
        absent("OpenSSL's libcrypto is not installed")
        return
    crypto = ctypes.CDLL(path)
    crypto.EVP_CIPHER_CTX_new.restype = crypto.EVP_get_cipherbyname.restype = ctypes.c_void_p
    cipher = ctypes.c_void_p(crypto.EVP_get_cipherbyname(f"aes-{bits}-{mode}".encode()))
    key, encrypts = KEY[: bits // 8], not harness.work["decrypt"]
    data = np.frombuffer(random_bytes(size), np.uint8).copy()
    result = np.zeros_like(data)
    share = -(-size // 16 // harness.threads) * 16

    def part(start: int) -> None:
        context = ctypes.c_void_p(crypto.EVP_CIPHER_CTX_new())
        counter = (IV + start // 16).to_bytes(16, "big")
        crypto.EVP_CipherInit_ex(context, cipher, None, key, counter, int(encrypts))
        crypto.EVP_CIPHER_CTX_set_padding(context, 0)
        source, destination = (ctypes.c_void_p(a.ctypes.data + start) for a in (data, result))
        written = ctypes.byref(ctypes.c_int())
        crypto.EVP_CipherUpdate(context, destination, written, source, min(share, size - start))
        crypto.EVP_CIPHER_CTX_free(context)

    with ThreadPoolExecutor(harness.threads, initializer=thread_pinner()) as pool:
        times = on_host(lambda: list(pool.map(part, range(0, size, share))))

    data.tofile(harness.folder / "in")
    extra = ["--iv", f"{IV:032x}"] if mode == "ctr" else ["--no-pad"]
    verb = "encrypt" if encrypts else "decrypt"
    harness.ours("aes_encrypt", verb, "--mode", mode, "--key", key.hex(), *extra, "in", "out")
    equal = np.array_equal(result, np.fromfile(harness.folder / "out", np.uint8))
    harness.report(f"OpenSSL, {harness.threads} threads", times, equal)


def cuda_streams(harness: Harness) -> None:
    """The same chunks through CUDA streams, with a kernel that does almost nothing."""
    source = Path(__file__).with_name("streams.cu")
    program = source.with_suffix("")
    if shutil.which("nvcc") is None:
        absent("nvcc is not installed")
        return
    if not program.exists():
        subprocess.run(["nvcc", "-O2", "-arch=native", "-o", program, source], check=True)
    for streams in (3, 4):
        counts = [harness.work["bytes"], harness.work.get("chunks", 64), 21, streams]
        done = subprocess.run([program, *map(str, counts)], stdout=subprocess.PIPE, check=False)
        times = [float(line) for line in done.stdout.split()]
        harness.report(f"CUDA, {streams} streams", times, done.returncode == 0)


def file_to_file(harness: Harness) -> None:
    """Whole processes, start-up included, each writing a new file."""
    size, folder = harness.work["bytes"], harness.folder
    if shutil.which("openssl") is None:
        absent("openssl is not installed")
        return
    if not harness.has_room(3 * size):
        return
    block = random_bytes(min(size, 1 << 28))
    with (folder / "in").open("wb") as file:
        for _ in range(size // len(block)):
            file.write(block)

    key, iv = KEY[:16].hex(), f"{IV:032x}"
    theirs = ["openssl", "enc", "-aes-128-ctr", "-K", key, "-iv", iv, "-in", "in", "-out", "theirs"]
    times: dict[str, list[float]] = {"ours": [], "theirs": []}
    for name in ["ours", "theirs"] * 3:
        (folder / name).unlink(missing_ok=True)
        start = time.perf_counter()
        if name == "ours":
            harness.ours("aes_encrypt", "encrypt", "--key", key, "--iv", iv, "in", "ours")
        else:
            subprocess.run(theirs, cwd=folder, check=True)
        times[name].append(time.perf_counter() - start)
    equal = filecmp.cmp(folder / "ours", folder / "theirs", shallow=False)
    harness.report("aes_encrypt", times["ours"], equal, role="auto")
    harness.report("openssl enc", times["theirs"], equal)
