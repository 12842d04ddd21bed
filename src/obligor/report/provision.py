"""The provision report."""

from obligor.base.exhibits import Chart, Check, Document, Headline, Section, Status, Table
from obligor.provisioning.job import Provision
from obligor.provisioning.reading import NO_BALANCE
from obligor.report.basis import learnt_without_term, oldest_age
from obligor.report.formats import counted, money
from obligor.report.losses import (
    economy_sentences,
    economy_tables,
    exposure_sentence,
    lgd_sentence,
)

_STANDARDS = {"ifrs9": "IFRS 9", "cecl": "CECL"}
_MONEY = dict.fromkeys(("exposure", "lifetime_loss", "provision", "loss"), ",.0f")
_FORMATS = _MONEY | {"coverage": ".1%", "change": "+,.0f", "change_share": "+.1%"}
_FILLED_IN = {
    "date": "No date, so counted as new",
    "balance": "No balance, so given the scheduled one",
    "rate": "No rate, so given the usual one",
    "term": "No term, so given the usual one",
    "days_past_due": "Arrears that cannot be read, so taken from the status",
    "row": "No row in the last period but within the tape's usual gap, so taken as last seen",
}
_MAX_STALE = 3


def provision_document(result: Provision) -> Document:
    """Return the whole report."""
    losses = result.forecaster.losses
    method: list[str | Table] = [
        f"{_exposure(result)} {lgd_sentence(losses)}",
        Table(
            "assumptions",
            "Each assumption, and the change in the provision under an alternative",
            result.assumptions,
            formats=_FORMATS,
        ),
        *economy_sentences(losses),
        *economy_tables(losses),
    ]
    return Document(
        title="Provision report",
        subtitle=f"{result.tape} on {result.as_of}, under {_STANDARDS[result.settings.standard]}. "
        f"Default means that {result.model.outcome.event}.",
        sections=[
            Section("Coverage", _coverage(result)),
            Section("When the losses come", [_by_month(result)]),
            Section("Assumptions", method),
            Section(
                "Each loan",
                [
                    "loans.csv has each open loan's figures. With the other CSV files, the "
                    "manual's page on provisions shows how to redo any of them by hand.",
                ],
            ),
        ],
        verdict=_verdict(result),
        headlines=[
            Headline("Provision", _money(result, result.provision), _span(result, "provision")),
            Headline("Coverage", _coverage_rate(result), f"of {_money(result, result.exposure)}"),
            Headline(
                "Lifetime loss",
                _money(result, result.lifetime_loss),
                _span(result, "lifetime_loss"),
            ),
            Headline("Open loans", f"{result.open_loans:,}"),
        ],
        checks=_checks(result),
        cautions=["The model was trained on simulated loans."] * result.model.simulated,
    )


def _exposure(result: Provision) -> str:
    if result.model.panel is None:
        return exposure_sentence(result.forecaster.losses)
    return "A default owes today's balance, less what the loan repays until then at its own pace."


def _money(result: Provision, amount: float) -> str:
    return money(amount, result.forecaster.losses.currency)


def _span(result: Provision, name: str) -> str:
    return "95% interval " + " to ".join(
        _money(result, end) for end in getattr(result, f"{name}_interval")
    )


def _coverage_rate(result: Provision) -> str:
    return f"{result.provision / (result.exposure or 1):.1%}"


def _verdict(result: Provision) -> list[str]:
    low, high = (_money(result, end) for end in result.outcome_range)
    return [
        f"The {_STANDARDS[result.settings.standard]} provision on {result.as_of} is "
        f"{_money(result, result.provision)}.",
        "It is a model's estimate, and the staging policy is the lender's to set. Allowing for "
        f"chance in which loans default, the lifetime loss may be {low} to {high}. No interval "
        "allows for a turn in the economy that is greater than the training tape saw.",
    ]


def _checks(result: Provision) -> list[Check]:
    view, losses, panel = result.forecaster, result.forecaster.losses, result.model.panel
    assumed: Status = "watch" if losses.lgd.source is None else "note"
    beyond = " The interval does not allow for it." * (losses.lgd.source is None)
    checks = [
        *_term(result),
        *([_staging(result)] if view.staged else []),
        Check("Recoveries", assumed, lgd_sentence(losses) + beyond),
        *_economy(result),
        Check("Tape", "note", _what_was_read(result)),
    ]
    dated = result.dated_by_balances or result.set_aside or result.model.rules.profile or panel
    doubts = {
        ("Exposure", _exposure(result)): losses.exposure.assumed and not panel,
        (
            "Tape",
            f"It has no column {result.model.outcome.target!r}, so every loan with no end date "
            "counts as open. --target names the status.",
        ): "status" not in result.columns,
        (
            "Tape",
            "It goes on after --as-of, so its balances, arrears and stages are not used: loans are "
            "taken to be on schedule.",
        ): result.rewound,
        (
            "Date",
            "The tape has no closed loans to date it, so its loans may be older than they seem. "
            "Give --as-of.",
        ): not (result.settings.as_of or dated),
        (
            "Date",
            f"No closed loan dates the tape. It is taken to be of {result.as_of}, since the open "
            "loans have made the payments due by then. Give --as-of if that is wrong.",
        ): result.dated_by_balances,
        ("Discounting", "No interest rate is known, so nothing is discounted."): (
            view.discounted and (panel.terms.rate if panel else losses.exposure.rate) is None
        ),
        (
            "Periods",
            "They are only numbered, so nothing is discounted, stage 1 provides for the model's "
            "horizon, and the chart counts periods.",
        ): panel and panel.calendar.months is None,
    }
    checks += [Check(subject, "watch", text) for (subject, text), holds in doubts.items() if holds]
    if count := result.set_aside.get(NO_BALANCE):
        text = (
            f"For want of a balance, the provision leaves out {counted(count, 'defaulted loan')}. "
            "It is too low if any is still on the books: give what each owes with --balance."
        )
        checks.append(Check("Left out", "watch", text))
    if omitted := "; ".join(
        f"{why}: {counted(count, 'loan')}, last owing {_money(result, owed)}"
        for why, (count, owed) in result.omitted.items()
    ):
        text = f"Loans that left the tape with no mark of closing carry nothing ({omitted})."
        checks.append(Check("Left out", "watch", text))
    return checks + [
        Check("Blanks", "watch", f"{_FILLED_IN[name]}: {counted(count, 'open loan')}.")
        for name, count in result.filled_in.items()
    ]


def _term(result: Provision) -> list[Check]:
    if result.model.panel or not learnt_without_term(result.model):
        return []
    text = (
        f"The model knows no term, so losses are counted only up to {oldest_age(result.model)} "
        "months of age, the oldest that its training tape speaks for. The lifetime loss and the "
        "provision are too low if any loans run for longer. Train it again with --term."
    )
    return [Check("Term", "watch", text)]


def _staging(result: Provision) -> Check:
    stages = result.coverage.filter(by="stage").select("group", "loans").rows()
    counts = ", ".join(f"{count:,} in stage {stage}" for stage, count in stages)
    if not result.forecaster.shows_arrears and "stage" not in result.columns:
        lacking = "no arrears, days past due (--days-past-due) or stage (--stage)"
        text = f"The tape gives nothing to stage by: {lacking}. Loans"
        if any(stage != "1" for stage, _ in stages):
            text = (
                f"The loans are {counts}. The tape gives {lacking}, so only a default, an expired "
                "term or the economy moves a loan. Other loans"
            )
        text += " that have worsened stay in stage 1, with too low a provision."
        return Check("Staging", "watch", text)
    if not result.stage_conflicts:
        return Check("Staging", "note", f"The loans are {counts}.")
    conflicts = "; ".join(f"{what}: {count:,}" for what, count in result.stage_conflicts.items())
    text = (
        f"The loans are {counts}. {result.columns['stage']!r} sets the stage, and conflicts with "
        f"some loans' state ({conflicts}). A default keeps its probability of 1 in any stage."
    )
    return Check("Staging", "watch", text)


def _economy(result: Provision) -> list[Check]:
    view, text = result.forecaster, " ".join(economy_sentences(result.forecaster.losses))
    if not view.scenarios:
        if result.settings.scenario:
            return [Check("Economy", "watch", f"The scenarios change nothing. {text}")]
        return [Check("Economy", "note", text)] if text else []
    if min(driver.series.end for driver in view.scenarios[0].drivers) < view.now - _MAX_STALE:
        advice = "Its last value is months old: give those since, and ahead, with --scenario."
        return [Check("Economy", "watch", f"{text} {advice}")]
    paths = ", ".join(f"{each.name} ({each.weight:.0%})" for each in view.scenarios)
    return [Check("Economy", "note", f"{text} Scenarios: {paths}.")]


def _what_was_read(result: Provision) -> str:
    columns = result.columns
    read = [
        f"{role.replace('_', ' ')} from {columns[role]!r}"
        for role in ("balance", "days_past_due", "stage")
        if role in columns
    ]
    sentences = [f"Read: {', '.join(read)}."] if read else []
    if "balance" not in columns:
        sentences.append("No column of balances was found (--balance), so they are worked out.")
    if result.balance_by_values:
        sentences.append(
            f"{columns['balance']!r} is taken for the balance because it follows the open loans' "
            "schedules (--balance names another)."
        )
    if result.owing_nothing:
        zero = counted(result.owing_nothing, "open loan")
        sentences.append(f"The balance is 0 for {zero}, and so is the provision.")
    if result.settings.as_of is None and not result.dated_by_balances:
        sentences.append("The date is that of the tape's latest event (--as-of).")
    if reasons := "; ".join(f"{reason}: {count:,}" for reason, count in result.set_aside.items()):
        sentences.append(f"{sum(result.set_aside.values()):,} rows carry nothing ({reasons}).")
    return " ".join(sentences)


def _coverage(result: Provision) -> list[Table]:
    coverage = result.coverage
    notes = {
        "stage": "Coverage is the provision over the exposure. Under IFRS 9, stage 1 provides for "
        "the defaults of the next 12 months, and stages 2 and 3 for all.",
        "grade": "" if result.model.panel else "The model's grade when the loan was made.",
        "vintage": "",
    }
    return [
        Table(
            f"by_{by}",
            f"By {by}",
            coverage.filter(by=by).drop("by").rename({"group": by}),
            note=note,
            formats=_FORMATS,
            first=("provision", "coverage"),
        )
        for by, note in notes.items()
        if by in coverage["by"]
    ]


def _by_month(result: Provision) -> Chart:
    today, rates = result.by_month["loss"][0], result.forecaster.losses.roll_rates
    lowered = result.model.panel is None and result.forecaster.shows_arrears and today > 0
    return Chart(
        "by_month",
        "Expected loss by the month of default",
        "line",
        result.by_month.slice(1) if result.by_month.height > 1 else result.by_month,
        x="months_ahead",
        y="loss",
        formats=_FORMATS,
        note="Undiscounted."
        + f" Today's arrears and defaults add {_money(result, today)}." * (today > 0)
        + f" They stand for {1 - rates.current_share:.0%} of the next {rates.months} months' "
        "defaults, which the line leaves out." * bool(lowered and rates.current_share < 1),
    )
