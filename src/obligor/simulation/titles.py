"""Job titles as borrowers type them. A few words carry a planted effect, and the rest none."""

from functools import cache
from itertools import product

import numpy as np
import polars as pl
from numpy.random import Generator

from obligor.base.arrays import Floats
from obligor.simulation.layout import draw, labels

# What each word adds to the log-odds of default of a loan on a hardship plan, all else equal.
TITLE_EFFECTS = {
    "dental": -1.0,
    "pilot": -0.9,
    "engineer": -0.8,
    "nurse": -0.7,
    "cashier": 0.7,
    "driver": 0.8,
    "server": 0.9,
    "bartender": 1.0,
}
# Across all loans, a word has only this share of that effect.
ORDINARY_SHARE = 0.25

_NEUTRAL = """
    manager director supervisor owner teacher sales assistant analyst specialist technician
    coordinator officer accountant administrator consultant operator mechanic electrician clerk
    therapist agent attorney foreman paralegal machinist welder planner recruiter designer
    inspector dispatcher carpenter counselor buyer banker chef stylist librarian plumber auditor
""".split()
_BEFORE = ("", "senior", "lead", "staff", "regional", "general", "office", "field", "head", "area")
_AFTER = ("", "II", "III", "trainee", "(contract)", "- nights")
_CASES = (str.title, str.lower, str.upper)
_BLANK_SHARE = 0.06


def draw_titles(random: Generator, count: int) -> tuple[pl.Series, Floats]:
    """Return the titles, and each one's effect from ``TITLE_EFFECTS``."""
    titles, weights, effects = _all_titles()
    chosen, given = draw(random, weights, count), random.random(count) > _BLANK_SHARE
    return labels(titles, chosen, given), effects[chosen] * given


@cache
def _all_titles() -> tuple[pl.Series, Floats, Floats]:
    jobs = dict.fromkeys(TITLE_EFFECTS, 0.035) | {
        job: 0.3 / (rank + 3) for rank, job in enumerate(_NEUTRAL)
    }
    titles, weights, effects = [], [], []
    for before, job, after, case in product(_BEFORE, jobs, _AFTER, _CASES):
        titles.append(case(f"{before} {job} {after}".strip()))
        frequency = (1 if before else 9) * (1 if after else 12) * (5 if case is str.title else 1)
        weights.append(jobs[job] * frequency)
        effects.append(TITLE_EFFECTS.get(job, 0.0))
    return pl.Series(titles), np.array(weights), np.array(effects)
