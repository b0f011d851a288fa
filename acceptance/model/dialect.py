"""How one product names its tools, and how its side requests are told from its turns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Tool:
    """A tool call with `{placeholders}` in the strings of its arguments."""

    name: str
    arguments: Mapping[str, Any]
    namespace: str = ""

    def filled(self, **values: str) -> "Tool":
        return Tool(self.name, fill(self.arguments, values), self.namespace)


def fill(template: Any, values: Mapping[str, str]) -> Any:
    """Replace known `{placeholders}` at any depth. Other braces are left alone."""
    if isinstance(template, str):
        return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)
    if isinstance(template, Mapping):
        return {fill(key, values): fill(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [fill(value, values) for value in template]
    return template


@dataclass(frozen=True)
class Dialect:
    # Takes {command}.
    shell: Tool | None = None
    # Takes {prompt}.
    spawn: Tool | None = None
    # Takes {child}: the first group of `child_id` in the spawn's result.
    wait: Tool | None = None
    child_id: str = ""
    # Takes {reply}. A sub-agent that is offered this tool answers through it.
    finish: Tool | None = None
    # Matches the body of a request for a title or a summary. Without it, those are the ones with no tools.
    side_request: str = ""
    title: str = "{title}"
    # Matches a user message that the product wrote itself, and that may quote a prompt.
    not_a_prompt: str = ""
    # Takes {process}: the first group of `still_running` in the last result. Repeated while that matches.
    shell_wait: Tool | None = None
    still_running: str = ""
    # Each takes {marker}, and may take {file}: the tools that store text of their own, such as a memory.
    tools: tuple[Tool, ...] = ()
    # Takes {command}. The product asks before it runs this one.
    guarded: Tool | None = None
