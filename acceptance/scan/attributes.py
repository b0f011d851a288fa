"""Extended attributes, which a file, a folder or a link can carry beside its content."""

import errno
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

T = TypeVar("T")

# There are none, or the path is gone or closed to us, which the search of its content deals with.
_NONE_TO_READ = {errno.ENOENT, errno.ENOTDIR, errno.ENOTSUP, errno.ENOSYS, errno.ENODATA, errno.EACCES}

_names: Callable[[str], list[str]]
_value: Callable[[str, str], bytes]
# Of an open file. It saves looking the path up again.
attribute_names: Callable[[int], Sequence[str]]
if sys.platform == "darwin":
    import xattr

    _NONE_TO_READ.add(errno.ENOATTR)
    _names, _value = partial(xattr.listxattr, symlink=True), partial(xattr.getxattr, symlink=True)
    attribute_names = xattr.listxattr
elif hasattr(os, "listxattr"):
    _names, _value = partial(os.listxattr, follow_symlinks=False), partial(os.getxattr, follow_symlinks=False)
    attribute_names = os.listxattr
else:
    _names, _value, attribute_names = lambda _: [], lambda _, __: b"", lambda _: []


def attributes_of(path: str) -> dict[str, bytes]:
    """Each name with its value. A link is not followed."""
    names: list[str] = _unless_absent([], _names, path)
    return {name: _unless_absent(b"", _value, path, name) for name in names}


def _unless_absent(nothing: T, read: Callable[..., T], *arguments: str) -> T:
    try:
        return read(*arguments)
    except OSError as error:
        if error.errno in _NONE_TO_READ:
            return nothing
        raise
