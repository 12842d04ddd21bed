"""Reading a raw tape into typed columns: obligor against pandas with the same parsing.

Each reader runs in a process of its own, on one simulated book in LendingClub's raw layout.
The full export's size is ``--rows 2260000``, for which pandas needs about 8 GB.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import measured, print_table

DATES = """issue_d earliest_cr_line last_pymnt_d next_pymnt_d last_credit_pull_d
sec_app_earliest_cr_line hardship_start_date hardship_end_date payment_plan_start_date
debt_settlement_flag_date settlement_date""".split()
FREE_TEXT = ["url", "desc", "emp_title", "title"]


def with_pandas() -> Callable[[Path], tuple[int, int]]:
    import pandas as pd

    def read(path: Path) -> tuple[int, int]:
        table = pd.read_csv(path)
        for name in ("int_rate", "revol_util"):
            if not pd.api.types.is_numeric_dtype(table[name]):
                table[name] = pd.to_numeric(table[name].str.strip(" %"))
            table[name] /= 100
        table["term"] = pd.to_numeric(table["term"].str.removesuffix("months").str.strip())
        years = table["emp_length"].str.replace("< 1", "0").str.extract(r"(\d+)", expand=False)
        table["emp_length"] = pd.to_numeric(years)
        for name in DATES:
            table[name] = pd.to_datetime(table[name], format="%b-%Y")
        for name in table.columns.difference(FREE_TEXT):
            if pd.api.types.is_string_dtype(table[name]):
                table[name] = table[name].str.strip().astype("category")
        return table.shape

    return read


def with_obligor() -> Callable[[Path], tuple[int, int]]:
    from obligor.base.settings.tape import OutcomeSettings
    from obligor.loans.tape import load_tape

    return lambda path: load_tape(path, OutcomeSettings()).table.shape


READERS = {"pandas": with_pandas, "obligor": with_obligor}


def time_reader(reader: str, path: Path) -> None:
    """Print one reader's time without its imports."""
    read = READERS[reader]()
    start, processor = time.perf_counter(), time.process_time()
    shape = read(path)
    times = [time.perf_counter() - start, time.process_time() - processor]
    print(json.dumps({"shape": shape, "times": times}))


def write_book(rows: int, path: Path) -> None:
    from obligor.base.frames import write_table
    from obligor.simulation.book import book_batches

    write_table(book_batches(rows, 0), path)


def compare(rows: int) -> None:
    figures, shapes = {}, set()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "loans.csv"
        command = (sys.executable, __file__, "--rows", rows, "--path", path, "--task")
        # A child process inherits its parent's peak memory, so the parent stays small.
        measured(*command, "write")
        megabytes = path.stat().st_size / 1e6
        for name in READERS:
            usage = measured(*command, name)
            result = json.loads(usage.output)
            figures[name] = [*result["times"], usage.gigabytes]
            shapes.add(tuple(result["shape"]))
    ((_, columns),) = shapes
    figures["pandas / obligor"] = [peer / own for peer, own in zip(*figures.values(), strict=True)]
    print(f"{rows:,} simulated loans by {columns} columns, {megabytes:,.0f} MB of CSV")
    print_table(
        ["Reader", "Seconds", "Processor seconds", "Peak memory, GB"],
        ([name, *(f"{figure:.2f}" for figure in row)] for name, row in figures.items()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--task", choices=["write", *READERS], help=argparse.SUPPRESS)
    parser.add_argument("--path", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.task is None:
        compare(arguments.rows)
    elif arguments.task == "write":
        write_book(arguments.rows, arguments.path)
    else:
        time_reader(arguments.task, arguments.path)


if __name__ == "__main__":
    main()
