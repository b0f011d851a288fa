from wipecheck.drivers.target_file.keyboard import Keyboard
from wipecheck.drivers.target_file.values import KeyStep
from wipecheck.host.waiting import wait_until


class Redrawing:
    """A terminal whose notice is missing whenever it is read in the middle of a redraw."""

    def __init__(self, screens):
        self.screens = screens

    @property
    def screen(self):
        return self.screens.pop(0) if len(self.screens) > 1 else self.screens[0]

    def wait(self, condition, what):
        return wait_until(condition, what, 60)


def test_a_text_that_is_only_being_redrawn_has_not_gone():
    terminal = Redrawing(["notice", "", "notice", "notice", "", "notice", "done"])
    Keyboard(terminal, {}).play([KeyStep.parse("gone notice")], "keys")
    assert terminal.screens == ["done"]
