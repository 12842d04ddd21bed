"""The composite ranking of 100,000 loans by 128 columns, against scikit-learn and SciPy.

Run as ``python benchmarks/ranking.py``. Both sides use one core.
"""

import time

import numpy as np
from harness import print_table
from scipy import stats
from sklearn.feature_selection import f_classif, mutual_info_classif
from sklearn.preprocessing import minmax_scale

from obligor.features.ranking import WEIGHTS, ranking_table

LOANS, COLUMNS, KEPT = 100_000, 128, 64


def simulated_matrix():
    """Return scaled columns of four kinds: normal, money, counts and flags."""
    random = np.random.default_rng(0)
    outcome = (random.random(LOANS) < 0.2).astype(int)
    kinds = [
        lambda shift: random.normal(shift),
        lambda shift: random.lognormal(9 + shift).round(),
        lambda shift: random.poisson(np.exp(shift)),
        lambda shift: random.normal(shift) > 1,
    ]
    effects = random.normal(0, 0.15, COLUMNS)
    columns = [kinds[column % 4](effect * outcome) for column, effect in enumerate(effects)]
    return minmax_scale(np.column_stack(columns)), outcome


def plain_scores(matrix, outcome):
    """Return the five scores, in the order of ``WEIGHTS``."""
    others = []
    for column in matrix.T:
        good, bad = column[outcome == 0], column[outcome == 1]
        z = stats.ranksums(bad, good).statistic / np.sqrt(stats.tiecorrect(stats.rankdata(column)))
        r = stats.pointbiserialr(outcome, column).statistic
        others.append([abs(z) / np.sqrt(LOANS), abs(r), stats.ks_2samp(good, bad).statistic])
    information = mutual_info_classif(matrix, outcome, random_state=0)
    return np.column_stack([f_classif(matrix, outcome)[0], information, others])


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def main():
    matrix, outcome = simulated_matrix()
    table, ours = timed(ranking_table, matrix, outcome)
    scores, theirs = timed(plain_scores, matrix, outcome)
    composite = minmax_scale(scores) @ list(WEIGHTS.values())
    gap = np.abs(table.sort("position")["composite"].to_numpy() - composite).max()
    same = np.sum(np.argsort(-composite)[:KEPT] == table["position"].head(KEPT).to_numpy())
    print_table(
        ["scikit-learn and SciPy", "obligor", "Ratio", "Largest gap in score", "Same rank"],
        [
            [
                f"{theirs:.1f} s",
                f"{ours:.1f} s",
                f"{theirs / ours:.1f}",
                f"{gap:.0e}",
                f"{same}/{KEPT}",
            ]
        ],
    )


if __name__ == "__main__":
    main()
