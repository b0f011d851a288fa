"""The delete plugin under test: where it is, and the words that it uses."""

import json
import os
import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from ... import UsageError
from ...tools import parse_toml, read_text

STANDIN = Path(str(files("wipecheck.fixtures"))).resolve() / "dsh_plugin"
_PACKAGE_NAME = re.compile(r"(@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*", re.ASCII)
_LARGEST_FILE = 1024 * 1024


def _path(route: str) -> str:
    if not re.fullmatch(r"(/[\w.~@:-]+)+/?", route, re.ASCII):
        raise ValueError("it must be a path on the host, such as /my-plugin/delete")
    return route


def _with_count(label: str) -> str:
    if label.count("{count}") != 1:
        raise ValueError("it must hold {count} once, where the number stands")
    return label


Text = Annotated[str, Field(min_length=1)]
Route = Annotated[str, AfterValidator(_path)]


class _SettingsTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Routes(_SettingsTable):
    preview: Route = "/dsh-session-delete.state"
    delete: Route = "/dsh-session-delete.delete"


class Fields(_SettingsTable):
    session: Text = "sessionId"
    # Dots lead into nested objects, as in `error.code`.
    error: Text = "error"


class Labels(_SettingsTable):
    menu: Text = "Delete session"
    confirm: Text = "Delete"
    stop: Text = "Stop and delete"
    clean: Text = "Clean up"
    subagents: Annotated[str, AfterValidator(_with_count)] = "Sub-agents: {count}"

    @property
    def subagent_count(self) -> re.Pattern[str]:
        before, after = (
            r"\s*".join(map(re.escape, part.split())) for part in self.subagents.split("{count}")
        )
        return re.compile(rf"{before}\s*(\d+)" + (rf"\s*{after}" if after else ""))


class Selectors(_SettingsTable):
    dialog: Text = "[role=dialog], [role=alertdialog]"
    warning: Text = "[role=alert]"


class PluginSettings(_SettingsTable):
    plugin: str = ""
    routes: Routes = Routes()
    fields: Fields = Fields()
    labels: Labels = Labels()
    selectors: Selectors = Selectors()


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
        settings, base = _read_settings(Path(named)), Path(named).absolute().parent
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


def _read_settings(path: Path) -> PluginSettings:
    try:
        return PluginSettings.model_validate(parse_toml(path, _read(path)))
    except ValidationError as error:
        first = error.errors()[0]
        why = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        why = why.removeprefix("Value error, ")
        raise UsageError(f"Correct {'.'.join(map(str, first['loc']))} in {path}: {why}.") from None


def _read(path: Path) -> str:
    return read_text(path, _LARGEST_FILE, "Name the plugin's folder or its settings file with --plugin.")
