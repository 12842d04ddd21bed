"""``obligor demo``."""

from pathlib import Path

from obligor.api.scoring import score
from obligor.api.simulation import simulate
from obligor.api.training import TrainingResult, train
from obligor.base.outputs import staged_folder

LOANS, APPLICANTS = 20_000, 1000


def demo(out: str | Path = "obligor-demo") -> TrainingResult:
    """Simulate a loan book, train on it, and score a second, smaller book with reasons.

    The folder ``out`` receives what ``train`` writes, both books, and ``scored.csv``.
    """
    with staged_folder(Path(out)) as folder:
        book, applicants = folder / "simulated-loans.csv", folder / "simulated-applicants.csv"
        simulate(LOANS, out=book)
        result = train(book, out=folder)
        simulate(APPLICANTS, out=applicants, seed=1)
        score(result.model, applicants, out=folder / "scored.csv", reasons=True)
    return result
