import numpy as np
import pytest
from numpy.testing import assert_allclose
from pydantic import TypeAdapter
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from obligor.base.settings.preparation import PreparationSettings
from obligor.features.collinearity import VifFilter
from obligor.features.columns import ColumnChoice
from obligor.features.engineering import EngineeredFeatures
from obligor.features.images import ImageEncoder
from obligor.features.importance import fitted_importance, permutation_importance
from obligor.features.plan import StepPlan, needed_columns
from obligor.features.preparing import Preparer
from obligor.features.ranking import CompositeRanking
from obligor.features.resampling import Resampler
from obligor.features.screening import Screening
from obligor.features.selection import (
    ImportanceSelection,
    PrincipalComponents,
    RecursiveElimination,
)
from obligor.features.steps import preparation_steps, table_steps
from obligor.models.pipeline import RiskPipeline


# NGrams is absent because scikit-learn has no checks for estimators that take text.
@parametrize_with_checks(
    [
        Preparer(),
        ColumnChoice(),
        EngineeredFeatures(),
        Screening(),
        VifFilter(),
        CompositeRanking(2),
        ImportanceSelection(2, estimator=LogisticRegression()),
        RecursiveElimination(2, estimator=LogisticRegression()),
        PrincipalComponents(2),
        ImageEncoder(),
        Resampler(),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_selections_match_scikit_learn(german_credit):
    X, y = Preparer().fit_transform(german_credit[0]), german_credit[1]
    judge = LogisticRegression()
    once = SelectFromModel(judge, max_features=8, threshold=-np.inf).fit(X, y)
    ours = ImportanceSelection(8, estimator=judge).fit(X, y)
    assert sorted(ours.positions_) == list(once.get_support(indices=True))
    repeated = RFE(judge, n_features_to_select=8, step=3).fit(X, y)
    ours = RecursiveElimination(8, estimator=judge, step=3).fit(X, y)
    assert sorted(ours.positions_) == list(repeated.get_support(indices=True))
    peer = PCA(5, svd_solver="full").fit_transform(X)
    assert_allclose(PrincipalComponents(5).fit_transform(X), peer, atol=1e-8)


def test_by_default_the_table_is_left_alone_and_the_matrix_is_the_preparers():
    assert table_steps(PreparationSettings()) == []
    [(_, preparer)] = preparation_steps(PreparationSettings())
    assert preparer.get_params() == Preparer().get_params()


@pytest.mark.parametrize("select", ["composite", "importance", "elimination", "pca"])
@pytest.mark.parametrize("count", [3, 500])
def test_settings_build_steps_whose_saved_plans_give_the_same_matrix(sample_loans, select, count):
    inputs, y = sample_loans
    settings = PreparationSettings(
        ratios={"burden": ("late", "income")},
        columns=["Burden", "grade", "home", "noise"],
        screen=0.9,
        most_vif=10,
        scale="min-max",
        select=select,
        select_count=count,
    )
    steps = [*table_steps(settings), *preparation_steps(settings), ("model", LogisticRegression())]
    pipeline = RiskPipeline(steps).fit(inputs, y, np.linspace(1, 2, len(y)))
    plans = TypeAdapter(list[StepPlan])
    saved = plans.validate_json(plans.dump_json([step.plan_ for _, step in pipeline.steps_[:-1]]))
    data = inputs[list(needed_columns(saved))]
    for plan in saved:
        data = plan.apply(data)
    assert data.shape[1] == min(count, len(dict(pipeline.steps_)["prepare"].source_columns_))
    assert_allclose(data, pipeline.prepare(inputs))


@pytest.mark.parametrize("column", ["income", "late", "grade", "home"])
@pytest.mark.parametrize("name", ["^x$", "*", ""])
def test_a_columns_name_changes_nothing(sample_loans, column, name):
    inputs, y = sample_loans

    def importances(table):
        steps = [
            *table_steps(PreparationSettings(engineer=True, screen=1, most_vif=10)),
            ("resample", Resampler("smote")),
            ("prepare", Preparer()),
            ("model", LogisticRegression()),
        ]
        pipeline = RiskPipeline(steps).fit(table, y)
        return permutation_importance(pipeline, table, y, repeats=1)["importance"]

    assert_allclose(importances(inputs.rename({column: name})), importances(inputs))


def test_importances_name_the_tables_columns(sample_loans):
    inputs, y = sample_loans
    forest = RandomForestClassifier(30, max_depth=4, random_state=0)
    steps = [("prepare", Preparer()), ("select", CompositeRanking(8)), ("model", forest)]
    pipeline = RiskPipeline(steps).fit(inputs[:1000], y[:1000])
    own = fitted_importance(pipeline.steps_)
    assert own["column"][0] == "income"
    assert ("home=rent", "home") in own["feature", "column"].rows()
    shuffled = permutation_importance(pipeline, inputs[1000:], y[1000:])
    importance = dict(shuffled["column", "importance"].rows())
    assert importance.keys() == set(inputs.columns)
    assert importance["income"] > 0.05 > 2 * abs(importance["noise"])
