"""Every model by name, and the pipeline that the settings make of it."""

from collections.abc import Mapping
from typing import Any

from obligor.base.errors import InputError, require_extra, suggestion
from obligor.base.settings import TrainingSettings
from obligor.base.settings.running import Effort
from obligor.base.settings.scorecard import ScorecardSettings
from obligor.features.directions import Monotone
from obligor.features.steps import preparation_steps, table_steps
from obligor.models import classical
from obligor.models.additive import entries as additive
from obligor.models.entry import Entry, Steps
from obligor.models.neural import entries as neural
from obligor.models.pipeline import RiskPipeline

CATALOGUE: dict[str, Entry] = {
    entry.name: entry for entry in (*additive.ENTRIES, *classical.ENTRIES, *neural.ENTRIES)
}

# Settings that a sum in log-odds takes as parameters of the same name.
_SUM_SETTINGS = {"monotone", "text", "special_codes", *ScorecardSettings.model_fields}


def find_entry(name: str) -> Entry:
    """Return the catalogue's entry, or say what the name might have meant."""
    if name not in CATALOGUE:
        raise InputError(f"There is no model {name!r}. {suggestion(name, CATALOGUE)}")
    return CATALOGUE[name]


def model_steps(name: str, effort: Effort = "normal", seed: int = 0, **parameters: Any) -> Steps:
    """Return a model's own steps.

    A parameter is the classifier's, or another step's when it is written ``step__parameter``.

    >>> model_steps("tree", max_depth=3)[-1][1].max_depth
    3
    """
    entry = find_entry(name)
    if entry.needs_jax:
        require_extra("jax", "neural", f"The model {name!r}")
    steps = entry.steps(effort, seed)
    _set_parameters(name, steps, parameters)
    return steps


def build_pipeline(
    name: str, settings: TrainingSettings, directions: Monotone | None = None
) -> RiskPipeline:
    """Return the whole pipeline of a catalogue model, from model inputs to probability.

    ``directions`` take the place of the settings' ``monotone``, and make a blend compact unless
    the settings are ``unconstrained``.
    """
    steps = model_steps(name, settings.effort, settings.seed)
    is_sum = CATALOGUE[name].is_sum
    if is_sum:
        classifier = steps[-1][1]
        offered = {key: getattr(settings, key) for key in _SUM_SETTINGS}
        if directions is not None:
            offered |= {"monotone": directions, "compact": not settings.unconstrained}
        classifier.set_params(
            **{key: offered[key] for key in classifier.get_params() if key in offered}
        )
    _set_parameters(name, steps, settings.parameters.get(name, {}))
    return RiskPipeline([*_first_steps(settings, as_matrix=not is_sum), *steps])


def pipeline_around(estimator: Any, settings: TrainingSettings) -> RiskPipeline:
    """Put a user's classifier behind the usual preparation. A ``RiskPipeline`` stays as it is."""
    if isinstance(estimator, RiskPipeline):
        return estimator
    if not hasattr(type(estimator), "predict_proba"):
        raise InputError(
            f"{type(estimator).__name__} gives no probabilities. "
            "Wrap it in scikit-learn's CalibratedClassifierCV."
        )
    return RiskPipeline([*_first_steps(settings, as_matrix=True), ("model", estimator)])


def _first_steps(settings: TrainingSettings, *, as_matrix: bool) -> Steps:
    steps = table_steps(settings.prepare, settings.seed, text=settings.text)
    if as_matrix:
        steps += preparation_steps(
            settings.prepare,
            text=settings.text,
            special_codes=settings.special_codes,
            seed=settings.seed,
        )
    if settings.resample != "none":
        from obligor.features.resampling import Resampler

        codes = None if as_matrix else settings.special_codes
        resampler = Resampler(settings.resample, random_state=settings.seed, special_codes=codes)
        steps.append(("resample", resampler))
    return steps


def _set_parameters(name: str, steps: Steps, parameters: Mapping[str, Any]) -> None:
    pipeline = RiskPipeline(steps)
    known = [key for key in pipeline.get_params() if "__" in key]
    for key, value in parameters.items():
        full_key = next((full for full in (f"model__{key}", key) if full in known), None)
        if full_key is None:
            advice = suggestion(key, (full.removeprefix("model__") for full in known))
            raise InputError(f"The model {name!r} has no parameter {key!r}. {advice}")
        # TOML has no tuples, which is what the estimators' defaults are.
        pipeline.set_params(**{full_key: tuple(value) if isinstance(value, list) else value})
