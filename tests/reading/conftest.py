import pytest

from obligor.base.settings.tape import ReadingSettings
from obligor.reading.files import sources as files
from obligor.reading.scoring_input import read_batches


@pytest.fixture
def batch(save):
    """Read loans for scoring that fit in one batch."""

    def read(source, rules, optional=None, refers=True, **options):
        source = save(source, "new.csv") if isinstance(source, str) else source
        (only,) = read_batches(source, rules, ReadingSettings(**options), optional, refers=refers)
        return only

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a small file span many blocks."""
    monkeypatch.setattr(files, "_FIRST_CHARACTERS", 2_000)
    monkeypatch.setattr(files, "_BLOCK_CHARACTERS", 3_000)
