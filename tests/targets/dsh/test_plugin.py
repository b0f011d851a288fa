import json

import pytest

from wipecheck.core.errors import UsageError
from wipecheck.targets.dsh.plugin import STANDIN, Labels, load_plugin


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh"))


def package(folder, name="@me/delete"):
    folder.mkdir(parents=True)
    (folder / "package.json").write_text(json.dumps({"name": name}))
    return folder


def test_the_default_is_the_standin():
    plugin = load_plugin(None)
    assert (plugin.folder, plugin.bundle) == (STANDIN, True)


@pytest.mark.parametrize("place", ["node_modules", "dsh/profiles/web/node_modules"])
def test_a_package_is_found_where_it_is_installed(tmp_path, place):
    folder = package(tmp_path / place / "@me/delete")
    assert load_plugin("@me/delete").folder == folder


def test_settings_lie_beside_the_plugin_however_they_were_saved(tmp_path):
    folder = package(tmp_path / "my plugin")
    (folder / "Settings.TOML").write_bytes('\ufeff[labels]\r\n\r\nmenu = " 删除会话 "\r\n'.encode())
    plugin = load_plugin(str(folder / "Settings.TOML"))
    assert (plugin.folder, plugin.settings.labels.menu) == (folder, "删除会话")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[labels]\nmenue = 'x'", "line 2: labels.menue: .* no such key"),
        (b"[labels]\nmenu = ' '", "labels.menu"),
        (b"[labels]\nsubagents = 'many'", "{count} once"),
        (b"[labels]\nsubagents = '{count} of {count}'", "{count} once"),
        (b"[routes]\ndelete = 'http://127.0.0.1/delete'", "routes.delete: .* a path"),
        (b"[routes]\ndelete = '//127.0.0.1/delete'", "routes.delete: .* a path"),
        (b"plugin = 'absent'", "neither a folder .* nor an installed package"),
        (b"[labels", "not valid TOML"),
        ("plugin = '.'".encode("utf-16"), "not UTF-8"),
        (b"#" * 2_000_000, "larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_settings_are_refused_by_name(tmp_path, content, message):
    (tmp_path / "settings.toml").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        load_plugin("settings.toml")


@pytest.mark.parametrize("name", ["../outside", "", None])
def test_a_name_that_is_no_package_name_never_becomes_a_path(tmp_path, name):
    with pytest.raises(UsageError, match="package's name"):
        load_plugin(str(package(tmp_path / "plugin", name)))


@pytest.mark.parametrize(
    ("label", "text"),
    [("Sub-agents: {count}", "3 KB\nSub-agents:\n12"), ("{count} 个子代理 (all)", "3 KB 12个子代理 (all)")],
)
def test_the_count_is_read_by_its_label(label, text):
    assert Labels(subagents=label).subagent_count.search(text)[1] == "12"
