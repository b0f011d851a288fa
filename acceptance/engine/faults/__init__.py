"""The functions that perform the shared faults. Importing a module registers its own."""

from . import crash, proxy, steps, stores

__all__ = ["crash", "proxy", "steps", "stores"]
