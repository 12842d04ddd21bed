"""Save a small model of each kind, on simulated loans, under the current format version.

Run it once for each new version. Files of a released version are never written again.
"""

import shutil
import tempfile
from pathlib import Path

import polars as pl

import obligor
from obligor.scoring.model_file import FORMAT_VERSION

COLUMNS = """id issue_d loan_status loan_amnt term int_rate grade emp_title emp_length annual_inc
purpose dti earliest_cr_line fico_range_low mths_since_last_delinq simulated""".split()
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

if __name__ == "__main__":
    folder = Path(__file__).with_name(str(FORMAT_VERSION))
    folder.mkdir()
    tape = obligor.simulate(3000, seed=11)[COLUMNS]
    tape.sample(20, seed=0).write_csv(folder / "simulated-loans.csv")
    expected = []
    for kind, options in KINDS.items():
        with tempfile.TemporaryDirectory() as out:
            result = obligor.train(
                tape, models=kind, champion=kind, effort="quick", out=out, **options
            )
            shutil.copy(Path(out, "model.obligor"), folder / f"{kind}.obligor")
            if kind == "scorecard":
                shutil.copy(Path(out, "obligor.toml"), folder)
        scores = result.model.predict(folder / "simulated-loans.csv")
        expected.append(
            scores.select(
                pl.lit(kind).alias("model"), "default_probability", "points", "grade", "decision"
            )
        )
    pl.concat(expected).write_csv(folder / "expected.csv")
