"""Times other libraries on the benchmark's work. `cargo xtask bench --peers` runs this.

The one argument is the job as JSON. Each line of output is a JSON message: an entry, a list of
errors, a peer that is absent, or a failure.
"""

import json
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path


def main() -> None:
    if find_spec("numpy") is None:
        print(json.dumps({"absent": "the peers: Python has no numpy"}))
        return
    import aes_peers
    import call_peers
    import convolution_peers
    import layout_peers
    import whole_job_peers
    from harness import Harness, send

    runners = {
        "aes": aes_peers.in_memory,
        "aes_from_host": aes_peers.cuda_streams,
        "aes_file": aes_peers.file_to_file,
        "convolution": convolution_peers.run,
        "convolution_call": call_peers.run,
        "convolution_files": whole_job_peers.files,
        "layout": layout_peers.run,
        "records": layout_peers.records,
        "layout_files": layout_peers.files,
    }
    job = json.loads(sys.argv[1])
    ram_disk = Path("/dev/shm")
    for work in job["works"]:
        if work["kind"] in runners:
            print(f"Running the peers on {json.dumps(work)}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=ram_disk if ram_disk.is_dir() else None) as folder:
                try:
                    runners[work["kind"]](Harness(job, work, Path(folder)))
                except Exception as error:  # noqa: BLE001 - one broken library must not stop the rest
                    send("failure", f"the peers of {json.dumps(work)} stopped: {error!r}")


if __name__ == "__main__":
    main()
