"""Whether a Git object can still be reached, which decides between live and recoverable."""

import os
import re
import stat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..blob import Blob
from ..notes import Note, as_remains

if TYPE_CHECKING:
    from ..search import Search

_LOOSE_OBJECT = re.compile(r"/objects/([0-9a-f]{2})/([0-9a-f]{38}|[0-9a-f]{62})\Z")
_OBJECT_ID = re.compile(rb"\b(?:[0-9a-f]{40}|[0-9a-f]{64})\b")


def loose_object_id(path: str | None) -> str | None:
    match = _LOOSE_OBJECT.search((path or "").replace(os.sep, "/"))
    return match[1] + match[2] if match else None


def judged(search: "Search", file: Blob, object_id: str, notes: list[Note]) -> list[Note]:
    """The notes on an object of this file. Wherever reachability is in doubt, they stay live."""
    if file.path is None or Path(file.path).parent.parent.name != "objects":
        return notes
    repository = Path(file.path).parents[2]
    key = f"unreachable in {repository}, of ids with {len(object_id)} digits"
    if key not in search.memo:
        is_in_tree = any(repository.is_relative_to(root) for root in search.allowance.roots)
        try:
            search.memo[key] = _unreachable(repository, len(object_id)) if is_in_tree else set()
        except Exception:
            # Dulwich has a dozen kinds of error for a repository that is damaged or newer than itself.
            search.memo[key] = set()
    return as_remains(notes) if object_id.encode() in search.memo[key] else notes


def _is_self_contained(repository: Path) -> bool:
    """Dulwich would follow links and alternates out of the tree, and wait on a pipe."""
    for folder, folders, files in os.walk(repository):
        modes = [Path(folder, name).lstat().st_mode for name in folders + files]
        if "alternates" in files or not all(stat.S_ISREG(mode) or stat.S_ISDIR(mode) for mode in modes):
            return False
    return (repository / "HEAD").exists() and not (repository / "reftable").exists()


def _roots(repository: Path, options: dict[str, Any]) -> set[bytes]:
    """What `git fsck` starts from: references, their logs and the index, of every work tree."""
    from dulwich.index import Index

    roots: set[bytes] = set()
    for folder in (repository, *repository.glob("worktrees/*")):
        files = [*folder.glob("*HEAD"), *folder.glob("packed-refs"), *folder.glob("refs/**/*")]
        for file in filter(Path.is_file, [*files, *folder.glob("logs/**/*")]):
            roots.update(_OBJECT_ID.findall(file.read_bytes()))
        if (folder / "index").exists():
            index = Index(folder / "index", **options)
            roots.update(object_id for _, object_id, _ in index.iterobjects())
    return roots


def _unreachable(repository: Path, id_length: int) -> set[bytes]:
    from dulwich.object_store import DiskObjectStore
    from dulwich.objects import Commit, Tag, Tree

    if not _is_self_contained(repository):
        return set()
    options: dict[str, Any] = {}
    if id_length == 64:
        # An older Dulwich lacks this, which leaves everything live.
        from dulwich.object_format import SHA256

        options["object_format"] = SHA256
    store = DiskObjectStore(str(repository / "objects"), **options)
    try:
        unreached: set[Any] = set(store)
        waiting: list[Any] = list(_roots(repository, options))
        while waiting:
            if (object_id := waiting.pop()) not in unreached:
                continue
            unreached.remove(object_id)
            match store[object_id]:
                case Commit() as commit:
                    waiting += [commit.tree, *commit.parents]
                case Tag() as tag:
                    waiting.append(tag.object[1])
                case Tree() as tree:
                    # A file refers to nothing, so it need not be loaded.
                    waiting += [entry.sha for entry in tree.items() if stat.S_ISDIR(entry.mode)]
                    unreached -= {entry.sha for entry in tree.items() if not stat.S_ISDIR(entry.mode)}
        return unreached
    finally:
        store.close()
