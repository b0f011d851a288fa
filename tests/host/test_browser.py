import os

import pytest

from wipecheck.core.errors import Stalled
from wipecheck.host.browser import Browser
from wipecheck.scan import scan_tree


def test_storage_reaches_the_disk_and_a_failure_shows_the_page(need, tmp_path):
    (tmp_path / "page.html").write_text("<p>What the user sees</p>")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    # No name resolves, so Chromium's own services reach nothing.
    command = [need("chromium"), "--host-resolver-rules=MAP * ~NOTFOUND"]
    browser = Browser(command, tmp_path / "a browser", environment, timeout=120)
    try:
        with browser.acting("save a draft"):
            browser.page.goto((tmp_path / "page.html").as_uri())
            browser.page.evaluate("localStorage.draft = 'an' + 'unsentdraft'")
        browser.flush_storage()
        assert [found.kind for found in scan_tree(tmp_path, ["anunsentdraft"]).findings] == ["live"]
        with pytest.raises(Stalled, match="Could not press it") as stall, browser.acting("press it"):
            browser.page.click("button", timeout=1)
        assert stall.value.screen == "What the user sees"
    finally:
        browser.close()
