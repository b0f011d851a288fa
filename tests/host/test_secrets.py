import pytest

from wipecheck.host.secrets import Secrets


@pytest.mark.parametrize("values", [("key-12345", "key-12345-admin"), ("key-12345-admin", "key-12345")])
def test_a_secret_that_holds_another_is_redacted_whole(values):
    secrets = Secrets()
    for value in values:
        secrets.add(value, "a key")
    assert secrets.redact("a key-12345-admin, a key-12345.") == f"a {'*' * 15}, a {'*' * 9}."
