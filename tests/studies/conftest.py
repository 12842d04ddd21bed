from dataclasses import replace

import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from obligor.evaluation.tuning import Tuned
from obligor.features.selection import ImportanceSelection
from obligor.models.neural.networks import DenseNetwork
from obligor.simulation.book import simulate_book
from obligor.studies.experiment import Experiment
from obligor.studies.study import find_study

CAPS = {"epochs": 1, "n_estimators": 3, "landmarks": 40}


def shortened(pipeline):
    """Return the same steps with one epoch, a small dense network, few trees and no real grid."""
    pipeline = clone(pipeline)
    for _, step in pipeline.steps:
        for name, value in step.get_params().items():
            if cap := CAPS.get(name.rpartition("__")[2]):
                step.set_params(**{name: min(value, cap)})
        if isinstance(step, DenseNetwork):
            step.set_params(widths=(16,), dropout=0.5)
        if isinstance(step, ImportanceSelection):
            step.set_params(estimator=DecisionTreeClassifier(max_depth=6, random_state=0))
    if isinstance(pipeline, Tuned):
        pipeline.space = {name: values[-1:] for name, values in pipeline.space.items()}
    return pipeline


@pytest.fixture(scope="session")
def short_study():
    """Make a study with shorter fits: of all its models or of some, except in some conditions."""

    def make(name, models=None, unchanged=()):
        def shorten(step):
            if not isinstance(step, Experiment):
                return step
            conditions = {
                condition: {
                    model: pipeline if condition in unchanged else shortened(pipeline)
                    for model, pipeline in pipelines.items()
                    if models is None or model in models
                }
                for condition, pipelines in step.conditions.items()
            }
            return replace(step, conditions=conditions)

        def shortening(recipe):
            return lambda setup: map(shorten, recipe(setup))

        study = find_study(name)
        recipes = ("published", "sound", "flaws")
        return replace(study, **{part: shortening(getattr(study, part)) for part in recipes})

    return make


@pytest.fixture(scope="session")
def small_book():
    """A simulated book without most of the bureau's columns, which only make each fit slower."""
    kept = """
        loan_amnt funded_amnt term int_rate installment grade sub_grade emp_length home_ownership
        annual_inc issue_d loan_status purpose addr_state dti delinq_2yrs earliest_cr_line
        fico_range_low fico_range_high inq_last_6mths mths_since_last_delinq open_acc pub_rec
        revol_bal revol_util total_acc pub_rec_bankruptcies out_prncp total_pymnt total_pymnt_inv
        total_rec_prncp total_rec_int total_rec_late_fee recoveries collection_recovery_fee
        last_pymnt_d last_pymnt_amnt last_credit_pull_d last_fico_range_high simulated
    """
    return simulate_book(1_500).tape.select(kept.split())
