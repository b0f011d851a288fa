"""The ways of writing bytes as text."""

from . import escapes, runs, wide

ENCODINGS = (runs.DECODER, escapes.DECODER, wide.DECODER)
