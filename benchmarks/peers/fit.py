"""Fit one peer on one split, in the peers' own environment.

Usage: ``python fit.py PEER SPLIT_FOLDER``. Writes ``PEER.json`` (seconds to fit and the test
loans' probabilities) into the folder, beside the fitted peer.
"""

import json
import pickle
import sys
import time
from pathlib import Path

import pandas as pd

TARGET = "defaulted"
AUTOGLUON_OPTIONS = {
    "autogluon-default": {},
    "autogluon-best": {
        "presets": "best_quality",
        "time_limit": 180,
        "dynamic_stacking": False,
        "num_stack_levels": 0,
    },
}


def read(path: Path) -> pd.DataFrame:
    """Read a split's file, with only empty cells as blanks."""
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def fit_autogluon(peer: str, train: pd.DataFrame, test: pd.DataFrame, folder: Path) -> dict:
    """Fit one AutoGluon preset."""
    from autogluon.tabular import TabularPredictor

    started = time.perf_counter()
    predictor = TabularPredictor(TARGET, eval_metric="roc_auc", path=folder / peer, verbosity=0)
    predictor.fit(train, **AUTOGLUON_OPTIONS[peer])
    seconds = time.perf_counter() - started
    return {
        "seconds": seconds,
        "models": predictor.model_names(),
        "probability": predictor.predict_proba(test)[1].tolist(),
    }


def fit_optbinning(peer: str, train: pd.DataFrame, test: pd.DataFrame, folder: Path) -> dict:
    """Fit optbinning's scorecard at its defaults."""
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    outcome = train.pop(TARGET)
    categories = [name for name in train if not pd.api.types.is_numeric_dtype(train[name])]
    started = time.perf_counter()
    binning = BinningProcess(list(train.columns), categorical_variables=categories)
    scorecard = Scorecard(binning, LogisticRegression(max_iter=1000)).fit(train, outcome)
    seconds = time.perf_counter() - started
    (folder / f"{peer}.pickle").write_bytes(pickle.dumps(scorecard))
    return {"seconds": seconds, "probability": scorecard.predict_proba(test)[:, 1].tolist()}


if __name__ == "__main__":
    peer, folder = sys.argv[1], Path(sys.argv[2])
    fit = fit_optbinning if peer == "optbinning" else fit_autogluon
    test = read(folder / "test.csv").drop(columns=TARGET)
    result = fit(peer, read(folder / "train.csv"), test, folder)
    (folder / f"{peer}.json").write_text(json.dumps(result))
