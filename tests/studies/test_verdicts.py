import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from obligor.base.dataset import Dataset
from obligor.evaluation.runs import FoldResult, ModelRun
from obligor.stats.splits import stratified_folds
from obligor.studies.claims import verdict
from obligor.studies.hardship import counts
from obligor.studies.paper import Claim, PaperData
from obligor.studies.study import NAMES, find_study
from obligor.studies.trials import Interval, Trial, difference

THEIRS = PaperData("theirs", loans=1_000, defaults=300, tested_share=0.3)


@pytest.mark.parametrize(
    ("published", "paper_data", "expected"),
    [
        (0.80, THEIRS, "holds"),
        (0.99, THEIRS, "overstated"),
        (0.62, THEIRS, "understated"),
        (0.77, None, "level not testable"),
    ],
)
def test_a_level_is_judged_only_on_the_papers_data(published, paper_data, expected):
    assert verdict(Claim("", "a", published), Interval(0.77, 0.74, 0.80), paper_data) == expected


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(0.01, 0.03, "holds"), (-0.01, 0.03, "no clear lead"), (-0.03, -0.01, "reversed")],
)
def test_a_lead_is_judged_by_its_interval(low, high, expected):
    claim, lead = Claim("", "a", 0.1, rivals=["b"]), Interval((low + high) / 2, low, high)
    assert verdict(claim, lead, THEIRS) == expected
    assert verdict(claim, lead, None) == f"{expected} on this tape"


def test_a_claim_of_no_gain_is_not_contradicted_by_a_tie():
    claim = Claim("", "a", 0.1, rivals=["b"], allows_tie=True)
    assert verdict(claim, Interval(0, -0.01, 0.01), THEIRS) == "not contradicted"
    assert verdict(claim, Interval(-0.02, -0.03, -0.01), THEIRS) == "reversed"


def test_a_published_aucs_error_is_that_of_a_test_set_of_its_size():
    random, outcome = np.random.default_rng(0), np.arange(300) < 90
    shift = np.sqrt(2) * stats.norm.ppf(0.77)
    aucs = [roc_auc_score(outcome, random.normal(shift * outcome)) for _ in range(300)]
    assert THEIRS.sampling_error("auc", 0.77) == pytest.approx(1.96 * np.std(aucs), rel=0.15)


def trial_of(scores, outcome, seed):
    folds = stratified_folds(outcome, 5, seed=seed)
    runs = {
        name: ModelRun([FoldResult(fold.test, score[fold.test]) for fold in folds])
        for name, score in scores.items()
    }
    return Trial("sound", "original", "", Dataset(outcome[:, None], outcome), folds, {}, runs, {})


def test_models_on_the_same_loans_are_compared_in_pairs():
    random, outcome = np.random.default_rng(0), (np.arange(2_000) < 600).astype(np.int8)
    weak = random.normal(outcome)
    scores = {"weak": weak, "strong": weak + 0.1 * outcome}
    trial, other = trial_of(scores, outcome, 0), trial_of(scores, outcome, 1)
    paired = difference((trial, "strong"), (trial, "weak"), "auc")
    apart = difference((trial, "strong"), (other, "weak"), "auc")
    gap = roc_auc_score(outcome, scores["strong"]) - roc_auc_score(outcome, weak)
    assert paired.value == pytest.approx(gap, abs=0.002)
    assert apart.low < 0 < paired.low


def test_the_hardship_papers_chi_squares_follow_from_its_counts():
    levels, terms = counts.level_tests(), counts.printed_terms()
    assert levels["our_chi_square"].to_list() == pytest.approx([7731.01, 6798.208, 3053.48], 1e-3)
    printed = terms.drop_nulls()
    assert printed["chi_square_at_half"].to_list() == pytest.approx(
        printed["paper_chi_square"].to_list(), abs=1e-3
    )
    assert levels["auc_alone"][0] == pytest.approx(0.880, abs=5e-4)


def test_one_of_the_hardship_papers_terms_differs_from_its_base_rate():
    terms = counts.printed_terms()
    assert (terms["p_at_half"] < 0.001).sum() == 33
    assert terms["p_at_base_rate"].min() == pytest.approx(0.0018, abs=1e-4)
    [(term, p)] = terms.filter(terms["fisher_p"] < 0.001)["term", "fisher_p"].rows()
    assert (term, round(p, 5)) == ("dentist", 0.00092)


@pytest.mark.parametrize("name", NAMES)
def test_each_study_is_found_under_its_own_name(name):
    assert find_study(name).name == name
