"""The default scorecard against optbinning's, under the same limits on bins and columns.

Both have at most 8 bins of 5% of the loans, and at most 20 columns with an IV of 0.02. Times are
processor seconds for the fit alone; obligor's directions, which all its models share, are timed
apart. It takes under a minute.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import print_table
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from splits import SEEDS, SETS, TARGET, WORK, Split, write_splits
from threadpoolctl import threadpool_limits

from obligor import ScorecardClassifier
from obligor.base.dataset import Dataset
from obligor.base.settings.scorecard import MAX_COLUMNS, MIN_BIN_SHARE
from obligor.base.settings.tape import OutcomeSettings
from obligor.checks.inputs.special_codes import find_special_codes
from obligor.features.binning.binner import MAX_BINS
from obligor.loans.labelling import loan_book
from obligor.loans.tape import load_tape
from obligor.models.additive.fitting.encoding import Encoding
from obligor.models.additive.scorecard.candidates import MIN_IV
from obligor.models.directions import find_directions
from obligor.stats.discrimination import auc


def ours(train: Dataset, test: Dataset, codes: dict) -> tuple[float, ...]:
    """Return the AUC, the number of columns, and the seconds to fit and to find directions."""
    started = time.process_time()
    directions = find_directions(train, {}, Encoding(codes)).by_column
    found = time.process_time()
    card = ScorecardClassifier(special_codes=codes, monotone=directions)
    card.fit(train.inputs, train.outcomes)
    seconds = time.process_time() - found
    reached = auc(test.outcomes, card.decision_function(test.inputs))
    return reached, len(card.binnings_), seconds, found - started


def theirs(train: Dataset, test: Dataset, codes: dict) -> tuple[float, ...]:
    """Return optbinning's AUC, number of columns and seconds."""
    text = ~pl.selectors.numeric()
    frame, later = (part.inputs.with_columns(text.cast(str)).to_pandas() for part in (train, test))
    binning = BinningProcess(
        train.inputs.columns,
        categorical_variables=train.inputs.select(text).columns,
        max_n_bins=MAX_BINS,
        min_bin_size=MIN_BIN_SHARE,
        selection_criteria={"iv": {"min": MIN_IV, "strategy": "highest", "top": MAX_COLUMNS}},
        binning_fit_params={name: {"special_codes": list(own)} for name, own in codes.items()},
    )
    started = time.process_time()
    card = Scorecard(binning, LogisticRegression(max_iter=1000)).fit(frame, train.outcomes)
    seconds = time.process_time() - started
    reached = auc(test.outcomes, card.predict_proba(later)[:, 1])
    return reached, card.binning_process_.get_support().sum(), seconds


def measure(split: Split) -> tuple[float, ...]:
    """Fit both on one split, with the same special codes."""
    settings, columns = OutcomeSettings(target=TARGET), split.columns()
    book = loan_book(load_tape(split.train, settings), settings)
    train = book.dataset(columns)
    test = loan_book(load_tape(split.test, settings, book.tape.rules), settings).dataset(columns)
    numbers = train.inputs.select(pl.selectors.numeric())
    codes = {own.name: tuple(found) for own in numbers if (found := find_special_codes(own))}
    with threadpool_limits(1):
        return *ours(train, test, codes), *theirs(train, test, codes)


def main() -> None:
    """Print a row for each set, and their mean."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK, metavar="DIR")
    parser.add_argument("--purpose", choices=list(SEEDS), default="fresh")
    options = parser.parse_args()
    found = {}
    for name in SETS:
        splits = write_splits(name, options.purpose, options.work.resolve())
        found[name] = np.mean([measure(split) for split in splits], axis=0)
    found["mean"] = np.mean(list(found.values()), axis=0)
    formats = (".4f", ".0f", ".2f", ".2f", ".4f", ".0f", ".2f")
    print_table(
        ["Set", "AUC", "Columns", "Seconds", "Directions", "optbinning", "Columns", "Seconds"],
        ([name, *map(format, row, formats)] for name, row in found.items()),
    )


if __name__ == "__main__":
    main()
