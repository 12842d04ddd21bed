"""``obligor models``."""

from dataclasses import asdict

import polars as pl

from obligor.models.catalogue import CATALOGUE


def list_models() -> pl.DataFrame:
    """List the models that ``train`` can compare, with their traits.

    ``exportable`` marks the sums in log-odds, which have exact reasons, SQL and ONNX.

    Examples
    --------
    >>> import obligor
    >>> "scorecard" in obligor.list_models().filter("exportable")["model"]
    True
    """
    return pl.DataFrame(
        {"model": name, "summary": entry.summary, "exportable": entry.is_sum} | asdict(entry.traits)
        for name, entry in CATALOGUE.items()
    )
