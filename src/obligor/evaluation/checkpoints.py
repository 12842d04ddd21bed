"""Finished folds on disk, so that a stopped run resumes."""

import json
from pathlib import Path

import joblib
import numpy as np
import polars as pl
from sklearn.base import clone

from obligor.base.dataset import Dataset
from obligor.base.outputs import staged_file, to_json
from obligor.base.version import __version__
from obligor.evaluation.runs import FoldResult
from obligor.models.pipeline import RiskPipeline
from obligor.stats.splits import Fold


class Checkpoints:
    """Results filed under a digest of all that made them: rows, fold, pipeline and protocol."""

    def __init__(self, folder: Path, rows: Dataset, protocol: object) -> None:
        X = rows.inputs
        if isinstance(X, pl.DataFrame):
            # A category's inner codes differ from one process to the next.
            text = X.with_columns(pl.selectors.categorical().cast(pl.String))
            X = (str(X.schema), text.hash_rows().to_numpy())
        self._folder = folder
        self._run = _digest(__version__, X, rows.outcomes, rows.weights, rows.groups, protocol)

    def find(self, pipeline: RiskPipeline, fold: Fold) -> FoldResult | None:
        """Return the saved result, if there is one."""
        path = self._path(pipeline, fold)
        if not path.exists():
            return None
        with np.load(path) as saved:
            observed = json.loads(saved["observed"].tobytes())
            return FoldResult(fold.test, saved["log_odds"], float(saved["seconds"]), observed)

    def save(self, pipeline: RiskPipeline, fold: Fold, result: FoldResult) -> None:
        """File a result. What the observer noted must be JSON."""
        observed = np.frombuffer(to_json(result.observed).encode(), np.uint8)
        with staged_file(self._path(pipeline, fold)) as path:
            np.savez(path, log_odds=result.log_odds, seconds=result.seconds, observed=observed)

    def _path(self, pipeline: RiskPipeline, fold: Fold) -> Path:
        return self._folder / f"{_digest(self._run, clone(pipeline), fold.train, fold.test)}.npz"


def _digest(*parts: object) -> str:
    return joblib.hash(parts, hash_name="sha1")
