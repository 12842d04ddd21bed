"""The subcommands. Each reads its arguments, calls the function of its name, and prints."""

from pathlib import Path
from typing import Annotated, Any

import typer

import obligor
from obligor.base.settings import TrainingSettings
from obligor.base.settings.audit import RelatedAuditSettings
from obligor.base.settings.export import ExportSettings
from obligor.base.settings.monitoring import MonitorSettings, ValidateSettings
from obligor.base.settings.provision import ProvisionSettings
from obligor.base.settings.scoring import ScoreSettings, ServiceSettings
from obligor.base.settings.simulation import SimulationSettings
from obligor.base.settings.study import StudySettings
from obligor.cli.options import with_settings
from obligor.cli.terminal import print_json, print_message, print_result

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)

_TAPE = typer.Argument(
    metavar="TAPE",
    help="CSV, Parquet, Excel, SAS, Stata or SPSS: a file, several, or a folder.",
    show_default=False,
)
Tape = Annotated[list[Path], _TAPE]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model.obligor file.")]
OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
OutFile = Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A settings file; flags override it.")
]


def _print_summary(result: Any, out: Path) -> None:
    print_result(f"{result.summary()}\nReport: {out / 'report.html'}")


def _show_version(asked: bool) -> None:
    if asked:
        print_result(f"obligor {obligor.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """From a lender's loan tape to a default-probability model that holds on new loans.

    Start with `obligor demo`.
    """


@app.command()
def demo(out: OutFolder = Path("obligor-demo")) -> None:
    """Simulate a loan book, train on it, score new applicants, and provide for its losses."""
    _print_summary(obligor.demo(out), out)
    print_result(
        f"Scores: {out / 'scored.csv'}\n"
        f"Provision for the open loans: {out / 'provision' / 'report.html'}\n"
        "Next, on your own loans: obligor train TAPE --out run"
    )


@app.command()
@with_settings(RelatedAuditSettings)
def audit(
    tape: Tape,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    config: Config = None,
    **options: Any,
) -> None:
    """Find leaks and other faults in a tape, and list the columns that a model may use.

    Example: `obligor audit loans.csv --target defaulted --date issued`
    """
    result = obligor.audit(tape, config=config, **options)
    if as_json:
        print_json(result.to_dict())
    else:
        print_result(result.summary())


@app.command()
@with_settings(TrainingSettings)
def train(tape: Tape, out: OutFolder, config: Config = None, **options: Any) -> None:
    """Audit a tape, compare models, test the champion, and save it with a report.

    Example: `obligor train loans.csv --target defaulted --date issued --out run`
    """
    _print_summary(obligor.train(tape, out=out, config=config, **options), out)
    print_result(f"Model: {out / 'model.obligor'}")


@app.command()
@with_settings(ScoreSettings)
def score(model: ModelFile, tape: Tape, out: OutFile, **options: Any) -> None:
    """Give each loan its default probability, points, grade and decision.

    Example: `obligor score run/model.obligor applicants.csv --out scored.csv --reasons`
    """
    obligor.score(model, tape, out=out, **options)


@app.command()
@with_settings(ProvisionSettings)
def provision(
    model: ModelFile, tape: Tape, out: OutFolder, config: Config = None, **options: Any
) -> None:
    """Estimate the losses still to come on open loans, under IFRS 9 or CECL.

    Example: `obligor provision run/model.obligor book.csv --out provision`
    """
    _print_summary(obligor.provision(model, tape, out=out, config=config, **options), out)
    print_result(f"Loans: {out / 'loans.csv'}")


@app.command()
@with_settings(StudySettings)
def study(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="image-hybrid, p2p-benchmark, german-taiwan, bank-hybrid or hardship.",
        ),
    ],
    out: OutFolder,
    tape: Annotated[list[Path] | None, _TAPE] = None,
    config: Config = None,
    **options: Any,
) -> None:
    """Run a published study as published and soundly; with no tape, on simulated loans.

    Example: `obligor study german-taiwan credit.csv --target default --out study`
    """
    _print_summary(obligor.study(name, tape or None, out=out, config=config, **options), out)


@app.command()
@with_settings(ExportSettings)
def export(model: ModelFile, out: OutFile, **options: Any) -> None:
    """Write a model as SQL, as ONNX or as a workbook.

    Example: `obligor export run/model.obligor --format sql --dialect postgresql --out model.sql`
    """
    obligor.export(model, out=out, **options)
    print_message(f"Wrote {out}.")


@app.command()
@with_settings(ServiceSettings)
def serve(model: ModelFile, **options: Any) -> None:
    """Score loans over HTTP, with a form for underwriters.

    Example: `obligor serve run/model.obligor --port 8000`
    """
    obligor.serve(model, **options)


@app.command()
@with_settings(MonitorSettings)
def monitor(
    model: ModelFile, tape: Tape, out: OutFolder, config: Config = None, **options: Any
) -> None:
    """Check a model on newer loans: drift, and back-tests where outcomes have matured.

    Example: `obligor monitor run/model.obligor recent.csv --out monitoring`
    """
    result = obligor.monitor(model, tape, out=out, config=config, **options)
    _print_summary(result, out)
    raise typer.Exit(int(result.failed))


@app.command()
@with_settings(ValidateSettings)
def validate(tape: Tape, out: OutFolder, config: Config = None, **options: Any) -> None:
    """Test anyone's probabilities, points or grades against what happened.

    Example: `obligor validate loans.csv --scores sub_grade --higher-is riskier --out validation`
    """
    _print_summary(obligor.validate(tape, out=out, config=config, **options), out)


@app.command()
@with_settings(SimulationSettings)
def simulate(out: OutFile, **options: Any) -> None:
    """Write a simulated loan book in LendingClub's raw layout.

    Example: `obligor simulate --rows 50000 --out loans.csv`
    """
    obligor.simulate(out=out, **options)
    print_message(f"Wrote simulated loans to {out}.")


@app.command()
def models() -> None:
    """List the models that can be compared, with their traits."""
    catalogue = obligor.list_models()
    flags = [name for name, kind in catalogue.schema.items() if kind.to_python() is bool]
    risks = ("outliers", "collinearity", "imbalance", "small_samples")
    for model in catalogue.iter_rows(named=True):
        traits = [model["family"], *(flag for flag in flags if model[flag])]
        traits += [f"sensitive to {risk}" for risk in risks if model[risk] == "high"]
        print_result(f"{model['model']:<18}{model['summary']}")
        print_result(f"{'':<18}({', '.join(dict.fromkeys(traits)).replace('_', ' ')})")
