"""Running a published study."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from obligor.api.provenance import provenance_of
from obligor.api.results import Result, saved_results
from obligor.base.errors import require_extra
from obligor.base.exhibits import Document
from obligor.base.outputs import protect_inputs
from obligor.base.progress import stage
from obligor.base.settings.file import resolve
from obligor.base.settings.keywords import StudyOptions
from obligor.base.settings.option import lists_options
from obligor.base.settings.study import StudySettings
from obligor.reading.files.sources import Source
from obligor.report.backtests import set_aside_sentence
from obligor.report.study import study_document, study_summary
from obligor.studies.findings import Findings, collect_findings
from obligor.studies.runner import run_study
from obligor.studies.study import Study, find_study

CHECKPOINTS = "checkpoints"


@dataclass(frozen=True, repr=False)
class StudyResult(Findings, Result):
    """A study's claims with their verdicts, its flaws' worth, and all its tables and figures."""

    COMMAND = "study"
    SAVES_EXHIBITS = True

    def summary(self) -> str:
        unused = set_aside_sentence(self.setup.sound.loans.set_aside)
        return f"{study_summary(self)}\n{unused}".strip()

    def document(self) -> Document:
        return self._document

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"exhibits": list(self.tables)}

    def save(self, out: str | Path) -> None:
        """Write every output into ``out``, and remove an earlier study's other exhibits."""
        outdated = set(saved_results(Path(out)).get("exhibits", ())) - self.tables.keys()
        super().save(out)
        for path in _exhibit_files(Path(out)):
            if path.stem in outdated:
                path.unlink()

    @cached_property
    def _document(self) -> Document:
        return study_document(self)


@lists_options
def study(
    name: str | Study,
    tape: Source | None = None,
    *,
    out: str | Path | None = None,
    config: str | Path | None = None,
    **options: Unpack[StudyOptions],
) -> StudyResult:
    """Run a published study as it was published and soundly, and judge its claims.

    Parameters
    ----------
    name : str or Study
        ``image-hybrid``, ``p2p-benchmark``, ``german-taiwan``, ``bank-hybrid`` or ``hardship``,
        or a study of your own.
    tape : path, list of paths, folder, or a Polars or pandas frame, optional
        Without one, the study runs on a simulated book.
    out : path, optional
        The folder for ``report.html``, ``results.json``, ``tables`` and ``figures``. Finished
        folds are kept in its ``checkpoints``, so the same call resumes a stopped study.
    config : path, optional
        A settings file. ``options`` override it.
    **options
        Those of ``obligor study``, such as ``target``, ``protocol`` and ``effort``.

    Examples
    --------
    >>> import obligor
    >>> obligor.study("p2p-benchmark", sample=1000, effort="quick").claims  # doctest: +SKIP
    """
    settings = resolve(StudySettings, options, config)
    chosen = name if isinstance(name, Study) else find_study(name)
    require_extra("jax", "neural", "A study")
    StudyResult.check_out(out, [tape, settings.earlier])
    if out is not None:
        protect_inputs(_exhibit_files(Path(out)), [tape, settings.earlier])
    setup = chosen.set_up(tape, settings)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        done = run_study(chosen, setup, Path(folder) / CHECKPOINTS)
    with stage("Making the tables"):
        provenance = provenance_of(settings, tape=tape)
        result = StudyResult(**vars(collect_findings(done)), provenance=provenance)
    if out is not None:
        result.save(out)
    return result


def _exhibit_files(out: Path) -> list[Path]:
    return [*out.glob("tables/*.csv"), *out.glob("figures/*.svg")]
