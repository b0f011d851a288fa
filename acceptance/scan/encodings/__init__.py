"""The ways of writing bytes as text."""

from . import base85, escapes, latin1, quoted_printable, runs, wide

ENCODINGS = (
    runs.DECODER,
    escapes.DECODER,
    wide.DECODER,
    *base85.DECODERS,
    latin1.DECODER,
    quoted_printable.DECODER,
)
