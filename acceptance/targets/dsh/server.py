"""The `dsh web` process: its configuration, its start and its end."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from ... import Stalled
from ...tools import Host, Process, find_program, free_port
from .api import new_session_id
from .plugin import STANDIN, Plugin
from .stores import DSH_HOME

# Read by the stand-in plugin alone.
DEFECT_VARIABLE = "DSH_STANDIN_DEFECT"
_HERE = Path(__file__).resolve().parent
_NOT_LOADED = re.compile(
    r"(?:skipping profile bundle|disabling profile plugin) (.*?)(?: Running it may|$)", re.M
)
_PATCHES: list[dict[str, object]] = [
    # It needs a download, and its failure would pass for the plugin's.
    {"id": "office-to-pdf", "disabled": True},
    {"id": "subagent", "config": {"maxDepth": 2}},
    # Otherwise a notice covers the page.
    {"id": "ui-settings-general", "config": {"welcomeNoticeVersion": "2026-09-28.1"}},
    {"insert": [{"id": "wipecheck-probe", "name": str(_HERE / "probe" / "index.js")}]},
]


class DshServer:
    def __init__(self, run: Host, command: Sequence[str], plugin: Plugin) -> None:
        self._run = run
        self._command = command
        self._plugin = plugin
        self._home = run.sandbox.path / DSH_HOME
        self._process: Process | None = None
        # The proxy and the page's local storage both need the address to outlive a restart.
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        # The host believes that it runs inside this session, as when an agent has started it.
        self.own_session = new_session_id()

    def configure(self) -> None:
        """Mount the plugin as `dsh plugin add link:FOLDER` does, which would need pnpm."""
        sandbox, plugin, profile = self._run.sandbox, self._plugin, self._home / "profiles" / "web"
        bundles = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app", *[plugin.name] * plugin.bundle]
        package = {
            "name": "dsh-profile-web",
            "private": True,
            "dependencies": {plugin.name: f"link:{plugin.folder}"},
            "dsh": {"profile": {"bundles": bundles}},
        }
        inserts = [] if plugin.bundle else [{"insert": [{"id": "plugin-under-test", "name": plugin.name}]}]
        sandbox.write(profile / "package.json", json.dumps(package))
        sandbox.write(profile / "cordis.patch.yml", json.dumps([*_PATCHES, *inserts], ensure_ascii=False))
        link = profile / "node_modules" / plugin.name
        link.parent.mkdir(parents=True)
        link.symlink_to(plugin.folder)
        sandbox.needed.append(plugin.folder)
        self._run.resources.callback(shutil.rmtree, self._run.unpacked, ignore_errors=True)

    def environment(self) -> dict[str, str]:
        planted = self._plugin.folder == STANDIN and DEFECT_VARIABLE in os.environ
        return {
            "DSH_HOME": str(self._home),
            "DSH_SESSION_ID": self.own_session,
            # Where the executable unpacks its native modules, 80 MB of them. Nothing else reads this.
            "PKG_NATIVE_CACHE_PATH": str(self._run.unpacked),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": self._run.model.url,
            "DEEPSEEK_API_KEY": "not-a-real-key",
            "NODE_OPTIONS": f"--require {json.dumps(str(_HERE / 'resolve_picker.cjs'), ensure_ascii=False)}",
            **({DEFECT_VARIABLE: os.environ[DEFECT_VARIABLE]} if planted else {}),
        }

    def start(self) -> str:
        """Returns the token that logs in."""
        command = [*_bound_by_permissions(), *self._command, "web", "--no-open", "--port", str(self._port)]
        self._process = process = self._run.sandbox.spawn(command, self.environment())
        token = process.wait_for(r"dsh web: \S+[?&]token=(\S+)\s", "DSH printed its address")[1]
        self._run.secrets.add(token, "DSH's login token")
        if skipped := _NOT_LOADED.search(process.output):
            raise Stalled(f"DSH did not load the plugin {skipped[1]}", self.last_lines())
        if "did not activate" in process.output:
            raise Stalled("DSH started, but one of its plugins did not load.", self.last_lines())
        return token

    def stop(self) -> None:
        if self._process:
            self._process.stop()

    def kill(self) -> None:
        if self._process:
            self._process.kill()

    @property
    def alive(self) -> bool:
        return bool(self._process and self._process.alive)

    def last_lines(self) -> str:
        return self._run.secrets.redact(self._process.last_lines()) if self._process else ""


def _bound_by_permissions() -> list[str]:
    """Root could empty a read-only folder, and the delete that must fail halfway would succeed."""
    setpriv = find_program("setpriv") if os.geteuid() == 0 else None
    return [setpriv, "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if setpriv else []
