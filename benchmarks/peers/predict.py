"""Time one contender's predictions on a split that it has been fitted on.

Usage: ``python predict.py CONTENDER SPLIT_FOLDER LOANS``. Every contender gets the same pandas
frames, already in memory. Prints the seconds for one loan (a median) and for LOANS, as JSON.
"""

import json
import pickle
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from fit import TARGET, read

SINGLE_LOANS = 100


def predictor(contender: str, folder: Path) -> Callable[[pd.DataFrame], object]:
    """Load a contender, with all its models in memory."""
    if contender == "optbinning":
        return pickle.loads((folder / "optbinning.pickle").read_bytes()).predict_proba
    if contender.startswith("autogluon"):
        from autogluon.tabular import TabularPredictor

        loaded = TabularPredictor.load(str(folder / contender), verbosity=0)
        loaded.persist()
        return loaded.predict_proba
    import obligor

    return obligor.load(folder / contender / "model.obligor").predict


def seconds(predict: Callable[[pd.DataFrame], object], loans: pd.DataFrame) -> float:
    """Time one call."""
    started = time.perf_counter()
    predict(loans)
    return time.perf_counter() - started


def new_loans(loans: pd.DataFrame, count: int) -> pd.DataFrame:
    """Draw each column on its own, since copies of whole loans would reward skipping repeats."""
    return pd.DataFrame(
        {
            name: column.sample(count, replace=True, random_state=seed, ignore_index=True)
            for seed, (name, column) in enumerate(loans.items())
        }
    )


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    predict, loans = predictor(sys.argv[1], folder), read(folder / "test.csv").drop(columns=TARGET)
    one = statistics.median(seconds(predict, loans.iloc[[row]]) for row in range(SINGLE_LOANS))
    batch = new_loans(loans, int(sys.argv[3]))
    print(json.dumps({"one": one, "batch": seconds(predict, batch)}))
