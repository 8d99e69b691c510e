"""The blackboard of one derivation: its steps so far, its assumptions and its abbreviations."""

from collections.abc import Iterable, Sequence
from typing import NoReturn

from gdew.derive.algebra import Algebra
from gdew.derive.derivation import CannotDerive, Step
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.names import Name
from gdew.notation.scope import Bound, Domain, Scope
from gdew.notation.text import to_text
from gdew.notation.traversal import free_symbols, fresh_name, names_in, node_count

Given = tuple[tuple[e.Symbol, e.Expr], ...]

_WORTH_A_NAME = 9


class Board:
    def __init__(self, scope: Scope, problem: e.Expr) -> None:
        self.scope = scope
        self.problem = problem
        self.steps: list[Step] = []
        self.assumptions: list[e.Relation] = []
        self.kept: frozenset[e.Named] = frozenset()
        self._taken = names_in(problem) | {name for name, _ in scope.symbols}
        self._algebra = Algebra(scope, [problem])

    @property
    def algebra(self) -> Algebra:
        if self._algebra.scope is not self.scope or self._algebra.leaves.kept is not self.kept:
            earlier = self._algebra
            self._algebra = Algebra(self.scope, [self.problem], self.kept)
            self._algebra.leaves.inherit(earlier.leaves)
        return self._algebra

    def write(
        self,
        left: e.Expr,
        right: e.Expr,
        *reason: str | e.Expr,
        sign: e.RelationSign = "=",
        conditions: Iterable[e.Relation] = (),
        given: Given = (),
    ) -> None:
        """Add a step, unless it would say nothing new."""
        step = Step(e.Relation(sign, left, right), reason, tuple(dict.fromkeys(conditions)), given)
        if left != right and all(step.statement != earlier.statement for earlier in self.steps):
            self.steps.append(step)

    def refuse(self, reason: str) -> NoReturn:
        raise CannotDerive(reason, tuple(self.steps))

    def name(self, letters: Sequence[str | Name]) -> Name:
        """The first of these names that is still free."""
        wanted = [Name(each) if isinstance(each, str) else each for each in letters]
        free = (name for name in wanted if name not in self._taken)
        name = next(free, None) or fresh_name(self._taken, [wanted[0].letter])
        self._taken.add(name)
        return name

    def symbol(
        self, letters: Sequence[str | Name], shape: e.Shape = (), domain: Domain | None = None
    ) -> e.Symbol:
        symbol = e.Symbol(self.name(letters), shape)
        self.scope = self.scope.with_symbol(symbol, domain)
        return symbol

    def index(self, size: e.Expr) -> e.Symbol:
        """A symbol for a typical coordinate."""
        visible = {name for name, _ in self.scope.symbols} | {
            s.name for s in free_symbols(self.problem)
        }
        symbol = e.Symbol(fresh_name(visible, "klji"))
        self._taken.add(symbol.name)
        self.scope = self.scope.with_symbol(symbol, index_domain(e.Span(e.ONE, size)))
        return symbol

    def abbreviate(
        self, value: e.Expr, letters: Sequence[str | Name], *, always: bool = False
    ) -> e.Expr:
        """A name for `value` that simplification leaves closed, if it is long enough to want one."""
        if isinstance(value, e.Named) or (node_count(value) < _WORTH_A_NAME and not always):
            return value
        named = e.Named(e.Symbol(self.name(letters), value.shape), value)
        self.kept |= {named}
        return named

    def function(
        self, value: e.Expr, parameters: Sequence[e.Symbol], letters: Sequence[str | Name]
    ) -> e.Expr:
        if isinstance(value, e.Named):
            return value
        head = e.Symbol(self.name(letters), value.shape, role="function")
        return e.Named(e.Call(head, tuple(parameters)), value)

    def assume(self, condition: e.Relation) -> e.Relation:
        if condition not in self.assumptions and condition not in self.scope.facts:
            self.assumptions.append(condition)
            self.scope = self.scope.with_facts([condition])
        return condition

    def positive(
        self, value: e.Expr, otherwise: str, *, strict: bool = True
    ) -> tuple[e.Relation, ...]:
        """The condition `value` > 0: known, or assumed, or the reason to refuse if it is false."""
        value = _without_root(value)
        sign = self.algebra.sign(value)
        if sign == "-" or (strict and sign in ("≤", "0")):
            self.refuse(otherwise)
        if not free_symbols(value):
            return ()
        condition = e.Relation(">" if strict else "≥", value, e.ZERO)
        known = sign == "+" or (not strict and sign in ("≥", "0"))
        return (condition if known else self.assume(condition),)

    def nonzero(self, value: e.Expr, otherwise: str) -> tuple[e.Relation, ...]:
        sign = self.algebra.sign(value)
        if sign == "0":
            self.refuse(otherwise)
        if sign in ("+", "-"):
            return ()
        return (self.assume(e.Relation(">" if sign == "≥" else "≠", value, e.ZERO)),)

    def definite(self, matrix: e.Expr, otherwise: str) -> tuple[e.Relation, ...]:
        """The condition `matrix` ≻ 0. It is assumed only where data or an omission leave it open."""
        algebra = self.algebra
        kind = algebra.definiteness(matrix)
        condition = e.Relation("≻" if matrix.shape else ">", matrix, e.ZERO)
        if kind == "strict":
            return (condition,) if free_symbols(matrix) and not _is_identity(matrix) else ()
        if algebra.definiteness(algebra.tidy(build.neg(matrix))):
            self.refuse(otherwise)
        if kind == "generic" or (not kind and self._is_undeclared(matrix)):
            return (self.assume(condition),)
        if kind == "semi":
            self.refuse(f"{to_text(matrix)} may be singular, and then {otherwise}")
        self.refuse(
            f"the answer depends on whether {to_text(condition)}, which the declarations do not "
            f"imply; if not, {otherwise} Declare it, or what implies it, with --let."
        )

    def _is_undeclared(self, expr: e.Expr) -> bool:
        return any(symbol in self.scope.guessed for symbol in free_symbols(expr))


def _without_root(value: e.Expr) -> e.Expr:
    """Something plainer that is positive exactly when `value` is."""
    match value:
        case e.Apply("sqrt", (inside,)) | e.Power(e.Norm() as inside, e.TWO):
            return inside
    return value


def _is_identity(matrix: e.Expr) -> bool:
    return all(isinstance(factor, e.Number | e.Identity) for factor in build.factors_of(matrix))


def index_domain(span: e.Span) -> Domain:
    return Domain(lower=Bound(span.first, True), upper=Bound(span.last, True), integer=True)
