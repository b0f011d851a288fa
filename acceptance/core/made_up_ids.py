"""Ids that name no session. Each has the shape of a real one, so that it is not refused for its form."""

import secrets
import uuid

from .manifest import UUID


def sharing_a_prefix(real: str) -> str:
    digits = "".join(secrets.choice("123456789") for _ in range(6))
    return real[:-6] + digits if len(real) >= 16 else real + digits


def unrelated_to(real: str) -> str:
    """Where ids are UUIDs, one that cannot be taken for a position or for a shortened id."""
    return "f" + str(uuid.uuid4())[1:] if UUID.fullmatch(real) else sharing_a_prefix(real)


def like_a_position(real: str) -> str:
    """A parser that reads a number from the front takes it for the second session."""
    return "2f" + unrelated_to(real)[2:]
