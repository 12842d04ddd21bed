"""What each flaw is worth: a run with it, less the same run without."""

from collections.abc import Sequence

import polars as pl

from obligor.base.exhibits import Section, exhibits_in
from obligor.studies.exhibits.results import each_run
from obligor.studies.paper import Flaw, Paper
from obligor.studies.runner import Conducted
from obligor.studies.trials import Trials, difference

_UNMET = "It needs both protocols, on a tape that supports them."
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
            mends = trials.of("sound", flaw.against) if flaw.against else []
            rows += [
                (
                    flaw.name,
                    model,
                    metric,
                    mended.values(model, metric).mean(),
                    trial.values(model, metric).mean(),
                    *difference((trial, model), (mended, model), metric),
                    len(mended.rows),
                )
                for mended, model in each_run(mends, list(trial.runs))
                for metric in dict.fromkeys((flaw.metric, "auc"))
            ]
    return pl.DataFrame(rows, schema=_WORTH_SCHEMA, orient="row").fill_nan(None)


def flaws_table(done: Conducted, worth: pl.DataFrame, sections: Sequence[Section]) -> pl.DataFrame:
    """List the paper's flaws, each with its mend and what came of measuring it."""
    reasons = {skip.condition: skip.reason for _, skip in done.skipped}
    titles = {part.title for part in exhibits_in(sections) if part.frame.height}
    return pl.DataFrame(
        {
            "flaw": flaw.name,
            "basis": flaw.basis,
            "description": f"{flaw.what} Mend: {flaw.mend[0].lower()}{flaw.mend[1:]}",
            "worth": _outcome(flaw, worth, titles)
            or f"Not measured. {reasons.get(flaw.name, _UNMET)}",
        }
        for flaw in done.study.paper.flaws
    )


def _outcome(flaw: Flaw, worth: pl.DataFrame, titles: set[str]) -> str:
    gains = worth.filter(flaw=flaw.name, metric=flaw.metric)["worth"].to_numpy()
    found = []
    if len(gains):
        ends = dict.fromkeys(f"{gain:+.3f}" for gain in (gains.min(), gains.max()))
        found.append(f"{' to '.join(ends)} in {flaw.metric}.")
    if flaw.shown_in in titles:
        found.append(f'See "{flaw.shown_in}".')
    return " ".join(found)
