import json

import pytest

from wipecheck.core.errors import UsageError
from wipecheck.core.options import Options
from wipecheck.targets.dsh.plugin import STANDIN, Labels, load_plugin
from wipecheck.targets.dsh.target import Dsh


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
        (b"clicks = ['...', {right = true}]", "clicks: Give click 2 either a name or a selector"),
        (b"clicks = [{name = 'a', selector = 'b'}]", "either a name or a selector"),
        (b"clicks = [' ']", "clicks.name: It is empty"),
        (b"clicks = [3]", "clicks: It has to be a table"),
        (b"clicks = [{nmae = 'a'}]", "clicks.nmae: There is no such key"),
        (b"clicks = [{name = 'a', confirms = true}]", "nothing to confirm"),
        (b"clicks = ['a', {name = 'b', confirms = true}, {name = 'c', confirms = true}]", "Only one click"),
        (b"clicks = ['a']\nlabels.menu = 'b'", "line 2: labels.menu: The clicks take its place"),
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


@pytest.fixture
def described(tmp_path):
    def target(settings):
        (file := package(tmp_path / "plugin") / "settings.toml").write_text(settings)
        return Dsh(Options(target="dsh", plugin=str(file)))

    return target


DESIGNS = {"guard", "partial", "view", "delete", "dialog", "ghost"}


@pytest.mark.parametrize(
    ("settings", "groups"),
    [
        ("", DESIGNS),
        ("labels.menu = 'Remove'", DESIGNS),
        ("routes = {preview = '/a', delete = '/b'}", DESIGNS),
        ("moves_view = false", DESIGNS - {"view"}),
        ("routes.delete = '/b'", set()),
        ("clicks = ['Remove']", set()),
        ("clicks = ['Remove']\nsweeps_ghosts = true\nlabels.stop = 'Stop'", {"ghost", "delete"}),
        ("clicks = ['Remove']\nroutes.preview = '/a'", {"guard", "partial"}),
    ],
)
def test_a_design_is_checked_only_where_it_is_claimed(described, history_of, results_of, settings, groups):
    checks = [check for case in described(settings).cases() for check in case.checks]
    results = results_of(history_of([]), *(check for check in checks if "forgotten" not in check.id))
    judged = {id.partition(".")[0] for id, result in results.items() if result.skip != "not_described"}
    assert judged == {"traces", "row", "draft", *groups}


@pytest.mark.parametrize(
    ("clicks", "index"),
    [
        ("'...', 'Delete'", None),
        ("{selector = '{row}', right = true}, 'Delete'", None),
        ("'...', 'Delete', 'I am sure', 'Yes'", 3),
        ("'Settings', {name = 'Delete', confirms = false}", None),
        ("'Delete', {name = 'Yes', confirms = true}, 'Purge'", 1),
    ],
)
def test_which_click_confirms(described, clicks, index):
    dsh = described(f"clicks = [{clicks}]")
    assert (dsh.plugin.settings.confirmation, bool(dsh.frames)) == (index, bool(index))


def test_a_plugins_own_baselines_are_known_before_snapshot_update_is_checked(described, tmp_path):
    assert described("").baselines == tmp_path / "wipecheck-baselines"
    assert Dsh(Options(target="dsh")).baselines is None
