"""From a source of loans to a typed table, its rules and its roles."""

from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from obligor.base.errors import InputError, listing
from obligor.base.progress import notice, stage
from obligor.base.settings.tape import DecimalMark, OutcomeSettings
from obligor.loans.parse_rules import learn_rules
from obligor.loans.related.definitions import Related
from obligor.loans.roles import Roles, completed, is_identifier, named_roles, with_loan_id
from obligor.loans.terms import LoanTerms, find_terms
from obligor.reading.columns import find_column, is_unnamed, match_names
from obligor.reading.conditions import rows_meeting
from obligor.reading.files.sources import Source, read_blocks, source_name
from obligor.reading.files.stray import stray_note
from obligor.reading.gathering import Gatherer
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.reading.values.cells import Cells, narrowed
from obligor.reading.values.parsing import Parser

SIMULATION_MARKER = "simulated"
STRAY = "stray line"

_MIN_SHIFTED_CELLS = 3
_MAX_OVERLONG_SHARE = 0.05


@dataclass(frozen=True)
class Tape:
    """A tape as typed columns.

    Attributes
    ----------
    table
        Numbers, dates, categories and text, under the tape's own column names.
    terms
        How to read each loan's amount, yearly rate and term.
    timeline
        The date columns, also of rows that ``--where`` leaves out: they too date the extract.
    rows_read, set_aside
        Rows read are the table's rows plus those set aside, which are counted by reason.
    notes
        What the reader did that a user should know.
    labels, signs
        For each derived column, its plain words, and 1 or -1 if risk should rise or fall with it.
    related, related_samples
        How the summaries of related tables were made, and a sample of each table's columns.
    """

    name: str
    table: pl.DataFrame
    rules: TapeRules
    roles: Roles
    terms: LoanTerms
    timeline: pl.DataFrame
    rows_read: int
    set_aside: dict[str, int]
    notes: list[str]
    labels: dict[str, str] = field(default_factory=dict)
    signs: dict[str, int] = field(default_factory=dict)
    related: Related = field(default_factory=Related)
    related_samples: dict[str, dict[str, pl.Series]] = field(default_factory=dict)

    @property
    def simulated(self) -> bool:
        return bool(match_names([SIMULATION_MARKER], self.table.columns))


def load_tape(
    source: Source,
    settings: OutcomeSettings,
    rules: TapeRules | None = None,
    terms: LoanTerms | None = None,
    *,
    timed: bool = False,
) -> Tape:
    """Read a whole tape. Columns that ``rules`` knows are read by them, and named as in them.

    A tape that is read by another's ``rules`` takes that one's ``terms`` too. If ``timed``, each
    date's time of day comes as a further column.

    >>> loans = pl.DataFrame({"rate": ["13.5%", "9%"], "term": [" 36 months", " 60 months"]})
    >>> load_tape(loans, OutcomeSettings()).table.rows()
    [(0.135, 36), (0.09, 60)]
    """
    with stage("Reading the tape"):
        gatherer, stray, decimal = _gather(source, settings, rules)
        columns = {
            name: cells
            for name, cells in gatherer.columns().items()
            if not is_unnamed(name) or cells.null_count() < len(cells)
        }
        roles = with_loan_id(named_roles(list(columns), settings, rules), columns)
        units = {find_column(name, columns, "--unit"): unit for name, unit in settings.unit.items()}
        learnt = learn_rules(columns, roles, settings, units, rules, decimal, gatherer.places)
        learnt = learnt.model_copy(update={"headers": gatherer.headers})
        learnt = learnt.with_times() if timed else learnt
        parser = Parser(
            learnt, units, learnt.date_order, gatherer.places, file_starts=gatherer.file_starts
        )
        cells: dict[str, Cells] = {name: columns.pop(name) for name in list(columns)}
        table, warnings = _typed_table(parser, cells, ordered=rules is None)
    identifiers = [
        name
        for name, rule in learnt.columns.items()
        if rule.kind == "text"
        and (is_identifier(name, settings) or (is_unnamed(name) and name == table.columns[0]))
    ]
    notes = [*gatherer.notes, *warnings]
    for note in notes:
        notice(note)
    if stray:
        notes.append(stray_note(stray))
    if learnt.date is not None and roles.date is None and roles.period is None:
        notes.append(f"Took {learnt.date!r} for the decision date. --date names another.")
    set_aside = {STRAY: len(stray)} if stray else {}
    rows_read = table.height + len(stray)
    timeline = table.select(pl.selectors.date())
    # A panel needs all its rows to see what became of each, and applies the conditions later.
    for condition in () if settings.period else settings.where:
        table = _filtered(table, condition, set_aside)
    roles = completed(roles, learnt, identifiers)
    if rules is None and terms is None and settings.period is None:
        terms, doubts = find_terms(table, learnt, roles, settings)
        for note in doubts:
            notice(note)
        notes += doubts
    terms = terms or LoanTerms()
    return Tape(
        source_name(source), table, learnt, roles, terms, timeline, rows_read, set_aside, notes
    )


def _gather(
    source: Source, settings: OutcomeSettings, rules: TapeRules | None
) -> tuple[Gatherer, list[str], DecimalMark | None]:
    """Return the cells, the places of the stray lines, and the usual decimal mark."""
    known = rules.columns if rules else {}
    named = [
        name
        for name in (*settings.text, settings.date, settings.default_date, settings.end_date)
        if name
    ]

    def as_written(name: str) -> bool:
        if name in known:
            return known[name].kind == "text"
        return is_identifier(name, settings) or bool(match_names(named, [name]))

    gatherer = Gatherer(known, as_written)
    stray: list[str] = []
    marks: Counter[DecimalMark | None] = Counter()
    quantities: set[str] = set()
    blocks = read_blocks(
        source,
        settings,
        lambda header: {name for name in header if not as_written(name)},
        trained_decimal=rules.decimal if rules else None,
        quantities=quantities,
    )
    # One thread packs a block while the next is read.
    with ThreadPoolExecutor(1) as pool:
        packing = pool.submit(lambda: None)
        for block in blocks:
            packing.result()
            quantities.clear()
            quantities.update(gatherer.quantities)
            packing = pool.submit(gatherer.add, block)
            stray += map(block.place_of_line, block.stray)
            marks[block.decimal] += 1
        packing.result()
    return gatherer, stray, marks.most_common(1)[0][0]


def _typed_table(
    parser: Parser, cells: dict[str, Cells], *, ordered: bool
) -> tuple[pl.DataFrame, list[str]]:
    columns, failures = [], {}
    for values, unreadable in parser.parse(cells):
        rule = parser.rules.columns.get(values.name, ColumnRule(kind="number"))
        if rule.kind == "number":
            values = narrowed(values)
        elif ordered and rule.ordered:
            values = values.cast(pl.Enum(rule.levels), strict=False)
        columns.append(values)
        if unreadable is not None:
            failures[values.name] = pl.DataFrame({"cell": unreadable}).with_row_index().drop_nulls()
    if not columns:
        raise InputError("The tape has no columns. Give a tape with a header and loans.")
    overlong = _overlong_rows([each for each in columns if each.name in parser.rules.columns])
    _check_for_shift(failures, overlong, parser.place)
    notes = [_unreadable_note(name, failed, parser) for name, failed in failures.items()]
    if overlong:
        notes.append(
            f"{parser.place(overlong[0])} has a cell beyond the header's last name. "
            "Check that its fields are not shifted."
        )
    notes += [
        f"{listing(rule.blanks)} in {name!r} is read as a blank."
        for name, rule in parser.rules.columns.items()
        if rule.blanks
    ]
    if sas := [name for name, rule in parser.rules.columns.items() if rule.digits == "sas"]:
        notes.append(f"The numbers in {listing(sas)} are read as days since 1960, as in SAS.")
    return pl.DataFrame(columns), notes


def _unreadable_note(name: str, failed: pl.DataFrame, parser: Parser) -> str:
    row, cell = failed.row(0)
    rule = parser.rules.columns[name]
    kind = f"a {rule.kind}" + (f" in {rule.unit}" if rule.unit else "")
    others = f", as are {failed.height - 1:,} more such cells" if failed.height > 1 else ""
    return (
        f"{parser.place(row)}: {cell[:60]!r} in {name!r} is not {kind}. It is left blank{others}."
    )


def _overlong_rows(columns: list[pl.Series]) -> list[int]:
    """Return the few rows that run past the header, as a spreadsheet saves a row too long."""
    last = columns[-1]
    if not is_unnamed(last.name) or all(is_unnamed(column.name) for column in columns):
        return []
    rows = last.is_not_null().arg_true()
    return rows.to_list() if len(rows) <= max(1, _MAX_OVERLONG_SHARE * len(last)) else []


def _check_for_shift(
    failures: Mapping[str, pl.DataFrame], overlong: list[int], place: Callable[[int], str]
) -> None:
    """Refuse a row with the right number of fields whose values sit in the wrong columns."""
    if not failures:
        return
    rows = pl.concat(failures.values()).group_by("index").agg(pl.col("cell").unique().sort())
    many = pl.col("cell").list.len() >= _MIN_SHIFTED_CELLS
    shifted = rows.filter(many | pl.col("index").is_in(overlong)).sort("index")
    if shifted.height:
        row, cells = shifted.row(0)
        raise InputError(
            f"{place(row)} holds {listing(cells, 3)} where numbers or dates belong, so its fields "
            "seem to be shifted. Correct or remove the row."
        )


def _filtered(table: pl.DataFrame, condition: str, set_aside: dict[str, int]) -> pl.DataFrame:
    met = rows_meeting(condition, table)
    if not met.any():
        raise InputError(
            f"No row meets --where {condition!r}. It sees parsed values: 13.5% is 0.135, and "
            "text must match in letter case."
        )
    if met.all():
        return table
    set_aside[f"does not meet {condition}"] = table.height - int(met.sum())
    return table.filter(met)
