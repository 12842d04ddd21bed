"""Count the leaks that the audit misses and the honest columns that it loses.

Each tape is audited with its names, and with its columns shuffled and renamed. The lists of true
leaks in the real tapes are model-labelled, from the columns' names and the publishers' notes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from harness import print_table
from splits import data_folder

from obligor.base.settings.audit import AuditSettings
from obligor.checks.audit import Audit, audit_loans
from obligor.loans.labelling import loan_book
from obligor.loans.lendingclub import POST_ORIGINATION
from obligor.loans.tape import load_tape
from obligor.simulation.book import simulate_book
from obligor.simulation.products import DATE, PRODUCTS, TARGET, simulate_product

LENDINGCLUB = [f"{name}{copy}" for name in POST_ORIGINATION for copy in ("", ".1")]
ALLY = """BAL* PRC* PMT* REC* REP* reportingPeriod* next* remainingTerm* scheduledPrincipalAmount
totalActualAmountPaid actual* interestPaidThroughDate currentDelinquencyStatus
paymentExtendedNumber initialLoanAge X Xc Y C R""".split()
STATUS = {"target": "loan_status", "date": "issue_d"}
OPEN_BOOK = STATUS | {"bad": "Charged Off", "good": "Fully Paid"}


@dataclass(frozen=True)
class LabelledTape:
    """A tape, the options that it needs, and patterns for its true leaks."""

    read: Callable[[], pl.DataFrame]
    options: dict[str, Any]
    leaks: list[str] = field(default_factory=list)


def real(path: str) -> pl.DataFrame:
    if path.endswith(".xlsx"):
        return pl.read_excel(data_folder() / path)
    tape = pl.read_csv(data_folder() / path, infer_schema=False)
    if "loan_status" in tape.columns:
        tape = tape.with_columns(pl.col("loan_status").str.replace("^.*Status:", ""))
    return tape


def tapes() -> Iterator[tuple[str, LabelledTape]]:
    for path, options, leaks in [
        ("lendingclub/loans-2007-2011.csv.gz", OPEN_BOOK, LENDINGCLUB),
        ("lendingclub/loans-2018.csv.gz", STATUS, LENDINGCLUB),
        (
            "lendingclub/loans-2019-sampled.csv.gz",
            {"target": "target", "bad": "high_risk"},
            LENDINGCLUB,
        ),
        ("lendingclub/raw/open-loans-2007-2018.csv", OPEN_BOOK, LENDINGCLUB),
        ("lendingclub/raw/percent-strings.csv", OPEN_BOOK, LENDINGCLUB),
        ("auto/ally-2017.csv.gz", {"target": "D", "date": "originationDate"}, ALLY),
        (
            "mortgage/prepayment-flag.xlsx",
            {"target": "default", "date": "start_date"},
            ["Prepayment", "event", "end_date"],
        ),
        ("superlender/loans.csv.gz", {"target": "good_bad_flag", "date": "approveddate"}, []),
        ("german/credit.csv", {"target": "default"}, []),
        ("taiwan/taiwan.csv", {"target": "default_payment_next_month"}, []),
        ("other/hmeq.csv", {"target": "BAD"}, []),
        ("other/give-me-some-credit.csv.gz", {"target": "SeriousDlqin2yrs"}, []),
    ]:
        yield path, LabelledTape(partial(real, path), options, leaks)
    yield "Simulated book", LabelledTape(lambda: simulate_book(10_000).tape, OPEN_BOOK, LENDINGCLUB)
    for product in PRODUCTS:
        made = simulate_product(product, 10_000)
        options = {"target": TARGET, "date": DATE}
        yield f"Simulated {product}", LabelledTape(made.tape.clone, options, list(made.leaks))


def audited(tape: LabelledTape, *, masked: bool) -> tuple[Audit, dict[str, str]]:
    """Return the audit, and the true name of each column that it saw."""
    table, options = tape.read(), tape.options
    names = {name: name for name in table.columns}
    if masked:
        order = np.random.default_rng(0).permutation(table.columns).tolist()
        alias = {name: f"c{place}" for place, name in enumerate(order)}
        table = pl.DataFrame([table.get_column(name).alias(alias[name]) for name in order])
        options = options | {
            key: alias[options[key]] for key in options.keys() & {"target", "date"}
        }
        names = {new: name for name, new in alias.items()}
    settings = AuditSettings(**options)
    loans = loan_book(load_tape(table, settings), settings, strict=False)
    return audit_loans(loans, settings), names


def errors(tape: LabelledTape, audit: Audit, names: dict[str, str]) -> dict[str, list[str]]:
    """List the true leaks left out and used, and the honest columns lost, by their true names."""

    def split(columns: list[str]) -> tuple[list[str], list[str]]:
        true = [names.get(column, column) for column in columns]
        leaks = [name for name in true if any(fnmatchcase(name, each) for each in tape.leaks)]
        return leaks, [name for name in true if name not in leaks]

    found, lost = split(audit.leaks + audit.doubtful)
    return {"found": found, "missed": split(audit.features)[0], "lost": lost}


def row(title: str, tape: LabelledTape) -> list[object]:
    cells: list[object] = [title]
    for masked in (False, True):
        audit, names = audited(tape, masked=masked)
        found, missed, lost = map(len, errors(tape, audit, names).values())
        cells += [found, f"{missed}, and train stops" if audit.impact.unsettled else missed, lost]
    return cells


if __name__ == "__main__":
    counts = ["Found", "Missed", "Honest lost"]
    header = ["Tape", *counts, *(f"Masked: {count.lower()}" for count in counts)]
    print_table(header, (row(title, tape) for title, tape in tapes()))
