"""The saved model: all that it takes to turn a raw loan into a decision."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeAlias, Unpack

import numpy as np
import polars as pl
from pydantic import Field

from obligor.base.arrays import Floats
from obligor.base.cluster import on_cluster
from obligor.base.errors import InputError
from obligor.base.record import Record
from obligor.base.settings.file import resolve
from obligor.base.settings.keywords import ScoreOptions
from obligor.base.settings.option import lists_options
from obligor.base.settings.scoring import ScoreSettings
from obligor.base.settings.tape import ReadingSettings
from obligor.features.directions import Direction
from obligor.lending.policy import Policy
from obligor.loans.curves import Curves
from obligor.loans.outcome import Outcome
from obligor.loans.panel.definition import Panel
from obligor.loans.related.definitions import Related
from obligor.loans.related.scoring import related_batches
from obligor.predictors.chain import Chain
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.reading.ages import model_inputs
from obligor.reading.columns import match_names
from obligor.reading.files.sources import Source, source_files
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.reading.scoring_input import Batch
from obligor.scoring.input_checks import FileCheck, loan_warnings, with_warnings
from obligor.scoring.panel import is_nested, nested_batch, read_panel
from obligor.scoring.profile import Profile

Loans: TypeAlias = Source | Mapping[str, Any] | Sequence[Mapping[str, Any]]


class Model(Record):
    """A tested model, with the rules that read its columns and the policy that acts on it.

    Attributes
    ----------
    rules, optional_rules : TapeRules
        How to read the columns that it needs, and those it uses if they are there.
    outcome : Outcome
        What "default" meant in training.
    test : dict
        Its metrics on the test loans.
    directions : dict of Direction
        The direction that each constrained column is held to, and what its blank means.
    related : Related
        How its summaries of related tables are worked out.
    panel : Panel or None
        If its tape had a row per loan and period: the layout, and the summaries of earlier rows.
    curves : Curves or None
        Default and prepayment by age and term, if the training tape dated its defaults.
    months : tuple of int
        The ages by which it also gives the probability of default: see ``with_months``.

    Examples
    --------
    >>> import obligor
    >>> loans = obligor.simulate(2000)["loan_status", "issue_d", "dti", "fico_range_low"]
    >>> model = obligor.train(loans, target="loan_status", models="scorecard").model
    >>> model.predict({"dti": 12.5, "fico_range_low": 700}).columns[0]
    'default_probability'
    >>> model.predict_proba(loans).shape
    (2000, 2)
    """

    name: str
    predictor: Annotated[LogOddsSum | Chain, Field(discriminator="kind")]
    rules: TapeRules
    optional_rules: TapeRules
    id: str | None
    outcome: Outcome
    policy: Policy
    profile: Profile
    test: dict[str, float]
    directions: dict[str, Direction] = Field(default_factory=dict)
    related: Related = Field(default_factory=Related)
    panel: Panel | None = None
    refitted: bool = False
    simulated: bool = False
    curves: Curves | None = None
    months: tuple[int, ...] = ()

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The tape's columns that the probability depends on."""
        return self.predictor.columns

    @property
    def derived(self) -> dict[str, str]:
        """The definition of each column that is worked out and not read from the tape."""
        related = {name: summary.definition for name, summary in self.related.summaries.items()}
        return related | (self.panel.definitions if self.panel else {})

    @lists_options
    def predict(self, loans: Loans, **options: Unpack[ScoreOptions]) -> pl.DataFrame:
        """Score loans: one row for each, in order, as ``obligor score`` writes them.

        A model of a panel takes each loan's rows, and gives one row for each open loan.

        Parameters
        ----------
        loans : path, frame, dict, list of dicts or dict of lists
            With values as they stand on the tape, or already typed.
        **options
            Those of ``obligor score``, such as ``reasons=True`` and ``unit={"rate": "percent"}``.
        """
        frames = list(self.scores(loans, resolve(ScoreSettings, options)))
        return frames[0] if len(frames) == 1 else pl.concat(frames)

    @lists_options
    def predict_proba(self, loans: Loans, **options: Unpack[ScoreOptions]) -> Floats:
        """Return each loan's probabilities of no default and of default, as scikit-learn does.

        Warnings and ``refer`` decisions are only in what ``predict`` returns.
        """
        default = self.predict(loans, **options)["default_probability"].to_numpy()
        return np.column_stack([1 - default, default])

    def scores(self, source: Any, settings: ScoreSettings) -> Iterator[pl.DataFrame]:
        """Yield the scores a batch at a time, and stop if the file as a whole looks misread."""
        if settings.id is not None:
            yield from self._with_id(settings.id).scores(
                source, settings.model_copy(update={"id": None})
            )
        elif settings.cluster is not None and self.panel is not None:
            raise InputError("A loan's rows may lie in any part of a panel. Remove --cluster.")
        elif settings.cluster is not None:
            local = settings.model_copy(
                update={"cluster": None, "related": _shared(settings.related)}
            )
            yield from on_cluster(_score_part, (self, local), _parts(source), settings.cluster)
        else:
            model = self.with_months(settings.months)
            if settings.cutoff is not None:
                policy = self.policy.with_cutoff(settings.cutoff)
                model = model.model_copy(update={"policy": policy})
            yield from model._local_scores(source, settings)

    def with_months(self, months: Sequence[int]) -> "Model":
        """Return the model that adds ``default_probability_Nm`` for each N to its scores."""
        if not months:
            return self
        if self.panel is not None:
            raise InputError(
                f"This model of a panel gives the chance that {self.outcome.description}. For "
                "another time, train one with that --horizon."
            )
        if self.curves is None:
            raise InputError(
                "This model has no default curve, because its tape did not date its defaults or "
                "an earlier release trained it. Train it again, with --end-date or --default-date."
            )
        if not self.curves.reaches(max(months), self.outcome):
            raise InputError(
                f"The training loans were watched for {self.curves.last_seen} months, which is too "
                f"little to speak for {max(months)}. Ask for fewer months."
            )
        rules, term = self.rules, self.policy.terms.term
        if term is not None and len(self.curves.by_term) > 1 and term.column not in rules.columns:
            added = self.optional_rules.select([term.column])
            rules = rules.model_copy(update={"columns": rules.columns | added.columns})
        return self.model_copy(update={"months": tuple(sorted(set(months))), "rules": rules})

    def _with_id(self, column: str) -> "Model":
        """Return the model that needs ``column`` and copies it out as the id."""
        [known] = match_names([column], self.rules.columns).values() or [column]
        rules = {known: ColumnRule(kind="text")} | self.rules.columns
        return self.model_copy(
            update={"id": known, "rules": self.rules.model_copy(update={"columns": rules})}
        )

    def _local_scores(self, source: Any, settings: ScoreSettings) -> Iterator[pl.DataFrame]:
        check = self.file_check()
        batches: Iterable[Batch] = (
            self.batches(source, settings, settings.related)
            if self.panel is None or is_nested(source)
            else [read_panel(self, source, settings).latest().performing()]
        )
        for batch in batches:
            inputs = model_inputs(batch.table, self.rules, self.columns)
            check.count(batch, inputs)
            scores = self.score_batch(batch, inputs, with_reasons=settings.reasons)
            derived = [name for name in self.derived if settings.summaries and name not in scores]
            yield scores.hstack(list(map(batch.table.get_column, derived)))
        check.conclude()

    def file_check(self) -> FileCheck:
        """Return the check of a whole file. A panel's derived and trending columns are exempt."""
        if self.panel is None:
            return FileCheck(self.profile, self.rules)
        exempt = {*self.panel.definitions, *self.panel.trending}
        read = {name: seen for name, seen in self.profile.columns.items() if name not in exempt}
        return FileCheck(self.profile.model_copy(update={"columns": read}), self.rules)

    def batches(
        self, source: Any, settings: ReadingSettings, related: Mapping[str, Source] | None = None
    ) -> Iterator[Batch]:
        """Read a tape by the model's rules, with the summaries of its ``related`` tables."""
        if self.panel is not None and is_nested(source):
            return iter([nested_batch(self, source, settings)])
        return related_batches(
            source,
            self.rules,
            settings,
            self.optional_rules,
            self.related,
            related or {},
            refers=True,
        )

    def score_batch(
        self, batch: Batch, inputs: pl.DataFrame, *, with_reasons: bool
    ) -> pl.DataFrame:
        """Score loans that have been read."""
        log_odds = self.predictor.log_odds(inputs)
        columns = self.policy.decide(log_odds, batch.table, self.curves).get_columns()
        if self.months and self.curves is not None:
            term = self.policy.terms.months(batch.table)
            columns[1:1] = (
                pl.Series(
                    f"default_probability_{age}m", self.curves.default_within(log_odds, term, age)
                )
                for age in self.months
            )
        columns = with_warnings(columns, loan_warnings(self.profile, self.rules, batch, inputs))
        if with_reasons:
            from obligor.lending.reasons import reasons

            columns += reasons(self.predictor, self.policy, inputs, batch.table).get_columns()
        if self.id is not None and self.id in batch.table.columns:
            taken = any(column.name == self.id for column in columns)
            columns.insert(0, batch.table[self.id].alias("id" if taken else self.id))
        return pl.DataFrame(columns)

    def __repr__(self) -> str:
        return f"<obligor model: {self.name}, {len(self.columns)} columns>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        cutoff = self.policy.cutoff
        facts = {
            "obligor model": self.name + (", trained on simulated loans" * self.simulated),
            "Default means that": self.outcome.description,
            "AUC on the test loans": f"{self.test['auc']:.3f}" if "auc" in self.test else "unknown",
            "Approves below": "no cut-off" if cutoff is None else f"{cutoff:.1%}",
            "Columns": ", ".join(self.columns),
        }
        row = '<tr><th>{}</th><td style="text-align:left">{}</td></tr>'
        rows = "".join(row.format(name, html.escape(fact)) for name, fact in facts.items())
        return f"<table>{rows}</table>"

    def __dir__(self) -> list[str]:
        """List the model's own attributes, and not pydantic's, for tab completion."""
        return sorted(set(super().__dir__()) - set(dir(Record)))


def _parts(source: Any) -> list[Path]:
    """List a tape's files by paths that mean the same on a worker that shares this disk."""
    if not (files := source_files(source)):
        raise InputError(
            "A cluster scores files that its workers can open. Give a folder of parts."
        )
    return [file.absolute() for file in files]


def _shared(related: Mapping[str, Source]) -> dict[str, Source]:
    return {
        name: _parts(table) if source_files(table) else table for name, table in related.items()
    }


def _score_part(job: tuple[Model, ScoreSettings], part: Path) -> pl.DataFrame:
    model, settings = job
    return pl.concat(model.scores(part, settings))
