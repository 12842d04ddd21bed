"""The largest tape that obligor reads."""

from obligor.base.errors import InputError

MAX_COLUMNS = 5_000
MAX_CELL_BYTES = 100_000
MAX_ROW_BYTES = 2_000_000
MAX_UNPACKED_BYTES = 20_000_000_000
# Real tapes shrink 5 to 30 times. The ratio stops a small file long before it fills memory.
MAX_PACKING_RATIO = 200
RATIO_APPLIES_FROM_BYTES = 100_000_000
# A workbook cannot be streamed.
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_SHEET_CELLS = 100_000_000


def check_width(file: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{file} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Export fewer columns."
        )


def check_unpacked(
    file: str, unpacked: int, packed: int, max_bytes: int = MAX_UNPACKED_BYTES
) -> None:
    limit = min(max_bytes, max(RATIO_APPLIES_FROM_BYTES, MAX_PACKING_RATIO * packed))
    if unpacked > limit:
        raise InputError(
            f"{file} unpacks to more than {limit:,} bytes, the limit for a file of its size. "
            "If it is a real tape, save it as plain CSV."
        )


def long_cell_error(place: str) -> InputError:
    return InputError(
        f"{place} has a cell longer than the limit of {MAX_CELL_BYTES:,} bytes. "
        "Shorten it, or look for a quotation mark that is never closed."
    )
