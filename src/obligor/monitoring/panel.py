"""Monitoring a model of a panel: drift of today's open loans, back-tests of the earlier rows."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from obligor.base.errors import InputError
from obligor.base.settings.monitoring import LaterTapeSettings, MonitorSettings
from obligor.loans.panel.book import OVERLAPPING, one_horizon_apart, remaining_rows, unusable_rows
from obligor.monitoring.outcomes import Observed
from obligor.reading.ages import model_inputs
from obligor.reading.files.sources import Source
from obligor.scoring.model import Model
from obligor.scoring.panel import PanelTape, read_panel
from obligor.stats.odds import expit
from obligor.validation.backtests import Tally

_UNSUITED = ("target", "bad", "good", "date", "default_date", "end_date", "weight", "where")


def observe_panel(
    model: Model, source: Source, settings: MonitorSettings, set_aside: Counter[str]
) -> tuple[pl.DataFrame, Observed]:
    """Return the latest row of each open loan, and the outcomes of the earlier rows."""
    refuse_tape_options(model, settings)
    tape = read_panel(model, source, settings, as_of=settings.as_of)
    latest = tape.latest()
    set_aside.update(latest.loans_not_scored | latest.other_rows)
    return latest.performing().table, _observed(model, tape)


def refuse_tape_options(model: Model, settings: LaterTapeSettings, *others: str) -> None:
    """Refuse the options that describe a tape with one row per loan."""
    saved = model.outcome.as_options()
    for option in (*_UNSUITED, *others):
        if (given := getattr(settings, option, None)) and given != saved.get(option):
            raise InputError(
                f"--{option.replace('_', '-')} does not apply to a model of a panel, which reads "
                "the tape as it read its training tape. Remove it."
            )


def _observed(model: Model, tape: PanelTape) -> Observed:
    rows, states, panel, horizon = tape.rows, tape.states, tape.panel, model.outcome.horizon or 1
    histories = panel.histories(rows, states)
    usable, set_aside = remaining_rows(unusable_rows(rows, states, histories, ()))
    as_of = panel.calendar.date(rows.end)
    if not len(usable):
        return Observed(set_aside, as_of, problem="no row is followed by a later period")
    tested = usable[one_horizon_apart(rows.period[usable], horizon)]
    set_aside[OVERLAPPING] = len(usable) - len(tested)
    inputs = model_inputs(tape.batch(tested).table, model.rules, model.columns)
    histories = histories.take(tested)
    tally = Tally.of_loans(
        histories.defaulted_within(horizon).astype(np.int8), expit(model.predictor.log_odds(inputs))
    )
    tally = replace(tally, maturity=panel.maturity(states.arrears[tested], histories.watched))
    return Observed(set_aside, as_of, tally=tally, so_far=True)
