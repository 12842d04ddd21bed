"""What the audit asks of summaries of related tables, beyond what it asks of any column."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from obligor.checks.findings import Finding, doubt, note, warning
from obligor.checks.inputs.protected import protected_traits
from obligor.loans.book import LoanBook
from obligor.loans.related.definitions import RelatedTable
from obligor.loans.related.names import may_change
from obligor.loans.tape import Tape
from obligor.reading.columns import match_names

# The AUC from which a summary that could not be cut in time is doubted. The second is for a
# table of the loan's own payments or states, which mostly exist only after the decision.
_DOUBTED_AUC, _DOUBTED_OWN_AUC = 0.72, 0.58
_MIN_Z = 4.5


def with_summaries(names: Sequence[str], tape: Tape) -> tuple[str, ...]:
    """Replace the name of a related table's column by those of the summaries that use it."""
    found = []
    for name in names:
        derived = [
            summary.name
            for summary in tape.related.summaries.values()
            if match_names([name], summary.measure.columns)
        ]
        found += (
            [name, *derived] if not derived or match_names([name], tape.table.columns) else derived
        )
    return tuple(dict.fromkeys(found))


def summary_traits(tape: Tape) -> dict[str, str]:
    """Return the protected trait of each summary that is made from one."""
    found = {}
    for table in tape.related.tables:
        traits = protected_traits(tape.related_samples[table.name])
        for summary in table.summaries:
            for column in traits.keys() & summary.measure.columns:
                found[summary.name] = traits[column]
    return found


def choice_findings(tape: Tape, candidates: int, chosen: Sequence[str]) -> list[Finding]:
    """Say how many summaries were kept, and then what each is."""
    outcome = (
        f"Of {candidates:,} summaries of the related tables, {len(chosen):,} added to the other "
        "columns on the training folds, and are kept."
    )
    summaries = tape.related.summaries
    kept = [note("summary", name, f"It is {summaries[name].definition}.") for name in chosen]
    return [note("summary", None, outcome), *kept]


def uncut_findings(
    loans: LoanBook, remaining: Mapping[str, pl.Series], leaks: Collection[str]
) -> Iterator[Finding]:
    """Doubt all of a table's summaries that no date protects, if one of them looks like a leak."""
    for table in loans.tape.related.tables:
        uncut = [s.name for s in table.summaries if not s.joined and not table.is_cut(s)]
        if not uncut:
            continue
        names = [name for name in uncut if name in remaining]
        aucs = {name: _clear_auc(remaining[name], loans.defaulted) for name in names}
        best = max(aucs, key=aucs.__getitem__, default=None)
        subject = f"No date shows that these values of {table.name!r} were known at the decision"
        if leaked := [name for name in uncut if name in leaks]:
            evidence = f"{subject}, and {leaked[0]!r} from the same rows is a leak."
        elif best is not None and aucs[best] >= _doubted_from(table, loans):
            evidence = f"{subject}, and {best!r} alone has an AUC of {aucs[best]:.2f}."
        else:
            yield warning(
                "not-checked",
                None,
                f"{table.name!r} cannot be wholly cut in time. None of its summaries predicts "
                "suspiciously well, but confirm that it holds nothing from after the decisions.",
            )
            continue
        yield from (doubt(name, evidence) for name in names)


def _doubted_from(table: RelatedTable, loans: LoanBook) -> float:
    roles = loans.tape.roles
    of_the_loan = table.timing.date is None and table.on != roles.borrower
    serviced = any(map(may_change, [table.name, *table.header]))
    return _DOUBTED_OWN_AUC if of_the_loan and serviced else _DOUBTED_AUC


def _clear_auc(column: pl.Series, defaulted: np.ndarray) -> float:
    """Return a column's AUC in its better direction, or 0.5 if chance could explain it."""
    filled = column.alias("").rank()
    ranks = filled.fill_null((filled.count() + 1) / 2).rank().to_numpy()
    bad = int(defaulted.sum())
    good = len(defaulted) - bad
    if not bad or not good:
        return 0.5
    excess = abs((ranks[defaulted == 1].mean() - (bad + 1) / 2) / good - 0.5)
    error = np.sqrt((bad + good + 1) / (12 * bad * good))
    return 0.5 + float(excess) if excess >= _MIN_Z * error else 0.5
