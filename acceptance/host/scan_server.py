"""Scans for a run, in a process of its own, so that a scan holds up no terminal, model or other sandbox.

Its standard input is a socket. Each request is a pair of pipes: one with the pickled arguments of
`scan_tree`, and one for its result or its error.
"""

import os
import pickle
import socket
import threading
from contextlib import suppress

from ..core.memory import tune_memory
from ..scan import scan_tree
from .linux.namespaces import pass_own_permissions


def main() -> None:
    tune_memory()
    pass_own_permissions()
    requests = socket.socket(fileno=0)
    while pipes := socket.recv_fds(requests, 1, 2)[1]:
        threading.Thread(target=_answer, args=pipes).start()
    os._exit(0)


def _answer(asking: int, answering: int) -> None:
    with suppress(BrokenPipeError), os.fdopen(asking, "rb") as request, os.fdopen(answering, "wb") as answer:
        try:
            result: object = scan_tree(**pickle.load(request))
        except Exception as error:
            result = error
        pickle.dump(result, answer)


if __name__ == "__main__":
    main()
