def test_it_never_overwrites(wipecheck, tmp_path):
    (tmp_path / "mine.toml").write_text("mine")
    (tmp_path / "link.toml").symlink_to("elsewhere")
    for name in ("mine", "link.toml"):
        outcome = wipecheck("init", name, cwd=tmp_path)
        assert (outcome.status, "exists already" in outcome.stderr) == (2, True)
    assert (tmp_path / "mine.toml").read_text() == "mine"
    assert not (tmp_path / "elsewhere").exists()


def test_a_missing_folder_is_named(wipecheck):
    outcome = wipecheck("init", "no/such.toml")
    assert (outcome.status, "Cannot write no/such.toml" in outcome.stderr) == (2, True)
