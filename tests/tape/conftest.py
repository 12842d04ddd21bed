import pytest

from obligor.base.settings.tape import OutcomeSettings, ReadingSettings
from obligor.tape import files
from obligor.tape.loading import load_tape
from obligor.tape.loans import label_loans
from obligor.tape.scoring_input import read_batches


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly as given."""

    def write(content, name="tape.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(save):
    """Load a tape from a source, or from the text of a file."""

    def read(source, rules=None, **options):
        source = save(source) if isinstance(source, str | bytes) else source
        return load_tape(source, OutcomeSettings(**options), rules)

    return read


@pytest.fixture
def label(load):
    def labelled(source, strict=True, **options):
        return label_loans(load(source, **options), OutcomeSettings(**options), strict=strict)

    return labelled


@pytest.fixture
def batch(save):
    """Read loans for scoring that fit in one batch."""

    def read(source, rules, optional=None, **options):
        source = save(source, "new.csv") if isinstance(source, str) else source
        (only,) = read_batches(source, rules, ReadingSettings(**options), optional)
        return only

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a small file span many blocks."""
    monkeypatch.setattr(files, "_FIRST_CHARACTERS", 2_000)
    monkeypatch.setattr(files, "_BLOCK_CHARACTERS", 3_000)
