"""The audit's own model: what the columns predict together, and which of them carry it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import columns_of
from obligor.base.errors import listing
from obligor.checks.columns import as_numbers
from obligor.checks.findings import Finding, doubt, note, warning
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.names import name_hint
from obligor.checks.leaks.outcomes import comparable, ever_defaulted
from obligor.checks.verdicts import Verdicts
from obligor.loans.book import LoanBook
from obligor.loans.moments import MOMENTS
from obligor.stats.discrimination import auc
from obligor.stats.splits import holdout

KEPT, WITH_LEAKS = "The columns kept", "With the leaks too"
WITH_DOUBTFUL, WITHOUT_DOMINANT = "With the doubtful columns too", "Without the dominant columns"

_MAX_ROWS, _MAX_CELLS, _TEST_SHARE = 12_000, 1_000_000, 0.3
_MAX_REMOVALS, _MAX_PARTNERS, _MAX_NAMED = 8, 4, 8
# A tape of ordinary strength needs few rounds. One that is nearly separable needs more to show it.
_ROUNDS, _MORE_ROUNDS = 30, 60
_BOOSTER = {
    "objective": "binary",
    "learning_rate": 0.2,
    "num_leaves": 8,
    "max_bin": 63,
    "min_data_in_leaf": 10,
    "lambda_l2": 5,
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}
# A level's default rate is pulled towards the overall one as if by this many loans.
_PRIOR_LOANS = 50


@dataclass(frozen=True)
class Impact:
    """What a small booster scores on a random share of the loans, with each set of columns.

    Attributes
    ----------
    aucs : dict
        By set of columns. It is empty when the loans are too few to tell.
    dominant : list of str
        The few features that carry a prediction which is unusually good.
    unsettled : list of str
        Those that make it all but perfect, and that ``--keep`` does not name. Training stops.
    """

    aucs: dict[str, float] = field(default_factory=dict)
    dominant: list[str] = field(default_factory=list)
    unsettled: list[str] = field(default_factory=list)

    @property
    def table(self) -> pl.DataFrame:
        """The ``auc`` of each set of ``columns``. It is empty if there is nothing to compare."""
        rows = list(self.aucs.items()) if len(self.aucs) > 1 else []
        return pl.DataFrame(rows, schema={"columns": pl.String, "auc": pl.Float64}, orient="row")

    def findings(self, doubtful: list[str]) -> Iterator[Finding]:
        """Say what the doubtful columns would add, and what rests on the dominant ones."""
        if doubtful:
            many, gain = len(doubtful) > 1, ""
            if self.aucs:
                gain = (
                    f" A quick model's AUC is {self.aucs[KEPT]:.3f} without "
                    f"{'them' if many else 'it'} and {self.aucs[WITH_DOUBTFUL]:.3f} with."
                )
            yield warning(
                "doubts",
                None,
                f"Left out as doubtful: {listing(doubtful)}.{gain} If you know that "
                f"{'they were' if many else 'it was'} recorded before the decision, add "
                f"--keep {_as_arguments(doubtful)}",
            )
        if self.dominant:
            many = len(self.dominant) > 1
            rests = (
                f"A quick model's AUC of {self.aucs[KEPT]:.3f} rests on {listing(self.dominant)}: "
                f"without {'them' if many else 'it'}, the AUC is {self.aucs[WITHOUT_DOMINANT]:.3f}."
            )
            if self.unsettled:
                names = shlex.join(self.unsettled)
                yield warning(
                    "near-perfect",
                    None,
                    f"{rests} Prediction that is all but perfect nearly always means a leak. To "
                    f"train, --drop each of these that was written after the decision, and --keep "
                    f"each that was known before it: {names}",
                )
            else:
                check = f"Make sure that {'they were' if many else 'it was'} known at the decision."
                yield warning("dominant", None, f"{rests} {check}")


def check_model(
    loans: LoanBook, verdicts: Verdicts, groups: Array | None
) -> tuple[Verdicts, Impact]:
    """Judge the features together, and doubt those that carry them under a name of servicing."""
    defaulted = ever_defaulted(loans)
    names = verdicts.features + verdicts.leaks + verdicts.doubtful
    rows = np.flatnonzero(comparable(loans, defaulted))
    rows = _balanced_sample(rows, defaulted, min(_MAX_ROWS, _MAX_CELLS // loans.table.width))
    fold = holdout(defaulted[rows], _TEST_SHARE, groups=None if groups is None else groups[rows])
    counts = [np.bincount(defaulted[rows[side]], minlength=2) for side in fold]
    if np.min(counts) < th.MIN_PER_CLASS:
        too_few = note("not-checked", None, "The loans are too few to judge the columns together.")
        return replace(verdicts, remarks=[*verdicts.remarks, too_few]), Impact()
    booster = _Booster(loans, names, defaulted, rows[fold.train], rows[fold.test])

    mid_life = MOMENTS[loans.outcome.moment].mid_life
    for _ in range(0 if mid_life else _MAX_REMOVALS):
        if not (doubts := _doubts_by_name(booster, verdicts)):
            break
        verdicts = verdicts.leaving_out(doubts)

    features = verdicts.features
    sets = {KEPT: features}
    if verdicts.leaks:
        sets[WITH_LEAKS] = features + verdicts.leaks
    if verdicts.doubtful:
        sets[WITH_DOUBTFUL] = features + verdicts.doubtful
    dominant = _perfect_predictors(booster, verdicts)
    unsettled = _without(dominant, verdicts.kept)
    if not dominant and booster.auc(features) >= (
        th.STRONG_AUC if verdicts.strong else th.DOMINANT_AUC
    ):
        dominant = _dominant(booster, features)
    if dominant:
        sets[WITHOUT_DOMINANT] = _without(features, dominant)
    aucs = {label: booster.auc(columns) for label, columns in sets.items()}
    return verdicts, Impact(aucs, dominant, unsettled)


def _as_arguments(names: list[str]) -> str:
    if len(names) <= _MAX_NAMED:
        return shlex.join(names)
    return "with their names, or with patterns such as 'PMT*'."


def _doubts_by_name(booster: "_Booster", verdicts: Verdicts) -> list[Finding]:
    area = booster.auc(verdicts.features)
    if area < th.IMPLAUSIBLE_AUC:
        return []
    perfect = _perfect_predictors(booster, verdicts)
    top = perfect or booster.top_columns(verdicts.features)
    evidence = (
        f"Its name suggests a later event, and it is one of the few columns that carry a model "
        f"with an AUC of {area:.3f} ({listing(top)})."
    )
    # Arrears carry an honest behavioural model too, but do not make it perfect.
    allowed = (None,) if perfect else (None, "servicing")
    named = [name for name in top if name_hint(name) not in allowed]
    return [doubt(name, evidence) for name in named if name not in verdicts.kept]


def _dominant(booster: "_Booster", features: list[str]) -> list[str]:
    """Return the columns with most gain, and in a second step any that stand in for them."""
    area, removed = booster.auc(features), booster.top_columns(features)
    rest = _without(features, removed)
    if area - booster.auc(rest) >= th.DOMINANT_LOSS:
        return removed
    return removed + booster.top_columns(rest) if rest and area >= th.IMPLAUSIBLE_AUC else []


def _perfect_predictors(booster: "_Booster", verdicts: Verdicts) -> list[str]:
    """Remove the columns with most gain until the rest fall short of perfect. Return them."""
    overridden = {finding.column for finding in verdicts.remarks if finding.code == "kept"}
    removed: list[str] = []
    for step in range(_MAX_REMOVALS):
        rest = _without(verdicts.features, removed)
        # Once a model is perfect, what is left must be clearly less, or the next fit may be too.
        if booster.auc(rest) < (th.SETTLED_AUC if removed else th.PERFECT_AUC):
            break
        # Where many columns stand in for each other, each step takes more of them.
        top = booster.top_columns(rest, 2 ** max(step - 2, 0))
        if leaks := [name for name in top if name in overridden]:
            removed += leaks
            continue
        # Of two columns that are perfect only together, the leak may be the one with less gain.
        others = _without(booster.top_columns(rest, _MAX_PARTNERS), top) if step == 0 else []
        needed = [n for n in others if booster.auc(_without(rest, [n])) < th.SETTLED_AUC]
        removed += top + needed
    return removed


def _without(names: list[str], removed: list[str]) -> list[str]:
    return [name for name in names if name not in removed]


class _Booster:
    """Fits LightGBM once to each set of columns that it is asked about, on one split."""

    def __init__(
        self, loans: LoanBook, names: list[str], defaulted: Array, train: Array, test: Array
    ) -> None:
        self._train, self._test = defaulted[train], defaulted[test]
        rows = np.r_[train, test]
        dates = None if loans.dates is None else loans.dates[rows]
        self._values = {}
        for name, column in columns_of(loans.table, names).items():
            values = as_numbers(column.gather(rows), dates)
            is_nominal = column.dtype == pl.Categorical
            self._values[name] = _level_rates(values, self._train) if is_nominal else values
        self._fitted = cache(self._fit)

    def auc(self, names: Sequence[str]) -> float:
        """Return the AUC on the test loans."""
        return self._fitted(tuple(names))[0] if names else 0.5

    def top_columns(self, names: Sequence[str], count: int = 1) -> list[str]:
        """Return the ``count`` columns with the most gain, and any with a large share of it."""
        gain = self._fitted(tuple(names))[1]
        count = max(count, np.sum(gain > th.TOP_GAIN_SHARE * gain.sum()))
        return [names[place] for place in np.argsort(-gain, kind="stable")[:count]]

    def _fit(self, names: tuple[str, ...]) -> tuple[float, Array]:
        import lightgbm

        matrix = np.column_stack([self._values[name] for name in names])
        train, test = np.split(matrix, [len(self._train)])
        booster = lightgbm.Booster(_BOOSTER, lightgbm.Dataset(train, self._train, params=_BOOSTER))
        for rounds in (_ROUNDS, _MORE_ROUNDS):
            for _ in range(rounds):
                booster.update()
            area = auc(self._test, np.asarray(booster.predict(test, num_threads=1)))
            if not th.IMPLAUSIBLE_AUC <= area < 0.999:
                break
        return area, booster.feature_importance("gain")


def _balanced_sample(rows: Array, defaulted: Array, count: int) -> Array:
    """Keep up to half of ``count`` from each class. AUC does not depend on their balance."""
    shuffled = np.random.default_rng(0).permutation(rows)
    return np.concatenate([shuffled[defaulted[shuffled] == bad][: count // 2] for bad in (0, 1)])


def _level_rates(codes: Floats, outcome: Array) -> Floats:
    """Replace each level by its default rate in training, and rare ones by the overall rate."""
    level = np.nan_to_num(codes + 1).astype(np.intp)
    seen = np.bincount(level[: len(outcome)], minlength=level.max() + 1)
    excess = np.bincount(level[: len(outcome)], outcome - outcome.mean(), len(seen))
    return np.where(seen >= _PRIOR_LOANS / 5, excess / (seen + _PRIOR_LOANS), 0)[level]
