"""What a scan returns."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["live", "recoverable"]


@dataclass(frozen=True)
class ScanFinding:
    marker: str
    path: str
    location: str
    kind: Kind
    # The decoded text around the match, as one short, printable line. It is not redacted.
    excerpt: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class Unreadable:
    path: str
    reason: str


@dataclass
class ScanResult:
    findings: list[ScanFinding] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
