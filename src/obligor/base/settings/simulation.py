"""Settings for a simulated loan book."""

from typing import Literal

from obligor.base.settings.option import Options, option

BOOK = "Book"

Kind = Literal["book", "related", "panel"]


class SimulationSettings(Options):
    """Which book to simulate."""

    rows: int = option(20_000, "Number of loans.", group=BOOK, metavar="N", ge=1, le=100_000_000)
    kind: Kind = option(
        "book",
        "LendingClub's layout, a tape with related tables, or a row per loan and month.",
        group=BOOK,
    )
    seed: int = option(0, "The same seed gives the same book.", group=BOOK, metavar="N", ge=0)
