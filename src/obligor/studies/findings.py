"""Everything that a finished study has to say, as data."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from obligor.base.exhibits import Section
from obligor.studies.claims import claims_table, printed_beside_ours
from obligor.studies.exhibits import results
from obligor.studies.flaws import flaws_table, worth_table
from obligor.studies.runner import Conducted
from obligor.studies.trials import Protocol, Trial


@dataclass(frozen=True, repr=False)
class Findings(Conducted):
    """A finished study.

    Attributes
    ----------
    claims : polars.DataFrame
        Each claim's published figure, ours as published and sound, and the verdict.
    flaws, worth : polars.DataFrame
        Each flaw in words, and each model's figures with and without it.
    beside : polars.DataFrame
        The paper's figures beside those of our published protocol.
    conditions, runs : polars.DataFrame
        What each condition is, and every metric of each of its models.
    remarks : polars.DataFrame
        Conditions that were skipped, models that failed, and shortcuts that were taken.
    sections : list of Section
        The paper's own tables and figures.
    """

    claims: pl.DataFrame
    flaws: pl.DataFrame
    worth: pl.DataFrame
    beside: pl.DataFrame
    conditions: pl.DataFrame
    runs: pl.DataFrame
    remarks: pl.DataFrame
    sections: list[Section]

    def to_dict(self) -> dict[str, Any]:
        """Return what ``results.json`` holds."""
        setup = self.setup
        return {
            "study": self.study.name,
            "paper": self.study.paper.credit,
            "settings": setup.settings.model_dump(mode="json"),
            "simulated": setup.tape.simulated,
            "papers_data": setup.origin and setup.origin.name,
            "censored": setup.bias,
            "loans": {"published": len(setup.closed.loans), "sound": len(setup.sound.loans)},
            "audit": setup.sound.audit.to_dict(),
            "claims": self.claims.to_dicts(),
            "flaws": self.worth.to_dicts(),
            "remarks": self.remarks.to_dicts(),
            "runs": [self._run(trial, model) for trial in self.trials for model in trial.runs],
        }

    def _run(self, trial: Trial, model: str) -> dict[str, Any]:
        return {
            "protocol": trial.protocol,
            "condition": trial.condition,
            "model": model,
            "metrics": trial.metrics(model),
            "loans": len(trial.rows),
            "fold_aucs": trial.values(model, "auc").tolist(),
            "censored": self.setup.bias is not None,
        }


def find_out(done: Conducted) -> Findings:
    """Judge the claims, price the flaws and make the exhibits."""
    paper, setup, trials = done.study.paper, done.setup, done.trials
    worth, sections = worth_table(paper, trials), list(done.study.exhibits(setup, trials))
    return Findings(
        **vars(done),
        claims=claims_table(paper, setup, trials),
        flaws=flaws_table(done, worth, sections),
        worth=worth,
        beside=printed_beside_ours(paper, setup, trials),
        conditions=results.conditions_frame(trials),
        runs=results.runs_frame(trials),
        remarks=_remarks(done),
        sections=sections,
    )


def _remarks(done: Conducted) -> pl.DataFrame:
    remarks: list[tuple[Protocol, str, str | None, str]] = [
        (protocol, skip.condition, None, f"Skipped. {skip.reason}")
        for protocol, skip in done.skipped
    ]
    for trial in done.trials.all:
        notes = {model: "; ".join(noted) for model, noted in trial.observed("notes").items()}
        said = {model: f"It {note}." for model, note in notes.items()}
        said |= {model: f"It failed. {error}" for model, error in trial.errors.items()}
        remarks += [(trial.protocol, trial.condition, *remark) for remark in said.items()]
    schema = dict.fromkeys(("protocol", "conditions", "models", "remark"), pl.String)
    alike = pl.DataFrame(remarks, schema=schema, orient="row").group_by(
        "protocol", "remark", maintain_order=True
    )
    return alike.agg(pl.all().unique(maintain_order=True).str.join(", ")).select(list(schema))
