"""``obligor provision``."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import polars as pl

from obligor.api.provenance import provenance_of
from obligor.api.results import Result
from obligor.api.scoring import ModelLike, as_model
from obligor.base.exhibits import Document
from obligor.base.frames import write_table
from obligor.base.outputs import staged_folder
from obligor.base.settings.file import resolve
from obligor.base.settings.keywords import ProvisionOptions
from obligor.base.settings.option import lists_options
from obligor.base.settings.provision import ProvisionSettings
from obligor.losses.forecast import Forecaster
from obligor.provisioning.job import Provision, provide
from obligor.provisioning.panel import provide_for_panel
from obligor.reading.files.sources import Source
from obligor.report.provision import provision_document

_LOANS = "loans.csv"


@dataclass(frozen=True, repr=False)
class ProvisionResult(Provision, Result):
    """The expected credit loss of a book, in total and for each open loan."""

    COMMAND = "provision"
    FILES = (*Result.FILES, _LOANS, "curves.csv", "calendar.csv")

    @property
    def loans(self) -> pl.DataFrame:
        """A row for each open loan. If they were streamed to ``loans.csv``, that is read back."""
        if not isinstance(self.kept_loans, Path):
            return self.kept_loans
        loans = pl.read_csv(self.kept_loans, infer_schema=False)
        numbers = loans.drop("grade").columns[1:]
        whole = {"stage": pl.Int8, "age": pl.Int64}
        return loans.cast({name: whole.get(name, pl.Float64) for name in numbers})

    def document(self) -> Document:
        return provision_document(self)

    def _write(self, folder: Path, out: Path) -> None:
        super()._write(folder, out)
        write_table(self.forecaster.curves_table(), folder / "curves.csv")
        if isinstance(self.forecaster, Forecaster):
            write_table(self.forecaster.calendar_table(), folder / "calendar.csv")
        if not isinstance(self.kept_loans, Path):
            write_table(self.kept_loans, folder / _LOANS)
        elif self.kept_loans.parent != folder:
            shutil.copyfile(self.kept_loans, folder / _LOANS)


@lists_options
def provision(
    model: ModelLike,
    tape: Source,
    *,
    out: str | Path | None = None,
    config: str | Path | None = None,
    **options: Unpack[ProvisionOptions],
) -> ProvisionResult:
    """Estimate the losses still to come on a tape's open loans, under IFRS 9 or CECL.

    Parameters
    ----------
    tape : path, list of paths, folder, or a Polars or pandas frame
        It needs the model's columns, and the date on which each loan was made, or for a model of
        a panel each loan's rows.
    out : path, optional
        The folder for ``report.html``, ``results.json`` and ``loans.csv``, which is streamed.
    config : path, optional
        A settings file. ``options`` override it.
    **options
        Those of ``obligor provision``, such as ``standard`` and ``scenario={"bad.csv": 1}``.

    Examples
    --------
    >>> import obligor
    >>> names = "loan_status issue_d last_pymnt_d funded_amnt int_rate term dti".split()
    >>> loans = obligor.simulate(2000).select(names)
    >>> model = obligor.train(loans, models="scorecard").model
    >>> result = obligor.provision(model, loans)
    >>> 0 < result.provision < result.lifetime_loss < result.exposure
    True
    """
    settings = resolve(ProvisionSettings, options, config)
    ProvisionResult.check_out(
        out, [model, tape, config, *settings.scenario, *settings.related.values()]
    )

    def run(loans_file: Path | None) -> ProvisionResult:
        loaded = as_model(model)
        job = provide if loaded.panel is None else provide_for_panel
        found = job(loaded, tape, settings, loans_file)
        scenarios = {f"scenario {n}": file for n, file in enumerate(settings.scenario, 1)}
        provenance = provenance_of(settings, tape=tape, model=model, **scenarios)
        return ProvisionResult(**vars(found), provenance=provenance)

    if out is None:
        return run(None)
    with staged_folder(Path(out)) as folder:
        result = run(folder / _LOANS)
        result._write(folder, Path(out))
    return replace(result, kept_loans=Path(out, _LOANS).absolute())
