"""A model's whole arithmetic, from typed columns to probability, points, grade and decision."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from itertools import pairwise

from obligor.base.errors import InputError
from obligor.base.settings.tape import MAX_MONTHS
from obligor.features.plan import needed_columns
from obligor.features.values import Number
from obligor.lending.reasons import MIN_EFFECT, REASON_COLUMNS, SENDABLE
from obligor.lending.wording import Key, Reason
from obligor.predictors.chain import Chain
from obligor.predictors.log_odds_sum import LogOddsSum, Term
from obligor.reading.values.number_columns import ROUNDING_ERROR
from obligor.scoring.export.expressions import Expression, Infinities, Input, Step, call, case
from obligor.scoring.export.forest import forest_of
from obligor.scoring.export.values import Values
from obligor.scoring.model import Model
from obligor.scoring.referral import NumberLimits, Referral

# PostgreSQL and BigQuery raise an error where exp leaves the range of a double.
_MAX_LOG_ODDS = 700.0

Branch = tuple[Expression, Expression]


class Arithmetic:
    """The expressions of one model. ``inputs`` are the columns that they read.

    ``replaces_text`` tells whether the target can replace characters in a level.
    """

    def __init__(self, model: Model, *, replaces_text: bool) -> None:
        chain = model.predictor
        if isinstance(chain, LogOddsSum):
            chain = Chain(classifier=chain)
        if not isinstance(chain.classifier, LogOddsSum):
            raise InputError(
                f"The model {model.name!r} cannot be written as SQL or ONNX. Train with --champion "
                "scorecard, logistic, lightgbm or blend, or use obligor score or obligor serve."
            )
        self.sum, self.policy, self._tables = chain.classifier, model.policy, chain.tables
        curves, term = model.curves, model.policy.terms.term
        by_term = model.months and curves and term and len(curves.by_term) > 1
        needed = [*model.columns, *([term.column] if by_term and term else [])]
        values = Values(model.rules.select(dict.fromkeys(needed)), replaces_text)
        self._by_age = {age: _curve_offset(model, values, age) for age in model.months}
        self._referred = _referred(model.profile.referral_limits, values, model.columns)
        # Reasons speak of the tape's own columns, whose names derived ones may take.
        self._tape_values = copy(values)
        for table in chain.tables:
            values.derive(table.derived)
        self.inputs: list[Input] = list(values.inputs.values())
        if (scale := self.sum.whole_points) is None:
            self.terms = [_term(term, values.of(term.value)) for term in self.sum.terms]
            # As a step of its own, the terms' sum spares SQL from carrying each value further.
            total = call(
                "+", Step(call("+", self.sum.intercept, *self.terms)), *self._trees(values)
            )
        else:
            self.terms = [
                Step(_term(term.rescaled(-scale.factor, step=1.0), values.of(term.value)))
                for term in self.sum.terms
            ]
            points = call("+", 0.0, *self.terms)
            total = call("-", self.sum.intercept, call("/", points, scale.factor))
        if (chain.intercept, chain.slope) != (0, 1):
            total = call("+", chain.intercept, call("*", chain.slope, total))
        self.log_odds = Step(total)

    def scores(self, undecided: str | None) -> dict[str, Expression]:
        """Return the scores. Without a cut-off, a decision is ``refer`` or ``undecided``."""
        scale, grades, log_odds = self.policy.scale, self.policy.grades, self.log_odds
        probability = _probability(log_odds)
        points = call("-", scale.offset, call("*", scale.factor, log_odds))
        scores: dict[str, Expression] = {
            "default_probability": probability,
            **{
                f"default_probability_{age}m": _probability(Step(call("+", log_odds, offset)))
                for age, offset in self._by_age.items()
            },
            "points": call("whole", call("floor", call("+", points, 0.5))),
            "grade": case(_below(probability, grades.edges, grades.names), grades.names[-1]),
        }
        refer: list[Branch] = [] if self._referred is None else [(self._referred, "refer")]
        if self.policy.cutoff is not None:
            approved = call("<", probability, self.policy.cutoff)
            scores["decision"] = case([*refer, (approved, "approve")], "decline")
        elif refer:
            scores["decision"] = case(refer, undecided)
        return scores

    def reasons(self) -> dict[str, Expression]:
        """Return a scorecard's reasons, ranked as ``lending.reasons`` ranks them."""
        if self.sum.whole_points is None:
            return {}
        shares: dict[Key, list[Expression]] = defaultdict(list)
        for term, points in zip(self.sum.terms, self.terms, strict=True):
            height = call("*", points, -1 / self.sum.whole_points.factor)
            columns = tuple(dict.fromkeys(needed_columns(self._tables, term.value.columns)))
            shares[columns].append(call("-", height, term.mean))
        parts = {key: call("+", *own) for key, own in shares.items()}
        wording = self.policy.wording
        listed = [(key, each) for key in parts for each in wording.rule(key).reasons if each]
        numbers = {entry: number for number, entry in enumerate(dict.fromkeys(listed))}
        factors = [{key: parts[key] for key in factor} for factor in wording.related(parts)]
        given = [self._reason_number(factor, numbers) for factor in factors]
        totals = [Step(call("+", *factor.values())) for factor in factors]
        strengths = [Step(_if_given(*pair)) for pair in zip(given, totals, strict=True)]
        ranks = [Step(_rank(strengths, position)) for position in range(len(factors))]

        def at(place: int, results: Sequence[Expression], otherwise: Expression) -> Expression:
            tests = [call("=", rank, place) for rank in ranks]
            return Step(case(list(zip(tests, results, strict=True)), otherwise))

        chosen = [at(place, given, -1) for place in range(len(REASON_COLUMNS))]
        texts = {
            "": [f"{reason.wording} ({', '.join(key)})" for key, reason in numbers],
            "_code": [reason.code for _, reason in numbers],
            "_wording": [reason.wording for _, reason in numbers],
        }
        largest = at(0, strengths, MIN_EFFECT)
        unsendable = [call(">", total, largest) for total in totals] + [
            call("=", each, number)
            for (_, reason), number in numbers.items()
            if not reason.sendable
            for each in chosen
        ]
        return {
            name + suffix: case(
                [(call("=", each, n), text) for n, text in enumerate(listing)], None
            )
            for suffix, listing in texts.items()
            for name, each in zip(REASON_COLUMNS, chosen, strict=True)
        } | {SENDABLE: case([(test, 0) for test in unsendable], 1)}

    def _reason_number(
        self, parts: Mapping[Key, Expression], numbers: dict[tuple[Key, Reason], int]
    ) -> Expression:
        """Number the reason of a factor's largest part that has one, or give -1."""
        own: list[Expression] = []
        for key in parts:
            rule = self.policy.wording.rule(key)
            low, middle, high, blank = (numbers[key, each] if each else -1 for each in rule.reasons)
            if rule.value is None:
                own.append(middle)
                continue
            value = self._tape_values.of(rule.value)
            tests = (
                call("is_blank", value),
                call("<", value, rule.limit),
                call(">", value, rule.limit),
            )
            own.append(Step(case(list(zip(tests, (blank, low, high), strict=True)), middle)))
        if len(own) == 1:
            return own[0]
        sizes = [Step(_if_given(*pair)) for pair in zip(own, parts.values(), strict=True)]
        largest = [call("=", _rank(sizes, position), 0) for position in range(len(sizes))]
        return Step(case(list(zip(largest, own, strict=True)), -1))

    def _trees(self, values: Values) -> list[Expression]:
        return [
            part
            for trees in self.sum.trees
            for part in forest_of(trees, [values.of(value) for value in trees.values])
        ]


def _probability(log_odds: Expression) -> Expression:
    limit = _MAX_LOG_ODDS
    bounded = case(
        [(call("<", log_odds, -limit), -limit), (call(">", log_odds, limit), limit)], log_odds
    )
    return Step(call("/", 1.0, call("+", 1.0, call("exp", call("-", 0.0, bounded)))))


def _curve_offset(model: Model, values: Values, age: int) -> Expression:
    """Return what the default curve adds to the log-odds at an age, given the loan's term."""
    curves, term = model.curves, model.policy.terms.term
    assert curves is not None
    offsets = [math.log(curve.odds_ratio[min(age, curves.last_age)]) for curve in curves.by_term]
    if term is None or len(offsets) == 1:
        return offsets[curves.commonest]
    months = Step(call("*", values.of(Number(column=term.column)), term.factor))
    known = case(
        [(call(">", months, 0.0), case([(call("<=", months, float(MAX_MONTHS)), 1)], 0))], 0
    )
    unknown: Branch = (call("=", known, 0), offsets[curves.commonest])
    return case([unknown, *_below(months, curves.term_edges.tolist(), offsets)], offsets[-1])


def _referred(referral: Referral, values: Values, columns: Sequence[str]) -> Expression:
    """Return the test that a loan is referred, or None if the model has no limits."""
    if not (referral.limits or referral.min_filled or referral.required):
        return None
    counts = [
        _beyond(limits, values.of(Number(column=name))) for name, limits in referral.limits.items()
    ]
    if numbers := [name for name, source in values.inputs.items() if source.kind == "number"]:
        counts.append(Step(Infinities(numbers)))
    required = referral.required
    if required:
        filled = call("+", 0, *map(values.is_filled, required))
        counts.append(case([(call("<", filled, len(required)), 1)], 0))
    # A loan that lacks a required column is referred already, so each column is tested once.
    if (others := referral.min_filled - len(required)) > 0:
        filled = call("+", 0, *(values.is_filled(name) for name in columns if name not in required))
        counts.append(case([(call("<", filled, others), 1)], 0))
    return call(">", Step(call("+", 0, *counts)), 0)


def _beyond(limits: NumberLimits, value: Expression) -> Expression:
    """Return 1 where ``NumberLimits.refers`` holds, and 0 elsewhere."""
    branches: list[Branch] = [(call("=", value, code), 0) for code in limits.codes]
    branches += [(call("<", value, limits.low), 1), (call(">", value, limits.high), 1)]
    size, units = call("abs", value), []
    for wrong in limits.wrong_units:
        found: Expression = 1
        if wrong.decimals is not None:
            scaled = call("*", value, 10.0**wrong.decimals)
            error = call("abs", call("-", scaled, call("floor", call("+", scaled, 0.5))))
            found = case([(call(">", error, ROUNDING_ERROR), 1)], 0)
        units.append(
            case([(call("<=", size, wrong.low), 0), (call("<", size, wrong.high), found)], 0)
        )
    return case(branches, call("+", *units) if units else 0)


def _term(term: Term, value: Expression) -> Expression:
    codes = zip(term.special_codes, term.special_heights, strict=True)
    branches: list[Branch] = [(call("is_blank", value), term.blank)]
    branches += [(call("=", value, code), height) for code, height in codes]
    pieces: Sequence[Expression] = term.heights
    if term.shape == "lines":
        corners = pairwise(zip(term.knots, term.heights, strict=True))
        pieces = [term.heights[0], *(_line(value, *ends) for ends in corners)]
    return case(branches + _below(value, term.knots, pieces), term.heights[-1])


def _line(value: Expression, start: tuple[float, float], end: tuple[float, float]) -> Expression:
    slope = (end[1] - start[1]) / (end[0] - start[0])
    # Measured from the end further from zero, a tiny value cannot make the product underflow.
    knot, height = max(start, end, key=lambda corner: abs(corner[0]))
    return call("+", height, call("*", slope, call("-", value, knot))) if slope else height


def _below(
    value: Expression, edges: Sequence[float], results: Sequence[Expression]
) -> list[Branch]:
    return [(call("<", value, edge), result) for edge, result in zip(edges, results, strict=False)]


def _if_given(reason: Expression, size: Expression) -> Expression:
    return case([(call("<", reason, 0), 0.0)], size)


def _rank(strengths: Sequence[Expression], position: int) -> Expression:
    """Return a factor's place from 0, or a blank if it does not count against the loan."""
    adverse = call(">", strengths[position], MIN_EFFECT)
    return case([(adverse, _ahead(strengths, position))], None)


def _ahead(sizes: Sequence[Expression], position: int) -> Expression:
    """Count the sizes that outrank the one at ``position``. A tie goes to the earlier."""
    tests = [call(">=", size, sizes[position]) for size in sizes[:position]]
    tests += [call(">", size, sizes[position]) for size in sizes[position + 1 :]]
    return call("+", 0, *(case([(test, 1)], 0) for test in tests))
