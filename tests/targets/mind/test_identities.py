"""Several sandboxes share one manifest, and each proxy names only the sessions of its own."""

from wipecheck.cases import Exchange
from wipecheck.core.manifest import Manifest, TargetFacts
from wipecheck.host.directory import RunDirectory
from wipecheck.host.host import Host
from wipecheck.host.run import Run
from wipecheck.targets.mind.identities import note_identities
from wipecheck.targets.mind.protocol import DIALECT, FORK_ROUTE


def test_a_fork_gets_its_ids_while_another_sandbox_waits_for_one_too(tmp_path):
    manifest = Manifest(target=TargetFacts(name="mind"))
    run = Run(RunDirectory.create(tmp_path / "run", "mind", manifest), manifest)
    hosts = [Host(run, name, DIALECT, 1, tmp_path) for name in ("", "other")]
    forks = [host.new_session("probe", "copy") for host in hosts]
    for fork in forks:
        fork.source = "source"
    reply = {"data": {"sid": "sid_1", "cid": "cid_1"}}
    note_identities(hosts[0], Exchange(sender="target", method="POST", path=FORK_ROUTE, reply=reply))
    assert [fork.ids for fork in forks] == [["sid_1", "cid_1"], []]
