"""An id that names no session."""

import re
import secrets


def made_up_id(real: str) -> str:
    digits = "".join(secrets.choice("123456789") for _ in range(6))
    # A product that also deletes by position may read a UUID's leading digits as one, and hit a bystander.
    real = re.sub(r"^\d(?=[0-9a-f]{7}-)", "f", real)
    return real[:-6] + digits if len(real) >= 16 else real + digits
