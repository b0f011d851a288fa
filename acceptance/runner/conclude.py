"""What a run records once every process has ended."""

from ..core.background import raise_deferred
from ..core.errors import WipecheckError
from ..core.events import UserConfig
from ..engine.player import Player
from ..engine.sandboxes import record_user_config, stop_for
from ..host.isolation import seek_secrets
from ..host.run import Run


def conclude(run: Run, players: list[Player]) -> None:
    for player in players:
        before = run.history().all(UserConfig, sandbox=player.host.name)
        after = record_user_config(player, "after")
        player.host.sandbox.confinement.conclude()
        player.host.note(user_configuration_unchanged=any(each.digests == after.digests for each in before))
    seek_secrets(run, skip=[player.host.decoy for player in players])
    # An error in another thread that no wait came across still rules out a pass.
    try:
        raise_deferred()
    except WipecheckError as error:
        run.recorder.record(stop_for(error))
