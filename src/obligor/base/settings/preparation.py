"""Settings for how columns are prepared for a model."""

from typing import Literal

from obligor.base.settings.option import Options

Resampling = Literal[
    "none",
    "class-weights",
    "undersample",
    "oversample",
    "smote",
    "adasyn",
    "borderline-smote",
    "kmeans-smote",
    "smote-tomek",
]


class PreparationSettings(Options):
    """The ``[prepare]`` table of the settings file."""
