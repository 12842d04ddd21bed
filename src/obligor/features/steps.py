"""From the ``[prepare]`` settings to the first steps of a pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any

from obligor.base.settings.preparation import PreparationSettings

Steps = list[tuple[str, Any]]


def table_steps(settings: PreparationSettings, seed: int = 0, *, text: Sequence[str] = ()) -> Steps:
    """Return the steps that change the table, ahead of every model. By default there are none."""
    steps: Steps = []
    if settings.engineer or settings.risk_band or settings.ratios or settings.flags:
        from obligor.features.engineering import EngineeredFeatures

        engineered = EngineeredFeatures(
            lendingclub=settings.engineer,
            risk_band=settings.risk_band,
            ratios=settings.ratios,
            flags=settings.flags,
        )
        steps.append(("engineer", engineered))
    if settings.columns:
        from obligor.features.columns import ColumnChoice

        steps.append(("columns", ColumnChoice(settings.columns)))
    if settings.screen is not None:
        from obligor.features.screening import Screening

        steps.append(("screen", Screening(settings.screen, t_test=settings.t_test, text=text)))
    if settings.most_vif is not None:
        from obligor.features.collinearity import VifFilter

        steps.append(("vif", VifFilter(settings.most_vif, centred=settings.centred_vif)))
    return steps


def preparation_steps(
    settings: PreparationSettings,
    *,
    text: Sequence[str] = (),
    special_codes: Mapping[str, Sequence[float]] | None = None,
    seed: int = 0,
) -> Steps:
    """Return the steps that turn the table into a matrix, for the models that take one."""
    from obligor.features.preparing import Preparer

    preparer = Preparer(text=tuple(text), special_codes=special_codes)
    preparer.set_params(**settings.model_dump(include=set(preparer.get_params())))
    if settings.select == "none":
        return [("prepare", preparer)]
    return [("prepare", preparer), ("select", _selection(settings, seed))]


def _selection(settings: PreparationSettings, seed: int) -> Any:
    from obligor.features import selection
    from obligor.features.ranking import CompositeRanking

    count = settings.select_count
    return {
        "composite": CompositeRanking(count, random_state=seed),
        "importance": selection.ImportanceSelection(count, random_state=seed),
        "elimination": selection.RecursiveElimination(count, random_state=seed),
        "pca": selection.PrincipalComponents(count),
    }[settings.select]
