"""The paper's revenue sum, and beside it what each model would have earned."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.exhibits import Table
from obligor.base.settings.lending import LendingSettings
from obligor.evaluation.comparison import held_out_ratio
from obligor.lending.cutoff import choose_cutoff
from obligor.lending.profit import loan_money
from obligor.lending.scored import Scored
from obligor.loans.book import LoanBook
from obligor.stats.odds import expit
from obligor.stats.rates import weights_or_ones
from obligor.stats.significance import corrected_mean
from obligor.studies.exhibits.results import each_run
from obligor.studies.p2p_benchmark.paper import FIGURES, REVENUE
from obligor.studies.setup import Setup
from obligor.studies.trials import Trial, Trials

_DEFAULT_LENDING = LendingSettings()


def revenue_sum(accuracies: Mapping[str, float]) -> dict[str, str | float]:
    """Do the paper's sum: the best accuracy less the mean of the others, times its revenue.

    >>> revenue_sum({model: figures[0] for model, figures in FIGURES.items()})["gain"]
    23821260
    """
    best, *others = sorted(accuracies, key=accuracies.__getitem__, reverse=True)
    # The paper works in hundredths of a percent.
    accuracy, mean = round(accuracies[best], 4), round(np.mean([accuracies[m] for m in others]), 4)
    return {
        "best": best,
        "accuracy": accuracy,
        "mean_of_others": mean,
        "gap": accuracy - mean,
        "gap_to_second": accuracy - accuracies[others[0]],
        "revenue": REVENUE,
        "gain": round((accuracy - mean) * REVENUE),
    }


def revenue_table(trials: Trials) -> Table:
    """Do the sum on the paper's accuracies, and on ours under each protocol."""
    ours = (*trials.of("published", "undersampled"), *trials.of("sound", "undersampled"))
    accuracies = {"the paper": {model: figures[0] for model, figures in FIGURES.items()}} | {
        f"ours, {trial.protocol}": {model: trial.metrics(model)["accuracy"] for model in trial.runs}
        for trial in ours
        if len(trial.runs) > 1
    }
    frame = pl.DataFrame({"figures": name} | revenue_sum(each) for name, each in accuracies.items())
    note = (
        "Revenue is the paper's figure for LendingClub in 2021, in US dollars. The gain is that "
        "times the gap, and is not a profit."
    )
    formats = dict.fromkeys(("accuracy", "mean_of_others", "gap", "gap_to_second"), ".2%")
    return Table("revenue", "The paper's revenue sum", frame, note, formats)


def profit_table(setup: Setup, trials: Trials) -> Table:
    """Give each model's profit at its best cut-off, and at the paper's threshold."""
    loans = setup.sound.loans
    money = loan_money(loans, _DEFAULT_LENDING)
    runs = [] if setup.censoring else each_run(trials.of("sound", "tuned"))
    frame = pl.DataFrame([_profit(trial, model, loans, money.profit) for trial, model in runs])
    source = (
        "Realised: cash received less the amount lent."
        if money.realised
        else "Assumed from each loan's terms, since the tape has no final cash flows."
    )
    note = (
        f"{source} A declined loan earns nothing. Each fold's cut-off is the most profitable for "
        "the other folds' loans. Gain is over approving every loan, with its 95% interval. The "
        "paper's balanced threshold declines each loan that is riskier than the average."
    )
    amounts = ",.0f" if "amount" in money.columns else ".4f"
    formats = dict.fromkeys(frame.columns, amounts) | {"approved": ".1%"}
    return Table("profit", "Profit on each loan offered", frame, note, formats)


def _profit(trial: Trial, model: str, loans: LoanBook, profit: Floats) -> dict[str, str | float]:
    probability = expit(trial.runs[model].out_of_fold()[1])
    weights = weights_or_ones(loans.weights, len(loans))

    def on_fold(train: Array, test: Array, risk: Floats) -> Floats:
        others = loans.take(train)
        cutoff = choose_cutoff(
            Scored(others, probability[train]),
            loan_money(others, _DEFAULT_LENDING),
            _DEFAULT_LENDING,
        )
        approved, earned = risk < cutoff, profit[test]
        balanced = risk <= np.average(others.defaulted, weights=others.weights)
        figures = np.array([approved, earned, earned * approved, earned * balanced], float)
        return np.average(figures, axis=1, weights=weights[test])

    results = zip(trial.folds, trial.runs[model].folds, strict=True)
    approved, of_all, chosen, balanced = np.transpose(
        [on_fold(*fold, result.probability) for fold, result in results]
    )
    gain = corrected_mean(chosen - of_all, held_out_ratio(trial.folds))
    return {
        "model": model,
        "approving_all": of_all.mean(),
        "at_balanced_threshold": balanced.mean(),
        "at_chosen_cutoff": chosen.mean(),
        "approved": approved.mean(),
        "gain": gain.value,
        "low": gain.low,
        "high": gain.high,
    }
