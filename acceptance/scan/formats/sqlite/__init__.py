"""SQLite: a database with its WAL and journal, and either of those found without its database."""

import re
from typing import TYPE_CHECKING

from ...blob import Blob
from ...decoder import Decoder
from ...notes import Reading
from .pages import DATABASE_MAGIC, JOURNAL_MAGIC

if TYPE_CHECKING:
    from ...search import Search


# Both import late, so that a scan that meets no database does not load sqlite3.
def _read_database(search: "Search", blob: Blob, start: int) -> Reading | None:
    from .database import read_database

    return read_database(search, blob, start)


def _read_orphan(search: "Search", blob: Blob, _: int) -> Reading | None:
    from .database import read_orphan

    return read_orphan(search, blob)


DECODERS = (
    Decoder(_read_database, (DATABASE_MAGIC,)),
    Decoder(_read_orphan, opening=rb"\x37\x7f\x06[\x82\x83]|" + re.escape(JOURNAL_MAGIC)),
)
