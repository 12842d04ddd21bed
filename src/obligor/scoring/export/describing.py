"""What every export says about its model and about the columns that it expects."""

from obligor.base.errors import listing
from obligor.base.version import __version__
from obligor.reading.rules import FIXED_DATE
from obligor.scoring.model import Model
from obligor.scoring.profile import NumberProfile


def model_notes(model: Model) -> list[str]:
    """Return a few sentences on what the model is and what its scores mean."""
    scale, cutoff = model.policy.scale, model.policy.cutoff
    notes = [
        f"The model {model.name!r}, exported by obligor {__version__}.",
        f"Default means that {model.outcome.description}.",
        f"{scale.base_points:g} points are odds of {scale.base_odds:g} good loans to one bad, "
        f"and {scale.pdo:g} more double the odds.",
    ]
    if cutoff is not None:
        notes.append(f"A loan is approved if its default probability is below {cutoff}.")
    if model.policy.cutoff_note:
        notes.append(model.policy.cutoff_note)
    if model.profile.referral_limits.limits:
        notes.append("A loan is referred if a number is far outside its range or in another unit.")
    if needed := model.profile.referral_limits.min_filled:
        notes.append(
            f"A loan is referred if fewer than {needed} of the model's columns are filled."
        )
    if model.profile.referral_limits.required:
        notes.append("A loan is referred if a column is blank that hardly ever was in training.")
    if model.panel is not None:
        notes.append("Give it the latest row of each loan that is open and not in default.")
    if model.simulated:
        notes.append("The model was trained on simulated loans.")
    return notes


def column_note(model: Model, column: str) -> str:
    """Say what a column must hold, and in which unit."""
    note = _values_note(model, column)
    if column not in model.derived:
        return note
    return f"{model.derived[column]} ('obligor score --summaries' writes it): {note}"


def _values_note(model: Model, column: str) -> str:
    rules = model.rules
    rule = rules.columns[column]
    if column == rules.date:
        return "the decision date, to which ages are counted"
    if rule.kind == "date":
        end = FIXED_DATE.isoformat() if rules.date is None else repr(rules.date)
        return f"a date, used as its age in months at {end}"
    if rule.year:
        return f"a calendar year, used as its age in years at {rules.date!r}"
    if rule.kind == "category":
        return f"a category, such as {listing(rule.levels, 3)}"
    if rule.kind == "text":
        return "free text"
    unit = f"a number, in {rule.unit}" if rule.unit else "a number"
    if rule.percent and not rule.large:
        unit = "a fraction, so 0.135 for 13.5%"
    seen = model.profile.columns.get(column)
    if isinstance(seen, NumberProfile):
        return f"{unit}, from {seen.low:.8g} to {seen.high:.8g} in training"
    return unit
