import base64

import pytest

from wipecheck.core.events import SecretsSought
from wipecheck.core.manifest import Manifest, TargetFacts
from wipecheck.core.options import Options
from wipecheck.host.directory import RunDirectory
from wipecheck.host.isolation import seek_secrets
from wipecheck.host.run import Run
from wipecheck.host.secrets import Secrets


@pytest.mark.parametrize("values", [("key-12345", "key-12345-admin"), ("key-12345-admin", "key-12345")])
def test_a_secret_that_holds_another_is_redacted_whole(values):
    secrets = Secrets()
    for value in values:
        secrets.add(value, "a key")
    assert secrets.redact("a key-12345-admin, a key-12345.") == f"a {'*' * 15}, a {'*' * 9}."


@pytest.mark.parametrize("stored", [bytes, base64.b64encode, lambda data: data.hex().encode()])
def test_of_tokens_that_begin_alike_only_a_whole_one_is_found(tmp_path, stored):
    manifest = Manifest(target=TargetFacts(name="agent"), options=Options())
    run = Run(RunDirectory.create(tmp_path / "run", "agent", manifest), manifest)
    tokens = [f"eyJhbGciOiAiSFMyNTYiLCAidHlwIjogIkpXVCJ9.{name * 12}" for name in ("ab", "cd", "ef")]
    run.secrets.add(tokens[0], "the first token")
    run.secrets.add(tokens[1], "the second token")
    for name, token in (("borrowed", tokens[1]), ("other", tokens[2])):
        (run.directory.path / name).write_bytes(stored(f"x{token}".encode()))
    seek_secrets(run, skip=[])
    assert run.history().one(SecretsSought).places == ["the second token in borrowed"]
