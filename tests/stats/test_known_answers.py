"""Figures worked out by other libraries: pauc, riskval, baycomp, statsmodels and SciPy."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sklearn_metrics
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from obligor.stats import significance
from obligor.stats.calibration import shift_to_rate, slope_and_intercept
from obligor.stats.discrimination import Ranking
from obligor.stats.metrics import measure
from obligor.stats.odds import expit, logit
from obligor.stats.rates import rates_by
from obligor.stats.stability import psi

Y = np.array([0, 0, 0, 1, 0, 0, 1, 0, 1, 0, 1, 1])
A = np.array([0.02, 0.05, 0.08, 0.10, 0.10, 0.15, 0.20, 0.30, 0.35, 0.40, 0.60, 0.80])
B = np.array([0.10, 0.04, 0.30, 0.06, 0.20, 0.12, 0.25, 0.08, 0.50, 0.45, 0.30, 0.70])
FOLD_AUCS = np.array(
    [
        [0.712, 0.705, 0.721, 0.698, 0.716],
        [0.704, 0.701, 0.709, 0.696, 0.706],
        [0.690, 0.703, 0.700, 0.685, 0.699],
    ]
)


def near(value):
    return pytest.approx(value, abs=1e-6)


def test_auc_gini_and_ks_with_ties():
    found = measure(Y, A)
    assert (found["auc"], found["gini"], found["ks"]) == near((0.814286, 0.628571, 0.514286))


def test_delong_variance_and_paired_test():
    first, second = Ranking(Y, A), Ranking(Y, B)
    assert first.auc_estimate().standard_error ** 2 == near(0.01680272)
    assert second.auc_estimate().standard_error ** 2 == near(0.03074830)
    assert first.auc_gain(second).p_value == near(0.480008)
    assert first.auc_gain(first).p_value == 1


def test_scaling_the_weights_does_not_narrow_an_interval():
    weights = np.linspace(1, 3, len(Y))
    assert measure(Y, A, 1000 * weights) == pytest.approx(measure(Y, A, weights))
    assert measure(Y, A, np.full(len(Y), 50.0)) == pytest.approx(measure(Y, A))


@pytest.mark.parametrize("weighted", [False, True])
def test_every_metric_agrees_with_scikit_learn(weighted):
    random = np.random.default_rng(0)
    probability = random.uniform(0.02, 0.98, 500).round(2)
    outcome = (random.random(500) < probability).astype(int)
    weights = random.uniform(0.2, 5, 500) if weighted else None
    flagged = probability > 0.5
    oracles = {
        "auc": (sklearn_metrics.roc_auc_score, probability),
        "pr_auc": (sklearn_metrics.average_precision_score, probability),
        "brier": (sklearn_metrics.brier_score_loss, probability),
        "log_loss": (sklearn_metrics.log_loss, probability),
        "accuracy": (sklearn_metrics.accuracy_score, flagged),
        "precision": (sklearn_metrics.precision_score, flagged),
        "recall": (sklearn_metrics.recall_score, flagged),
        "f1": (sklearn_metrics.f1_score, flagged),
        "mcc": (sklearn_metrics.matthews_corrcoef, flagged),
        "kappa": (sklearn_metrics.cohen_kappa_score, flagged),
    }
    found = measure(outcome, probability, weights)
    for name, (oracle, given) in oracles.items():
        assert found[name] == pytest.approx(oracle(outcome, given, sample_weight=weights)), name
    for name, oracle in {
        "specificity": sklearn_metrics.recall_score,
        "npv": sklearn_metrics.precision_score,
    }.items():
        assert found[name] == pytest.approx(
            oracle(outcome, flagged, pos_label=0, sample_weight=weights)
        )


def test_a_thinned_curve_keeps_its_ends_and_the_widest_gap():
    random = np.random.default_rng(1)
    score = random.random(5000)
    ranking = Ranking((random.random(5000) < score).astype(int), score)
    curve = ranking.curve(20)
    assert curve["gap"].max() == pytest.approx(ranking.ks)
    assert (curve["recall"][0], curve["recall"][-1]) == near((0, 1))


def test_corrected_t_friedman_and_wilcoxon_on_five_folds():
    gap = significance.corrected_mean(FOLD_AUCS[0] - FOLD_AUCS[1], 1 / 4)
    assert (gap.statistic, gap.p_value) == near((2.587987, 0.060813))
    assert significance.friedman(FOLD_AUCS.T) == near((8.4, 0.014996))
    assert significance.wilcoxon(FOLD_AUCS[0] - FOLD_AUCS[1]) == near(0.0625)


def test_independent_t_is_scipys_pooled_test():
    from scipy.stats import ttest_ind

    assert significance.independent_t(*FOLD_AUCS[:2]) == near(ttest_ind(*FOLD_AUCS[:2]).pvalue)


def test_holm_agrees_with_statsmodels():
    p_values = np.random.default_rng(2).random(12) ** 3
    assert significance.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_calibration_slope_and_both_intercepts():
    loans, defaults = [400, 300, 200, 100], [6, 9, 16, 22]
    outcome = np.concatenate([np.arange(n) < d for n, d in zip(loans, defaults, strict=True)])
    log_odds = logit(np.repeat([0.01, 0.03, 0.06, 0.15], loans))
    assert slope_and_intercept(outcome, log_odds) == near((1.098760, 0.583964))
    assert shift_to_rate(log_odds, outcome.mean()) == near(0.310453)


def test_a_shift_to_the_true_rate_is_the_prior_correction():
    shift = shift_to_rate(logit([0.5]), 0.1)
    assert expit(logit([0.5, 0.8]) + shift) == near([0.1, 0.307692])


def test_psi_with_and_without_an_empty_bin():
    assert psi([500, 300, 200], [400, 350, 250]) == near(0.041179)
    assert psi([50, 30, 20], [60, 40, 0]) == near(0.777477)


def test_rates_by_group_have_wilson_intervals_and_show_blanks():
    groups = pl.Series("grade", ["b"] * 6 + ["a"] * 4 + [None] * 2)
    table = rates_by(groups, Y)
    assert table.select("grade", "loans", "defaults").rows() == [
        ("a", 4, 2),
        ("b", 6, 1),
        (None, 2, 2),
    ]
    assert table.select("low", "high").row(1) == near(proportion_confint(1, 6, method="wilson"))
