"""LendingClub's closed 2007-2011 tape as a live book at the end of a past month, with its future.

A default is dated five months after the last payment. An open loan has its scheduled balance and
shows no arrears, and a past default's loss is net of all its recoveries, also the later ones.
"""

import os
from pathlib import Path
from typing import NamedTuple

import polars as pl

COLUMNS = """id term int_rate installment sub_grade emp_length home_ownership annual_inc
verification_status purpose dti delinq_2yrs earliest_cr_line fico_range_low inq_last_6mths
mths_since_last_delinq open_acc pub_rec revol_bal revol_util total_acc opened amount""".split()
OPTIONS = ("--target", "state", "--date", "opened", "--end-date", "closed")


class Rewound(NamedTuple):
    """The ``book`` as it stood, the loans made ``later``, and the ``future`` of both by id."""

    book: pl.DataFrame
    later: pl.DataFrame
    future: pl.DataFrame


def rewind(month: str) -> Rewound:
    """Return the tables for the end of a ``month`` such as 2010-12."""
    path = Path(os.environ["OBLIGOR_DATA"], "lendingclub", "loans-2007-2011.csv.gz")
    extract = pl.lit(f"{month}-01").str.to_date()
    opened, closed, defaulted = pl.col("opened"), pl.col("closed"), pl.col("defaulted")
    loans = pl.read_csv(path, infer_schema_length=None).with_columns(
        opened=pl.col("issue_d").str.to_date(),
        amount="funded_amnt",
        defaulted=pl.col("loan_status").str.contains("Charged Off"),
    )
    last_paid = pl.col("last_pymnt_d").str.to_date(strict=False).fill_null(opened)
    ending = pl.when(defaulted).then(last_paid.dt.offset_by("5mo")).otherwise(last_paid)
    recovered = pl.col("total_rec_prncp") + pl.col("recoveries") - pl.col("collection_recovery_fee")
    loans = loans.with_columns(
        closed=pl.max_horizontal(ending, opened.dt.offset_by("1mo")),
        net_loss=((pl.col("amount") - recovered) * defaulted).round(2),
    )
    monthly, term = 1 + pl.col("int_rate") / 12, pl.col("term")
    # A loan that is open past its term still owes its last instalment.
    to_run = (term - _months(opened, extract)).clip(1)
    balance = pl.col("amount") * (1 - monthly**-to_run) / (1 - monthly**-term)
    ended = closed <= extract
    state = pl.when(defaulted).then(pl.lit("Charged Off")).otherwise(pl.lit("Fully Paid"))
    book = loans.filter(opened <= extract).select(
        *COLUMNS,
        state=pl.when(ended).then(state).otherwise(pl.lit("Current")),
        closed=pl.when(ended).then(closed),
        balance=pl.when(ended).then(0.0).otherwise(balance.round(2)),
        net_loss=pl.when(ended & defaulted).then("net_loss"),
    )
    future = loans.select("id", "defaulted", "net_loss", months=_months(opened, closed))
    return Rewound(book, loans.filter(opened > extract).select(COLUMNS), future)


def _months(start: pl.Expr, end: pl.Expr) -> pl.Expr:
    return 12 * (end.dt.year() - start.dt.year()) + end.dt.month() - start.dt.month()
