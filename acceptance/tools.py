"""What a target drives and reads a product with: ptys, processes, waits, stores and frames."""

from .core.injection import HELD_REPLY, HELD_REQUEST, LOST_REPLY, LOST_REQUEST, Edit, ProxyFault
from .core.manifest import SERVICE_FOLDER
from .core.output import echo_json
from .core.text import counted, listed, squeezed
from .core.user_files import parse_toml, read_text
from .core.validation import NOT_BLANK, TomlTable, shaped, validated
from .drivers.base import version_in
from .host.browser import find_chromium, open_browser, record_screenshot
from .host.disk import digest
from .host.entrypoint import find_program
from .host.frames import record_frame
from .host.host import Host
from .host.process import Finished, Process, free_port
from .host.proxy import Proxy
from .host.sandbox import Sandbox
from .host.stores import files_named, rows_naming, tables
from .host.terminal import BACKSPACE, CTRL_C, CTRL_D, DOWN, ENTER, ESCAPE, UP, Terminal
from .host.waiting import grace_period, poll, wait_until, waiting
from .model.script import Shell
from .scan import open_copy
from .scan.formats.sqlite.indexes import quoted
