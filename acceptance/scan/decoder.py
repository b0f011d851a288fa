"""What a container or an encoding tells the search about itself."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from .blob import Blob
from .engines import Pattern
from .notes import Reading

if TYPE_CHECKING:
    from .search import Search

NO_TEXT = rb"[\t\n\r -~]{0,15}+[^\t\n\r -~]"


class Decoder(NamedTuple):
    # Called with the offset of a sign. Returns None when the bytes only looked like this format.
    read: Callable[["Search", Blob, int], Reading | None]
    # The signs that call it: a format's magic bytes, other patterns, and patterns made from a marker.
    magics: tuple[bytes, ...] = ()
    patterns: tuple[Pattern, ...] = ()
    hints: Callable[[str], Iterable[Pattern]] | None = None
    # For an encoding: the patterns that it makes of a container's magic bytes.
    encoded_magic: Callable[[bytes], Iterable[Pattern]] | None = None
    # A regular expression for a sign that counts only at the very start of the bytes.
    opening: bytes = b""
    # Without this, the opening is tried only on bytes that match NO_TEXT, which is far quicker.
    opens_like_text: bool = False
    # How far before a sign the format begins.
    lead: int = 0
    # A container owns its bytes, so no other decoder gets them. An encoding shares them. A rewording
    # also leaves most of them as they were, so it finds again what has been found without it.
    role: Literal["container", "encoding", "rewording"] = "container"
