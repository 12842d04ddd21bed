import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from obligor.base.dataset import Dataset
from obligor.base.errors import InputError
from obligor.models.additive.blend import BlendClassifier
from obligor.models.additive.ensemble.components import fit_components
from obligor.models.additive.ensemble.recipe import recipe_for
from obligor.models.additive.ensemble.stacking import fit_stack
from obligor.models.additive.fitting.encoding import Encoding
from obligor.models.additive.fitting.terms import merged
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.stats.discrimination import auc
from obligor.stats.odds import expit
from obligor.stats.splits import stratified_folds


def quick(**parameters):
    return BlendClassifier(effort="quick", **parameters)


def twins(count, seed=0):
    """Borrowers with four like loans each, whose outcome is the borrower's and otherwise chance."""
    random = np.random.default_rng(seed)
    borrower = np.arange(count) // 4
    matrix = random.normal(size=(count, 6))[borrower] + random.normal(0, 0.03, (count, 6))
    return matrix, (random.random(count) < 0.3)[borrower], borrower


def accounts(count, seed=0):
    """Firms of all sizes, which fail when their cover of interest is in one narrow range."""
    random = np.random.default_rng(seed)
    size = random.lognormal(0, 2, count)
    names = ["sales", "profit", "stock", "interest", "cash", "wages"]
    firms = pl.DataFrame({name: size * random.lognormal(0, 0.3, count) for name in names})
    cover = np.log(firms["profit"] / firms["interest"]).to_numpy()
    truth = np.where(np.abs(cover + 0.1) < 0.08, 1.0, -3.0)
    return firms, random.random(count) < expit(truth), truth


def depth(node):
    if "split_index" not in node:
        return 0
    return 1 + max(depth(node["left_child"]), depth(node["right_child"]))


def test_shuffled_outcomes_score_about_a_half_out_of_fold(mixed_loans):
    reached = []
    for seed in range(4):
        inputs, defaulted, _ = mixed_loans(1200, seed)
        random = np.random.default_rng(seed)
        branch = pl.Series("branch", random.integers(0, 150, 1200)).cast(str)
        shuffled = random.permutation(defaulted)
        reached.append(
            auc(shuffled, quick().fit(inputs.with_columns(branch), shuffled).out_of_fold_)
        )
    assert np.mean(reached) == pytest.approx(0.5, abs=0.025)


def test_the_out_of_fold_auc_holds_on_new_loans(mixed_loans):
    (inputs, defaulted, truth), (new, later, later_truth) = mixed_loans(3000), mixed_loans(6000, 1)
    model = quick(special_codes={"late": (98,)}).fit(inputs, defaulted)
    promised = auc(defaulted, model.out_of_fold_) - auc(defaulted, truth)
    kept = auc(later, model.decision_function(new)) - auc(later, later_truth)
    assert promised == pytest.approx(kept, abs=0.01)


def test_a_fold_is_scored_without_sight_of_its_outcomes(mixed_loans):
    inputs, defaulted, _ = mixed_loans(1500)
    folds = stratified_folds(defaulted, 5)
    first, flipped = folds[0].test, defaulted.copy()
    flipped[first] = 1 - flipped[first]
    model = quick().fit(inputs, flipped, folds=folds)
    assert auc(flipped[first], model.out_of_fold_[first]) < 0.35


def test_neighbours_are_found_unless_groups_keep_them_together():
    matrix, defaulted, borrower = twins(1200)
    apart = quick().fit(matrix, defaulted)
    together = quick().fit(matrix, defaulted, groups=borrower)
    assert apart.members_.sort("weight")["member"][-1] == "neighbours"
    assert auc(defaulted, apart.out_of_fold_) > 0.95
    assert auc(defaulted, together.out_of_fold_) < 0.58


def test_the_sum_keeps_within_its_depth_and_its_budget_of_leaves():
    matrix, defaulted, _ = twins(2000)
    model = BlendClassifier().fit(matrix, defaulted, folds=stratified_folds(defaulted, 2))
    (trees,) = model.sum_.trees
    grown = trees.booster.dump_model()["tree_info"]
    assert max(depth(tree["tree_structure"]) for tree in grown) == 12
    leaves = sum(tree["num_leaves"] for tree in grown)
    assert leaves == model.members_["leaves"].sum() <= 40_000
    assert len(grown) == model.members_["trees"].sum()


def test_threads_change_nothing_and_print_nothing(mixed_loans, capfd):
    inputs, defaulted, _ = mixed_loans(500)
    one, three = (BlendClassifier(n_jobs=jobs).fit(inputs, defaulted) for jobs in (1, 3))
    assert one.sum_ == three.sum_
    assert_array_equal(one.out_of_fold_, three.out_of_fold_)
    assert capfd.readouterr() == ("", "")


def test_merged_terms_give_the_sum_of_the_additive_members(mixed_loans):
    (inputs, defaulted, _), (new, *_) = mixed_loans(1000), mixed_loans(300, seed=1)
    loans = Dataset(inputs, defaulted, np.ones(1000))
    recipe = recipe_for("normal", *inputs.shape)
    components = fit_components(loans, None, Encoding({"late": (98,)}), recipe)
    apart = LogOddsSum(intercept=0, terms=components.smooth.terms + components.linear.terms)
    together = LogOddsSum(intercept=0, terms=merged(apart.terms))
    assert (len(apart.terms), len(together.terms)) == (10, 5)
    assert_allclose(together.log_odds(new), apart.log_odds(new))
    assert together.contributions(new).base == pytest.approx(apart.contributions(new).base)


def test_a_planted_ratio_is_found_and_named():
    (firms, failed, _), (new, later, truth) = accounts(3000), accounts(3000, seed=1)
    model = quick().fit(firms, failed)
    assert model.ratios_[0] in {"profit / interest", "interest / profit"}
    assert len(model.ratios_) <= 2
    assert auc(later, model.decision_function(new)) > auc(later, truth) - 0.025
    assert np.isfinite(model.decision_function(new.with_columns(interest=0, profit=0))).all()


def test_no_ratio_is_kept_where_none_matters():
    firms, *_ = accounts(3000)
    failed = np.random.default_rng(0).random(3000) < expit(np.log(firms["cash"]) / 2 - 2)
    assert quick().fit(firms, failed).ratios_ == []


def test_hundreds_of_useless_columns_get_no_terms():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(1500, 220))
    defaulted = random.random(1500) < expit(matrix[:, 7] - matrix[:, 100] - 1)
    columns = {term.value.columns[0] for term in quick().fit(matrix, defaulted).sum_.terms}
    assert {"x7", "x100"} <= columns
    assert len(columns) < 6


def test_one_borrower_is_refused(mixed_loans):
    inputs, defaulted, _ = mixed_loans(100)
    with pytest.raises(InputError, match="two folds or more"):
        quick().fit(inputs, defaulted, groups=np.zeros(100))


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [([0, 0.1, 0.1], [0.4, 0.6, 0]), ([0.5, 0.1, 0], [0, 0.6, 0]), ([0.6, 0.6, 0], [0, 0.6, 0])],
)
def test_members_that_do_not_earn_their_leaves_are_dropped(sizes, expected):
    random = np.random.default_rng(0)
    members = random.normal(size=(3, 20_000))
    outcome = (random.random(20_000) < expit([0.4, 0.6, 0] @ members - 1)).astype(np.int8)
    loans = Dataset(pl.DataFrame(), outcome, np.ones(20_000))
    stack = fit_stack(members, np.array(sizes), loans, leaf_cost=3.5)
    assert_array_equal(stack.weights == 0, np.array(expected) == 0)
    assert_allclose([stack.intercept, *stack.weights], [-1, *expected], atol=0.06)
