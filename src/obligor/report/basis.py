"""Saying what a live book's rates are of: the defaults so far, or the whole outcome, projected."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from obligor.base.exhibits import Chart, Table
from obligor.loans.book import LoanBook
from obligor.scoring.model import Model


@dataclass(frozen=True)
class Basis:
    """The words for one kind of rate. Where every outcome is final, there are none."""

    title: str = ""
    headings: Mapping[str, str] = field(default_factory=dict)
    note: str = ""

    def table(self, table: Table, **headings: str) -> Table:
        """Name the basis in a table's title, headings and note."""
        if not self.title:
            return table
        return replace(
            table,
            title=f"{table.title} ({self.title})",
            headings={**self.headings, **headings, **table.headings},
            note=f"{self.note} {table.note}".strip(),
        )

    def chart(self, chart: Chart) -> Chart:
        """Name the basis in a chart's title."""
        return replace(chart, title=f"{chart.title} ({self.title})") if self.title else chart


FINAL = Basis()
SO_FAR = Basis(
    "defaults so far",
    dict.fromkeys(("predicted", "predicted_rate", "predicted_so_far"), "Expected by now")
    | dict.fromkeys(("observed", "observed_rate", "observed_so_far"), "Defaulted so far"),
    "Rates count only the defaults up to the extract. Open loans will add to them.",
)


def so_far(loans: LoanBook) -> Basis:
    """Return the basis of rates that are plain counts."""
    return SO_FAR if loans.is_live else FINAL


def projected(loans: LoanBook) -> Basis:
    """Return the basis of rates that are weighted by ``LoanBook.weights``."""
    if not loans.is_live:
        return FINAL
    outcome = loans.outcome
    span = f"{outcome.months}-{outcome.period_name}" if outcome.months else "lifetime"
    return Basis(
        f"{span}, projected",
        dict.fromkeys(("predicted", "predicted_rate"), f"Predicted, {span}")
        | dict.fromkeys(("observed", "observed_rate"), "Observed, projected")
        | {"default_rate": "Default rate, projected"},
        f"A projected {span} default rate is not defaults over loans: a loan that has not "
        "defaulted is weighted by the share of its risk that it has lived through, so seasoned "
        "loans count most.",
    )


def oldest_age(model: Model) -> int:
    """Return the age up to which a model with no term counts defaults."""
    assert model.curves is not None
    return model.outcome.life or min(model.curves.last_seen, model.curves.last_age)


def learnt_without_term(model: Model) -> bool:
    """Tell whether a saved model's curves come from a live book that gave no term."""
    curves = model.curves
    return model.outcome.window == "live" and curves is not None and curves.by_term[0].term is None
