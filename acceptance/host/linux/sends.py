"""Notes what is sent to addresses outside the run, and keeps it from arriving.

A connection that merely failed would never show what it was to carry. So it leads to a sink instead.
"""

import errno
import ipaddress
import os
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .calls import Call
from .journal import Journal

# They count as present, so that the verdict does not depend on whether this machine keeps a log.
_SYSTEM_LOGS = ("/dev/log", "/run/systemd/journal/", "/var/run/syslog")
# The C library asks these about users and hosts, for any program, and does without them.
_NAME_SERVICES = ("/run/nscd/", "/run/systemd/userdb/", "/run/systemd/resolve/", "/var/lib/sss/")
_DISCARD_PORT, _MESSAGE_SIZE, _DNS_HEADER = 9, 64, 12
_FIRST_BYTE_TIMEOUT = 1.0


class Sends:
    def __init__(self, journal: Journal, sandbox: str, upper: str, temp: list[str], sealed: bool) -> None:
        self._journal, self._sandbox, self._upper = journal, sandbox, upper
        self._temp, self._sealed = temp, sealed
        # For each UDP socket that is connected to the outside, the address that it asked for.
        self.peers: dict[str, str] = {}

    def connect(self, call: Call) -> int | None:
        """The call's result, or None to let it go ahead."""
        descriptor, address = call.arguments[0], call.read(*call.arguments[1:3])
        with socket.socket(fileno=call.borrow(descriptor)) as own:
            self.peers.pop(call.opened(descriptor), None)
            if not (place := self._outside(call, address, own.type)):
                return None
            if own.family == socket.AF_UNIX and not _is_served(place):
                # A product looks for its own daemon before it starts one.
                if not any(Path(place).resolve().is_relative_to(folder) for folder in self._temp):
                    self._journal.add("send", place)
                return None
            loopback = "::ffff:127.0.0.1" if own.family == socket.AF_INET6 else "127.0.0.1"
            if place.startswith("udp "):
                # Only a send counts: programs connect such a socket just to learn their own address.
                self.peers[call.opened(descriptor)] = place
                # At a closed port a send succeeds, and the wait for an answer ends at once.
                return None if _host(address).is_loopback else -own.connect_ex((loopback, _DISCARD_PORT))
            self._journal.add("send", place)
            if own.family == socket.AF_UNIX:
                return -own.connect_ex(self._sink(place, socket.AF_UNIX, own.type, ""))
            if place.startswith("tcp "):
                _, port = self._sink(place, socket.AF_INET, own.type, ("127.0.0.1", 0))
                return -own.connect_ex((loopback, port))
        return -errno.ENETUNREACH

    def send(self, call: Call) -> int | None:
        """The call's result, or None to let it go ahead."""
        peer, result = self.peers.get(call.opened(call.arguments[0])) if self.peers else None, None
        for address, data, size in _messages(call):
            if place := self._outside(call, address, socket.SOCK_DGRAM) if address else peer:
                sent = call.read(data, size) if call.name == "sendto" else call.gather(data, size)
                self.note(place, sent)
                if _is_served(place):
                    result = -errno.ECONNREFUSED if call.name == "sendmmsg" else len(sent)
        return result

    def note(self, place: str, data: bytes) -> None:
        """A question to a name server is noted under the name that it asks for."""
        labels, rest = [], data[_DNS_HEADER:] if place.endswith(":53") else b""
        while rest and 0 < rest[0] < min(len(rest), 64):
            labels.append(rest[1 : 1 + rest[0]].decode("ascii", "replace"))
            rest = rest[1 + rest[0] :]
        self._journal.add("send", f"{'.'.join(labels)} (a look-up of its name)" if labels else place, data)

    def _outside(self, call: Call, address: bytes, kind: int) -> str:
        """The address in words. It is empty for one inside the run, or where that cannot be told."""
        family = int.from_bytes(address[:2], "little")
        if family == socket.AF_UNIX and (name := address[2:].partition(b"\0")[0]):
            path = os.path.normpath(call.absolute(name))
            real = os.path.realpath(path)
            own = Path(real).is_relative_to(self._sandbox) or os.path.lexists(self._upper + real)
            # A runtime may try out its sockets on /dev/null, where nobody can listen.
            no_socket = Path(real).is_char_device()
            return "" if own or no_socket or real.startswith(_NAME_SERVICES) else path
        if family in (socket.AF_INET, socket.AF_INET6) and self._sealed:
            host, port, is_stream = _host(address), int.from_bytes(address[2:4]), kind == socket.SOCK_STREAM
            if (host.is_loopback or host.is_unspecified) and (is_stream or _is_bound(port)):
                return ""
            return f"{'tcp' if is_stream else 'udp'} {f'[{host}]' if host.version == 6 else host}:{port}"
        return "a virtual machine's socket" if family == socket.AF_VSOCK else ""

    def _sink(
        self, place: str, family: int, kind: int, address: str | tuple[str, int]
    ) -> "socket._RetAddress":
        sink = socket.socket(family, kind)
        sink.bind(address)
        if kind != socket.SOCK_DGRAM:
            sink.listen()
        name = sink.getsockname()
        threading.Thread(target=self._drain, args=(sink, place), daemon=True).start()
        return name

    def _drain(self, sink: socket.socket, place: str) -> None:
        with suppress(OSError), sink, sink if sink.type == socket.SOCK_DGRAM else sink.accept()[0] as line:
            if line is not sink:
                # Once the caller has spoken, or has waited to be spoken to, it learns that no answer comes.
                line.settimeout(_FIRST_BYTE_TIMEOUT)
                with suppress(TimeoutError):
                    line.recv(1, socket.MSG_PEEK)
                line.settimeout(None)
                line.shutdown(socket.SHUT_WR)
            while (data := line.recv(1 << 20)) or line is sink:
                self._journal.add("send", place, data)


def _messages(call: Call) -> Iterator[tuple[bytes, int, int]]:
    """For each: its address, and where its bytes or vectors are, with their count."""
    _, start, count, _, address, length = call.arguments
    if call.name == "sendto":
        yield call.read(address, length & 0xFF) if address else b"", start, count
        return
    for number in range(min(count, 1024) if call.name == "sendmmsg" else 1):
        address, length, *vectors = struct.unpack("PIPN", call.read(start + number * _MESSAGE_SIZE, 32))
        yield call.read(address, length) if address else b"", vectors[0], vectors[1]


def _host(address: bytes) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    if address[0] == socket.AF_INET:
        return ipaddress.IPv4Address(address[4:8])
    host = ipaddress.IPv6Address(address[8:24])
    return host.ipv4_mapped or host


def _is_served(place: str) -> bool:
    return place.startswith(_SYSTEM_LOGS) or (place.startswith("/") and Path(place).is_socket())


def _is_bound(port: int) -> bool:
    """Whether a program of the run takes datagrams at this port."""
    rows = (row for table in Path("/proc/net").glob("udp*") for row in table.read_text().splitlines())
    return any(row.split()[1].endswith(f":{port:04X}") for row in rows)
