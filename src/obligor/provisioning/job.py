"""The expected credit loss of a tape's open loans, in memory that does not grow with the tape."""

import datetime
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from obligor.base.errors import InputError, listing
from obligor.base.frames import write_table
from obligor.base.progress import stage
from obligor.base.settings.provision import ProvisionSettings
from obligor.loans.curves import Curves
from obligor.loans.moments import MOMENTS
from obligor.loans.vintages import vintage_labels
from obligor.losses.economy import read_series
from obligor.losses.forecast import Forecaster, OpenLoans, Scenario, interval, stage_conflicts
from obligor.losses.model import LossModel
from obligor.losses.panel import PanelForecaster
from obligor.provisioning.assumptions import assumption_effects
from obligor.provisioning.reading import TapeReader
from obligor.reading.columns import match_names
from obligor.reading.files.sources import Source, source_name
from obligor.scoring.model import Model
from obligor.stats.odds import expit

# The interval and the assumptions' effects are relative, and come from about this many loans.
_SAMPLE = 5000
SUMS = ("exposure", "lifetime_loss", "provision")

Interval = tuple[float, float]


@dataclass(frozen=True, repr=False)
class Provision:
    """The losses still to come on a tape's open loans.

    Attributes
    ----------
    lifetime_loss, provision : float
        Undiscounted over the loans' lives, and as the standard has it. Each has a 95% interval.
    outcome_range : tuple
        The 95% range of the lifetime loss that will be seen, with the luck of single loans in it.
    coverage : polars.DataFrame
        Loans, exposure, loss and provision ``by`` stage, grade and vintage.
    by_month : polars.DataFrame
        The lifetime loss by the month in which the default is expected. Month 0 is today's arrears.
    assumptions : polars.DataFrame
        Each assumption, and the change in the provision under an alternative.
    columns, set_aside, filled_in : dict
        The columns that were read by role, the rows that carry nothing, and the blanks met.
    owing_nothing : int
        The open loans whose balance is 0.
    stage_conflicts : dict
        The loans that the lender's own stage puts lower than their default or arrears would.
    omitted : dict
        The loans that left a panel without closing, by reason: their number and last balances.
    """

    model: Model
    tape: str
    settings: ProvisionSettings
    as_of: datetime.date | str
    forecaster: Forecaster | PanelForecaster
    open_loans: int
    exposure: float
    lifetime_loss: float
    provision: float
    lifetime_loss_interval: Interval
    provision_interval: Interval
    outcome_range: Interval
    coverage: pl.DataFrame
    by_month: pl.DataFrame
    assumptions: pl.DataFrame
    columns: dict[str, str]
    set_aside: dict[str, int]
    filled_in: dict[str, int]
    owing_nothing: int
    stage_conflicts: dict[str, int]
    omitted: dict[str, tuple[int, float]]
    rewound: bool
    dated_by_balances: bool
    balance_by_values: bool
    kept_loans: pl.DataFrame | Path

    def to_dict(self) -> dict[str, Any]:
        """Return what ``results.json`` holds."""
        plain = (
            "tape as_of open_loans exposure lifetime_loss lifetime_loss_interval provision "
            "provision_interval outcome_range columns set_aside filled_in owing_nothing "
            "stage_conflicts omitted"
        )
        return {name: getattr(self, name) for name in plain.split()} | {
            "model": self.model.name,
            "standard": self.settings.standard,
            "scenarios": {each.name: each.weight for each in self.forecaster.scenarios},
            "losses": self.forecaster.losses.to_dict(),
            "coverage": self.coverage.to_dicts(),
            "by_month": self.by_month.to_dicts(),
            "assumptions": self.assumptions.to_dicts(),
        }


def provide(
    model: Model, source: Source, settings: ProvisionSettings, loans_file: Path | None = None
) -> Provision:
    """Work out each open loan's loss. Their rows go to ``loans_file``, or else are kept."""
    curves, losses = _parts_of(model)
    reader = TapeReader(model, losses, source, settings)
    with tempfile.TemporaryDirectory(dir=loans_file and loans_file.parent) as work:
        parts: list[Path] = []
        with stage("Scoring the tape"):
            for batch in reader.batches():
                parts.append(Path(work, f"{len(parts)}.arrow"))
                batch.write_ipc(parts[-1])
        forecaster = _forecaster(curves, losses, reader, settings)
        totals = _Totals(model, forecaster, reader.columns.get("id", "row"))
        rows = totals.rows(reader.on_the_books(pl.read_ipc(part.read_bytes())) for part in parts)
        with stage("Forecasting its losses"):
            kept = loans_file or pl.concat(rows)
            if loans_file is not None:
                write_table(rows, loans_file)
    if not totals.loans:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in (+reader.set_aside).items())
        raise InputError(
            f"The tape has no open loan on {reader.as_of} ({reasons}). Give today's book, or an "
            "earlier date with --as-of."
        )
    exposure, lifetime, provision = totals.groups.select(SUMS).sum().row(0)
    sample = OpenLoans.from_frame(totals.sample)
    errors = forecaster.relative_errors(sample)
    luck = np.sqrt(max(totals.variance, 0)) / lifetime if lifetime else 0
    vintages = vintage_labels(totals.groups["opened"].to_numpy().astype("datetime64[M]"))
    return Provision(
        model=model,
        tape=source_name(source),
        settings=settings,
        as_of=reader.as_of,
        forecaster=forecaster,
        open_loans=totals.loans,
        exposure=exposure,
        lifetime_loss=lifetime,
        provision=provision,
        lifetime_loss_interval=interval(lifetime, errors[0]),
        provision_interval=interval(provision, errors[1]),
        outcome_range=interval(lifetime, min(np.hypot(errors[0], luck), 3)),
        coverage=coverage_table(
            totals.groups.with_columns(vintages), ("stage", "grade", "vintage")
        ),
        by_month=_by_month(totals, forecaster.now),
        assumptions=assumption_effects(forecaster, sample, reader.columns, provision),
        columns=reader.columns,
        set_aside=dict(+reader.set_aside),
        filled_in=dict(+reader.filled_in),
        owing_nothing=totals.owing_nothing,
        stage_conflicts=dict(totals.conflicts),
        omitted={},
        rewound=reader.is_rewound,
        dated_by_balances=reader.date_of_balances is not None,
        balance_by_values=reader.balance_by_values,
        kept_loans=kept,
    )


def _parts_of(model: Model) -> tuple[Curves, LossModel]:
    curves, losses = model.curves, model.policy.losses
    if MOMENTS[model.outcome.moment].mid_life:
        raise InputError(
            "This model speaks only for loans on a hardship plan. For a provision, train one "
            "on the whole book, without --moment."
        )
    if losses is None:
        raise InputError(
            "An earlier release trained this model, so it has no default curves or losses. "
            "Train it again."
        )
    if curves is None or losses.experience is None:
        raise InputError(
            "A provision needs to know when in their lives loans default, and this model's tape "
            "did not show that. Train it again on a tape with its open loans, and with --date and "
            "either --end-date or --default-date."
        )
    if not curves.reaches(curves.last_age, model.outcome) and curves.by_term[0].term:
        raise InputError(
            f"The training loans were watched for {curves.last_seen} months, which is too little "
            "to speak for their whole lives. Train on a tape with older loans."
        )
    return curves, losses


def _forecaster(
    curves: Curves, losses: LossModel, reader: TapeReader, settings: ProvisionSettings
) -> Forecaster:
    ifrs = settings.standard == "ifrs9"
    forecaster = replace(
        Forecaster.of(curves, losses, reader.now),
        staged=ifrs,
        discounted=ifrs,
        stage_ratio=settings.stage_ratio,
        shows_arrears=reader.shows_arrears and not reader.is_rewound,
        shows_balloons=reader.shows_balloons,
    )
    if not settings.scenario:
        return forecaster
    if not forecaster.experience.drivers:
        raise InputError(
            "--scenario needs a model that knows how default moves with the economy. "
            "Train it again with --economy."
        )
    scenarios = [_scenario(forecaster, *each, settings) for each in settings.scenario.items()]
    return replace(forecaster, scenarios=scenarios) if forecaster.scenarios else forecaster


def _scenario(view: Forecaster, file: str, weight: float, settings: ProvisionSettings) -> Scenario:
    paths = {each.name: each for each in read_series(file, settings, "--scenario")}
    drivers = view.scenarios[0].drivers if view.scenarios else ()
    names = match_names((driver.series.name for driver in drivers), paths)
    if absent := [driver.series.name for driver in drivers if driver.series.name not in names]:
        raise InputError(f"{file} (--scenario) lacks the series {listing(absent)}. Add a column.")
    series = (each.series.followed_by(paths[names[each.series.name]], view.now) for each in drivers)
    followed = zip(drivers, series, strict=True)
    return Scenario(file, weight, [old.model_copy(update={"series": new}) for old, new in followed])


class _Totals:
    """Turns batches of open loans into their rows, and keeps the sums and an even sample."""

    def __init__(self, model: Model, forecaster: Forecaster, id_name: str) -> None:
        self._model, self._forecaster, self._id = model, forecaster, id_name
        self.loans, self.owing_nothing, self.variance, self._step = 0, 0, 0.0, 1
        self.by_month = np.zeros(forecaster.curves.last_age + 1)
        self.groups, self.sample = pl.DataFrame(), pl.DataFrame()
        self.conflicts: Counter[str] = Counter()

    def rows(self, batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        empty = True
        for batch in filter(len, batches):
            empty = False
            yield self._add(batch)
        if empty:
            yield pl.DataFrame()

    def _add(self, batch: pl.DataFrame) -> pl.DataFrame:
        loans = OpenLoans.from_frame(batch)
        forecast, probability = self._forecaster.forecast(loans), expit(loans.log_odds)
        self.by_month += forecast.by_month
        self.variance += forecast.variance
        self.owing_nothing += int(np.sum(loans.balance == 0))
        self.conflicts.update(stage_conflicts(loans.stage, loans.defaulted, loans.days_past_due))
        rows = forecast.loans.with_columns(
            grade=self._model.policy.grades.ordered(probability), default_probability=probability
        )
        keys = ("stage", "grade", "opened")
        own = rows.select(
            "stage", "grade", *SUMS, opened=batch["opened"], loans=pl.lit(1, pl.Int64)
        )
        self.groups = pl.concat([self.groups, own.group_by(keys).sum()], how="diagonal")
        numbered = batch.with_row_index("number", self.loans).filter(self._in_sample)
        self.sample, self.loans = pl.concat([self.sample, numbered]), self.loans + batch.height
        while self.sample.height > 2 * _SAMPLE:
            self._step *= 2
            self.sample = self.sample.filter(self._in_sample)
        name = "id" if self._id in rows.columns else self._id
        return rows.fill_nan(None).insert_column(0, batch["id"].alias(name))

    @property
    def _in_sample(self) -> pl.Expr:
        return pl.col("number") % self._step == 0


def coverage_table(groups: pl.DataFrame, keys: tuple[str, ...]) -> pl.DataFrame:
    """Add up the loans, their exposure and their losses by each of the ``keys``."""
    tables = (
        groups.group_by(by)
        .agg(pl.col("loans", *SUMS).sum())
        .sort(by)
        .select(pl.lit(by).alias("by"), pl.col(by).cast(pl.String).alias("group"), "loans", *SUMS)
        for by in keys
    )
    return pl.concat(tables).with_columns(
        coverage=(pl.col("provision") / pl.col("exposure")).fill_nan(None)
    )


def _by_month(totals: _Totals, now: int) -> pl.DataFrame:
    loss = totals.by_month[: np.flatnonzero(totals.by_month).max(initial=0) + 1]
    ahead = np.arange(len(loss))
    month = (now + ahead).astype("datetime64[M]").astype(str)
    return pl.DataFrame({"months_ahead": ahead, "month": month, "loss": loss})
