"""A finished study's results as tables: verdicts, the effect of each flaw, and exhibits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from obligor.base.exhibits import Section, exhibits_in
from obligor.studies.claims import claims_table, paper_against_ours, questions_table
from obligor.studies.exhibits import results
from obligor.studies.paper import Flaw, Paper
from obligor.studies.runner import StudyRun
from obligor.studies.trials import Protocol, Trial, Trials, difference

_NEEDS_BOTH_PROTOCOLS = "It needs both protocols, on a tape that supports them."
_EFFECTS_SCHEMA = {
    **dict.fromkeys(("flaw", "basis", "model", "metric"), pl.String),
    **dict.fromkeys(("without", "with", "worth", "low", "high"), pl.Float64),
    "loans": pl.Int64,
}


@dataclass(frozen=True, repr=False)
class Findings(StudyRun):
    """A finished study.

    Attributes
    ----------
    claims : polars.DataFrame
        Each claim's published figure, ours as published and sound, and the verdict.
    questions : polars.DataFrame
        The same figures for our own questions, each with its answer.
    flaws, worth : polars.DataFrame
        Each flaw in words, and each model's figures with and without it. The column ``worth`` is
        the flaw's effect: the figure with it less the figure without.
    beside : polars.DataFrame
        The paper's figures beside those of our published protocol.
    conditions, runs : polars.DataFrame
        What each condition is, and every metric of each of its models.
    remarks : polars.DataFrame
        Conditions that were skipped, models that failed, and approximations that were used.
    sections : list of Section
        The paper's own tables and figures.
    """

    claims: pl.DataFrame
    questions: pl.DataFrame
    flaws: pl.DataFrame
    worth: pl.DataFrame
    beside: pl.DataFrame
    conditions: pl.DataFrame
    runs: pl.DataFrame
    remarks: pl.DataFrame
    sections: list[Section]

    @property
    def datasets_not_run(self) -> list[str]:
        """The names of the paper's data sets other than this tape."""
        return [each.name for each in self.study.paper.datasets if each != self.setup.paper_data]

    def to_dict(self) -> dict[str, Any]:
        """Return what ``results.json`` holds."""
        setup = self.setup
        return {
            "study": self.study.name,
            "paper": self.study.paper.credit,
            "settings": setup.settings.model_dump(mode="json"),
            "simulated": setup.tape.simulated,
            "papers_data": setup.paper_data and setup.paper_data.name,
            "papers_data_not_run": self.datasets_not_run,
            "censored": setup.censoring,
            "loans": {"published": len(setup.closed.loans), "sound": len(setup.sound.loans)},
            "audit": setup.sound.audit.to_dict(),
            "claims": self.claims.to_dicts(),
            "questions": self.questions.to_dicts(),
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
            "censored": self.setup.censoring is not None,
        }


def collect_findings(done: StudyRun) -> Findings:
    """Judge the claims, measure the flaws and make the exhibits."""
    paper, setup, trials = done.study.paper, done.setup, done.trials
    effects, sections = _flaw_effects(paper, trials), list(done.study.exhibits(setup, trials))
    return Findings(
        **vars(done),
        claims=claims_table(paper.claims, setup, trials),
        questions=questions_table(done.study.questions, setup, trials),
        flaws=_flaw_list(done, effects, sections),
        worth=effects,
        beside=paper_against_ours(paper, setup, trials),
        conditions=results.conditions_frame(trials),
        runs=results.runs_frame(trials),
        remarks=_remarks(done),
        sections=sections,
    )


def _remarks(done: StudyRun) -> pl.DataFrame:
    remarks: list[tuple[Protocol, str, str | None, str]] = [
        (protocol, skip.condition, None, f"Skipped. {skip.reason}")
        for protocol, skip in done.skipped
    ]
    for trial in done.trials.all:
        notes = {model: "; ".join(noted) for model, noted in trial.observed("notes").items()}
        messages = {model: f"It {note}." for model, note in notes.items()}
        messages |= {model: f"It failed. {error}" for model, error in trial.errors.items()}
        remarks += [(trial.protocol, trial.condition, *remark) for remark in messages.items()]
    schema = dict.fromkeys(("protocol", "conditions", "models", "remark"), pl.String)
    grouped = pl.DataFrame(remarks, schema=schema, orient="row").group_by(
        "protocol", "remark", maintain_order=True
    )
    return grouped.agg(pl.all().unique(maintain_order=True).str.join(", ")).select(list(schema))


def _flaw_effects(paper: Paper, trials: Trials) -> pl.DataFrame:
    """Give each model's figure with and without each flaw: its AUC, and the flaw's own metric."""
    rows = []
    for flaw in paper.flaws:
        for trial in trials.of("flaw", flaw.name):
            references = trials.of("sound", flaw.against) if flaw.against else []
            rows += [
                (
                    flaw.name,
                    flaw.basis,
                    model,
                    metric,
                    reference.values(model, metric).mean(),
                    trial.values(model, metric).mean(),
                    *difference((trial, model), (reference, model), metric),
                    len(reference.rows),
                )
                for reference, model in results.each_run(references, list(trial.runs))
                for metric in dict.fromkeys((flaw.metric, "auc"))
            ]
    return pl.DataFrame(rows, schema=_EFFECTS_SCHEMA, orient="row").fill_nan(None)


def _flaw_list(done: StudyRun, effects: pl.DataFrame, sections: Sequence[Section]) -> pl.DataFrame:
    """List the paper's flaws, each with its remedy and its measured effect."""
    reasons = {skip.condition: skip.reason for _, skip in done.skipped}

    def reason(flaw: Flaw) -> str:
        return reasons.get(flaw.name) or reasons.get(flaw.against or "", _NEEDS_BOTH_PROTOCOLS)

    titles = {part.title for part in exhibits_in(sections) if part.frame.height}
    return pl.DataFrame(
        {
            "flaw": flaw.name,
            "basis": flaw.basis,
            "description": f"{flaw.description} Remedy: {flaw.remedy[0].lower()}{flaw.remedy[1:]}",
            "worth": _effect(flaw, effects, titles) or f"Not measured. {reason(flaw)}",
        }
        for flaw in done.study.paper.flaws
    )


def _effect(flaw: Flaw, effects: pl.DataFrame, titles: set[str]) -> str:
    gains = effects.filter(flaw=flaw.name, metric=flaw.metric)["worth"].to_numpy()
    found = []
    if len(gains):
        ends = dict.fromkeys(f"{gain:+.3f}" for gain in (gains.min(), gains.max()))
        found.append(f"{' to '.join(ends)} in {flaw.metric}.")
    if flaw.shown_in in titles:
        found.append(f'See "{flaw.shown_in}".')
    return " ".join(found)
