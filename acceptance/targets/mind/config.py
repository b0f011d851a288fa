"""Reads the user's configuration, and derives the isolated one from it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from ... import UsageError
from ...tools import parse_toml, read_text

ROUTES = ("responses", "chat_completions", "messages")
MAX_CONFIG_BYTES = 1024 * 1024
_ADDRESS = re.compile(r"https?://(?:[\w.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?", re.IGNORECASE)
_PATH = re.compile(r"(?:/[\w.~%+@:=,-]+)*", re.ASCII)
# Other keys are left behind, since they could be secrets that nothing here knows to protect.
_PROVIDER_KEYS = (
    *("name", "kind", "model", "route", "reasoning_effort", "base_url"),
    *("model_context_window", "model_auto_compact_token_limit"),
)


@dataclass(frozen=True)
class MindConfig:
    provider_id: str
    provider: dict[str, Any]
    key: str
    service: str | None

    @property
    def routes(self) -> tuple[str, ...]:
        """Those that fit the provider's kind, with the default first."""
        return ROUTES[2:] if str(self.provider.get("kind")).strip().lower() == "anthropic" else ROUTES[:2]

    @property
    def primary(self) -> dict[str, str]:
        """The provider as the client names it to the service, with Mind's defaults and without the key."""
        defaults = {"route": self.routes[0], "model": "", "base_url": "", "reasoning_effort": "medium"}
        chosen = {name: str(self.provider.get(name) or default) for name, default in defaults.items()}
        return {"provider": str(self.provider.get("kind") or "openai"), **chosen}


def user_config_path() -> Path:
    return Path(os.environ.get("MIND_HOME") or "~/.mind").expanduser().absolute() / "config.toml"


def service_address(text: object) -> str | None:
    address = text.strip().rstrip("/") if isinstance(text, str) else ""
    origin = _ADDRESS.match(address)
    path = origin and _PATH.fullmatch(address, origin.end())
    return origin[0].lower() + path[0] if origin and path else None


def read_user_config(path: Path) -> MindConfig:
    config = parse_toml(path, read_text(path, MAX_CONFIG_BYTES, "Set Mind up first, or set MIND_HOME."))
    provider_id = str(config.get("model_provider", ""))
    provider = _table(_table(config, "model_providers"), provider_id)
    if not provider.get("model"):
        missing = f"model in [model_providers.{provider_id}]" if provider_id else "model_provider"
        raise UsageError(f"{path} names no model. Set {missing}.")
    configured = (_table(config, "service").get("domain"), os.environ.get("MIND_SERVICE_DOMAIN"))
    return MindConfig(
        provider_id=provider_id,
        provider={name: provider[name] for name in _PROVIDER_KEYS if name in provider},
        key=str(provider.get("api_key", "")),
        # Like Mind, take the first that is valid.
        service=next(filter(None, map(service_address, configured)), None),
    )


def isolated_config(user: MindConfig, *, placeholder: str, proxy: str, workspace: Path) -> str:
    provider = user.provider | ({"api_key": placeholder} if user.key else {})
    return tomli_w.dumps(
        {
            "model_provider": user.provider_id,
            "sandbox_mode": "danger-full-access",
            "approval_policy": "never",
            "network_access": "enabled",
            "model_providers": {user.provider_id: provider},
            "service": {"domain": proxy},
            "features": {"subagents": True},
            "skills": {"enabled": ["__acceptance_none__"]},
            "projects": {str(workspace): {"trust_level": "trusted"}},
        }
    )


def _table(parent: dict[str, Any], name: str) -> dict[str, Any]:
    table = parent.get(name)
    return table if isinstance(table, dict) else {}
