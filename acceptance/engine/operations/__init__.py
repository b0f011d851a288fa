"""The functions that perform the shared operations. Importing a module registers its own."""

from . import busy, cancel, delete, late_reply, observe, past, pause, plant, provoke, reopen, service, talk

__all__ = [
    "busy",
    "cancel",
    "delete",
    "late_reply",
    "observe",
    "past",
    "pause",
    "plant",
    "provoke",
    "reopen",
    "service",
    "talk",
]
