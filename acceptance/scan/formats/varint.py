"""The little-endian variable-length integers of LevelDB, Snappy, Git and SQLite's FTS3."""


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    """The value, and the position after it. Raises IndexError where there is no whole one."""
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise IndexError("the integer does not end")


def read_sized(data: bytes, position: int) -> tuple[bytes, int]:
    """The bytes that follow their own count, and the position after them."""
    size, position = read_varint(data, position)
    if position + size > len(data):
        raise IndexError("the value runs past the end")
    return data[position : position + size], position + size
