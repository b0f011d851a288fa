"""Notices a full disk, also where it was the product's write that failed and not one of ours."""

import os
from pathlib import Path

# With less than this left, a database may already have failed to grow.
_LEAST_FREE = 64 * 1024


def is_full(path: Path, needed: int = _LEAST_FREE) -> bool:
    """Whether the file system of `path` has less than `needed` bytes left for this user.

    Example: `is_full(Path("run"), 1 << 20)`.
    """
    disk = os.statvfs(path)
    free = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
    # Some network and memory file systems give no size.
    return disk.f_blocks > 0 and free * disk.f_frsize < needed
