import tomllib
from pathlib import Path

import pytest

from wipecheck.core.errors import UsageError
from wipecheck.targets.mind.config import isolated_config, read_user_config

CONFIG = """model_provider = "mine"
[service]
domain = "https://mind.example:8443/"
[model_providers.mine]
model = "big"
api_key = "sk-real"
other_token = "private"
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("MIND_SERVICE_DOMAIN", "http://variable.example")

    def saved_as(content):
        (tmp_path / "config.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_user_config(tmp_path / "config.toml")

    return saved_as


@pytest.mark.parametrize(
    "saved", [CONFIG, CONFIG.replace("\n", "\r\n"), f"\ufeff{CONFIG}", f"\n\n{CONFIG}".rstrip()]
)
def test_it_is_read_however_an_editor_saved_it(read, saved):
    user = read(saved)
    assert (user.service, user.key, user.provider) == (
        "https://mind.example:8443",
        "sk-real",
        {"model": "big"},
    )


def test_an_address_keeps_its_path_and_the_paths_letter_case(read):
    assert (
        read(CONFIG.replace("mind.example:8443/", "Mind.example/Api/v1/")).service
        == "https://mind.example/Api/v1"
    )


@pytest.mark.parametrize(
    ("line", "kind", "route"), [("", "openai", "responses"), ('kind = "anthropic"', "anthropic", "messages")]
)
def test_what_is_left_out_gets_minds_default(read, line, kind, route):
    rest = {"model": "big", "base_url": "", "reasoning_effort": "medium"}
    assert read(CONFIG + line).primary == {"provider": kind, "route": route, **rest}


def test_an_invalid_address_gives_way_to_the_variable(read):
    assert read(CONFIG.replace("https://", "")).service == "http://variable.example"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CONFIG.encode("utf-16"), "not UTF-8"),
        ("model_provider = ", "not valid TOML"),
        ("model_providers = 3", "names no model. Set model_provider"),
        ('model_provider = "Typo"', r"Set model in \[model_providers.Typo\]"),
        (f"```toml\n{CONFIG}```", "Remove the backticks"),
        ("#" * 2_000_000, "larger than 1 MiB"),
    ],
    ids=["UTF-16", "syntax", "no provider", "another provider", "pasted from Markdown", "huge"],
)
def test_a_broken_one_is_refused_with_the_cause(read, saved, cause):
    with pytest.raises(UsageError, match=cause):
        read(saved)


def test_the_isolated_copy_holds_a_placeholder_and_no_secret(read):
    workspace = Path('/a "b"/会话')
    text = isolated_config(
        read(CONFIG), placeholder="stand-by", proxy="http://127.0.0.1:1", workspace=workspace
    )
    config = tomllib.loads(text)
    assert config["model_providers"] == {"mine": {"model": "big", "api_key": "stand-by"}}
    assert config["service"] == {"domain": "http://127.0.0.1:1"}
    assert list(config["projects"]) == [str(workspace)]


def test_a_syntax_error_does_not_show_the_key(read):
    with pytest.raises(UsageError, match="Replace the left double quotation mark") as refusal:
        read("api_key = “sk-very-secret”")
    assert "sk-very-secret" not in str(refusal.value)
