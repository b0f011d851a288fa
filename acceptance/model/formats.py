"""Every wire format that the scripted model speaks. A request's path picks one."""

from . import chat_completions, messages, responses

FORMATS = [chat_completions.FORMAT, messages.FORMAT, responses.FORMAT]
