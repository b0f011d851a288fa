"""The limits that docs/scanner.md states."""

KIB = 1024
MIB = 1024 * KIB

MIN_MARKER_BYTES = 6
MAX_MARKER_CHARACTERS = 1000

MAX_DEPTH = 16
# One file may decode to the allowance plus so many times its own size, all layers together.
EXPANSION_ALLOWANCE = 512 * MIB
EXPANSION_RATIO = 100
# For what cannot be read piece by piece: a SQLite value, a Git delta, a LevelDB block.
MAX_VALUE_BYTES = 64 * MIB
MAX_DECODER_MEMORY = 128 * MIB
MAX_PDF_STREAM = 16 * MIB
MAX_PDF_OPERANDS = 300_000

# Per file, marker and kind.
MAX_PLACES = 200

TOO_DEEP = f"nested more than {MAX_DEPTH} layers deep"
TOO_EXPANSIVE = f"decodes to more than {EXPANSION_ALLOWANCE // MIB} MiB plus {EXPANSION_RATIO} times its size"
TOO_LARGE = f"holds a single value of more than {MAX_VALUE_BYTES // MIB} MiB"
