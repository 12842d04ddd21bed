"""Finding the column that joins a related table to the tape."""

from typing import NamedTuple

import polars as pl

from obligor.base.errors import InputError, listing
from obligor.loans.related.names import suggests
from obligor.loans.related.summaries import key_text
from obligor.loans.tape import Tape
from obligor.reading.columns import match_names, name_words

# A key has at least this many values for each loan, unless it names one row of the table.
MIN_DISTINCT_SHARE = 0.05
_MIN_MATCHED_SHARE = 0.02
_MIN_UNIQUE_SHARE = 0.98
_SAMPLED_LOANS = 20_000


class Link(NamedTuple):
    """A column of the tape, and the column of the table that holds the same values."""

    on: str
    key: str


def named_link(on: str, tape: Tape, table: Tape) -> Link | None:
    """Return the link that ``--on COL`` or ``--on TAPE_COL=TABLE_COL`` names, if both exist."""
    ours, _, theirs = (on, "", on) if "=" not in on or on in tape.table else on.partition("=")
    found = [
        *match_names([ours], tape.table.columns).values(),
        *match_names([theirs], table.table.columns).values(),
    ]
    return Link(*found) if len(found) == 2 else None


def find_links(tape: Tape, table: Tape) -> list[Link]:
    """Return the pairs of identifiers that share values, the one with the fewest values first."""
    ours, theirs = _identifiers(tape), _identifiers(table)
    pairs = [Link(on, key) for on in ours for key in theirs if _may_link(on, key, tape, table)]
    values = {key: key_text(theirs[key].unique()).drop_nulls() for _, key in pairs}
    links = []
    for on, key in pairs:
        own = key_text(ours[on].gather_every(1 + len(ours[on]) // _SAMPLED_LOANS))
        varied = ours[on].n_unique() > max(2, MIN_DISTINCT_SHARE * len(ours[on]))
        matched = own.is_in(values[key].implode()).sum() >= _MIN_MATCHED_SHARE * len(own)
        if matched and (varied or is_unique(theirs[key])):
            links.append(Link(on, key))
    # A table's bare "id" numbers its own rows, which match the loans' numbers by chance.
    links = [link for link in links if name_words(link.key) != ["id"]] or links
    return sorted(links, key=lambda link: (len(values[link.key]), link.key != table.roles.borrower))


def own_link(tape: Tape, table: Tape, join: Link) -> Link | None:
    """Return the pair of loan ids by which a loan's own rows can be told from its history."""
    if join.on == tape.roles.id != tape.roles.borrower and is_unique(tape.table[join.on]):
        return None
    ours, theirs = _identifiers(tape), _identifiers(table)
    loan_ids = [name for name in ours if name != join.on and is_unique(ours[name])]
    if join.on != tape.roles.borrower:
        loan_ids = [name for name in loan_ids if name != tape.roles.borrower]
    pairs = [Link(on, key) for on in loan_ids for key in theirs if key != join.key]
    if not pairs:
        return None
    loans = pl.DataFrame({"key": key_text(tape.table.get_column(join.on))})
    rows = pl.DataFrame({"key": key_text(table.table.get_column(join.key))})

    def evidence(link: Link) -> tuple[int, bool]:
        own = loans.with_columns(id=key_text(ours[link.on]))
        other = rows.with_columns(id=key_text(theirs[link.key]))
        matched = own.join(other, on=["key", "id"], how="semi").height
        return (matched if matched >= _MIN_MATCHED_SHARE * own.height else 0), _same_name(*link)

    found = {link: evidence(link) for link in pairs}
    best = max(found, key=found.__getitem__)
    return best if any(found[best]) else None


def no_link(name: str, tape: Tape, table: Tape, links: list[Link]) -> InputError:
    """Return the error that asks for ``--on``."""
    if links:
        choices = " or ".join(f"--on {on if on == key else f'{on}={key}'}" for on, key in links)
        return InputError(f"The table {name!r} could join the tape in two ways. Pass {choices}.")
    return InputError(
        f"No identifier of the table {name!r} ({listing(table.table.columns)}) shares its values "
        f"with one of {tape.name}. Name the joining column with --on COL, or with "
        "--on TAPE_COL=TABLE_COL if its names differ."
    )


def is_unique(column: pl.Series) -> bool:
    return column.n_unique() >= _MIN_UNIQUE_SHARE * column.count()


def _identifiers(tape: Tape) -> dict[str, pl.Series]:
    return {
        column.name: column
        for column in tape.table
        if column.name in tape.roles.identifiers
        or column.dtype == pl.String
        or (
            suggests(column.name, "key")
            and not suggests(column.name, "amount", "paid", "balance")
            and (column.dtype.is_integer() or column.dtype == pl.Categorical)
        )
    }


def _same_name(first: str, second: str) -> bool:
    return "".join(name_words(first)) == "".join(name_words(second))


def _may_link(on: str, key: str, tape: Tape, table: Tape) -> bool:
    """Serial numbers overlap by chance, so they link only where their names agree."""
    if _same_name(on, key) or (on, key) == (tape.roles.borrower, table.roles.borrower):
        return True
    if (on, key) == (tape.roles.id, table.roles.id) and tape.roles.borrower != on:
        return key != table.roles.borrower
    sample = tape.table.get_column(on).drop_nulls().head(100).alias("").cast(pl.String)
    return bool(sample.str.contains(r"\D").all())
