"""``obligor validate``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from obligor.api.provenance import provenance_of
from obligor.api.results import Result
from obligor.base.exhibits import Document
from obligor.base.settings.file import resolve
from obligor.base.settings.keywords import ValidateOptions
from obligor.base.settings.monitoring import ValidateSettings
from obligor.base.settings.option import lists_options
from obligor.monitoring.outside_model import Validation, validate_scores
from obligor.reading.files.sources import Source
from obligor.report.validation import validation_document


@dataclass(frozen=True, repr=False)
class ValidationResult(Validation, Result):
    """The tests of one or more scores."""

    COMMAND = "validate"

    def document(self) -> Document:
        return validation_document(self)


@lists_options
def validate(
    tape: Source,
    *,
    out: str | Path | None = None,
    config: str | Path | None = None,
    **options: Unpack[ValidateOptions],
) -> ValidationResult:
    """Test anyone's probabilities, points or grades against what happened.

    Parameters
    ----------
    out : path, optional
        The folder for ``report.html`` and ``results.json``.
    config : path, optional
        A settings file. ``options`` override it.
    **options
        Those of ``obligor validate``. ``scores`` and ``higher_is`` are required.

    Examples
    --------
    >>> import obligor
    >>> loans = obligor.simulate(2000)
    >>> result = obligor.validate(loans, scores="fico_range_low", higher_is="safer")
    >>> list(result.scores)
    ['fico_range_low']
    """
    settings = resolve(ValidateSettings, options, config)
    ValidationResult.check_out(out, [tape, settings.reference, config])
    found = validate_scores(tape, settings)
    provenance = provenance_of(settings, tape=tape)
    result = ValidationResult(**vars(found), provenance=provenance)
    if out is not None:
        result.save(out)
    return result
