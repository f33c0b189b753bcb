"""The RAM that a process's data takes. It needs Linux."""

import re
from pathlib import Path


def data_bytes(pid: int | str = "self") -> int:
    """Without the libraries' code, which the system may drop at any time, and so hide a growth."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", status)))
