"""``obligor monitor``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from obligor.api.provenance import provenance_of
from obligor.api.results import Result
from obligor.api.scoring import ModelLike, as_model
from obligor.base.exhibits import Document
from obligor.base.settings.file import resolve
from obligor.base.settings.keywords import MonitorOptions
from obligor.base.settings.monitoring import MonitorSettings
from obligor.base.settings.option import lists_options
from obligor.monitoring.job import Monitoring, monitor_model
from obligor.reading.files.sources import Source
from obligor.report.monitoring import monitoring_document


@dataclass(frozen=True, repr=False)
class MonitoringResult(Monitoring, Result):
    """Drift and back-tests of a model on a newer tape."""

    COMMAND = "monitor"

    def document(self) -> Document:
        return monitoring_document(self)


@lists_options
def monitor(
    model: ModelLike,
    tape: Source,
    *,
    out: str | Path | None = None,
    config: str | Path | None = None,
    **options: Unpack[MonitorOptions],
) -> MonitoringResult:
    """Check a model on newer loans: drift, and back-tests where outcomes have matured.

    Parameters
    ----------
    tape : path, list of paths, folder, or a Polars or pandas frame
        It needs the model's columns. A date and an outcome are used if they are there.
    out : path, optional
        The folder for ``report.html`` and ``results.json``.
    config : path, optional
        A settings file. ``options`` override it.
    **options
        Those of ``obligor monitor``. With ``fail_on``, read the result's ``failed``.

    Examples
    --------
    >>> import obligor
    >>> loans = obligor.simulate(2000)["loan_status", "issue_d", "dti", "fico_range_low"]
    >>> model = obligor.train(loans, target="loan_status", models="scorecard").model
    >>> obligor.monitor(model, loans, fail_on="drift").failed
    False
    """
    settings = resolve(MonitorSettings, options, config)
    MonitoringResult.check_out(out, [model, tape, config, *settings.related.values()])
    found = monitor_model(as_model(model), tape, settings)
    provenance = provenance_of(settings, tape=tape, model=model)
    result = MonitoringResult(**vars(found), provenance=provenance)
    if out is not None:
        result.save(out)
    return result
