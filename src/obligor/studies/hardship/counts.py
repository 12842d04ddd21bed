"""The counts that the paper prints, tested again. Nothing here depends on the tape."""

import numpy as np
import polars as pl
from scipy.stats import fisher_exact

from obligor.base.exhibits import Section, Table
from obligor.features.screening import chi_square
from obligor.features.text import term_tests
from obligor.stats.discrimination import auc
from obligor.studies.hardship.paper import MAIN_FIGURES

REPAID, DEFAULTED = 9_362, 5_993
TERM_LEVEL = 0.001
_EMPLOYMENT_CHI2 = 47_128.645

# Repaid/defaulted loans at each level, and the chi-square that the paper gives.
_LEVELS = {
    "plan type": ("6721/236 1997/3301 5/1581 519/850 100/5 10/10 10/10", 7731.01),
    "deferral": ("12/10 10/10 6381/231 2612/5733 349/9", 6798.208),
    "reason": ("5480/1003 1231/1447 1029/790 554/1158 369/839 587/482 42/143 49/126 21/5", 3053.48),
}
_TERMS = """
    manager 1444/840 director 343/199 engineer 199/101 owner 339/210 attendant 40/9
    assistant 316/216 sales 393/283 lead 101/50 office 134/74 dentist 19/1 ceo 49/17 process 23/3
    server 71/32 technician 179/113 therapist 60/25 stylist 32/8 practice 13/0 senior 199/131
    specialist 225/153 supervisor 215/146 coordinator 148/92 dental 44/16 cashier 28/7
    banquet 18/2 agent 76/38 pilot 17/2 clinical 38/13 corporate 12/0 service 188/127
    registered 114/68 tech 138/87 electrician 35/12 mechanic 65/32
""".split()
_TERM_CHI2 = {"manager": 159.727, "director": 38.258, "engineer": 32.013, "mechanic": 11.227}


def _pairs(cells: list[str]) -> np.ndarray:
    return np.array([cell.split("/") for cell in cells], int).T


def level_tests() -> pl.DataFrame:
    """Test each category whose counts the paper gives, and see how well it ranks loans alone."""
    rows = []
    for name, (cells, printed) in _LEVELS.items():
        good, bad = _pairs(cells.split())
        outcome, risk = np.repeat([0, 1], len(good)), np.tile(bad / (good + bad), 2)
        rows.append(
            {
                "column": name,
                "paper_chi_square": printed,
                "our_chi_square": chi_square(good, bad).statistic,
                "auc_alone": auc(outcome, risk, np.r_[good, bad]),
            }
        )
    return pl.DataFrame(rows)


def printed_terms() -> pl.DataFrame:
    """Test the paper's 33 terms against its null of 50:50, and against its own base rate."""
    good, bad = _pairs(_TERMS[1::2])
    counts = pl.DataFrame({"term": _TERMS[::2], "good": good, "bad": bad})
    even = term_tests(counts, REPAID, DEFAULTED, "even", TERM_LEVEL).select(
        "term",
        repaid="good",
        defaulted="bad",
        paper_chi_square=pl.col("term").replace_strict(_TERM_CHI2, default=None),
        chi_square_at_half="chi2",
        p_at_half="chi2_p",
    )
    fair = term_tests(counts, REPAID, DEFAULTED).select(
        "term", chi_square_at_base_rate="chi2", p_at_base_rate="chi2_p"
    )
    fisher = [
        fisher_exact([[repaid, defaulted], [REPAID - repaid, DEFAULTED - defaulted]]).pvalue
        for repaid, defaulted in even["repaid", "defaulted"].rows()
    ]
    return even.join(fair, "term", maintain_order="left").with_columns(fisher_p=np.array(fisher))


def implied_figures() -> pl.DataFrame:
    """Work out the F1, and the share of defaults, that each row's other metrics imply."""
    return pl.DataFrame(
        {
            "model": model,
            "paper_f1": f1,
            "implied_f1": 2 * precision * recall / (precision + recall),
            "implied_default_share": (1 - accuracy) / (1 - recall + recall * (1 / precision - 1)),
        }
        for model, (accuracy, precision, recall, f1, _) in MAIN_FIGURES.items()
    )


def counts_section() -> Section:
    """Recompute the paper's tests from its counts."""
    terms, base_rate = printed_terms(), DEFAULTED / (REPAID + DEFAULTED)
    at_half, at_base_rate, by_fisher = (
        terms.filter(pl.col(p) < TERM_LEVEL) for p in ("p_at_half", "p_at_base_rate", "fisher_p")
    )
    passing = ", ".join(
        f'"{term}", p = {p:.5f}' for term, p in by_fisher["term", "fisher_p"].rows()
    )
    finding = (
        "These tables use only the counts printed in the paper, so they are the same on any tape. "
        f"Of the {terms.height} terms that its tables list, {at_half.height} reach "
        f"p < {TERM_LEVEL} against 50:50. "
        f"Against its own default rate of {base_rate:.0%}, {at_base_rate.height} do by chi-square, "
        f"and {by_fisher.height} by Fisher's exact test, which suits rare words ({passing}). Its "
        f"chi-square for employment length, {_EMPLOYMENT_CHI2:,}, is impossible: with two classes "
        f"the statistic cannot exceed the number of loans, {REPAID + DEFAULTED:,}."
    )
    chi_squares = dict.fromkeys(
        ("paper_chi_square", "our_chi_square", "chi_square_at_half"), ",.3f"
    ) | {"fisher_p": ".5f"}
    shares = f"The SVM's test rows have a default share of {base_rate:.3f}."
    return Section(
        "The paper's own counts",
        [
            finding,
            Table("paper_levels", "Its categories", level_tests(), formats=chi_squares),
            Table("paper_terms", "Its terms, under both nulls", terms, formats=chi_squares),
            Table("paper_rows", "Do the paper's rows add up?", implied_figures(), shares),
        ],
    )
