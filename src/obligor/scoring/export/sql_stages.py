"""Expressions as SQL: a chain of stages, each of which names what the later ones reuse.

Trees are written in whole numbers, which keeps them short. Each feature is first ranked among its
thresholds, from 1, with 0 for a blank.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from obligor.scoring.export.dialects import Dialect
from obligor.scoring.export.expressions import (
    Call,
    Case,
    Expression,
    Forest,
    Infinities,
    Input,
    Match,
    Split,
    Step,
    call,
)

ALIAS = "loan"

# Engines limit the depth of an expression, and DuckDB plans a deep one slowly.
_SUM_FAN, _SEARCH_FAN = 4, 32
_FUNCTIONS = {"abs": "ABS", "exp": "EXP", "floor": "FLOOR", "or_else": "COALESCE"}
# Tab, line feed, carriage return and no-break space.
_OTHER_SPACES = (9, 10, 13, 160)
# Replacing runs of these lengths in turn leaves one space of any run up to 30 long.
_RUNS_OF_SPACES = (5, 3, 2, 2)
# Leaves are multiplied by this and rounded, which moves a sum of 5,000 trees by at most 2.5e-9,
# and a probability by a quarter of that.
_LEAF_SCALE = 1e12


@dataclass(frozen=True)
class _Ranked:
    """The column that holds a feature's rank, and the highest rank that each threshold admits."""

    column: str
    ranks: dict[float, int]
    may_be_blank: bool


@dataclass
class Column:
    """A column of one stage, which is passed on until the stage that last reads it."""

    name: str
    sql: str
    stage: int
    last_read: int = 0


@dataclass
class Stages:
    """Renders expressions. Each input and step becomes a column of the earliest stage it can."""

    dialect: Dialect
    # The table's names for the columns that it spells differently from the model.
    headers: Mapping[str, str]
    _columns: dict[Input | Step, Column] = field(default_factory=dict)
    # The columns that the expression being rendered has read so far.
    _read: list[Column] = field(default_factory=list)

    def select_lists(self, outputs: Mapping[str, Expression]) -> list[list[str]]:
        """Return what each stage selects from the one before. The last selects ``outputs``."""
        final = [f"{self._sql(own)} AS {self.dialect.name(name)}" for name, own in outputs.items()]
        last = self._stage_after_reads()
        return [list(self._selected(stage)) for stage in range(1, last)] + [final]

    def _selected(self, stage: int) -> Iterator[str]:
        columns = self._columns.values()
        yield from (column.name for column in columns if column.stage < stage < column.last_read)
        yield from (f"{column.sql} AS {column.name}" for column in columns if column.stage == stage)

    def _stage_after_reads(self) -> int:
        stage = 1 + max((column.stage for column in self._read), default=0)
        for column in self._read:
            column.last_read = max(column.last_read, stage)
        return stage

    def _sql(self, expression: Expression) -> str:
        match expression:
            case Input() | Step():
                return self._column(expression)
            case Infinities():
                infinity = self.dialect.infinity.format(self.dialect.double)
                tests = [
                    f"ABS({self._number(column)}) = {infinity}" for column in expression.columns
                ]
                return _sum([_case([(test, "1")], "0") for test in tests])
            case Call():
                return self._call(expression.operator, list(map(self._sql, expression.operands)))
            case Case():
                branches = [
                    (self._sql(test), self._sql(then)) for test, then in expression.branches
                ]
                return _case(branches, self._sql(expression.otherwise))
            case Match():
                return self._match(expression, list(expression.numbers))
            case Forest():
                return self._forest(expression)
            case int():
                return str(expression)
            case str():
                return self.dialect.string(expression)
        return "NULL" if expression is None else self.dialect.literal(expression)

    def _column(self, source: Input | Step) -> str:
        if source not in self._columns:
            outer, self._read = self._read, []
            sql = self._input(source) if isinstance(source, Input) else self._sql(source.expression)
            self._columns[source] = Column(f"v{len(self._columns)}", sql, self._stage_after_reads())
            self._read = outer
        self._read.append(self._columns[source])
        return self._columns[source].name

    def _cell(self, column: str) -> str:
        # Without the table's alias, SQLite would read the name of a missing column as text.
        return f"{ALIAS}.{self.dialect.name(self.headers.get(column, column))}"

    def _number(self, column: str) -> str:
        return f"CAST({self.dialect.number.format(self._cell(column))} AS {self.dialect.double})"

    def _input(self, source: Input) -> str:
        dialect, cell = self.dialect, self._cell(source.column)
        if source.kind == "number":
            number = self._number(source.column)
            # This also fails for NaN, which most engines rank above every number.
            finite = f"ABS({number}) <= {dialect.literal(sys.float_info.max)}"
            return f"CASE WHEN {finite} THEN {number} END"
        if source.kind == "date":
            return f"CAST({dialect.days.format(cell)} AS {dialect.double})"
        return self._level(cell, source.plain_gaps) if source.kind == "level" else cell

    def _level(self, cell: str, plain_gaps: bool) -> str:
        def as_spaces(text: str, gaps: list[str]) -> str:
            for gap in gaps:
                text = f"REPLACE({text}, {gap}, ' ')"
            return text

        text = f"COALESCE(CAST({cell} AS {self.dialect.text}), '')"
        spaces = [f"{self.dialect.character}({code})" for code in _OTHER_SPACES]
        gaps = ["'-'", "'_'"] if plain_gaps else []
        gaps += [f"'{' ' * length}'" for length in _RUNS_OF_SPACES]
        # Trimming comes first, so that the grade A- stays apart from A.
        return (
            f"LOWER({as_spaces(f'TRIM({as_spaces(text, spaces)})', gaps)}){self.dialect.bytewise}"
        )

    def _call(self, operator: str, operands: list[str]) -> str:
        if operator in _FUNCTIONS:
            return f"{_FUNCTIONS[operator]}({', '.join(operands)})"
        match operator:
            case "+":
                return _sum(operands)
            case "-" | "*" | "/":
                return f"({operands[0]} {operator} {operands[1]})"
            case "ratio":
                return self._ratio(*operands)
            case "whole":
                return f"CAST({operands[0]} AS BIGINT)"
            case "is_blank":
                return f"{operands[0]} IS NULL"
        return f"{operands[0]} {operator} {operands[1]}"

    def _ratio(self, above: str, below: str) -> str:
        quotient = f"{above} / NULLIF({below}, 0)"
        if not self.dialect.strict_range:
            return f"({quotient})"
        size = f"LN(ABS({above})) - LN(ABS({below}))"
        huge = f"SIGN({above}) * SIGN({below}) * {self.dialect.literal(1e305)}"
        exceptions = [(f"{size} > 702", huge), (f"{size} < -740", self.dialect.literal(0))]
        return _case([(f"{above} = 0 OR {below} = 0", quotient), *exceptions], quotient)

    def _match(self, match: Match, texts: Sequence[str]) -> str:
        """List the levels of each number. With many numbers, first search the sorted levels."""
        level, quoted = self._sql(match.level), self.dialect.string
        groups = defaultdict(list)
        for text in texts:
            groups[match.numbers[text]].append(text)
        if len(groups) > 2 * _SEARCH_FAN:
            size = -(-len(texts) // _SEARCH_FAN)
            starts = range(0, len(texts), size)
            *parts, last = (self._match(match, texts[start : start + size]) for start in starts)
            tests = [f"{level} < {quoted(texts[start])}" for start in starts[1:]]
            return _case(list(zip(tests, parts, strict=True)), last)
        branches = [
            (f"{level} IN ({', '.join(map(quoted, group))})", self._sql(number))
            for number, group in groups.items()
        ]
        return _case(branches, self._sql(match.otherwise))

    def _forest(self, forest: Forest) -> str:
        features = {}
        for feature, thresholds in _thresholds_by_feature(forest).items():
            ranks = {threshold: rank for rank, threshold in enumerate(thresholds, start=1)}
            value = forest.features[feature]
            branches = [(call("<=", value, threshold), rank) for threshold, rank in ranks.items()]
            rank = Step(Case([(call("is_blank", value), 0), *branches], len(ranks) + 1))
            features[feature] = _Ranked(self._sql(rank), ranks, forest.may_be_blank[feature])
        trees = [_tree_sql(tree, features)[0] for tree in forest.trees]
        # Starting from a double keeps a sum of small integers from overflowing.
        zero, size = self._sql(0.0), _SUM_FAN - 1
        sums = [_sum([zero, *trees[start : start + size]]) for start in range(0, len(trees), size)]
        return f"({self.dialect.uncompiled.format(_sum(sums))} / {self._sql(_LEAF_SCALE)})"


def _case(branches: Sequence[tuple[str, str]], otherwise: str) -> str:
    whens = " ".join(f"WHEN {test} THEN {then}" for test, then in branches)
    return f"CASE {whens} ELSE {otherwise} END" if branches else otherwise


def _sum(parts: list[str]) -> str:
    plus = "\n    + " if max(map(len, parts)) > 80 else " + "
    while len(parts) > 1:
        groups = (parts[start : start + _SUM_FAN] for start in range(0, len(parts), _SUM_FAN))
        parts = [f"({plus.join(group)})" for group in groups]
    return parts[0]


def _thresholds_by_feature(forest: Forest) -> dict[int, list[float]]:
    """Return the thresholds of each feature that is split on, in rising order."""
    found = defaultdict(set)
    splits = list(forest.trees)
    for split in splits:
        found[split.feature].add(split.threshold)
        splits += [side for side in (split.left, split.right) if isinstance(side, Split)]
    return {feature: sorted(found[feature]) for feature in sorted(found)}


def _tree_sql(node: Split | float, features: Mapping[int, _Ranked]) -> tuple[str, int]:
    """Return a tree, and how deep its CASEs nest.

    The deeper side carries on the same CASE, so nesting grows only as the log of the leaves.
    """
    if not isinstance(node, Split):
        return str(round(node * _LEAF_SCALE)), 0
    left, right = _tree_sql(node.left, features), _tree_sql(node.right, features)
    tests_left = left[1] < right[1]
    (then, depth), (rest, rest_depth) = (left, right) if tests_left else (right, left)
    feature = features[node.feature]
    column, rank = feature.column, feature.ranks[node.threshold]
    test = f"{column}<{rank + 1}" if tests_left else f"{column}>{rank}"
    if feature.may_be_blank and not node.blank_goes_left:
        test += f" AND {column}>0" if tests_left else f" OR {column}=0"
    rest = rest.removeprefix("CASE ") if rest_depth else f"ELSE {rest} END"
    return f"CASE WHEN {test} THEN {then} {rest}", max(depth + 1, rest_depth)
