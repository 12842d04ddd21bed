"""The studies by name."""

from importlib import import_module

from obligor.base.errors import InputError, suggestion
from obligor.studies.study import Study

NAMES = ("image-hybrid", "p2p-benchmark", "german-taiwan", "bank-hybrid", "hardship")


def find_study(name: str) -> Study:
    """Return a study, or say what its name might have meant."""
    if name not in NAMES:
        raise InputError(f"There is no study {name!r}. {suggestion(name, NAMES)}")
    return import_module(f"obligor.studies.{name.replace('-', '_')}.recipe").STUDY
