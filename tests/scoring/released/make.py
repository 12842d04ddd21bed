"""Save a small model of each kind, on simulated loans, under the current format version.

Run it once for each new version. Files of a released version are never written again.
"""

import shutil
import tempfile
from pathlib import Path

import polars as pl

import obligor
from obligor.scoring.model_file import FORMAT_VERSION
from obligor.simulation.history import simulate_history
from obligor.simulation.live_book import simulate_live_book

COLUMNS = """id issue_d loan_status loan_amnt term int_rate grade emp_title emp_length annual_inc
purpose dti earliest_cr_line fico_range_low mths_since_last_delinq simulated last_pymnt_d
out_prncp total_rec_prncp recoveries collection_recovery_fee""".split()
SMALL = {"n_estimators": 5}
KINDS = {
    "scorecard": {},
    "logistic": {"text": "emp_title"},
    "lightgbm": {},
    "blend": {},
    "forest": {
        "parameters": {"forest": SMALL},
        "prepare": {"engineer": True, "select": "pca", "select_count": 5},
    },
    "gbm": {"parameters": {"gbm": SMALL}},
    "xgboost": {"parameters": {"xgboost": SMALL}},
    "bayes-point": {},
    "svm-rbf": {"parameters": {"svm-rbf": {"most_rows": 100, "landmarks": 20}}},
    "mlp": {"parameters": {"mlp": {"widths": (4,)}}},
    "lstm": {"parameters": {"lstm": {"units": 4}}},
    "cnn-grid": {"parameters": {"cnn-grid": {"filters": (2,), "widths": (4,)}}},
    "cnn-image": {"parameters": {"cnn-image": {"filters": (2, 2, 2, 2), "widths": (4, 4)}}},
    "cnn-1d+tree": {"parameters": {"cnn-1d+tree": {"features__network__filters": (2, 2)}}},
}

SCORES = ("default_probability", "points", "grade", "decision", "expected_loss")


def keep(folder, kind, tape, loans, tables=None, **options):
    """Save a model, and return its scores of the file ``loans`` with its related ``tables``."""
    with tempfile.TemporaryDirectory() as out:
        model = obligor.train(tape, effort="quick", out=out, **options).model
        shutil.copy(Path(out, "model.obligor"), folder / f"{kind}.obligor")
        if kind == "scorecard":
            shutil.copy(Path(out, "obligor.toml"), folder)
    scores = model.predict(loans, related=tables)
    return scores.select(
        pl.lit(kind).alias("model"), pl.selectors.by_name(SCORES, require_all=False)
    )


if __name__ == "__main__":
    folder = Path(__file__).with_name(str(FORMAT_VERSION))
    folder.mkdir()
    tape, loans = obligor.simulate(3000, seed=11)[COLUMNS], folder / "simulated-loans.csv"
    tape.sample(20, seed=0).write_csv(loans)
    expected = [
        keep(folder, kind, tape, loans, models=kind, champion=kind, **options)
        for kind, options in KINDS.items()
    ]

    book = simulate_live_book(3000, seed=11, months=72).tape
    interest = pl.col("amount") * pl.col("interest_rate") / 12
    book, loans = book.with_columns(instalment=interest.round(2)), folder / "simulated-balloon.csv"
    book.sample(20, seed=0).write_csv(loans)
    options = {"target": "status", "date": "opened", "models": "logistic"}
    expected.append(keep(folder, "balloon", book, loans, **options))

    panel, loans = obligor.simulate(1000, seed=11, kind="panel"), folder / "simulated-panel.csv"
    panel.filter(pl.col("loan_id").rank("dense") % 100 == 0).write_csv(loans)
    options = {"period": "month", "default_when": "dpd >= 90", "models": "logistic"}
    expected.append(keep(folder, "panel", panel, loans, **options))

    history, loans = simulate_history(1500, 11), folder / "simulated-related.csv"
    rows, table = history.related["instalments"], folder / "related-instalments.csv"
    history.tape.tail(10).write_csv(loans)
    rows.join(history.tape.tail(10), on="customer_id", how="semi").write_csv(table)
    options = {"target": "defaulted", "related": {"instalments": rows}, "models": "logistic"}
    expected.append(keep(folder, "related", history.tape, loans, {"instalments": table}, **options))
    pl.concat(expected, how="diagonal_relaxed").write_csv(folder / "expected.csv")
