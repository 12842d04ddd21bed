"""What a paper says: its data, its figures, its claims, and the flaws in its method."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from obligor.loans.book import LoanBook
from obligor.stats.discrimination import auc_standard_error
from obligor.stats.rates import Z_95

REFERENCE = "no-flaw"

# A printed table: a row for each model, with None where the paper gives no figure.
Figures = Mapping[str, Sequence[float | None]]


@dataclass(frozen=True)
class PaperData:
    """A paper's own data, recognised by its contents.

    Attributes
    ----------
    tested_share : float
        The share of the loans behind each published figure.
    predictors, amount_defaulted : int, optional
        For public data, its width, and the total that one of its columns has among the defaults.
    """

    name: str
    loans: int
    defaults: int
    tested_share: float
    predictors: int | None = None
    amount_defaulted: int | None = None

    def matches(self, loans: LoanBook, predictors: int) -> bool:
        """Tell whether these are the paper's loans, with the paper's columns."""
        bad = loans.defaulted == 1
        if (len(loans), bad.sum()) != (self.loans, self.defaults) or loans.tape.simulated:
            return False
        numbers = (column.to_numpy() for column in loans.table if column.dtype.is_numeric())
        totals = (values[bad].sum(dtype=float) for values in numbers)
        return self.predictors in (None, predictors) and (
            self.amount_defaulted is None or self.amount_defaulted in totals
        )

    def sampling_error(self, metric: str, value: float) -> float:
        """Return half the 95% interval of a published figure, given the size of its test set.

        An AUC's is Hanley and McNeil's (1982). Any other is taken to be a share.

        >>> round(PaperData("German credit", 1000, 300, 0.3).sampling_error("auc", 0.77), 3)
        0.063
        """
        bad = self.defaults * self.tested_share
        good = self.loans * self.tested_share - bad
        if metric == "auc":
            return Z_95 * auc_standard_error(value, bad, good)
        return Z_95 * math.sqrt(value * (1 - value) / (good + bad if metric == "accuracy" else bad))


class PublishedFigure(NamedTuple):
    """A figure in the paper, with the condition of our run that reproduces it."""

    condition: str
    model: str
    metric: str
    value: float
    paper_data: PaperData | None = None


@dataclass(frozen=True)
class Claim:
    """That a model reaches a level or, given ``rivals`` or ``above``, that it does better.

    Attributes
    ----------
    published : float or None
        The paper's level, or its lead over the nearest rival, if it prints one.
    condition, sound, inferred : str
        The published run that is the paper's, the sound run that tests it, and a published run
        with a flaw that is only inferred.
    rivals : sequence of str
        Models of the same run, or ``condition/model`` for those of another.
    sound_rivals : sequence of str
        The rivals under the sound protocol, where they differ.
    allows_tie : bool
        The claim is only that the rivals do no better.
    above : float, optional
        A fixed level to beat, such as chance.
    paper_data : PaperData, optional
        Which of a paper's several data sets the claim is about.
    """

    statement: str
    model: str
    published: float | None
    metric: str = "auc"
    condition: str = "original"
    sound: str | None = None
    inferred: str | None = None
    rivals: Sequence[str] = ()
    above: float | None = None
    sound_rivals: Sequence[str] = ()
    allows_tie: bool = False
    paper_data: PaperData | None = None

    @property
    def is_level(self) -> bool:
        return not self.rivals and self.above is None


@dataclass(frozen=True)
class Flaw:
    """A weakness of the published method, and its remedy.

    Attributes
    ----------
    name : str
        The condition that switches it on.
    basis : {"stated", "inferred", "general"}
        Whether the paper says so itself, its figures or omissions only suggest it, or it is a
        common error that we measure without attributing it to the paper.
    metric, against : str
        The metric that shows its effect, and the sound run that differs only by this flaw.
    shown_in : str, optional
        The title of the exhibit that measures a flaw which needs no run of its own.
    """

    name: str
    basis: Literal["stated", "inferred", "general"]
    description: str
    remedy: str
    metric: str = "auc"
    against: str | None = REFERENCE
    shown_in: str | None = None


@dataclass(frozen=True)
class Paper:
    """A published study. ``merits`` says what it does well, and ``choices`` what it left to us."""

    title: str
    credit: str
    summary: str
    merits: str
    choices: str
    datasets: Sequence[PaperData]
    claims: Sequence[Claim]
    flaws: Sequence[Flaw]
    figures: Sequence[PublishedFigure]


def published_table(
    condition: str,
    metrics: Sequence[str],
    rows: Figures,
    paper_data: PaperData | None = None,
) -> Iterator[PublishedFigure]:
    """List the figures of a printed table whose columns are ``metrics``."""
    for model, values in rows.items():
        for metric, value in zip(metrics, values, strict=True):
            if value is not None:
                yield PublishedFigure(condition, model, metric, value, paper_data)
