"""The table kinds, as Python has it."""
from datetime import date, datetime, timezone
from decimal import Decimal

COLUMNS = ["id", "yes", "big", "exact", "ratio", "words", "blob", "day", "at"]
ROWS = [
    (1, True, 2**63 - 1, Decimal("1234567890123456789012345678.0123456789"), 0.1, "Žofie 🍰 'a' \"b\" \\", b"\x00\xff\\",
     date(2026, 3, 31), datetime(2026, 3, 31, 9, 30, 0, 123456, timezone.utc)),
    (2, False, -2**63, Decimal("-0.0000000001"), -1.7976931348623157e308, "", b"",
     date(1900, 1, 1), datetime(1969, 12, 31, 23, 59, 59, 999999, timezone.utc)),
    (3,) + (None,) * 8,
]
TABLES = ["kinds", "shops", "towns"]


def same(got, want):
    assert got == want, f"{got!r} in place of {want!r}"
