import os
import sys

import pytest

from wipecheck.host.linux.journal import Journal


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a watcher")
def test_a_half_written_note_is_read_once_it_is_whole():
    Journal(whole := os.memfd_create("whole")).add("write", "/a", b"text", b"agent")
    reader = Journal(growing := os.memfd_create("growing"))
    read = []
    for byte in os.pread(whole, 1000, 0) * 2:
        os.write(growing, bytes([byte]))
        read += [note[:4] for note in reader.news()]
    assert read == [("write", "/a", b"text", b"agent")] * 2
