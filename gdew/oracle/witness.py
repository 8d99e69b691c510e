"""A counterexample's values as a reader wants them: stand-ins with their constants worked out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import groupby
from math import prod
from typing import cast

from gdew.notation import build
from gdew.notation import expression as node
from gdew.notation.build import constant_value, number
from gdew.notation.expression import TWO, Expr, Symbol
from gdew.notation.text import to_text
from gdew.notation.traversal import children, free_symbols, fresh_name, map_children, rewrite
from gdew.oracle.arrays import NumericValue, flat, mapped, sizes_of
from gdew.oracle.evaluator import Evaluator, IndexValues
from gdew.oracle.outcomes import OUTCOME
from gdew.oracle.point import ConcreteSet, Key, Lambda, subject
from gdew.oracle.sampling.draws import rounded

_LONGEST_RUN = 3
"""More members than this with one value are shown together."""


def array_text(value: NumericValue, figures: int = 6) -> str:
    if isinstance(value, list):
        parts = [array_text(part, figures) for part in value]
        if len(parts) > 2 * _LONGEST_RUN and len(set(parts)) == 1:
            parts = [parts[0], "…", parts[0]]
        is_matrix = value and isinstance(value[0], list)
        return f"[{', '.join(parts)}]" if is_matrix else f"({', '.join(parts)})"
    if isinstance(value, Fraction) and 10**6 % value.denominator:
        if value.denominator < 100:
            return str(value).replace("-", "−")
        # A number just inside an open end must not seem to be on it.
        figures = figures if 10**15 % value.denominator else 15
    elif isinstance(value, Fraction):
        figures = 15
    return f"{float(value) + 0.0:.{figures}g}".replace("-", "−")


def _short(value: NumericValue) -> Fraction:
    long = Fraction(f"{min(max(float(value), -1e300), 1e300):.15g}")
    simple = long.limit_denominator(99)
    return simple if abs(simple - long) <= abs(long) / 10**12 else rounded(long, 6)


class Witness:
    """The point that `evaluator` is at."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.point = evaluator, evaluator.runtime.point
        self.outcomes = evaluator.runtime.outcomes

    def place(self, keys: Iterable[Key], statement: Expr) -> str:
        named = dict.fromkeys((symbol, indices[: symbol.arity]) for symbol, indices in keys)
        parts = []
        for (_, text), run in groupby(map(self._equation, named), key=lambda each: each[1:]):
            names = [name for name, _, _ in run]
            if len(names) > _LONGEST_RUN:
                names = [f"{names[0]} = … = {names[-1]}"]
            parts += [f"{name} = {text}" for name in names]
        if any(symbol in self.outcomes.declared for symbol, _ in named):
            chances = self.outcomes.probabilities(self.point, self.evaluator.runtime.input)
            parts.insert(0, f"outcomes ω with probabilities {array_text(mapped(_short, chances))}")
        if self.outcomes.is_random(rewrite(statement, self._without_start)):
            parts.append(f"ω = {self.point[OUTCOME, ()]}")
        return ", ".join(parts)

    def _without_start(self, expr: Expr) -> Expr:
        is_member = isinstance(expr, node.Member) and expr.family not in self.outcomes.declared
        is_start = is_member and self.outcomes.scope.is_given(cast(node.Member, expr))
        return build.ones(expr.shape) if is_start and self.outcomes.is_random(expr) else expr

    def _equation(self, key: Key) -> tuple[str, Symbol, str]:
        symbol, name = key[0], subject(key)
        if symbol.role == "function":
            call, body = self.formula(key)
            return to_text(call), symbol, to_text(body)
        if symbol.role == "region":
            return to_text(name), symbol, self._described(symbol)
        if symbol in self.outcomes.declared:
            every = range(1, self.outcomes.count(self.point) + 1)
            values = ", ".join(array_text(self._value(name, ((OUTCOME, at),))) for at in every)
            return f"{to_text(name)}(ω)", symbol, f"({values})"
        text = array_text(self.point[key])
        return to_text(name), symbol, f"{{{text[1:-1]}}}" if symbol.role == "set" else text

    def _described(self, symbol: Symbol) -> str:
        region: ConcreteSet = self.point[symbol, ()]
        if region.kind in ("ball", "box") and all(self.evaluator(n) == 1 for n in symbol.shape):
            far = build.mul(number(10**30), build.ones(symbol.shape))
            ends = (flat(self._value(node.Projection(x, symbol)))[0] for x in (build.neg(far), far))
            return f"[{', '.join(map(array_text, ends))}]"
        return region.words.format(*(array_text(self._value(each)) for each in region.shown))

    def _value(self, expr: Expr, at: IndexValues = ()) -> NumericValue:
        return mapped(_short, self.evaluator(expr, at))

    def pairs(self, keys: Iterable[Key]) -> Iterator[tuple[Expr, Expr]]:
        """Each function and each value that is not random, as an expression."""
        for key in keys:
            if key[0].role == "function":
                yield self.formula(key)
            elif key[0].role != "region" and key[0] not in self.outcomes.declared:
                yield subject(key), _literal(mapped(_short, self.point[key]), subject(key))

    def formula(self, key: Key) -> tuple[Expr, Expr]:
        """A stand-in, applied to its parameters. In one dimension it is written with scalars."""
        function: Lambda = self.point[key]
        shapes = [
            [int(self.evaluator(size)) for size in p.shape] for p in (key[0], *function.parameters)
        ]
        is_scalar = all(prod(shape) == 1 for shape in shapes)
        shown: dict[Expr, Expr] = {}
        for parameter, shape in zip(function.parameters, shapes[1:], strict=True):
            name = fresh_name({each.fields[0] for each in shown.values()}, "xyz")
            shown[parameter] = Symbol(name, () if is_scalar else tuple(map(number, shape)))

        def worked_out(expr: Expr) -> Expr:
            is_statement = isinstance(expr, node.Relation | node.Branch)
            if expr in shown or (isinstance(expr, Symbol) and expr.role == "function"):
                return shown.get(expr, expr)
            if not is_statement and shown.keys().isdisjoint(free_symbols(expr)):
                value = self._value(expr)
                return number(flat(value)[0]) if is_scalar else _literal(value, expr)
            if isinstance(expr, node.Table):
                entries = tuple(map(worked_out, expr.entries))
                return (
                    entries[0] if is_scalar else node.Table(entries, tuple(map(number, shapes[0])))
                )
            return _rebuilt(expr, list(map(worked_out, children(expr))))

        head = subject((replace(key[0], sizes=()) if is_scalar else key[0], key[1]))
        return node.Call(head, tuple(shown.values())), worked_out(function.body)


def _literal(value: NumericValue, like: Expr) -> Expr:
    entries, sizes = tuple(map(number, flat(value))), tuple(map(number, sizes_of(value)))
    shape = (number(1), *sizes) if like.is_row else sizes
    if not any(flat(value)):
        return build.zeros(shape)
    return node.Table(entries, shape) if shape else entries[0]


def _rebuilt(expr: Expr, parts: list[Expr]) -> Expr:
    """`expr` with these children, and without what they have made idle."""
    match expr, parts:
        case node.Add(), _:
            return build.add(*parts)
        case node.Neg(), [operand]:
            return build.neg(operand)
        case node.Transpose(), [operand]:
            return build.transpose(operand)
        case node.Div(), [operand, divisor] if by := constant_value(divisor):
            return _product([number(1 / by), operand])
        case node.Mul(), _:
            return _product(parts)
        case node.Norm(), [operand, _] if not operand.shape:
            return build.apply("abs", operand)
        case node.Power(), [node.Apply("abs", (operand,)), node.TWO]:
            return build.power(operand, TWO)
    rest = iter(parts)
    return map_children(expr, lambda _: next(rest))


def _product(parts: list[Expr]) -> Expr:
    whole = build.mul(*parts)
    factors = build.factors_of(whole.operand if isinstance(whole, node.Neg) else whole)
    scale = prod((f.value for f in factors if isinstance(f, node.Number)), start=Fraction(1))
    rest = [factor for factor in factors if not isinstance(factor, node.Number)]
    return build.mul(number(_short(-scale if isinstance(whole, node.Neg) else scale)), *rest)
