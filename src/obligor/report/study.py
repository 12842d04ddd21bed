"""A study's report: its claims, its flaws, both protocols, and the paper's own exhibits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from obligor.base.exhibits import Chart, Document, Exhibit, Headline, Section, Table
from obligor.report.formats import printed
from obligor.studies.exhibits.results import approximations_note
from obligor.studies.findings import Findings
from obligor.studies.paper import REFERENCE, Claim
from obligor.studies.trials import Protocol

_METRICS = "auc auc_low auc_high ks pr_auc brier accuracy precision recall f1".split()
_SIGNED = dict.fromkeys(("worth", "low", "high"), "+.3f")
_FOUR_PLACES = dict.fromkeys(("paper", "ours"), ".4f") | {"difference": "+.4f"}
_MIN_MODELS_TO_CHART = 3
_PROVISIONAL = " (provisional)"
_CLAIMS, _QUESTIONS = "What the paper claims", "Our own questions, which are not the paper's claims"

Part = str | Exhibit | Section


def study_document(found: Findings) -> Document:
    """Arrange a study's findings, leaving out what did not run."""
    paper = found.study.paper
    sections = [
        _claims(found),
        _flaws(found),
        _published(found),
        _sound(found),
        *found.sections,
        Section("The paper", [paper.credit, paper.summary, paper.merits, paper.choices]),
        _all_runs(found),
    ]
    return Document(
        title=paper.title,
        subtitle=f"After {paper.credit}",
        sections=[section for section in map(_without_empty, sections) if section is not None],
        verdict=list(_verdict(found)),
        headlines=_headlines(found),
        cautions=list(_cautions(found)),
    )


def study_summary(found: Findings) -> str:
    """Return the report's first screen, then each claim and question in two or three lines."""
    lines = [f"{found.study.paper.title}, on {_tape_name(found)}.", *_cautions(found)]
    lines += _verdict(found)
    for title, table, asked in (
        (_CLAIMS, found.claims, found.study.paper.claims),
        (_QUESTIONS, found.questions, found.study.questions),
    ):
        if table.height:
            lines += ["", f"{title}:", *_sound_runs(found, asked)]
        for statement, verdict, measure, paper, ours, _, sound, low, high, note in table.rows():
            interval = "" if low is None else f" ({low:.3f} to {high:.3f})"
            paper, ours, sound = (printed(figure, ".3f") for figure in (paper, ours, sound))
            figures = f"paper {paper}; ours as published {ours}, sound {sound}{interval}"
            lines += [statement, f"  {measure}: {figures}; {verdict}"]
            lines += [f"  {note}"] if note else []
    return "\n".join(lines)


def _sound_runs(found: Findings, claims: Sequence[Claim]) -> Iterator[str]:
    """Name each sound condition that judges claims in place of their published one."""
    counts = Counter(claim.sound for claim in claims)
    for trial in found.trials.of("sound"):
        if count := counts[trial.condition]:
            which = "The" if count == len(claims) else "Some"
            yield f'{which} sound figures are of the condition "{trial.condition}". {trial.about}'


def _tape_name(found: Findings) -> str:
    return "a simulated book" if found.setup.tape.simulated else found.setup.tape.name


def _cautions(found: Findings) -> Iterator[str]:
    setup = found.setup
    if setup.tape.simulated:
        yield (
            "These loans are simulated. They show how a method or a flaw works, and can neither "
            "confirm nor refute the paper."
        )
    if not_run := " and ".join(found.datasets_not_run):
        consequence = (
            "The paper's claims about that data are left out."
            if setup.paper_data
            else "Every figure of ours is from other loans, whichever data a claim names."
        )
        yield f"Not run: {not_run}, which the paper uses. {consequence}"
    if problem := setup.sound.loans.problem:
        yield f"This tape cannot support the sound protocol, which was not run. {problem}"
    elif setup.censoring:
        yield (
            f"This tape is censored, so it cannot support a sound test. {setup.censoring} Any run "
            "called sound corrects the other flaws but keeps this bias, and judges no claim."
        )
    if setup.quick:
        yield (
            "Quick effort: epochs, trees, grids and folds are cut down from the paper's settings. "
            "That hurts the networks most, so any verdict is provisional."
        )
    if setup.is_sample:
        yield (
            f"The study uses a random {len(setup.closed.loans):,} of the {setup.available:,} "
            "closed loans. --sample sets how many."
        )


def _headlines(found: Findings) -> list[Headline]:
    setup = found.setup
    loans = (setup.closed if setup.settings.protocol == "published" else setup.sound).loans
    data = (
        "Simulated" if setup.tape.simulated else "The paper's" if setup.paper_data else "Other data"
    )
    headlines = [
        Headline("Data", data, setup.paper_data.name if setup.paper_data else _tape_name(found)),
        Headline("Loans", f"{len(loans):,}", f"{loans.defaulted.mean():.1%} defaulted"),
    ]
    # Only one is shown. The two differ in models and test loans, so their gap is no flaw's effect.
    for protocol, label in (
        ("sound", "Our best sound AUC"),
        ("published", "Our best AUC as published"),
    ):
        runs = found.runs.filter(protocol=protocol, condition="original")
        if runs.height and not (protocol == "sound" and setup.censoring):
            best = runs.sort("auc").row(-1, named=True)
            detail = f"{best['model']}, original"
            return [*headlines, Headline(label, f"{best['auc']:.3f}", detail)]
    return headlines


def _verdict(found: Findings) -> Iterator[str]:
    verdicts = found.claims["verdict"]
    counts = Counter(verdicts.str.strip_suffix(_PROVISIONAL)).most_common()
    tally = "; ".join(f"{name} ({count})" for name, count in counts)
    kind = "Provisional verdicts" if verdicts.str.ends_with(_PROVISIONAL).any() else "Verdicts"
    yield f"{kind} on the paper's {found.claims.height} claims: {tally}."
    clear = found.worth.filter(pl.col("low") > 0, pl.col("basis") != "general", metric="auc")
    if clear.height:
        most = clear.sort("worth").row(-1, named=True)
        basis = (
            "a part of the method that the paper describes"
            if most["basis"] == "stated"
            else "which is inferred: the paper does not state it, and may not have it"
        )
        yield (
            f"The flaw that adds most is {most['flaw']}, {basis}. In our run it lifts the AUC of "
            f"{most['model']} from {most['without']:.3f} to {most['with']:.3f}."
        )


def _claims(found: Findings) -> Section:
    rules = (
        "Low and high bound the sound figure's 95% interval. A lead is over the nearest rival, and "
        "holds if its whole interval is above zero. A level holds if the paper's figure is within "
        "the two figures' joint sampling error, and is judged only on all of the paper's data."
    )
    ours = "Answered by the same rules. A figure under Paper is worked out from those it prints."
    tables = []
    for name, title, frame, asked, how in (
        ("claims", _CLAIMS, found.claims, found.study.paper.claims, rules),
        ("questions", _QUESTIONS, found.questions, found.study.questions, ours),
    ):
        note = " ".join([*_sound_runs(found, asked), how])
        empty = [column for column in ("with_inferred_flaw", "note") if not frame[column].count()]
        formats = dict.fromkeys(frame.columns, ".3f")
        tables.append(Table(name, title, frame.drop(empty), note, formats))
    return Section("Claims", tables)


def _flaws(found: Findings) -> Section:
    general = pl.col("basis") == "general"
    flaws, worth = found.flaws.remove(general), found.worth.remove(general)
    traps = found.flaws.filter(general).drop("basis").rename({"flaw": "trap"})
    basis = (
        "Stated: the paper describes it. Inferred: its figures or omissions suggest it, and the "
        "authors may not have done it."
    )
    sample = (
        "Each flaw is switched on alone, against a sound run of a few models on a sample whose "
        "size is under Loans. Worth is with less without, and low to high is its 95% interval."
    )
    chart = Chart(
        "flaw_worth_in_auc",
        "AUC that each flaw adds",
        "dots",
        worth.filter(metric="auc"),
        x="flaw",
        y="worth",
        series="model",
        low="low",
        high="high",
        y_label="AUC with the flaw, less without",
        marks={"": 0},
    )
    return Section(
        "What each flaw is worth",
        [
            Table("flaws", "The flaws and their remedies", flaws, basis),
            chart,
            Table("flaw_worth", "Each model with and without each flaw", worth, sample, _SIGNED),
            Table("traps", "General traps, which we do not attribute to the paper", traps),
        ],
    )


def _published(found: Findings) -> Section:
    note = approximations_note(found.trials.of("published", "original"))
    if not found.setup.paper_data:
        note = f"These loans are not the paper's, so levels will differ. {note}".strip()
    title = "The paper's figures beside ours"
    beside = Table("paper_beside_ours", title, found.beside, note, _FOUR_PLACES)
    opening = (
        "The paper's steps and settings, with the flaws that it states, on closed loans only. A "
        "flaw that we only infer is a condition of its own, and its description says so."
    )
    return Section("As published", [opening, *_protocol_tables(found, "published"), beside])


def _sound(found: Findings) -> Section:
    runs = found.runs.filter(protocol="sound")
    main = runs.filter(
        ~pl.col("condition").str.starts_with(REFERENCE),
        pl.len().over("condition") >= _MIN_MODELS_TO_CHART,
    )
    chart = Chart(
        "sound_auc_by_condition",
        "AUC under the sound protocol, with 95% intervals",
        "dots",
        main.select("condition", "model", "auc", "auc_low", "auc_high"),
        x="model",
        y="auc",
        series="condition",
        low="auc_low",
        high="auc_high",
    )
    opening = (
        "The same models with the flaws corrected, and plain baselines beside them. Everything is "
        "fitted on training rows, tested at the natural default rate, and corrected for any "
        f"resampling. The event predicted: {found.setup.sound.loans.outcome.description}."
    )
    return Section("Run soundly", [opening, chart, *_protocol_tables(found, "sound")])


def _protocol_tables(found: Findings, protocol: Protocol) -> list[Table]:
    conditions = found.conditions.filter(protocol=protocol).drop("protocol")
    runs = found.runs.filter(protocol=protocol).select("condition", "model", *_METRICS)
    note = "Means over the folds. A loan counts as a predicted default above probability 0.5."
    if approximations := approximations_note(found.trials.of(protocol, "original")):
        note += f" In the original condition, {approximations}"
    return [
        Table(f"{protocol}_conditions", "The conditions", conditions),
        Table(f"{protocol}_results", "Results", runs, note),
    ]


def _all_runs(found: Findings) -> Section:
    return Section(
        "Every run",
        [
            Table("remarks", "Skipped, failed or shortened", found.remarks),
            Section("All metrics", [Table("runs", "All metrics", found.runs)], folded=True),
        ],
    )


def _without_empty(section: Section) -> Section | None:
    """Drop the exhibits that have no rows, and a section that has lost all its exhibits."""
    parts: Sequence[Part | None] = [
        _without_empty(part) if isinstance(part, Section) else part for part in section.parts
    ]
    kept = [
        part
        for part in parts
        if part is not None and (isinstance(part, str | Section) or part.frame.height)
    ]
    lost_all = len(kept) < len(parts) and all(isinstance(part, str) for part in kept)
    return None if lost_all or not kept else replace(section, parts=kept)
