"""The training report: the verdict, then the evidence in the order a committee asks for it."""

import polars as pl

from obligor.base.exhibits import Chart, Document, Section, Table
from obligor.report.audit import audit_sections
from obligor.report.backtests import RATES
from obligor.report.basis import Basis, projected, so_far
from obligor.report.comparison import comparison_section
from obligor.report.curves import curves_section
from obligor.report.directions import directions_section
from obligor.report.formats import printed
from obligor.report.lending import lending_sections
from obligor.report.losses import losses_section
from obligor.report.panel import panel_split_sentence
from obligor.report.scorecard import scorecard_section
from obligor.report.text import overall_verdict
from obligor.report.verdict import cautions, champion_sentence, checks, headlines
from obligor.report.vintages import is_large
from obligor.training.result import Training
from obligor.training.split import BY_VINTAGE

_RATES = dict.fromkeys(("share", "predicted", "observed", "low", "high", "default_rate"), ".1%")


def training_document(run: Training) -> Document:
    """Arrange a run's results as a report."""
    rows, *audit_details = audit_sections(run.audit, run.loans)
    sections = [
        Section(rows.title, [_split_sentence(run), *rows.parts], rows.folded),
        *audit_details,
        comparison_section(run),
        directions_section(run.directions, run.champion),
        _ranking(run),
        _calibration(run),
        *curves_section(run),
        *losses_section(run.model.policy.losses, run.loss_backtest),
        *(
            [_segments(run.segments, projected(run.split.train))]
            if run.segments is not None
            else []
        ),
        *lending_sections(run.lending, projected(run.split.train), projected(run.split.test)),
    ]
    if run.scorecard is not None:
        sections.append(scorecard_section(run.scorecard, run.champion, projected(run.split.train)))
    found = checks(run)
    return Document(
        title="Default model report",
        subtitle=f"{run.loans.tape.name}. Default means that {run.loans.outcome.description}.",
        sections=sections,
        verdict=[overall_verdict(found), champion_sentence(run)],
        checks=found,
        headlines=headlines(run),
        cautions=cautions(run),
    )


def _split_sentence(run: Training) -> str:
    split = run.split
    if run.model.panel is not None:
        return panel_split_sentence(split)
    neither = (
        f" Another {split.neither:,} do neither, because the same borrower or an identical loan "
        "is on the other side."
    )
    return (
        f"{len(split.train):,} loans train the models. The {len(split.test):,} test loans are "
        f"{split.description}; no fitting, stopping, tuning or choice of model saw them."
        + (neither if split.neither else "")
    )


def _ranking(run: Training) -> Section:
    test, curves = run.test.metrics, run.test.curves
    own = curves.filter(pl.col("model") == run.champion)
    declined = own.select("threshold", defaults="recall", **{"good loans": "false_positive_rate"})
    shares = dict.fromkeys(("recall", "false_positive_rate", "threshold", "share"), ".0%")
    names = ("auc", "auc_low", "auc_high", "gini", "ks", "pr_auc", "brier", "log_loss")
    return Section(
        "How well it ranks the test loans",
        [
            Table(
                "test_metrics",
                f"{run.champion} on the test loans",
                pl.DataFrame([{name: test[name] for name in ("loans", "defaults", *names)}]),
                note="AUC is how often a default ranks above a good loan: 0.5 for a coin, and 1 at "
                "best. Low and high bound its 95% interval. Lower Brier and log loss are better.",
                formats={"brier": ".4f", "log_loss": ".4f"},
            ),
            Chart(
                "roc",
                "ROC curve",
                "line",
                curves,
                x="false_positive_rate",
                y="recall",
                series="model",
                x_label="Good loans declined",
                y_label="Defaults declined",
                diagonal=True,
                formats=shares,
            ),
            Chart(
                "ks",
                "KS chart",
                "line",
                declined.unpivot(index="threshold", variable_name="loans", value_name="share"),
                x="threshold",
                y="share",
                series="loans",
                x_label="Default probability",
                y_label="Share at or above it",
                marks={f"KS {test['ks']:.3f}": own.sort(pl.col("gap").abs())["threshold"][-1]},
                formats=shares,
            ),
        ],
    )


def _calibration(run: Training) -> Section:
    bands, line = run.test.bands, run.calibration
    whole_percent = dict.fromkeys(("predicted", "observed", "rate"), ".0%")
    basis = projected(run.split.test)
    charts = [
        basis.chart(
            Chart(
                "calibration",
                "Observed against predicted default rate",
                "scatter",
                bands,
                x="predicted",
                y="observed",
                low="low",
                high="high",
                diagonal=True,
                formats=whole_percent,
                note="Each point is a tenth of the test loans, with its 95% interval.",
            )
        )
    ]
    tables = [
        basis.table(
            Table(
                "score_bands",
                "Default rate by score band, from the safest tenth to the riskiest",
                bands,
                formats=_RATES,
                first=RATES,
            ),
            share="Weighted share",
        )
    ]
    if run.test.vintages is not None:
        vintages = run.test.vintages
        title = (
            "Default rate so far, by vintage" if run.loans.is_live else "Default rate by vintage"
        )
        # Where both sides span every vintage, two observed rates would make one line zigzag.
        drawn = vintages.filter(side="test") if run.split.kind == BY_VINTAGE else vintages
        if drawn["vintage"].n_unique() > 1:
            charts.append(_vintage_chart(drawn, title, whole_percent))
        tables.append(
            Table(
                "vintage_rates",
                title,
                vintages.select("vintage", "side", pl.exclude("vintage", "side", "share")),
                formats=_RATES,
                headings=so_far(run.loans).headings,
            )
        )
    explanation = (
        "The probabilities are calibrated on the training folds by a straight line in log-odds, "
        f"with slope {line.slope:.2f} and intercept {printed(line.intercept, '+.2f')}."
    )
    if run.loans.is_live:
        explanation += (
            " Some loans are still open, so each table says whether its rates count the defaults "
            "so far or project them to the whole outcome. The projections describe "
            f"mostly the seasoned loans, forecast at {run.test.metrics['predicted_rate']:.1%}, "
            f"while all the test loans are forecast at {run.test.metrics['mean_probability']:.1%}."
        )
    more = [Section("Vintages in figures", tables[1:], folded=True)] if tables[1:] else []
    return Section("Whether its probabilities are true", [explanation, *charts, tables[0], *more])


def _vintage_chart(vintages: pl.DataFrame, title: str, formats: dict[str, str]) -> Chart:
    large = vintages.filter(is_large().over("side"))
    observed = large.select("vintage", "low", "high", rate="observed", series=pl.lit("observed"))
    predicted = large.select(
        "vintage", rate="predicted", series=pl.format("predicted, {} loans", "side")
    )
    return Chart(
        "vintage_default_rate",
        title,
        "line",
        pl.concat([observed, predicted], how="diagonal"),
        x="vintage",
        y="rate",
        series="series",
        low="low",
        high="high",
        y_label="Default rate",
        formats=formats,
        note="Each loan is scored by a model that did not see it. Small vintages are not drawn.",
    )


def _segments(segments: pl.DataFrame, basis: Basis) -> Section:
    table = Table(
        "segments",
        "Groups of plans, safest first",
        segments,
        note="The rules were found on half of the training loans, and their rates measured on the "
        "other half.",
        formats=_RATES,
    )
    return Section("Which plans tend to default", [basis.table(table)])
