"""The keys of a target file with `protocol = "acp"`: a terminal's file, less what is about the terminal."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from ...core.validation import Mistake, TomlTable
from ..target_file.schema import Declaration, DeleteTable, Name, ScreenTable
from ..target_file.values import one_of

_SHARED = """
    name command arguments tested_version install namesakes timeout watch_seconds batch_seconds parallel lacks
    borrow env files model sessions kept
"""
_IN_SESSIONS = {"records", "indexes", "id", "id_columns", "tombstones", "fork_blocks_delete"}
_NEEDLESS = 'With protocol = "acp" there is no such key. Leave it out.'


class AcpTable(TomlTable):
    capabilities: dict[str, Any] = {}


class AcpDeclaration(Declaration):
    protocol: Annotated[str, one_of(["acp"])]
    acp: AcpTable = AcpTable()
    screen: ScreenTable = Field(default_factory=ScreenTable.model_construct)
    delete: dict[Name, DeleteTable] = {}

    def features(self) -> dict[str, tuple[str, object]]:
        return super().features() | {"approval": ("model.guarded", self.model and self.model.guarded)}

    def contradictions(self) -> Iterator[Mistake]:
        needless = self.model_fields_set - {"protocol", "acp", *_SHARED.split()}
        yield from (((key,), _NEEDLESS) for key in sorted(needless))
        for key in sorted(self.sessions.model_fields_set - _IN_SESSIONS):
            yield ("sessions", type(self.sessions).model_fields[key].alias or key), _NEEDLESS
        yield from (each for each in super().contradictions() if each[0][0] not in {"screen", *needless})
        if self.model and "title" in self.model.stores:
            yield (
                ("model", "stores"),
                'Leave out "title". It is planted where the agent lets a client set it.',
            )
        sent = self.acp.capabilities
        files = sent.get("fs")
        if sent.get("terminal") or (any(files.values()) if isinstance(files, dict) else files):
            yield ("acp", "capabilities"), "wipecheck serves no fs/* or terminal/* request. Leave those out."
        try:
            json.dumps(sent, allow_nan=False)
        except (TypeError, ValueError):
            yield ("acp", "capabilities"), "It is sent as JSON, which has no dates, inf or nan."
