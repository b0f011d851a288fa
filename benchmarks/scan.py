"""Times `wipecheck scan` beside `rg -uuu -azF` on seeded trees, which it makes and removes.

python benchmarks/scan.py [--size 1.0] [--runs 5] [--only NAME] [--directory DIR]
"""

import json
import os
import random
import shutil
import sqlite3
import statistics
import string
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import accumulate
from pathlib import Path

import click
import psutil
import zstandard

MB = 1_000_000
CHANCE = random.Random(1)
MARKERS = ["".join(CHANCE.choices(string.ascii_lowercase + string.digits, k=20)) for _ in range(24)]
# Three are planted, in forms that both programs can find, so that both must report something.
PLANTED = MARKERS[:3]


def events() -> Iterator[str]:
    """Transcript lines without end: ids, prose with word frequencies as in a language, and some code."""
    words = ["".join(CHANCE.choices(string.ascii_lowercase, k=CHANCE.randint(2, 9))) for _ in range(5000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    prose = " ".join(CHANCE.choices(words, cum_weights=weights, k=500_000))
    code = "".join(file.read_text() for file in sorted(Path(json.__file__).parent.glob("*.py")))
    while True:
        role, source = CHANCE.choice([("user", prose), ("assistant", prose), ("tool", code)])
        start = CHANCE.randrange(len(source))
        event_id = str(uuid.UUID(int=CHANCE.getrandbits(128)))
        text = source[start : start + CHANCE.randint(50, 2000)]
        yield json.dumps({"id": event_id, "time": CHANCE.getrandbits(40), "role": role, "text": text}) + "\n"


def take(lines: Iterator[str], size: float) -> list[str]:
    taken = []
    while size > 0:
        taken.append(next(lines))
        size -= len(taken[-1])
    return taken


def plant(folder: Path) -> None:
    (folder / "planted.jsonl").write_text("".join(json.dumps({"text": marker}) + "\n" for marker in PLANTED))


def transcripts(folder: Path, size: float) -> None:
    """1 GB of JSONL in files of 10 MB."""
    pool = take(events(), 20 * MB)
    for number in range(max(1, round(100 * size))):
        (folder / f"{number}.jsonl").write_text("".join(CHANCE.sample(pool, len(pool) // 2)))


def one_file(folder: Path, size: float) -> None:
    """The same gigabyte as a single file."""
    text = "".join(take(events(), 10 * MB))
    with (folder / "all.jsonl").open("w") as file:
        file.writelines([text] * max(1, round(100 * size)))


def small_files(folder: Path, size: float) -> None:
    """50,000 files of one to three events, 100 to a folder."""
    lines = events()
    for number in range(round(50_000 * size)):
        file = folder / str(number // 100) / f"{number}.json"
        file.parent.mkdir(exist_ok=True)
        file.write_text("".join(next(lines) for _ in range(CHANCE.randint(1, 3))))


def sqlite_and_zstd(folder: Path, size: float) -> None:
    """200 MB of events in 20 databases, one row in twenty compressed, and 200 MB in 200 zstd files."""
    lines = events()
    for number in range(max(1, round(20 * size))):
        with closing(sqlite3.connect(folder / f"{number}.sqlite")) as connection, connection:
            connection.execute("CREATE TABLE events (id INTEGER PRIMARY KEY, body)")
            rows = enumerate(take(lines, 10 * MB))
            bodies = [(line if index % 20 else zstandard.compress(line.encode()),) for index, line in rows]
            connection.executemany("INSERT INTO events (body) VALUES (?)", bodies)
    for number in range(max(1, round(200 * size))):
        (folder / f"{number}.jsonl.zst").write_bytes(zstandard.compress("".join(take(lines, MB)).encode()))


TREES: dict[str, Callable[[Path, float], None]] = {
    "transcripts": transcripts,
    "small-files": small_files,
    "sqlite-and-zstd": sqlite_and_zstd,
    "one-file": one_file,
}


def wall_time(command: list[str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    elapsed = time.perf_counter() - started
    if done.stderr or [marker for marker in MARKERS if marker in done.stdout] != PLANTED:
        raise click.ClickException(f"{command[0]} did not report just the planted markers. {done.stderr}")
    return elapsed


def peak_memory(command: list[str]) -> int:
    """The largest sum of the resident sizes of the program and its workers, sampled in a run of its own."""
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            time.sleep(0.01)
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
    return peak


@click.command(help=__doc__)
@click.option("--size", default=1.0, help="Scales every tree.")
@click.option("--runs", default=5, help="Timed runs of each program, in turns. The median counts.")
@click.option("--only", type=click.Choice(list(TREES)), multiple=True, help="Leave out the other trees.")
@click.option("--directory", type=click.Path(exists=True, file_okay=False), help="Where to make the trees.")
def main(size: float, runs: int, only: tuple[str, ...], directory: str | None) -> None:
    if not (shutil.which("rg") and shutil.which("zstd")):
        raise click.ClickException("Install ripgrep, and zstd, without which ripgrep skips .zst files.")
    # An installed package has its bytecode. A checkout gets it from the first run, which is not timed.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    click.echo(f"{'tree':<18}{'wipecheck':>10}{'ripgrep':>10}{'ratio':>8}{'peak memory':>14}")
    for name in only or TREES:
        with tempfile.TemporaryDirectory(dir=directory) as folder:
            TREES[name](Path(folder), size)
            plant(Path(folder))
            os.sync()
            ours = [sys.executable, "-m", "wipecheck", "scan", folder, *(f"--marker={m}" for m in MARKERS)]
            peer = ["rg", "-uuu", "-azF", *(f"--regexp={marker}" for marker in MARKERS), folder]
            # This also fills the page cache for both.
            memory = peak_memory(ours)
            pairs = [(wall_time(ours), wall_time(peer)) for _ in range(runs)]
        our_time, peer_time = map(statistics.median, zip(*pairs, strict=True))
        ratio = our_time / peer_time
        click.echo(f"{name:<18}{our_time:>8.2f} s{peer_time:>8.2f} s{ratio:>8.2f}{memory / MB:>11.0f} MB")


if __name__ == "__main__":
    main()
