"""A study (a paper, three recipes and the exhibits), and the built-in studies by name."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module

from obligor.base.errors import InputError, suggestion
from obligor.base.exhibits import Section
from obligor.base.settings.study import StudySettings
from obligor.loans.tape import Tape, load_tape
from obligor.reading.files.sources import Source
from obligor.simulation.book import simulate_book
from obligor.studies.experiment import Recipe
from obligor.studies.paper import Claim, Paper
from obligor.studies.setup import Setup, set_up
from obligor.studies.trials import Trials

_SIMULATED_LOANS, _QUICK_SIMULATED_LOANS = 30_000, 5_000
NAMES = ("image-hybrid", "p2p-benchmark", "german-taiwan", "bank-hybrid", "hardship")


def read_tape(source: Source | None, settings: StudySettings) -> tuple[Tape, StudySettings]:
    """Read the tape, or simulate one, and return it with the settings that go with it."""
    if source is None:
        loans = _QUICK_SIMULATED_LOANS if settings.effort == "quick" else _SIMULATED_LOANS
        source = simulate_book(loans, settings.seed).tape
    return load_tape(source, settings), settings


@dataclass(frozen=True)
class Study:
    """All that ``obligor.study`` needs. Copy one with ``dataclasses.replace`` to alter it.

    Attributes
    ----------
    published, sound : callable
        Each takes the ``Setup`` and yields experiments.
    flaws : callable
        The same. A condition that is named as one of the paper's flaws switches it on, and any
        other is a sound run to measure one against.
    exhibits : callable
        Turns the setup and the finished trials into the paper's tables and figures.
    quick_loans : int
        How many loans are sampled at quick effort.
    questions : sequence of Claim
        What we ask of the same runs. The paper does not claim these.
    """

    name: str
    paper: Paper
    published: Recipe
    sound: Recipe
    flaws: Recipe
    exhibits: Callable[[Setup, Trials], Iterable[Section]]
    read: Callable[[Source | None, StudySettings], tuple[Tape, StudySettings]] = read_tape
    quick_loans: int = 3_000
    questions: Sequence[Claim] = ()

    def set_up(self, source: Source | None, settings: StudySettings) -> Setup:
        """Read, label and audit a tape for this study."""
        return set_up(*self.read(source, settings), self.paper.datasets, self.quick_loans)


def find_study(name: str) -> Study:
    """Return a built-in study by its name."""
    if name not in NAMES:
        raise InputError(f"There is no study {name!r}. {suggestion(name, NAMES)}")
    return import_module(f"obligor.studies.{name.replace('-', '_')}.recipe").STUDY
