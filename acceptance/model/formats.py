"""Every wire format that the scripted model speaks. A request's path picks one."""

import re

from . import chat_completions, gemini, messages, responses
from .wire import WireFormat

FORMATS = [chat_completions.FORMAT, gemini.FORMAT, messages.FORMAT, responses.FORMAT]


def format_for(path: str) -> WireFormat | None:
    return next((wire for wire in FORMATS if re.search(wire.route, path)), None)
