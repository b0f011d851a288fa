"""The containers. Each is known by its content, wherever in the bytes it begins."""

from . import (
    brotli_stream,
    git_pack,
    indexeddb,
    leveldb_log,
    leveldb_table,
    pdf,
    sqlite,
    streams,
    tar,
    unsupported,
    zip_archive,
)

FORMATS = (
    *streams.DECODERS,
    *zip_archive.DECODERS,
    tar.DECODER,
    git_pack.DECODER,
    *sqlite.DECODERS,
    leveldb_log.DECODER,
    leveldb_table.DECODER,
    indexeddb.DECODER,
    pdf.DECODER,
    brotli_stream.DECODER,
    unsupported.DECODER,
)
