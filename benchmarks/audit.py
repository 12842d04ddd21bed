"""Time the audit against default LightGBM fits, and as the tape grows.

The tape is LendingClub's 2007-2011 export with every column renamed, so that each leak has to be
found from the data. Reading the file is timed for neither side.
"""

import time
from collections.abc import Callable
from functools import partial

import lightgbm
import numpy as np
import polars as pl
from harness import print_table
from splits import data_folder

from obligor.base.settings.audit import AuditSettings
from obligor.checks.audit import audit_loans
from obligor.loans.book import LoanBook
from obligor.loans.labelling import loan_book
from obligor.loans.tape import load_tape

REPEATS = 3


def seconds(work: Callable[[], object]) -> float:
    """Return the best of a few runs."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def renamed_loans() -> tuple[LoanBook, AuditSettings]:
    tape = pl.read_csv(data_folder() / "lendingclub/loans-2007-2011.csv.gz", infer_schema=False)
    tape = tape.with_columns(pl.col("loan_status").str.contains("Charged Off"))
    alias = {name: f"c{place}" for place, name in enumerate(tape.columns)}
    settings = AuditSettings(target=alias["loan_status"], date=alias["issue_d"])
    return loan_book(load_tape(tape.rename(alias), settings), settings), settings


def main() -> None:
    loans, settings = renamed_loans()
    audit = audit_loans(loans, settings)
    # LightGBM gets the honest columns only. With the leaks its trees are tiny, and so is its time.
    matrix = loans.inputs(audit.features).select(pl.all().to_physical()).to_numpy()
    fit = seconds(lambda: lightgbm.LGBMClassifier(verbose=-1).fit(matrix, loans.defaulted))
    jobs = {
        f"Audit, {len(audit.leaks)} leaks found": (loans, partial(audit_loans, loans, settings))
    }
    for times in (4, 16):
        larger = loans.take(np.tile(np.arange(len(loans)), times))
        jobs[f"Audit, each loan {times} times"] = (larger, partial(audit_loans, larger, settings))

    timings = {"One default LightGBM fit": (loans, fit)}
    timings |= {name: (rows, seconds(work)) for name, (rows, work) in jobs.items()}
    print_table(
        ["Job", "Loans", "Seconds", "In LightGBM fits on the original tape"],
        (
            [name, f"{len(rows):,}", f"{taken:.2f}", f"{taken / fit:.1f}"]
            for name, (rows, taken) in timings.items()
        ),
    )


if __name__ == "__main__":
    main()
