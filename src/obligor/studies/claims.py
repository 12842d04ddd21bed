"""Each of a paper's claims beside our figures, with the verdict that follows from them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from obligor.studies.exhibits.results import approximations_note
from obligor.studies.paper import Claim, Paper, PaperData
from obligor.studies.setup import Setup
from obligor.studies.trials import Interval, Protocol, Trials, difference

_CLAIM_SCHEMA = {
    **dict.fromkeys(("claim", "verdict", "measure"), pl.String),
    **dict.fromkeys(
        ("paper", "as_published", "with_inferred_flaw", "sound", "low", "high"), pl.Float64
    ),
    "note": pl.String,
}
_ANSWERS = {"holds": "yes", "reversed": "no", "overstated": "no, less", "understated": "no, more"}
_NO_ESTIMATE = Interval(math.nan, math.nan, math.nan)


def claims_table(claims: Sequence[Claim], setup: Setup, trials: Trials) -> pl.DataFrame:
    """Judge the claims about this tape's data set, or all of them if it is not the paper's."""
    rows = []
    for claim in claims:
        if setup.paper_data and claim.paper_data not in (None, setup.paper_data):
            continue
        # A censored tape has no sound figure.
        sound = _NO_ESTIMATE if setup.censoring else _figure(claim, trials, "sound", claim.sound)
        inferred = _figure(claim, trials, "published", claim.inferred) if claim.inferred else None
        models = [name.rpartition("/")[2] for name in (claim.model, *claim.rivals)]
        note = approximations_note(trials.of("published", claim.condition), models)
        rows.append(
            (
                claim.statement,
                _verdict_on(claim, sound, setup),
                claim.metric if claim.is_level else f"{claim.metric} lead",
                claim.published,
                _figure(claim, trials, "published", None).value,
                inferred and inferred.value,
                *sound,
                f"In our run as published, {note}" if note else None,
            )
        )
    return pl.DataFrame(rows, schema=_CLAIM_SCHEMA, orient="row").fill_nan(None)


def questions_table(questions: Sequence[Claim], setup: Setup, trials: Trials) -> pl.DataFrame:
    """Answer our own questions by the rules for claims, in words that do not judge the paper."""
    table = claims_table(questions, setup, trials).rename(
        {"claim": "question", "verdict": "answer"}
    )
    return table.with_columns(pl.col("answer").str.replace_many(_ANSWERS))


def verdict(claim: Claim, sound: Interval, paper_data: PaperData | None) -> str:
    """Judge a claim by a sound figure, from the paper's own data if ``paper_data`` is given.

    A level holds if it is within the two figures' joint sampling error. A lead holds if its whole
    interval is above zero, and is reversed if all of it is below.

    >>> verdict(Claim("A beats B.", "a", 0.1, rivals=["b"]), Interval(0.02, 0.01, 0.03), None)
    'holds on this tape'
    """
    if not claim.is_level:
        tie = "not contradicted" if claim.allows_tie else "no clear lead"
        found = "holds" if sound.low > 0 else "reversed" if sound.high < 0 else tie
        return found if paper_data else f"{found} on this tape"
    if paper_data is None or claim.published is None:
        return "level not testable"
    excess = claim.published - sound.value
    allowed = math.hypot(sound.half_width, paper_data.sampling_error(claim.metric, claim.published))
    return "holds" if abs(excess) <= allowed else "overstated" if excess > 0 else "understated"


def _verdict_on(claim: Claim, sound: Interval, setup: Setup) -> str:
    if setup.tape.simulated:
        return "not testable: simulated"
    if setup.censoring:
        return "not testable: censored"
    # A model that learns from a sample scores lower, so a sample is not the paper's data.
    paper_data = None if setup.is_sample else setup.paper_data
    if claim.is_level and paper_data is None:
        return verdict(claim, sound, None)
    if math.isnan(sound.low):
        return "not tested: no sound run"
    return verdict(claim, sound, paper_data) + (" (provisional)" if setup.quick else "")


def _figure(claim: Claim, trials: Trials, protocol: Protocol, condition: str | None) -> Interval:
    """Return the claim's level, or its lead over the nearest rival."""
    condition = condition or claim.condition
    own = trials.find(protocol, condition, claim.model)
    if own is None:
        return _NO_ESTIMATE
    if not claim.rivals:
        return Interval(
            *(end - (claim.above or 0) for end in own[0].estimate(own[1], claim.metric))
        )
    leads = []
    for rival in (protocol == "sound" and claim.sound_rivals) or claim.rivals:
        elsewhere, _, model = rival.rpartition("/")
        other = trials.find(protocol, elsewhere or condition, model)
        if other is None:
            return _NO_ESTIMATE
        leads.append(difference(own, other, claim.metric))
    return Interval(*map(min, zip(*leads, strict=True)))


def paper_against_ours(paper: Paper, setup: Setup, trials: Trials) -> pl.DataFrame:
    """Put each printed figure beside the same figure of our published protocol."""
    return pl.DataFrame(list(_comparisons(paper, setup, trials)))


def _comparisons(paper: Paper, setup: Setup, trials: Trials) -> Iterator[dict[str, Any]]:
    shown = setup.paper_data or paper.datasets[0]
    figures = [each for each in paper.figures if each.paper_data in (None, shown)]
    for condition, model, metric, value, _ in sorted(figures, key=lambda f: f.metric != "auc"):
        if found := trials.find("published", condition, model):
            ours = float(found[0].values(model, metric).mean())
            row = {"condition": condition, "model": model, "metric": metric}
            gap = {"paper": value, "ours": ours, "difference": ours - value}
            if setup.paper_data:
                # Two random test sets of this size differ by more than either's own error.
                errors = (shown.sampling_error(metric, abs(each)) for each in (value, ours))
                gap["within_sampling_error"] = abs(ours - value) <= math.hypot(*errors)
            yield row | gap
