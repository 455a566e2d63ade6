"""Runs a query on a folder of DBF tables, and prints the result with tabs between the columns."""

import ctypes
import os
import sys
from collections.abc import Iterator
from ctypes import byref, c_size_t, c_uint16, c_uint32, create_string_buffer
from pathlib import Path

ADS_LOCAL_SERVER = 1
ADS_CDX = 2
ADS_TRIM = 3
ENCODING = "cp1252"
TEXT_SIZE = 65535

ARCHIVE = Path(__file__).resolve().parent.parent
if sys.platform == "win32":
    ace = ctypes.WinDLL(str(ARCHIVE / f"ace{8 * ctypes.sizeof(c_size_t)}.dll"))
else:
    ace = ctypes.CDLL(str(ARCHIVE / "libace.so.11.10"))


def check(code: int) -> None:
    if code:
        text = create_string_buffer(TEXT_SIZE)
        ace.AdsGetLastError(byref(c_uint32()), text, byref(c_uint16(TEXT_SIZE)))
        sys.exit(text.value.decode(ENCODING, "replace"))


def rows(cursor: c_size_t) -> Iterator[list[str]]:
    """The names of the columns, then each row."""
    text, count, is_at_end = create_string_buffer(TEXT_SIZE), c_uint16(), c_uint16()
    check(ace.AdsGetNumFields(cursor, byref(count)))
    fields = range(1, count.value + 1)

    def name(field: int) -> str:
        check(ace.AdsGetFieldName(cursor, field, text, byref(c_uint16(TEXT_SIZE))))
        return text.value.decode(ENCODING, "replace")

    def value(field: int) -> str:
        check(ace.AdsGetField(cursor, c_size_t(field), text, byref(c_uint32(TEXT_SIZE)), ADS_TRIM))
        return text.value.decode(ENCODING, "replace")

    yield [name(field) for field in fields]
    while True:
        check(ace.AdsAtEOF(cursor, byref(is_at_end)))
        if is_at_end.value:
            return
        yield [value(field) for field in fields]
        check(ace.AdsSkip(cursor, 1))


def main(folder: str, sql: str) -> None:
    connection, statement, cursor = c_size_t(), c_size_t(), c_size_t()
    path = folder.encode("mbcs") if sys.platform == "win32" else os.fsencode(folder)
    check(ace.AdsConnect60(path, ADS_LOCAL_SERVER, None, None, 0, byref(connection)))
    check(ace.AdsCreateSQLStatement(connection, byref(statement)))
    check(ace.AdsStmtSetTableType(statement, ADS_CDX))
    check(ace.AdsExecuteSQLDirect(statement, sql.encode(ENCODING), byref(cursor)))
    if cursor.value:
        for row in rows(cursor):
            print(*row, sep="\t")
    check(ace.AdsDisconnect(connection))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: query.py FOLDER SQL")
    main(sys.argv[1], sys.argv[2])
