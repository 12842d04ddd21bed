"""``obligor demo``."""

from pathlib import Path

from obligor.api.provision import ProvisionResult, provision
from obligor.api.results import protect_tables, saved_results
from obligor.api.scoring import score
from obligor.api.simulation import simulate
from obligor.api.training import TrainingResult, train
from obligor.base.errors import InputError
from obligor.base.outputs import staged_folder
from obligor.base.settings.file import keep_edited_copy

LOANS, APPLICANTS = 20_000, 1000
_BOOK, _APPLICANTS, _SCORES = "simulated-loans.csv", "simulated-applicants.csv", "scored.csv"


def demo(out: str | Path = "obligor-demo") -> TrainingResult:
    """Simulate a loan book, train on it, score a second book, and provide for the first's losses.

    The folder ``out`` receives what ``train`` writes, both books, ``scored.csv`` with reasons, and
    the folder ``provision``.

    Examples
    --------
    >>> import obligor
    >>> obligor.demo("obligor-demo").model.simulated  # doctest: +SKIP
    True
    """
    out = Path(out)
    TrainingResult.check_out(out, ())
    if not (saved_results(out).get("simulated") and (out / _BOOK).exists()):
        if (out / "model.obligor").exists():
            raise InputError(f"{out} holds a model that is not the demo's. Choose another --out.")
        protect_tables(out / name for name in (_BOOK, _APPLICANTS, _SCORES))
        if (out / "provision").exists():
            raise InputError(f"{out / 'provision'} is not the demo's. Choose another --out.")
    ProvisionResult.check_out(out / "provision", ())
    with staged_folder(out) as folder:
        book, applicants = folder / _BOOK, folder / _APPLICANTS
        simulate(LOANS, out=book)
        result = train(book, out=folder)
        simulate(APPLICANTS, out=applicants, seed=1)
        score(result.model, applicants, out=folder / _SCORES, reasons=True)
        provision(result.model, book, out=folder / "provision")
        keep_edited_copy(out / "obligor.toml", folder)
    return result
