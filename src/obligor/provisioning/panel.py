"""The expected credit loss of a panel's open loans, from each one's present risk."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.frames import write_table
from obligor.base.progress import stage
from obligor.base.settings.provision import ProvisionSettings
from obligor.loans.arrears import lateness
from obligor.loans.panel.rows import values_at
from obligor.loans.vocabulary import likely_column
from obligor.losses.columns import numbers
from obligor.losses.forecast import interval, stage_conflicts
from obligor.losses.panel import PanelForecaster, PanelLoans, balance_column
from obligor.monitoring.panel import refuse_tape_options
from obligor.monitoring.reading import first_rows
from obligor.provisioning.job import SUMS, Provision, coverage_table
from obligor.provisioning.reading import own_stages
from obligor.reading.ages import model_inputs
from obligor.reading.columns import find_column
from obligor.reading.files.sources import Source, source_name
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.scoring.model import Model
from obligor.scoring.panel import Latest, PanelTape, read_panel
from obligor.stats.odds import expit, scale_odds

_PAYDOWN_PERIODS = 12


def provide_for_panel(
    model: Model, source: Source, settings: ProvisionSettings, loans_file: Path | None = None
) -> Provision:
    """Work out the loss of each loan that is on the books in the panel's last period."""
    panel, losses = model.panel, model.policy.losses
    assert panel is not None and panel.timing is not None and losses is not None
    refuse_tape_options(model, settings, "scenario")
    columns, rules = _columns(model, source, settings)
    with stage("Scoring the tape"):
        tape = read_panel(model, source, settings, rules, settings.as_of)
        latest = tape.latest()
        table = latest.batch.table
        if not table.height:
            raise InputError("The tape has no open loan in its last period. Give today's book.")
        check = model.file_check()
        check.count(latest.batch, model_inputs(table, model.rules, model.columns))
        check.conclude()
        balances = _balances(tape, columns["balance"])
        loans = _open_loans(model, tape, latest, balances, columns)
    ifrs = settings.standard == "ifrs9"
    shows_arrears = "days_past_due" in columns
    view = PanelForecaster(
        panel, losses, tape.rows.end, ifrs, ifrs, settings.stage_ratio, shows_arrears
    )
    forecast = view.forecast(loans)
    rows = forecast.loans.fill_nan(None).with_columns(
        grade=model.policy.grades.ordered(loans.probability), default_probability=loans.probability
    )
    coverage = coverage_table(rows.with_columns(loans=pl.lit(1, pl.Int64)), ("stage", "grade"))
    name = "id" if columns["id"] in rows.columns else columns["id"]
    rows = rows.insert_column(0, table.get_column(columns["id"]).alias(name))
    if loans_file is not None:
        write_table(rows, loans_file)
    exposure, lifetime, provision = rows.select(SUMS).sum().row(0)
    # The level of risk rests on the training loans' defaults, as on a Poisson count.
    lgd = losses.lgd
    error = float(np.hypot(panel.timing.defaults**-0.5, lgd.standard_error / (lgd.mean or 1)))
    luck = np.sqrt(max(forecast.variance, 0)) / lifetime if lifetime else 0
    by_period = np.trim_zeros(forecast.by_month, "b") if lifetime else forecast.by_month[:1]
    ahead = np.arange(len(by_period)) * (panel.calendar.months or 1)
    return Provision(
        model=model,
        tape=source_name(source),
        settings=settings,
        as_of=latest.as_of or panel.calendar.label(tape.rows.end),
        forecaster=view,
        open_loans=rows.height,
        exposure=exposure,
        lifetime_loss=lifetime,
        provision=provision,
        lifetime_loss_interval=interval(lifetime, error),
        provision_interval=interval(provision, error),
        outcome_range=interval(lifetime, min(np.hypot(error, luck), 3)),
        coverage=coverage,
        by_month=pl.DataFrame({"months_ahead": ahead, "loss": by_period}),
        assumptions=_assumptions(view, loans, provision),
        columns=columns,
        set_aside={why: n for why, n in (latest.set_aside | latest.other_rows).items() if n},
        filled_in={"row": int(latest.in_gap.sum())} if latest.in_gap.any() else {},
        owing_nothing=int(np.sum(loans.balance == 0)),
        stage_conflicts=stage_conflicts(loans.stage, loans.defaulted, loans.days_past_due),
        omitted={
            why: (len(owed), float(owed.sum()))
            for why, at in latest.absent.items()
            if len(owed := balances[at][balances[at] > 0])
        },
        rewound=False,
        dated_by_balances=False,
        balance_by_values=False,
        kept_loans=loans_file or rows,
    )


def _columns(
    model: Model, source: Source, settings: ProvisionSettings
) -> tuple[dict[str, str], TapeRules]:
    """Return the tape's column for each role, and the rules of those that the model lacks."""
    panel, header = model.panel, first_rows(source, settings).columns
    assert panel is not None
    found = {
        "id": panel.id,
        "status": model.outcome.target,
        "balance": balance_column(header),
        "days_past_due": panel.arrears and panel.arrears.column,
        "stage": likely_column("stage", header),
    }
    kinds = {"id": "text", "balance": "number", "days_past_due": "category", "stage": "category"}
    for role in kinds:
        if (name := getattr(settings, role)) is not None:
            found[role] = find_column(name, header, f"--{role.replace('_', '-')}")
    if found["balance"] is None:
        raise InputError("A provision needs what each loan owes. Name that column with --balance.")
    columns = {role: name for role, name in found.items() if name}
    rules = {columns[r]: ColumnRule(kind=kind) for r, kind in kinds.items() if r in columns}
    return columns, TapeRules(columns=rules)


def _balances(tape: PanelTape, column: str) -> Floats:
    """Return each row's balance, or for a blank the loan's latest."""
    balances = numbers(tape.rows.table, column)
    # A ledger writes what is owed as negative.
    balances = np.maximum(balances * (-1 if np.nansum(np.sign(balances)) < 0 else 1), 0)
    return values_at(balances, tape.rows.latest(~np.isnan(balances)))


def _open_loans(
    model: Model, tape: PanelTape, latest: Latest, balances: Floats, columns: dict[str, str]
) -> PanelLoans:
    rows, panel, positions, in_default = tape.rows, tape.panel, latest.positions, latest.in_default
    table = rows.table[positions]

    def probability(wanted: Array) -> Floats:
        inputs = model_inputs(tape.batch(wanted).table, model.rules, model.columns)
        return expit(model.predictor.log_odds(inputs))

    balance = balances[positions]
    if (blank := np.isnan(balance)).any():
        raise InputError(
            f"The open loan {table[panel.id][int(blank.argmax())]} has no {columns['balance']!r} "
            "on any row. Fill it in, or name another column with --balance."
        )
    first = rows.first[rows.loan[positions]]
    earlier = np.maximum(rows.before(_PAYDOWN_PERIODS)[positions], first)
    elapsed = rows.period[positions] - rows.period[earlier]
    paydown = np.maximum(balances[earlier] - balance, 0) / np.where(elapsed, elapsed, np.nan)
    # A loan with no past repays the share of its balance that the others typically do.
    shares = (paydown / np.where(balance > 0, balance, np.nan))[~in_default]
    usual = np.nanmedian(shares) if np.isfinite(shares).any() else 0
    arrears = columns.get("days_past_due")
    days = lateness(table[arrears]) if arrears else np.full(table.height, np.nan)
    if panel.arrears is not None and arrears == panel.arrears.column:
        days = panel.arrears.days_past_due(table)
    return PanelLoans(
        probability=probability(positions),
        first_probability=probability(first),
        balance=balance,
        paydown=np.where(np.isnan(paydown), usual * balance, paydown),
        rate=panel.terms.yearly_rates(table),
        days_past_due=days,
        defaulted=in_default,
        stage=own_stages(table, columns.get("stage")),
    )


def _assumptions(view: PanelForecaster, loans: PanelLoans, provision: float) -> pl.DataFrame:
    lgd, span = view.losses.lgd, view.panel.calendar.span
    higher = view.losses.model_copy(
        update={"lgd": lgd.model_copy(update={"mean": lgd.mean + 0.05})}
    )
    riskier = {
        name: scale_odds(getattr(loans, name), np.array(1.1))
        for name in ("probability", "first_probability")
    }
    alternatives = {
        (
            "Default risk",
            "measured",
            "Each loan's present risk, spread in time as for training rows with its arrears",
            "Odds a tenth higher",
        ): (view, replace(loans, **riskier)),
        (
            "Loss given default",
            "measured" if lgd.source else "assumed",
            f"{lgd.mean:.1%}",
            "5 points higher",
        ): (replace(view, losses=higher), loans),
        (
            "Exposure at default",
            "assumed",
            f"Today's balance, repaid at the loan's pace of the last {span(_PAYDOWN_PERIODS)}",
            "Nothing is repaid",
        ): (view, replace(loans, paydown=0 * loans.paydown)),
    }
    rows = []
    for words, (forecaster, changed) in alternatives.items():
        change = float(forecaster.forecast(changed).loans["provision"].sum()) - provision
        rows.append((*words, change, change / (provision or 1)))
    names = ("assumption", "basis", "used", "alternative", "change", "change_share")
    return pl.DataFrame(rows, names, orient="row")
