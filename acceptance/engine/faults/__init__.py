"""The functions that perform the shared faults. Importing a module registers its own."""

from . import crash, every_call, proxy, steps, stores

__all__ = ["crash", "every_call", "proxy", "steps", "stores"]
