"""Fit a survival peer on a live book, and write its default probabilities for later loans.

python survival.py cox|survival-boost BOOK LATER MONTH OUT; it prints the seconds of the fit.
"""

import sys
import time

import numpy as np
import pandas as pd

HORIZONS = (12, 24, 36)
NOT_INPUTS = ["id", "opened", "state", "closed", "balance", "net_loss"]


def months(dates):
    dates = pd.to_datetime(dates)
    return 12 * dates.dt.year + dates.dt.month


def matrices(book, later):
    """Return both tables' inputs as clipped, standardised numbers."""
    loans = pd.concat([book, later], ignore_index=True)
    loans["earliest_cr_line"] = months(loans["opened"]) - months(loans["earliest_cr_line"])
    loans["sub_grade"] = loans["sub_grade"].rank(method="dense")
    inputs = pd.get_dummies(loans.drop(columns=NOT_INPUTS), drop_first=True).astype(float)
    known = inputs[: len(book)]
    inputs = inputs.fillna(known.median()).clip(
        known.quantile(0.005), known.quantile(0.995), axis=1
    )
    known = inputs[: len(book)]
    inputs = ((inputs - known.mean()) / known.std()).loc[:, known.std() > 0]
    return inputs[: len(book)], inputs[len(book) :]


def main(peer, book_path, later_path, month, out):
    book, later = pd.read_csv(book_path), pd.read_csv(later_path)
    X, X_later = matrices(book, later)
    end = months(book["closed"].fillna(f"{month}-01"))
    duration = (end - months(book["opened"])).clip(lower=0.5)
    event = book["state"].map({"Current": 0, "Charged Off": 1, "Fully Paid": 2})
    if peer == "cox":
        from lifelines import CoxPHFitter

        started = time.perf_counter()
        model = CoxPHFitter(penalizer=0.01).fit(X.assign(T=duration, E=event == 1), "T", "E")
        seconds = time.perf_counter() - started
        incidence = 1 - model.predict_survival_function(X_later, times=HORIZONS).to_numpy().T
    else:
        from hazardous import SurvivalBoost

        started = time.perf_counter()
        model = SurvivalBoost(show_progressbar=False, random_state=0)
        model.fit(X, pd.DataFrame({"event": event, "duration": duration}))
        seconds = time.perf_counter() - started
        incidence = model.predict_cumulative_incidence(X_later, np.array(HORIZONS))[:, 1]
    np.save(out, incidence)
    print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
