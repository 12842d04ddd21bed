"""What a recipe is made of: descriptions of runs, which ``conduct`` carries out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from obligor.base.dataset import Dataset
from obligor.evaluation.runner import Observer
from obligor.models.pipeline import RiskPipeline
from obligor.stats.splits import Fold
from obligor.studies import observers
from obligor.studies.setup import Setup

Pipelines = dict[str, RiskPipeline]


@dataclass(frozen=True)
class Experiment:
    """Pipelines to fit on the same rows and folds.

    Attributes
    ----------
    about : str
        A sentence for the report.
    conditions : dict
        For each condition's name, its pipelines by their catalogue names. Steps that they have
        in common are fitted once for each fold.
    correct_prior : bool
        False leaves the probabilities as resampling and class weights made them, as papers do.
    stop_on_test : bool
        Let early stopping, or ``ChosenOnTest``, watch the scored rows.
    """

    about: str
    rows: Dataset
    folds: Sequence[Fold]
    conditions: Mapping[str, Pipelines]
    correct_prior: bool = True
    stop_on_test: bool = False
    observe: Observer = observers.training


@dataclass(frozen=True)
class Skipped:
    """A condition that this tape cannot support, and why."""

    condition: str
    reason: str


Step = Experiment | Skipped
Recipe = Callable[[Setup], Iterable[Step]]
