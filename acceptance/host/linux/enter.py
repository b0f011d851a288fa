"""A helper process: it joins a sandbox's view, puts itself under its watcher, and becomes the command."""

import os
import sys

from .namespaces import join_mounts, libc
from .seccomp import submit_to

# By number, since `signal` is slow to import.
_SIGPIPE, _SIGXFSZ, _SIG_DFL = 13, 25, 0


def main() -> None:
    holder, watcher, every_call, *command = sys.argv[1:]
    try:
        if holder:
            join_mounts(holder)
        if watcher:
            submit_to(watcher, every_call=bool(every_call))
        for ignored_by_python in (_SIGPIPE, _SIGXFSZ):
            libc("signal", ignored_by_python, _SIG_DFL)
        os.execvp(command[0], command)
    except OSError as error:
        print(f"wipecheck: Cannot start {command[0]}: {error.strerror}.", file=sys.stderr)
        sys.exit(127)
