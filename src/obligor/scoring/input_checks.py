"""What scoring says of values unlike those of training: on a loan's row, and of a whole file."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from obligor.base.errors import InputError
from obligor.base.progress import notice
from obligor.reading.scoring_input import Batch
from obligor.scoring.profile import Profile

# In fewer loans than this, most of a column can be odd by chance.
LEAST_LOANS_TO_REFUSE = 30


def row_warnings(
    profile: Profile, inputs: pl.DataFrame, batch: Batch, date: str | None
) -> pl.Series:
    """Return each loan's warnings as one text, or null. Ages count to the column ``date``."""
    warnings = profile.row_warnings(inputs).alias("warnings")
    texts = [
        f"{column}: could not read '"
        + cells.alias("").str.slice(0, 40)
        + "', so it counts as blank"
        for column, cells in batch.unreadable.items()
    ]
    if date is not None and (dates := batch.table.get_column(date)).has_nulls():
        undated = {True: f"{date} is blank, so the other dates count as blank", False: None}
        texts.append(dates.alias("").is_null().replace_strict(undated))
    if not texts:
        return warnings
    joined = pl.concat_str(map(pl.lit, [*texts, warnings]), separator="; ", ignore_nulls=True)
    return pl.select(warnings=joined.replace("", None)).to_series()


class Screen:
    """Counts, over a whole file, the signs that a column's unit or spelling has changed."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._loans = 0
        self._filled: Counter[str] = Counter()
        self._far: Counter[str] = Counter()
        self._unreadable: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def count(self, inputs: pl.DataFrame, unreadable: Mapping[str, pl.Series]) -> None:
        """Take in one batch."""
        self._loans += inputs.height
        for column, cells in unreadable.items():
            self._unreadable[column] += cells.count()
            self._examples.setdefault(column, cells.alias("").drop_nulls()[0])
        if self._loans == 1:  # Too few to refuse, and a single loan is wanted quickly.
            return
        self._filled.update({column.name: column.count() for column in inputs})
        self._far.update(self._profile.far_outside(inputs))

    def conclude(self) -> None:
        """Refuse a file in which most of a column is misread, and mention lesser trouble."""
        for column, count in self._unreadable.items():
            trouble = f"{count:,} values of {column!r}, such as {self._examples[column]!r:.60},"
            if self._is_most(count, count + self._filled[column]):
                raise InputError(
                    f"{trouble} cannot be read as the column was in training. "
                    "Write them as they were then."
                )
            notice("%s could not be read. They count as blank, with a warning on the row.", trouble)
        for column, count in self._far.items():
            if self._is_most(count, self._filled[column]):
                raise InputError(
                    f"{count:,} of {self._filled[column]:,} values of {column!r} lie far outside "
                    "the range seen in training, so its unit seems to have changed. If they are "
                    f"percentages, pass --unit {column}=percent; if fractions, --unit "
                    f"{column}=fraction. Otherwise convert them to the unit of the training tape."
                )

    def _is_most(self, count: int, values: int) -> bool:
        # A handful of odd values in a column that is nearly always blank proves nothing.
        enough = self._loans >= LEAST_LOANS_TO_REFUSE and 2 * count > LEAST_LOANS_TO_REFUSE
        return enough and 2 * count > values
