"""Memory settings for a process that scans."""

import gc


def tune_memory() -> None:
    # Scans make countless small objects and hardly a cycle.
    gc.set_threshold(50_000)
    # Once a block this large has been freed, glibc reuses smaller ones instead of mapping each afresh.
    bytes(16 << 20)
