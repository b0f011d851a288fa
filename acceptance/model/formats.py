"""Every wire format that the scripted model speaks. A request's path picks one."""

from . import chat_completions, responses

FORMATS = [chat_completions.FORMAT, responses.FORMAT]
