"""Loads mitmproxy, which takes a second, and then forks a mitmdump for each sandbox that asks for one.

Its standard input is a socket. Each request is a pair of pipes, the new mitmdump's input and output. The
first line in that input has its arguments, and the markers that it will seek.
"""

import gc
import json
import os
import signal
import socket


def main() -> None:
    # Collecting garbage during the imports would only slow them.
    gc.disable()
    from mitmproxy.addons import script
    from mitmproxy.tools.main import mitmdump

    from wipecheck.scan import markers_in

    # mitmdump reloads an addon whose file changes, as in an upgrade, and the run's settings would be lost.
    script.ReloadInterval = 10**9
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests, is_first = socket.socket(fileno=os.dup(0)), True
    while pipes := socket.recv_fds(requests, 1, 2)[1]:
        with os.fdopen(pipes[0], "rb", closefd=False) as lines:
            request = json.loads(lines.readline())
        if not is_first:
            # The first compiles its matcher while the product starts. All others inherit this one.
            markers_in(b"", planted=request["markers"])
        gc.freeze()
        if os.fork() == 0:
            for pipe, standard in ((pipes[0], 0), (pipes[1], 1), (pipes[1], 2)):
                os.dup2(pipe, standard)
            requests.close()
            gc.enable()
            mitmdump(request["arguments"])
            return
        is_first = False
        for pipe in pipes:
            os.close(pipe)
    os._exit(0)


if __name__ == "__main__":
    main()
