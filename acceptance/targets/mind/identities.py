"""Enters each session into the manifest as its first request passes the proxy."""

from typing import Literal

from ... import Session, Stalled
from ...cases import Exchange
from ...tools import Host
from .protocol import CHAT_ROUTE, FORK_ROUTE, local_session_ids


def pair(session: Session) -> dict[str, str]:
    if len(session.ids) != 2:
        raise Stalled(f"facts.json does not hold both ids of the {session.name} session.")
    sid, cid = session.ids
    return {"cid": cid, "sid": sid}


def note_identities(run: Host, exchange: Exchange) -> None:
    """Sessions that nobody asked for, such as a second sub-agent, are entered too, for the cleanup's sake."""
    if exchange.path == CHAT_ROUTE and isinstance(metadata := exchange.request.get("metadata"), dict):
        turn = str(exchange.request.get("turn_id"))
        if not any(turn in session.turns for session in run.sessions):
            session = _known(run, metadata) or _speaker(run, metadata, exchange.request_markers)
            session.turns.append(turn)
            _identify(run, session, metadata)
    elif (
        exchange.path == FORK_ROUTE
        and "sid" in (copy := exchange.reply.get("data") or {})
        and not _known(run, copy)
    ):
        waiting = [session for session in _nameless(run) if session.source]
        _identify(run, waiting[-1] if waiting else run.new_session("probe", "unexpected-fork"), copy)


def _known(run: Host, ids: dict[str, str]) -> Session | None:
    return next((session for session in run.sessions if session.id == ids.get("sid")), None)


def _nameless(run: Host) -> list[Session]:
    return [session for session in run.manifest.sessions if session.sandbox == run.name and not session.ids]


def _speaker(run: Host, metadata: dict[str, str], markers: list[str]) -> Session:
    nameless = _nameless(run)
    parent = next((s for s in run.sessions if metadata.get("parent_turn_id") in s.turns), None)
    if parent:
        expected = [session for session in nameless if session.parent == parent.name]
        role: Literal["child", "probe"] = "child" if parent.role in ("root", "child") else "probe"
        return expected[0] if expected else run.new_session(role, f"{parent.name}-child", parent=parent)
    # A source's first turn carries the markers that its fork will inherit.
    names = {s.source or s.name for s in nameless if set(markers) & set(s.markers.values()) and not s.parent}
    return next((session for session in nameless if session.name in names), None) or run.new_session(
        "probe", "unexpected"
    )


def _identify(run: Host, session: Session, ids: dict[str, str]) -> None:
    if not session.ids:
        cid, sid = str(ids.get("cid")), str(ids.get("sid"))
        session.aliases += local_session_ids(cid, sid)
        session.ids = [sid, cid]
    run.save()
