import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

from wipecheck.core.errors import Stalled
from wipecheck.drivers.target_file.program import news
from wipecheck.drivers.target_file.values import ScreenText
from wipecheck.drivers.terminal_conversation import TerminalConversation, wait_in
from wipecheck.host.cast import Cast
from wipecheck.host.process import Process, free_port
from wipecheck.host.secrets import Secrets
from wipecheck.host.terminal import ENTER, Terminal


class Ended(TerminalConversation):
    send = finish = close = None


@pytest.fixture
def shell(tmp_path):
    started = []

    def start(script, *words):
        command, size = ["sh", "-c", script, *words], (5, 80 if words else 30)
        started.append(Terminal(command, cwd=tmp_path, environment=os.environ, size=size, timeout=60))
        return started[-1]

    yield start
    for terminal in started:
        terminal.kill()


def test_a_program_that_prints_a_lot_is_read_to_its_last_line(shell):
    terminal = shell("seq 5000; exit 7")
    assert terminal.wait_exit() == 7
    assert terminal.text.split() == [str(number) for number in range(1, 5001)]


def test_text_is_matched_across_wrapped_lines(shell):
    terminal = shell("echo 'a sentence that is longer than one row'; read _")
    terminal.wait_for("longer than one row")
    assert "longer than one row" not in terminal.screen


def test_earlier_output_does_not_satisfy_a_watch(shell):
    terminal = shell("echo refused; read _; echo refused; read _")
    terminal.wait_for("refused")
    again = terminal.watch_for("deleted", "refused")
    assert again() is None
    terminal.type(ENTER)
    assert terminal.wait(again, "a second refusal") == "refused"


def test_a_wait_ends_with_the_program_and_shows_its_screen(shell):
    with pytest.raises(Stalled, match="ended with status 3") as stall:
        shell("echo no such module; exit 3").wait_for("ready")
    assert stall.value.screen == "no such module"


def test_a_wait_ends_when_a_program_hangs_after_rejecting_its_flag(shell):
    terminal = shell("echo \"error: unknown option '$1'\"; read _", "sh", "--yolo")
    with pytest.raises(Stalled, match="The program rejected --yolo"):
        terminal.wait(lambda: False, "the prompt", timeout=86400)


@pytest.mark.parametrize(
    ("said", "flag"),
    [
        ("Unknown arguments: no-daemon, noDaemon", "--no-daemon"),
        ("error: unexpected argument --no-daemon found", "--no-daemon"),
        ("Warning: unknown option --no-daemon", ""),
        ("unknown option --other", ""),
    ],
)
def test_only_an_error_about_its_own_flag_is_a_rejection(shell, said, flag):
    terminal = shell(f"echo {said}", "sh", "--no-daemon=1")
    terminal.wait_exit()
    assert terminal.rejected_flag == flag


def test_a_wait_in_a_conversation_ends_with_its_program(shell):
    conversation = Ended(None, shell("exit 3"))
    with pytest.raises(Stalled, match="ended with status 3"):
        wait_in(conversation, conversation.awaits_approval, "an approval prompt", 86400)


@pytest.mark.parametrize(("before", "expected"), [("", "Session deleted"), ("Session deleted", "")])
def test_a_notice_that_is_cleared_at_once_is_news_unless_it_was_there_before(shell, before, expected):
    notice = "" if before else "Session deleted"
    terminal = shell(rf"echo {before} ready; read _; printf '{notice}\n\033[2J'")
    terminal.wait_for("ready")
    said = news(terminal, ScreenText.parse("Session deleted"), fleeting=True)
    terminal.type(ENTER)
    terminal.wait_exit()
    assert (said(), said(), terminal.screen) == (expected, expected, "")


def test_a_wait_has_a_deadline(shell):
    terminal = shell("echo loading; read _")
    terminal.wait_for("loading")
    with pytest.raises(Stalled, match=r"Waited 0\.1 s for the prompt") as stall:
        terminal.wait(lambda: False, "the prompt", timeout=0.1)
    assert stall.value.screen == "loading"


def test_a_kill_is_reported_as_its_signal(shell):
    terminal = shell("read _")
    terminal.kill()
    assert terminal.exit_status == -9


def test_a_secret_split_between_two_reads_is_redacted_from_the_recording():
    secrets, cast = Secrets(), Cast(5, 30)
    secrets.add("sk-0123456789", "the key")
    cast.add("key sk-012")
    cast.add("3456789 end")
    header, *events = map(json.loads, cast.dump(secrets.redact).splitlines())
    assert header["version"] == 2
    assert [event[2] for event in events] == ["key ******", "******* end"]


def test_a_server_that_dies_at_start_shows_its_last_words(tmp_path):
    process = Process([sys.executable, "-c", "raise SystemExit('port taken')"], tmp_path, {}, timeout=60)
    with pytest.raises(Stalled, match="ended with status 1") as stall:
        process.wait_for("listening", "it listened")
    assert stall.value.screen == "port taken"


def test_a_long_text_may_be_shown_as_a_placeholder(shell):
    terminal = shell("stty -echo -icanon; echo ready; head -c 2000 >/dev/null; echo '[Pasted]'; read _")
    terminal.wait_for("ready")
    terminal.compose("word " * 400)
    assert "[Pasted]" in terminal.screen


def test_bracketed_paste_is_known_from_the_program(shell):
    terminal = shell(r"echo off; read _; printf '\033[?2004h'; echo on; read _")
    terminal.wait_for("off")
    assert not terminal.takes_pastes
    terminal.type(ENTER)
    terminal.wait_for("on")
    assert terminal.takes_pastes


def test_forks_of_one_process_do_not_try_the_same_ports():
    def ports_of_a_fork():
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
            return [fork.submit(free_port).result() for _ in range(3)]

    assert ports_of_a_fork() != ports_of_a_fork()
