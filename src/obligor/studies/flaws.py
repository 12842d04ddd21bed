"""What each flaw is worth: a run with it, less the same run without."""

import polars as pl

from obligor.studies.conduct import Conducted
from obligor.studies.paper import Flaw, Paper
from obligor.studies.trials import Trials, difference

_WORTH_SCHEMA = {
    **dict.fromkeys(("flaw", "model", "metric"), pl.String),
    **dict.fromkeys(("without", "with", "worth", "low", "high"), pl.Float64),
    "loans": pl.Int64,
}


def worth_table(paper: Paper, trials: Trials) -> pl.DataFrame:
    """Give each model's figure with and without each flaw: its AUC, and the flaw's own metric."""
    rows = []
    for flaw in paper.flaws:
        for trial in trials.of("flaw", flaw.name):
            found = (trials.find("sound", flaw.against, model) for model in trial.runs)
            rows += [
                (
                    flaw.name,
                    model,
                    metric,
                    mended.values(model, metric).mean(),
                    trial.values(model, metric).mean(),
                    *difference((trial, model), (mended, model), metric),
                    len(mended.rows.y),
                )
                for mended, model in filter(None, found)
                for metric in dict.fromkeys((flaw.metric, "auc"))
            ]
    return pl.DataFrame(rows, schema=_WORTH_SCHEMA, orient="row").fill_nan(None)


def flaws_table(done: Conducted, worth: pl.DataFrame) -> pl.DataFrame:
    """List the paper's flaws, each with its mend and what came of measuring it."""
    reasons = {skip.condition: skip.reason for _, skip in done.skipped}
    return pl.DataFrame(
        {
            "flaw": flaw.name,
            "basis": flaw.basis,
            "what": flaw.what,
            "mend": flaw.mend,
            "worth": _outcome(flaw, worth, reasons.get(flaw.name)),
        }
        for flaw in done.study.paper.flaws
    )


def _outcome(flaw: Flaw, worth: pl.DataFrame, skipped: str | None) -> str:
    gains = worth.filter(flaw=flaw.name, metric=flaw.metric)["worth"].to_numpy()
    found = []
    if len(gains):
        ends = dict.fromkeys(f"{gain:+.3f}" for gain in (gains.min(), gains.max()))
        found.append(f"{' to '.join(ends)} in {flaw.metric.replace('_', ' ')}.")
    if flaw.shown_in and not skipped:
        found.append(f'See "{flaw.shown_in}".')
    return " ".join(found) or f"Not measured. {skipped or 'It needs both protocols.'}"
