"""The small languages inside a target file: screen texts, steps, commands and placeholders."""

import difflib
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Annotated, Any

from pydantic import AfterValidator, PlainValidator

from ...core.user_files import suggestion
from ...host.terminal import BACKSPACE, DOWN, ENTER, ESCAPE, UP

KEYS = {
    **{"enter": ENTER, "escape": ESCAPE, "tab": "\t", "space": " ", "backspace": BACKSPACE},
    **{"up": UP, "down": DOWN, "right": "\x1b[C", "left": "\x1b[D", "delete": "\x1b[3~"},
    **{f"ctrl+{letter}": chr(number) for number, letter in enumerate(ascii_lowercase, 1)},
}
VERBS = ("enter", "type", "paste", "press", "wait", "gone", "select")
PLACES = ("model_url", "service_url", "home", "workspace", "tmp", "here")
_PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_][\w-]*)\}")


def regex(source: Any) -> re.Pattern[str]:
    try:
        return re.compile(_string(source), re.MULTILINE)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"This is no regular expression: {error}.") from None


@dataclass(frozen=True)
class ScreenText:
    """Something to look for on a screen: plain text however it wraps, or a regular expression after `re:`."""

    source: str
    pattern: re.Pattern[str]

    @classmethod
    def parse(cls, source: Any) -> "ScreenText":
        plain = r"\s+".join(map(re.escape, _string(source).split()))
        pattern = regex(source.removeprefix("re:") if source.startswith("re:") else plain)
        if pattern.search(""):
            raise ValueError("This matches an empty screen. Give text that the program really shows.")
        return cls(source, pattern)

    def matches(self, screen: str) -> list[re.Match[str]]:
        # A screen's rows lose their trailing spaces, and a prompt usually ends in one.
        padded = screen.replace("\n", " \n") + " "
        return list(self.pattern.finditer(screen)) or list(self.pattern.finditer(padded))

    def __str__(self) -> str:
        return f'"{self.source}"'


@dataclass(frozen=True)
class KeyStep:
    verb: str
    argument: str

    @classmethod
    def parse(cls, source: Any) -> "KeyStep":
        verb, _, argument = _string(source).lstrip().partition(" ")
        step = cls(verb.lower(), argument)
        if step.verb not in VERBS:
            raise ValueError(
                f'A step starts with a verb, as in "enter /delete", not with "{verb}". '
                + suggestion(verb, VERBS)
            )
        if not argument.strip():
            raise ValueError(f'"{verb}" needs something after it, as in "enter /delete" or "press enter".')
        if step.verb == "press":
            step.keys()
        elif step.verb in ("wait", "gone", "select"):
            ScreenText.parse(argument)
        return step

    def keys(self) -> list[str]:
        names = self.argument.split()
        for name in names:
            if len(name) > 1 and name.lower() not in KEYS:
                known = [*(key for key in KEYS if "+" not in key), "ctrl+d"]
                raise ValueError(f'There is no key "{name}". {suggestion(name, known)}')
        return [KEYS.get(name.lower(), name) for name in names]

    def __str__(self) -> str:
        return f"{self.verb} {self.argument}"


def placeholders(*allowed: str, needs: str = "", lenient: bool = False) -> AfterValidator:
    """A lenient value is in another program's language, so only a near miss there is taken for a typo."""
    known = (*allowed, *PLACES)

    def check(value: Any) -> Any:
        used = _PLACEHOLDER.findall(str(value))
        for name in used:
            if name not in known and (not lenient or difflib.get_close_matches(name, known, cutoff=0.8)):
                hint = suggestion(f"{{{name}}}", [f"{{{other}}}" for other in known])
                raise ValueError(f"There is no placeholder {{{name}}} here. {hint}")
        if needs and needs not in used:
            raise ValueError(f"It has to hold {{{needs}}}.")
        return value

    return AfterValidator(check)


def one_of(choices: Collection[str]) -> AfterValidator:
    def check(value: str) -> str:
        if value.lower() not in choices:
            raise ValueError(f'"{value}" is not known. {suggestion(value, choices)}')
        return value.lower()

    return AfterValidator(check)


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("It has to be text in quotes.")
    return value


def _words(value: Any) -> str:
    if isinstance(value, list):
        return shlex.join(map(_string, value))
    text = _string(value)
    try:
        shlex.split(text)
    except ValueError as error:
        raise ValueError(f"{error}. Quote it as you would in a shell.") from None
    return text


def _in_sandbox(path: str) -> str:
    parts = path.split("/")
    if parts[0] not in ("home", "workspace", "tmp", "service", "system-tmp", "outside") or ".." in parts:
        rest = re.sub(r"^(~|\$HOME|\{home\})?/|\.\./", "", path)
        raise ValueError(
            f'A path here starts at the sandbox, with home/, workspace/ or tmp/. Try "home/{rest}".'
        )
    return path


OnScreen = Annotated[ScreenText, PlainValidator(ScreenText.parse)]
Regex = Annotated[re.Pattern[str], PlainValidator(regex)]
Steps = list[Annotated[KeyStep, PlainValidator(KeyStep.parse)]]
Words = Annotated[str, PlainValidator(_words)]
SandboxPath = Annotated[str, AfterValidator(_in_sandbox)]
