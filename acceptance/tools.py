"""What a target drives and reads a product with: ptys, processes, waits, stores and frames."""

from .core.manifest import SERVICE_FOLDER
from .core.text import counted, listed, squeezed
from .host.frames import record_frame
from .host.process import Finished, Process, free_port
from .host.proxy import Proxy
from .host.stores import files_named, rows_naming
from .host.terminal import BACKSPACE, CTRL_C, DOWN, ENTER, ESCAPE, UP, Terminal
from .host.waiting import grace_period, poll, wait_until, waiting
from .scan import open_copy
