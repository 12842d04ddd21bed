"""The share of each public tape's own loans that its model refers.

The model is the logistic one, which reads every column that the audit passes, and so has the most
limits to cross. ``OBLIGOR_DATA`` names the folder of public tapes. A run takes about a minute.
"""

import logging
import os
from pathlib import Path
from typing import Any

from harness import print_table

import obligor

TAPES: dict[str, dict[str, Any]] = {
    "lendingclub/loans-2007-2011.csv.gz": {},
    "lendingclub/loans-2018.csv.gz": {"target": "loan_status"},
    "lendingclub/loans-2019-sampled.csv.gz": {"target": "target", "bad": "high_risk"},
    "lendingclub/raw/open-loans-2007-2018.csv": {},
    "lendingclub/raw/percent-strings.csv": {},
    "lendingclub/raw/footer.csv": {"closed_only": True},
    "lendingclub/raw/title-line.csv": {"closed_only": True},
    "german/credit.csv": {"target": "default"},
    "german/german.data": {"target": "column_21", "bad": "2"},
    "taiwan/taiwan.csv": {"target": "default_payment_next_month"},
    "other/hmeq.csv": {"target": "BAD"},
    "other/give-me-some-credit.csv.gz": {"target": "SeriousDlqin2yrs"},
    "auto/ally-2017.csv.gz": {"target": "D", "date": "originationDate"},
    "mortgage/prepayment-flag.xlsx": {"target": "default", "date": "start_date"},
    "superlender/loans.csv.gz": {"target": "good_bad_flag"},
}


def measure(name: str) -> tuple[object, ...]:
    tape = Path(os.environ["OBLIGOR_DATA"]) / name
    model = obligor.train(tape, models="logistic", effort="quick", jobs=1, **TAPES[name]).model
    referred = model.predict(tape)["decision"].eq_missing("refer")
    return (
        f"`{name}`",
        f"{len(referred):,}",
        len(model.columns),
        referred.sum(),
        f"{referred.mean():.2%}",
    )


if __name__ == "__main__":
    logging.getLogger("obligor").setLevel(logging.ERROR)
    print_table(("Tape", "Loans", "Columns", "Referred", "Share"), map(measure, TAPES))
