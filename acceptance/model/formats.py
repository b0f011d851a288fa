"""Every wire format that the scripted model speaks. A request's path picks one."""

from . import chat_completions, gemini, messages, responses

FORMATS = [chat_completions.FORMAT, gemini.FORMAT, messages.FORMAT, responses.FORMAT]
