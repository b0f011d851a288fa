"""The first release joined several causes in one sentence. Its known files and reports still do."""

import re

_LIST = re.compile(r"(Found |The service [a-z ]+ the |[^:]+: )(.+?)(?: and \d+ more)?((?: session)?\.)")


def names_cause(joined: str, cause: str, check: str) -> bool:
    """Example: "Found a, b." names "Found b.". A fault's problem names each of its sentences."""
    if check.startswith("fault.") and re.search(rf"(?:^| ){re.escape(cause)}(?:$| [A-Z]| \S+: )", joined):
        return True
    whole, part = _LIST.fullmatch(joined), _LIST.fullmatch(cause)
    if not (whole and part and whole.group(1, 3) == part.group(1, 3)):
        return False
    return f", {part[2]}, " in f", {whole[2]}, "
