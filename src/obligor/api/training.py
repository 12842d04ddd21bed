"""``obligor train``."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from obligor.api.provenance import provenance_of
from obligor.api.results import Result
from obligor.base.exhibits import Document
from obligor.base.settings import TrainingSettings
from obligor.base.settings.file import keep_edited_copy, resolve, to_toml
from obligor.base.settings.keywords import TrainingOptions
from obligor.base.settings.option import lists_options
from obligor.reading.files.sources import Source
from obligor.report.training import training_document
from obligor.scoring.model_file import save_model
from obligor.training.job import train_model
from obligor.training.result import Training


@dataclass(frozen=True, repr=False)
class TrainingResult(Training, Result):
    """A tested model, with all the evidence for it."""

    COMMAND = "train"
    FILES = (*Result.FILES, "model.obligor", "obligor.toml")

    def document(self) -> Document:
        return training_document(self)

    def _write(self, folder: Path, out: Path) -> None:
        super()._write(folder, out)
        save_model(self.model, folder / "model.obligor")
        (folder / "obligor.toml").write_text(to_toml(self.settings), encoding="utf-8")
        keep_edited_copy(out / "obligor.toml", folder)


@lists_options
def train(
    tape: Source,
    *,
    out: str | Path | None = None,
    config: str | Path | None = None,
    estimators: Mapping[str, Any] | None = None,
    **options: Unpack[TrainingOptions],
) -> TrainingResult:
    """Audit a tape, compare models on it, and test the champion once on untouched loans.

    Parameters
    ----------
    out : path, optional
        The folder for ``report.html``, ``model.obligor``, ``obligor.toml`` and ``results.json``.
    config : path, optional
        A settings file. ``options`` override it.
    estimators : dict, optional
        Your own scikit-learn classifiers by name, to join the comparison.
    **options
        Those of ``obligor train``, such as ``target``, ``models`` and ``effort``.

    Examples
    --------
    >>> import obligor
    >>> loans = obligor.simulate(2000)["loan_status", "issue_d", "dti", "fico_range_low"]
    >>> result = obligor.train(loans, target="loan_status", models="scorecard")
    >>> result.champion, result.test.metrics["auc"] > 0.5
    ('scorecard', True)
    """
    settings = resolve(TrainingSettings, options, config)
    TrainingResult.check_out(
        out, [tape, settings.test, settings.earlier, settings.economy, *settings.related.values()]
    )
    run = train_model(tape, settings, estimators or {})
    provenance = provenance_of(run.settings, tape=tape, model=run.model)
    result = TrainingResult(**vars(run), provenance=provenance)
    if out is not None:
        result.save(out)
    return result
