"""The one action that monitoring recommends, and its grounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from obligor.base.errors import listing
from obligor.validation.backtests import CALIBRATION_TESTS, Backtests
from obligor.validation.drift import UNIT_CHANGE, UNREADABLE, Drift

Action = Literal["none", "watch", "recalibrate", "retrain"]

# On many loans a trivial gap fails a test, so a change of model also needs a gap of this size:
# in AUC, in the log-odds of all loans, or in the calibration slope.
MIN_AUC_FALL, MIN_LEVEL_GAP, MIN_SLOPE_GAP = 0.02, 0.1, 0.1


@dataclass(frozen=True)
class Recommendation:
    """What to do about a model, and a sentence for each reason."""

    action: Action
    grounds: list[str]


def recommend(
    score: Drift, inputs: Drift, backtests: Backtests | None, initial_auc: float | None
) -> Recommendation:
    """Choose the strongest action that the evidence supports. Only outcomes can change a model."""
    if misread := inputs.having(UNIT_CHANGE, UNREADABLE):
        text = f"Correct {listing(misread)} in the tape first: the other results depend on it."
        return Recommendation("watch", [text])
    if backtests is not None:
        miscalibrated = list(_miscalibration(backtests, initial_auc))
        auc = backtests.auc.value
        failed = "auc_deterioration" in backtests.failed
        if failed and initial_auc and initial_auc - auc >= MIN_AUC_FALL:
            text = f"AUC has fallen from {initial_auc:.3f} to {auc:.3f}, beyond chance."
            return Recommendation("retrain", [text, *miscalibrated])
        if miscalibrated:
            return Recommendation("recalibrate", miscalibrated)
    doubts = list(_doubts(score, inputs, backtests, initial_auc))
    untested = ["The outcomes could not be tested."] if backtests is None else []
    if doubts:
        return Recommendation("watch", doubts + untested)
    judged = not score.having("too few")
    drift = "Nothing has drifted." if judged else "The loans are too few to judge drift."
    return Recommendation("none", [drift, *(untested or ["No back-test fails."])])


def _looks_in_sample(backtests: Backtests, initial_auc: float | None) -> bool:
    """On its own training loans, a model has a higher AUC and a slope above 1."""
    slope = backtests.tests.filter(test="slope")["value"].item()
    return "slope" in backtests.failed and slope > 1 and backtests.auc.value > (initial_auc or 1)


def _miscalibration(backtests: Backtests, initial_auc: float | None) -> Iterator[str]:
    """Name the errors that a new intercept and slope would correct."""
    values, failed = dict(backtests.tests["test", "value"].rows()), backtests.failed
    level = values["level"]
    # The level has no estimate when all the loans have one outcome.
    if {"jeffreys", "level"} & set(failed) and (level is None or abs(level) >= MIN_LEVEL_GAP):
        observed, predicted = backtests.rates["observed"], backtests.rates["predicted"]
        yield f"{observed:.1%} have defaulted, against {predicted:.1%} expected by now."
    wrong_slope = "slope" in failed and abs(values["slope"] - 1) >= MIN_SLOPE_GAP
    if wrong_slope and not _looks_in_sample(backtests, initial_auc):
        yield slope_sentence(backtests)


def slope_sentence(backtests: Backtests) -> str:
    """Say what a calibration slope other than 1 means."""
    slope = backtests.tests.filter(test="slope")["value"].item()
    spread = "too extreme" if slope < 1 else "too close together"
    return f"The probabilities are {spread} (slope {slope:.2f})."


def _doubts(
    score: Drift, inputs: Drift, backtests: Backtests | None, initial_auc: float | None
) -> Iterator[str]:
    if backtests is not None:
        if _looks_in_sample(backtests, initial_auc):
            yield (
                f"{slope_sentence(backtests)} With an AUC above the test's, that is usual on a "
                "model's own training loans: choose later ones with --where."
            )
        elif {*CALIBRATION_TESTS, "auc_deterioration"} & set(backtests.failed):
            yield "Back-tests fail, but the gaps in level, slope and AUC are small."
        elif backtests.failed or backtests.watched:
            yield "A back-test is in doubt."
    if score.having("watch", "alert") or score.drifted_lately:
        yield "The distribution of the score has moved."
    if moved := inputs.having("watch", "alert"):
        yield f"Inputs have moved: {listing(moved, 4)}."
    elif inputs.drifted_lately:
        yield f"Inputs moved in the latest month: {listing(inputs.drifted_lately, 4)}."
