"""A smooth additive model and a few unlike boosters, weighted on held-out loans."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import polars as pl

from obligor.base.parallel import in_threads
from obligor.base.settings.running import Effort
from obligor.models.additive.base import SumClassifier
from obligor.models.additive.encoding import Encoding
from obligor.models.additive.form import LogOddsSum
from obligor.models.additive.groundwork import lay_groundwork
from obligor.models.additive.joining import joined, leaf_count, trees_of
from obligor.models.additive.ratios import ratio_name
from obligor.models.additive.recipe import members_for
from obligor.models.additive.sample import Sample
from obligor.models.additive.trees import grow
from obligor.models.additive.trials import try_members
from obligor.stats.splits import Fold


class BlendClassifier(SumClassifier):
    """A smooth additive model and a few unlike boosters, with ratios that they discover."""

    def __init__(
        self,
        *,
        effort: Effort = "normal",
        special_codes: Mapping[str, Sequence[float]] | None = None,
        monotone: Mapping[str, str] | None = None,
        text: Sequence[str] = (),
        n_jobs: int | None = 1,
        random_state: int = 0,
    ) -> None:
        self.effort = effort
        self.special_codes = special_codes
        self.monotone = monotone
        self.text = text
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        folds: Sequence[Fold] | None = None,
    ) -> Self:
        """Try the members on ``folds``, then fit those that earned a weight on all the loans."""
        sample = Sample.for_fitting(self, X, y, sample_weight, groups)
        encoding = Encoding(self.special_codes, self.monotone, self.text, self.random_state)
        members = members_for(self.effort, len(sample))
        folds = folds or sample.folds(3 if self.effort == "quick" else 5, self.random_state)
        verdict = try_members(sample, folds, members, encoding, self.n_jobs)
        self.out_of_fold_ = verdict.out_of_fold
        groundwork = lay_groundwork(sample, None, encoding)
        smooth_weight, *weights = verdict.stack.weights.tolist()
        kept = [row for row in zip(members, weights, verdict.rounds, strict=True) if row[1]]
        boosters = [groundwork.booster(member) for member, _, _ in kept]
        tasks = zip(boosters, [rounds for *_, rounds in kept], strict=True)
        list(in_threads(lambda task: grow(*task), tasks, self.n_jobs))
        trees = [trees_of(b, weight) for b, (_, weight, _) in zip(boosters, kept, strict=True)]
        term_weight = smooth_weight + sum(w for member, w, _ in kept if member.on_smooth)
        base_weight = sum(w for member, w, _ in kept if not member.on_smooth)
        smooth = groundwork.smooth
        values = [feature.value for feature in groundwork.loans.features]
        self.sum_ = LogOddsSum(
            intercept=verdict.stack.intercept
            + term_weight * smooth.intercept
            + base_weight * groundwork.base_log_odds,
            terms=tuple(term.rescaled(term_weight) for term in smooth.terms if term_weight),
            trees=joined([tree for grown in trees for tree in grown], values),
        )
        rows = [("smooth", smooth_weight, 0, 0)] if smooth_weight else []
        rows += [
            (m.name, w, len(t), leaf_count(t)) for (m, w, _), t in zip(kept, trees, strict=True)
        ]
        self.members_ = pl.DataFrame(rows, ["member", "weight", "trees", "leaves"], orient="row")
        self.ratios_ = [ratio_name(ratio) for ratio in groundwork.ratios]
        return self
