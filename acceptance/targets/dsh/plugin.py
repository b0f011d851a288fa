"""The delete plugin under test: where it is, and the words that it uses."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, model_validator

from ... import UsageError
from ...tools import NOT_BLANK, TomlTable, read_text, shaped, validated

STANDIN = Path(str(files("wipecheck.fixtures"))).resolve() / "dsh_plugin"
# As a click's name: the button of DSH's own menu in the session's row.
ROW_MENU = "..."
_PACKAGE_NAME = re.compile(r"(@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*", re.ASCII)
_LARGEST_FILE = 1024 * 1024

_Text = Annotated[str, AfterValidator(str.strip), NOT_BLANK]
_Route = Annotated[_Text, shaped(r"(?a)(/[\w.~@:-]+)+/?", "a path on the host, such as /my-plugin/delete")]
_ONE_COUNT = shaped(r"(?s)(?!(.*{count}){2}).*{count}.*", "text with {count} once, where the number stands")


class Routes(TomlTable):
    preview: _Route = "/dsh-session-delete.state"
    delete: _Route = "/dsh-session-delete.delete"


class Fields(TomlTable):
    session: _Text = "sessionId"
    # Dots lead into nested objects, as in `error.code`.
    error: _Text = "error"


class Labels(TomlTable):
    menu: _Text = "Delete session"
    confirm: _Text = "Delete"
    stop: _Text = "Stop and delete"
    clean: _Text = "Clean up"
    subagents: Annotated[_Text, _ONE_COUNT] = "Sub-agents: {count}"

    @property
    def subagent_count(self) -> re.Pattern[str]:
        before, after = (
            r"\s*".join(map(re.escape, part.split())) for part in self.subagents.split("{count}")
        )
        return re.compile(rf"{before}\s*(\d+)" + (rf"\s*{after}" if after else ""))


class Selectors(TomlTable):
    dialog: _Text = "[role=dialog], [role=alertdialog]"
    warning: _Text = "[role=alert]"


class Click(TomlTable):
    name: _Text = ""
    selector: _Text = ""
    right: bool = False
    confirms: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, click: Any) -> Any:
        return {"name": click} if isinstance(click, str) else click

    def __str__(self) -> str:
        return f"'{self.name or self.selector}'"


class PluginSettings(TomlTable):
    plugin: Annotated[str, AfterValidator(str.strip)] = ""
    clicks: list[Click] = []
    sweeps_ghosts: bool = True
    moves_view: bool = True
    routes: Routes = Routes()
    fields: Fields = Fields()
    labels: Labels = Labels()
    selectors: Selectors = Selectors()

    def contradictions(self) -> Iterator[tuple[tuple[str | int, ...], str]]:
        for number, click in enumerate(self.clicks):
            if len({"name", "selector"} & click.model_fields_set) != 1:
                yield ("clicks", number), f"Give click {number + 1} either a name or a selector."
        if sum(bool(click.confirms) for click in self.clicks) > 1:
            yield ("clicks",), "Only one click can have confirms = true."
        if self.clicks[:1] and self.clicks[0].confirms:
            yield ("clicks",), "The first click has nothing to confirm. Leave confirms out."
        for key in sorted({"menu", "confirm"} & self.labels.model_fields_set) if self.clicks else ():
            yield ("labels", key), "The clicks take its place. Leave it out."

    @property
    def by_contract(self) -> bool:
        """Nothing describes another design, so each default is a claim too."""
        return not self.clicks and self.routes.model_fields_set != {"delete"}

    def claims(self, key: str) -> bool:
        """Whether the plugin is held to what this dotted key describes."""
        if key in ("routes.delete", "selectors.warning") and self.claims("routes.preview"):
            return True
        section, _, name = key.rpartition(".")
        table = getattr(self, section) if section else self
        return bool(getattr(table, name)) and (self.by_contract or name in table.model_fields_set)

    @cached_property
    def way(self) -> list[Click]:
        return self.clicks or [Click(name=name) for name in (ROW_MENU, self.labels.menu, self.labels.confirm)]

    @property
    def confirmation(self) -> int | None:
        """The index of the click that answers the plugin's question, if it asks one."""
        *earlier, last = self.way
        asks = last.confirms is None and any(click.name != ROW_MENU and not click.right for click in earlier)
        return next((n for n, click in enumerate(self.way) if click.confirms), len(earlier) if asks else None)


@dataclass(frozen=True)
class Plugin:
    folder: Path
    name: str
    # It brings a patch file that loads it.
    bundle: bool
    settings: PluginSettings


def load_plugin(named: str | None) -> Plugin:
    """`named` is a package's folder, an installed package's name, or a settings file that gives either."""
    settings, base = PluginSettings(plugin=named or str(STANDIN)), Path.cwd()
    if named and named.lower().endswith(".toml"):
        path = Path(named)
        settings, base = validated(PluginSettings, path, _read(path), "Add it."), path.absolute().parent
    folder = _find(settings.plugin or ".", base)
    try:
        package = json.loads(_read(folder / "package.json"))
        name, bundle = package["name"], "bundle" in package.get("dsh", {})
    except (ValueError, LookupError, TypeError, RecursionError):
        name, bundle = None, False
    if not (isinstance(name, str) and _PACKAGE_NAME.fullmatch(name)):
        raise UsageError(f"{folder / 'package.json'} is not JSON with a package's name in it. Correct it.")
    return Plugin(folder, name, bundle, settings)


def users_profile() -> Path:
    return Path(os.environ.get("DSH_HOME") or Path.home() / ".dsh") / "profiles" / "web"


def _find(source: str, base: Path) -> Path:
    places = [base / os.path.expanduser(source)]  # noqa: PTH111
    if _PACKAGE_NAME.fullmatch(source):
        places += [folder / "node_modules" / source for folder in (base, *base.parents, users_profile())]
    for place in places:
        if os.path.isfile(place / "package.json"):  # noqa: PTH113
            return place.resolve()
    raise UsageError(
        f"The plugin {source} is neither a folder with a package.json nor an installed package. "
        "Name its folder, or install it first with npm install."
    )


def _read(path: Path) -> str:
    return read_text(path, _LARGEST_FILE, "Name the plugin's folder or its settings file with --plugin.")
