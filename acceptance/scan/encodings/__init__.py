"""The ways of writing bytes as text."""

from . import base85, escapes, runs, wide

ENCODINGS = (runs.DECODER, escapes.DECODER, wide.DECODER, *base85.DECODERS)
