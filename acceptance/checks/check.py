"""A check is a pure function from evidence to a result."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from ..evidence.log import Evidence

Status = Literal["pass", "fail", "unknown", "warn", "skip"]


class Finding(BaseModel):
    """Deleted text that was found. `tolerated` holds the reason, where there is one."""

    marker: str
    role: str
    session: str
    channel: str
    path: str
    location: str
    kind: Literal["live", "recoverable"]
    seen: list[str]
    tolerated: str = ""
    check: str = ""


@dataclass(frozen=True)
class Result:
    status: Status
    detail: str
    findings: Sequence[Finding] = ()
    # A warning that `--strict` turns into a failure.
    strict: bool = False
    # A failure's causes, one by one, for `--known`. Without them, the findings or the detail are the cause.
    problems: Sequence[str] = ()


@dataclass(frozen=True)
class Check:
    id: str
    # What a pass means, as a sentence for the report.
    expected: str
    judge: Callable[[Evidence], Result]
    # It can judge from the disk alone, so `--verify` repeats it.
    local: bool = False


def passed(detail: str) -> Result:
    return Result("pass", detail)


def failed(detail: str, problems: Iterable[str] = ()) -> Result:
    return Result("fail", detail, problems=list(problems) or [detail])


def unknown(detail: str) -> Result:
    return Result("unknown", detail)


def skipped(detail: str) -> Result:
    return Result("skip", detail)


def failed_if_any(problems: Iterable[str], otherwise: str) -> Result:
    distinct = list(dict.fromkeys(problems))
    return failed(" ".join(distinct), distinct) if distinct else passed(otherwise)


def listed(items: Iterable[object], limit: int = 6) -> str:
    distinct = list(dict.fromkeys(map(str, items)))
    rest = f" and {len(distinct) - limit} more" if len(distinct) > limit else ""
    return ", ".join(distinct[:limit]) + rest
