"""Reading a tape for a provision: each loan's risk and state, and which are still on the books."""

import datetime
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.settings.provision import ProvisionSettings
from obligor.loans import timeline
from obligor.loans.arrears import days_past_due, lateness
from obligor.loans.events import Histories, at_extract, read_events
from obligor.loans.extract_date import EventDates
from obligor.loans.statuses import (
    BAD,
    BLANK,
    NOT_LENT,
    NOT_LENT_REASON,
    are_flags,
    statuses,
    was_sold,
)
from obligor.loans.statuses import OPEN as OPEN_STATUS
from obligor.loans.vocabulary import likely_column, mentions, names_role
from obligor.losses.columns import numbers
from obligor.losses.exposure import DAYS, book_balloon, months_paid
from obligor.losses.model import LossModel
from obligor.monitoring.reading import counted_batches, plan_reading
from obligor.provisioning.balances import MIN_LOANS, balance_column, months_since
from obligor.reading.ages import model_inputs
from obligor.reading.columns import find_column, match_names
from obligor.reading.files.sources import Source
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.reading.scoring_input import read_batches
from obligor.reading.values.cells import distinct_values
from obligor.reading.values.levels import BLANKS, level_key
from obligor.scoring.input_checks import FileCheck
from obligor.scoring.model import Model
from obligor.stats.incidence import CENSORED, DEFAULT, OPEN

NO_BALANCE = "defaulted, with no balance shown"

_STAGE = re.compile(r"[^\W\d_]*[\s_-]*0?([123])(\.0+)?[a-c]?")
_NUMBER = r"^\D{0,5}[\d.,'\s]+(e[+-]?\d+)?\D{0,5}$"
# A column of numbers may hold this many words for a blank.
_MAX_WORDS = 10
# The open loans of each batch, and as many others, on which the balances are judged.
_SAMPLE = 2000


class TapeReader:
    """Streams a tape. The extract's date, and so each loan's age, is known only at its end.

    Attributes
    ----------
    columns
        The tape's column for each of ``id``, ``status``, ``balance``, ``days_past_due``, ``stage``
        and ``rate`` that it has.
    balance_by_values
        Whether the column of balances was found by its values, and not by its name.
    date_of_balances
        The date that the balances show, if it is later and only lending dates the tape.
    shows_balloons
        Whether the open loans' balances show balloons.
    set_aside
        The rows that carry nothing, by reason.
    filled_in
        The open loans that lacked each value, for which the usual one stands.
    """

    def __init__(
        self, model: Model, losses: LossModel, source: Source, settings: ProvisionSettings
    ) -> None:
        self._model, self._losses, self._source, self._settings = model, losses, source, settings
        reading = plan_reading(model, source, settings)
        if reading.roles.date is None:
            raise InputError(
                f"A provision needs each loan's age, and the tape has no column "
                f"{model.outcome.date!r}. Name the date on which each loan was made with --date."
            )
        outcome = reading.outcome or model.outcome
        self._outcome = outcome.model_copy(update={"good_so_far": are_flags(outcome.good)})
        found = _own_columns(model, reading.head.columns, settings) | {
            "status": reading.outcome and outcome.target,
            "rate": _present(model.policy.terms.columns.get("rate"), reading.head.columns),
        }
        found["days_past_due"] = found["days_past_due"] or reading.days_past_due
        self.columns = {role: name for role, name in found.items() if name}
        self._reading, self.balance_by_values = reading, False
        # Whatever stops this search is reported when the tape is read for the provision.
        with suppress(InputError):
            if "balance" not in self.columns and (name := self._find_balance()):
                self.columns["balance"], self.balance_by_values = name, True
        self._reading = reading._replace(rules=self._rules(reading.rules))
        self.set_aside: Counter[str] = Counter()
        self.filled_in: Counter[str] = Counter()
        self.latest: datetime.date | None = None
        self.date_of_balances: datetime.date | None = None
        self.shows_balloons = False
        self.shows_arrears = "days_past_due" in self.columns
        self._events = EventDates(reading.roles, self._outcome)
        self._dates, self._signs = np.array([], "datetime64[D]"), 0.0

    @property
    def _money_rule(self) -> ColumnRule:
        saved = self._model.optional_rules.columns | self._model.rules.columns
        amount = saved.get(self._model.policy.terms.amount or "")
        return ColumnRule(kind="number", large=True, size=amount and amount.size)

    def _find_balance(self) -> str | None:
        """Read the tape's unused numbers, and return the column that behaves as a balance."""
        model, reading, terms = self._model, self._reading, self._model.policy.terms
        known = self._rules(reading.rules).columns | model.rules.columns
        head = reading.head
        used = match_names(known, head.columns).values()
        free = [each.name for each in head if each.name not in used and _may_be_numbers(each)]
        if not (free and terms.amount and self._losses.exposure.term):
            return None
        own = (*reading.rules.columns, *terms.columns.values(), self._losses.exposure.instalment)
        rules = {name: rule for name, rule in known.items() if name in (*own, model.rules.date)}
        optional = TapeRules(columns=rules | dict.fromkeys(free, self._money_rule))
        needed = model.rules.model_copy(update={"columns": {}})
        events, samples = EventDates(reading.roles, self._outcome), []
        for batch in read_batches(self._source, needed, self._settings, optional):
            table, status, term, event, _ = self._events_of(batch.table)
            events.add(table, status, term)
            loans = pl.DataFrame(
                {
                    "event": event,
                    "opened": timeline.month_numbers(table[str(reading.roles.date)].to_numpy()),
                    "amount": terms.amounts(table),
                    "rate": terms.yearly_rates(table),
                    "term": term,
                }
            ).with_columns(
                balloon=self._losses.exposure.balloons(terms, table), free=table[free].to_struct()
            )
            samples += [
                self._sampled(loans.filter(rows)) for rows in (event == OPEN, event != OPEN)
            ]
        dates = list(filter(None, [events.extract_date(all_closed=False), self._settings.as_of]))
        if not dates:
            return None
        loans = pl.concat(samples, how="vertical_relaxed")
        values = {name: numbers(loans["free"].struct.unnest(), name) for name in free}
        return balance_column(loans, values, timeline.month_number(max(dates)))

    def _sampled(self, loans: pl.DataFrame) -> pl.DataFrame:
        """Return an even sample, with the usual rate and term for a loan that has none."""
        loans, exposure = loans.gather_every(loans.height // _SAMPLE + 1), self._losses.exposure
        return loans.with_columns(
            rate=exposure.rates(exposure.plausible(loans["rate"].to_numpy())),
            term=exposure.terms(loans["term"].to_numpy()),
        )

    def _rules(self, planned: TapeRules) -> TapeRules:
        kinds = {
            "id": ColumnRule(kind="text"),
            "balance": self._money_rule,
            "days_past_due": ColumnRule(kind="category"),
            "stage": ColumnRule(kind="category"),
        }
        own = {self.columns[role]: rule for role, rule in kinds.items() if role in self.columns}
        return TapeRules(columns=planned.columns | self._model.optional_rules.columns | own)

    @property
    def as_of(self) -> datetime.date:
        """The provision's date. Read the tape first."""
        if (date := self._settings.as_of or self.date_of_balances or self.latest) is None:
            raise InputError("No loan has a date. Check the tape, --date and --where.")
        return date

    @property
    def now(self) -> int:
        """The last month that has passed, at least for the most part."""
        dates = self._dates if len(self._dates) else np.array([self.as_of], "datetime64[D]")
        return round(
            timeline.month_numbers(dates)[0] + timeline.months_observed(dates, self.as_of)[0]
        )

    @property
    def is_rewound(self) -> bool:
        """Whether the tape's balances and arrears are of a later date than the provision."""
        named = self._settings.balance or self._settings.days_past_due
        return not named and (self.latest or self.as_of) > self.as_of + datetime.timedelta(2 * DAYS)

    def batches(self) -> Iterator[pl.DataFrame]:
        """Yield what a provision needs of every loan, open or not."""
        model, start, samples, closures = self._model, 1, [], 0
        share = pl.col("balance").abs() / pl.col("amount")
        owing = (pl.col("event") == OPEN) & (share > 0) & share.is_finite()
        check = FileCheck(model.profile, model.rules)
        for table, _, _ in counted_batches(
            model, self._source, self._settings, self._reading, self.set_aside, check
        ):
            ids = np.arange(start, start := start + table.height)
            batch = pl.DataFrame(
                {
                    "id": table.get_column(self.columns["id"]) if "id" in self.columns else ids,
                    "log_odds": model.predictor.log_odds(
                        model_inputs(table, model.rules, model.columns)
                    ),
                    "amount": model.policy.terms.amounts(table),
                    "rate": model.policy.terms.yearly_rates(table),
                    "balloon": self._losses.exposure.own_balloons(model.policy.terms, table),
                    "lgd": self._losses.lgd.of(table),
                    "stage": own_stages(table, self.columns.get("stage")),
                    **self._states(table),
                }
            )
            samples.append(self._sampled(batch.filter(owing).with_columns(share=share)).drop("id"))
            closures += batch.filter(pl.col("event") != OPEN, pl.col("months").is_not_nan()).height
            yield batch
        check.conclude()
        self.latest = self._events.extract_date(all_closed=False)
        if self.latest and samples:
            self._read_balances(pl.concat(samples), self.latest, closures)

    def _read_balances(self, loans: pl.DataFrame, latest: datetime.date, closures: int) -> None:
        """Take from the open loans' balances their date, if nothing else gives it, and balloons."""
        # Closures and payments go on after lending stops, and so date the tape themselves.
        dated = self._settings.as_of or closures >= MIN_LOANS or (self._dates < latest).all()
        if not dated and (months := months_since(loans, timeline.month_number(latest))):
            # Counting from the next day keeps a month's end at the end of a month.
            later = pl.lit(latest).dt.offset_by("1d").dt.offset_by(f"{months}mo")
            self.date_of_balances = pl.select(later.dt.offset_by("-1d")).item()
        rate, term, opened, days, share, amount = (
            loans[name].to_numpy()
            for name in ("rate", "term", "opened", "days_past_due", "share", "amount")
        )
        paid = months_paid(self.now - opened, days)
        self.shows_balloons = book_balloon(rate, term, paid, share, amount) > 0

    def _events_of(self, table: pl.DataFrame) -> tuple[pl.DataFrame, Array, Floats, Array, Floats]:
        """Return the table with a status, and each loan's status, term, event and months to it."""
        roles, outcome = self._reading.roles, self._outcome
        if "status" in self.columns:
            status = statuses(table.get_column(outcome.target), outcome)
        else:
            defaulted = (
                table.get_column(roles.default_date).is_not_null() if roles.default_date else 0
            )
            status = np.where(defaulted, BAD, np.full(table.height, OPEN_STATUS))
            table = table.with_columns(pl.lit("Current").alias(outcome.target))
        term = self._reading.terms.months(table)
        return table, status, term, *read_events(table, status, roles, outcome, term)

    def _states(self, table: pl.DataFrame) -> dict[str, Array]:
        roles, outcome = self._reading.roles, self._outcome
        table, status, term, event, months = self._events_of(table)
        target = table.get_column(outcome.target)
        dates = table.get_column(str(roles.date)).to_numpy()
        ended = timeline.months_to_end(table, roles)
        self._dates = np.union1d(self._dates, np.unique(dates[~np.isnat(dates)]))
        self._events.add(table, status, term)
        balance = numbers(table, self.columns.get("balance"))
        self._signs += np.nansum(np.sign(balance))
        days = days_past_due(table, outcome.target, self.columns.get("days_past_due"))
        self.shows_arrears |= bool(days.any())
        return {
            "opened": timeline.month_numbers(dates),
            "term": term,
            "balance": balance,
            "days_past_due": np.maximum(days, 0),
            "unread_arrears": _unread_arrears(table, self.columns.get("days_past_due")),
            "status": status.astype(np.int8),
            "event": event,
            "months": months,
            "written_off": _written_off(target),
            "sold": was_sold(target),
            "closed": timeline.month_numbers(dates) + (ended if roles.end_date else np.nan),
            "not_closed": np.isnan(ended) & (roles.end_date is not None),
        }

    def on_the_books(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Keep a batch's open loans and unsettled defaults, in the form of ``OpenLoans``."""
        cells = {column.name: column.to_numpy() for column in batch.drop("id")}
        roles, exposure, now = self._reading.roles, self._losses.exposure, self.now
        dates = np.array([self.as_of, self.latest or self.as_of], "datetime64[D]")
        this_month, last_month = timeline.month_numbers(dates)
        status, term, opened = cells["status"], cells["term"], cells["opened"]
        read = Histories(cells["event"], cells["months"], this_month - opened, term)
        # A profile's derived dates are approximate, but a rewound book has nothing else.
        shown = read.rewound() if self.is_rewound else read
        past = at_extract(shown, roles, self._outcome, rewinds=bool(self._settings.as_of))
        later = self.is_rewound | (
            (past.event == OPEN) & ~read.unresolved & (read.months > past.age)
        )
        defaulted = past.event == DEFAULT
        # An end date beyond the tape's own is a maturity, and does not date a write-off.
        closed_later = defaulted & (cells["closed"] > this_month) & (cells["closed"] <= last_month)
        later |= closed_later
        today = np.maximum(cells["balance"] * (-1 if self._signs < 0 else 1), 0)
        balance = np.where(later & (self.is_rewound | (today == 0)), np.nan, today)
        unknown = np.isnan(balance)
        owes = (today > 0) | (unknown & cells["not_closed"]) | closed_later
        # A flag does not say that a loan is repaid, but its balance or its age may.
        run_off = (balance == 0) | (unknown & (past.age >= term) & (roles.end_date is None))
        kept = np.ones(batch.height, bool)
        for reason, marked in {
            NOT_LENT_REASON: status == NOT_LENT,
            "made after the provision's date": past.age < 0,
            "sold, or ended for an unknown reason": (past.event == CENSORED)
            | (cells["sold"] & ~later),
            "written off": defaulted & ~closed_later & (cells["written_off"] | (today == 0)),
            NO_BALANCE: defaulted & ~owes,
            "repaid": ~defaulted & ((past.event != OPEN) | (self._outcome.good_so_far & run_off)),
            "blank status and no balance": (status == BLANK) & ~defaulted & ~owes,
        }.items():
            self.set_aside[reason] += int(np.sum(kept & marked))
            kept &= ~marked

        days = cells["days_past_due"] * (not self.is_rewound)
        if self.is_rewound or "days_past_due" not in self.columns:
            days = np.where(days > 0, days, np.nan)
        unpaid = DAYS * (past.age - past.months + exposure.missed - 1)
        days = np.where(defaulted & (later | ("days_past_due" not in self.columns)), unpaid, days)
        loans = batch.with_columns(
            opened=np.nan_to_num(opened, nan=now).astype(np.int64),
            balance=balance,
            days_past_due=days,
            defaulted=defaulted,
            stage=cells["stage"] * np.int8(not self.is_rewound),
        ).filter(kept)
        self._check_values(loans, opened[kept])
        return loans

    def _check_values(self, loans: pl.DataFrame, opened: Floats) -> None:
        """Refuse what would give a wrong total, and count the values that are filled in."""
        terms, exposure = self._model.policy.terms, self._losses.exposure
        balance, amount, rate, term = (
            loans[name].to_numpy() for name in ("balance", "amount", "rate", "term")
        )
        if (unknown := np.isnan(balance) & np.isnan(amount)).any():
            raise InputError(
                f"The open loan {loans['id'][int(unknown.argmax())]} has neither a balance nor an "
                "amount lent. Fill one in, or name the column of balances with --balance."
            )
        if 2 * np.isnan(exposure.plausible(rate[rate > 0])).sum() > len(rate):
            raise InputError(
                f"The rates in {self.columns['rate']!r} are read as about {np.nanmedian(rate):.2%} "
                f"a year, and in training were {exposure.rate:.2%}. Write them as they were then."
            )
        if terms.term is not None and len(term) and np.isnan(term).all():
            raise InputError(
                f"A provision needs each loan's term, and {terms.term.column!r} is absent or "
                "blank. Add it."
            )
        unread = int((loans["unread_arrears"] & ~loans["defaulted"]).sum()) * (not self.is_rewound)
        if 2 * unread > loans.height >= MIN_LOANS:
            raise InputError(
                f"Most values of {self.columns['days_past_due']!r} are neither days past due nor "
                "buckets such as Current, 30-59 and 90+. Name another with --days-past-due."
            )
        self.filled_in["days_past_due"] += unread
        lacking = {"date": opened, "balance": balance if "balance" in self.columns else None}
        lacking |= {"rate": rate if terms.rate else None, "term": term if terms.term else None}
        for name, values in lacking.items():
            self.filled_in[name] += 0 if values is None else int(np.isnan(values).sum())


def _may_be_numbers(cells: pl.Series) -> bool:
    if cells.dtype not in (pl.String, pl.Categorical):
        return cells.dtype.is_numeric() or cells.dtype == pl.Null
    words = ~cells.unique().cast(pl.String).str.contains(_NUMBER)
    return words.sum() <= _MAX_WORDS


def _present(name: str | None, header: list[str]) -> str | None:
    return name if name and match_names([name], header) else None


def _own_columns(
    model: Model, header: list[str], settings: ProvisionSettings
) -> dict[str, str | None]:
    free = [name for name in header if name not in model.rules.columns]
    ids = (name for name in header if names_role(name, "id"))
    found = {
        "id": _present(model.id, header) or next(ids, None),
        "balance": likely_column("balance", free),
        "days_past_due": None,
        "stage": likely_column("stage", free),
    }
    for role in found:
        if (name := getattr(settings, role)) is not None:
            found[role] = find_column(name, header, role)
    if found["balance"] in set(model.columns) - {model.policy.terms.amount}:
        raise InputError(
            f"{found['balance']!r} (--balance) is one of the model's inputs, but today's balance "
            "was not known when a loan was made. Train again with --drop for that column."
        )
    return found


def _unread_arrears(table: pl.DataFrame, column: str | None) -> Array:
    if column is None:
        return np.zeros(table.height, bool)
    return np.isnan(lateness(table[column])) & table[column].is_not_null().to_numpy()


def _written_off(target: pl.Series) -> Array:
    distinct, positions = distinct_values(target.cast(pl.String))
    return np.array([mentions(value or "", "written_off") for value in distinct])[positions]


def own_stages(table: pl.DataFrame, column: str | None) -> Array:
    """Return the lender's own stages, with 0 for a blank."""
    if column is None:
        return np.zeros(table.height, np.int8)

    def stage(value: str | None) -> int:
        key = level_key(value or "")
        if found := _STAGE.fullmatch(key):
            return int(found[1])
        if key in BLANKS or key in ("0", "poci"):
            return 3 if key == "poci" else 0
        raise InputError(
            f"{value!r:.60} in {column!r} is not a stage. Write 1, 2 or 3, or leave it blank. If "
            "that column means something else, rename it or name another with --stage."
        )

    distinct, positions = distinct_values(table.get_column(column).cast(pl.String))
    return np.array(list(map(stage, distinct)), np.int8)[positions]
