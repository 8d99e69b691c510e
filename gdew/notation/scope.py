"""What is known about the symbols: shapes, domains, definitions and assumptions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import ceil, floor, inf
from typing import Any, Literal, NamedTuple, cast

from gdew.notation.build import constant_value, shifted, split_offset
from gdew.notation.expression import ZERO, Expr, Member, Number, Property, Relation, Symbol
from gdew.notation.hypotheses import Hypothesis, Statement, free_indices
from gdew.notation.names import Name
from gdew.notation.traversal import AnyExpr, free_symbols, map_children, rewrite, substitute, walk


class Bound(NamedTuple):
    """One end of an interval. The value is a scalar, and may name other symbols."""

    value: Expr
    closed: bool


@dataclass(frozen=True, kw_only=True)
class Domain:
    """The values that a symbol takes, in every coordinate and every member.

    An index set's bounds are those of its elements. The simplex is taken without its boundary.
    """

    lower: Bound | None = None
    upper: Bound | None = None
    integer: bool = False
    values: tuple[Fraction, ...] = ()
    simplex: bool = False
    symmetric: bool = False
    definite: Literal["", "semi", "strict"] = ""

    @property
    def interval(self) -> tuple[float, float]:
        """The two ends, infinite where there is none or it is not a number."""
        lower, upper = (constant_value(b.value) if b else None for b in (self.lower, self.upper))
        return -inf if lower is None else float(lower), inf if upper is None else float(upper)


_ANY_VALUE = Domain()


class Definition(NamedTuple):
    """A family's members, as in v₀ = 0, vₜ = βvₜ₋₁ + gₜ or μₛ,ₛ = x₁.

    Each index of the target is a whole number, or a symbol plus a whole number.
    """

    target: Member
    value: Expr

    @property
    def parameters(self) -> tuple[Symbol, ...]:
        """The symbols that range over the members."""
        return tuple(dict.fromkeys(s for i in self.target.indices for s in free_symbols(i)))

    def at(self, indices: tuple[Expr, ...]) -> Expr | None:
        """The value of the member with these indices, if they visibly fit the target."""
        chosen = match_indices(self.target.indices, indices)
        return None if chosen is None else substitute_indices(self.value, chosen)


class FunctionDefinition(NamedTuple):
    """f(w) = …, or a member of a family such as pₜ(x) = …. The reader writes calls out."""

    function: Symbol
    indices: tuple[Expr, ...]
    parameters: tuple[Symbol, ...]
    value: Expr


def match_indices(pattern: tuple[Expr, ...], indices: tuple[Expr, ...]) -> dict[Expr, Expr] | None:
    """The values of the pattern's symbols that turn it into `indices`, if there are any."""
    chosen: dict[Expr, Expr] = {}
    for wanted, index in zip(pattern, indices, strict=True):
        symbol, offset = split_offset(wanted)
        value = shifted(index, -offset)
        if value != (ZERO if symbol == ZERO else chosen.setdefault(symbol, value)):
            return None
    return chosen


def substitute_indices(expr: Expr, values: Mapping[Any, Expr]) -> Expr:
    """`substitute`, then tidy the members' indices so that x_{(t−1)+1} is xₜ."""

    def tidy(node: Expr) -> Expr:
        if isinstance(node, Symbol | Number):
            return node
        node = map_children(node, tidy)
        if isinstance(node, Member) and not all(
            isinstance(i, Symbol | Number) for i in node.indices
        ):
            return Member(node.family, tuple(shifted(index, 0) for index in node.indices))
        return node

    return tidy(substitute(expr, values))


@dataclass(frozen=True, kw_only=True)
class Scope:
    """An immutable context for reading formulas; `declare` returns a larger one."""

    symbols: Mapping[tuple[Name, bool], Symbol] = field(default_factory=dict)
    """By name and by whether it is a family: x and xₜ can be different things."""
    domains: Mapping[Symbol, Domain] = field(default_factory=dict)
    hypotheses: tuple[Hypothesis, ...] = ()
    """Assumptions that are no domain, such as rank X = d or "f is convex"."""
    sizes: frozenset[Symbol] = frozenset()
    """Positive integers that count coordinates or members."""
    guessed: frozenset[Symbol] = frozenset()
    """Symbols whose shape comes from use or convention rather than from a declaration."""
    bold: frozenset[Name] = frozenset()
    """Names seen in bold, whose plain letter with a subscript is then a coordinate."""
    raised: frozenset[Name] = frozenset()
    """Families whose index is written as a superscript."""
    laws: Mapping[Symbol, Expr] = field(default_factory=dict)
    """The density of each random symbol, from z ∼ 𝒩(m, C)."""
    values: Mapping[Symbol, Expr] = field(default_factory=dict)
    """Defined symbols. The reader puts in the value, as a `Named` node."""
    functions: tuple[FunctionDefinition, ...] = ()
    parameters: Mapping[Symbol, tuple[Symbol, ...]] = field(default_factory=dict)
    """For each function, defined or not, one symbol for each argument, giving its shape."""
    definitions: tuple[Definition, ...] = ()
    """Defined families. Their members stay `Member` nodes, since they may be recursive."""
    partial: frozenset[Symbol] = frozenset()
    """Functions that are declared on less than the whole space."""
    declared_over: Mapping[Symbol, tuple[Name, ...]] = field(default_factory=dict)
    """The indices with which a symbol was given its domain: the t of aₜ ≤ 0."""
    bounded: frozenset[Symbol] = frozenset()
    """Guessed indices that were given a bound. Only an index without one may count from 0."""
    starts: Mapping[Symbol, int] = field(default_factory=dict)
    """For a family that is defined only from some round on, the first index that is defined."""
    unread: Mapping[Symbol, str] = field(default_factory=dict)
    """The atoms of a document, each with the reason that its term could not be read."""
    asked: tuple[Expr, ...] = ()
    """The claims at hand. If one reads x₀, then x_{t+1} = … starts from there."""
    is_literal: bool = False
    """Whether a_T ≤ 0 speaks of that member alone, as a proof needs, and is no domain of all."""
    is_pseudocode: bool = False
    """Whether products of vectors, and bars round one, act on each coordinate, as in a listing."""

    def domain(self, symbol: Symbol) -> Domain:
        return self.domains.get(symbol, _ANY_VALUE)

    def with_symbol(self, symbol: Symbol, domain: Domain | None = None) -> Scope:
        symbols = {**self.symbols, (symbol.name, symbol.arity > 0): symbol}
        domains = self.domains if domain is None else {**self.domains, symbol: domain}
        return replace(self, symbols=symbols, domains=domains)

    @cached_property
    def facts(self) -> tuple[Relation, ...]:
        """The hypotheses that are relations."""
        return tuple(h.statement for h in self.hypotheses if isinstance(h.statement, Relation))

    @cached_property
    def properties(self) -> tuple[Property, ...]:
        return tuple(h.statement for h in self.hypotheses if isinstance(h.statement, Property))

    @property
    def class_constants(self) -> list[Expr]:
        """Such as the L of an L-smooth function."""
        return [constant for each in self.properties for constant in each.constants]

    @cached_property
    def random(self) -> tuple[Symbol, ...]:
        """The symbols and families that are declared to be random."""
        subjects = (each.subject for each in self.properties if each.kind == "random")
        return tuple(dict.fromkeys(free_symbols(subject)[0] for subject in subjects))

    def properties_of(self, symbol: Symbol) -> list[Property]:
        """What is assumed of a function or a set, or of members of a family."""
        return [each for each in self.properties if free_symbols(each.subject)[0] == symbol]

    def with_facts(self, statements: Iterable[Statement], source: str = "") -> Scope:
        """A free index in a statement means "for all"."""
        fixed = {*self.random, *(size for symbol in self.symbols.values() for size in symbol.shape)}
        held = {hypothesis.statement for hypothesis in self.hypotheses}
        new = (
            Hypothesis(statement, free_indices(statement, fixed), source)
            for statement in dict.fromkeys(statements)
            if statement not in held
        )
        return replace(self, hypotheses=(*self.hypotheses, *new))

    def without_facts(self, statements: Collection[Statement]) -> Scope:
        kept = (h for h in self.hypotheses if h.statement not in statements)
        return replace(self, hypotheses=tuple(kept))

    def with_facts_changed(self, change: Callable[[Any], Any]) -> Scope:
        changed = (h._replace(statement=change(h.statement)) for h in self.hypotheses)
        return replace(self, hypotheses=tuple(changed))

    def rewritten(
        self, statement: AnyExpr, change: Callable[[Expr], Expr]
    ) -> tuple[AnyExpr, Scope]:
        """A statement and this scope, with `change` applied to each node of both."""

        def each(expr: Expr) -> Expr:
            return rewrite(expr, change)

        scope = replace(
            self.with_facts_changed(each),
            values={symbol: each(value) for symbol, value in self.values.items()},
            functions=tuple(d._replace(value=each(d.value)) for d in self.functions),
            definitions=tuple(d._replace(value=each(d.value)) for d in self.definitions),
        )
        return cast(AnyExpr, each(statement)), scope

    def definitions_of(self, family: Symbol) -> list[Definition]:
        """The family's definitions, particular members first: the first that fits is the one."""
        own = [d for d in self.definitions if d.target.family == family]
        return sorted(own, key=lambda definition: len(definition.parameters))

    def reach(self, families: Iterable[Symbol]) -> frozenset[Symbol]:
        """The symbols that these families' definitions read, directly or through other families."""
        found: set[Symbol] = set()
        pending = list(families)
        while pending:
            for definition in self.definitions_of(pending.pop()):
                new = set(free_symbols(definition.value)) - found - set(definition.parameters)
                found |= new
                pending += new
        return frozenset(found)

    def is_given(self, member: Member) -> bool:
        """Whether `member` is an input: no definition covers it, or it starts a recurrence."""
        own = self.definitions_of(member.family)
        fitting = [d for d in own if d.at(member.indices) is not None]
        if not fitting:
            return True
        first = constant_value(member.indices[0])
        general = fitting[0].parameters and split_offset(fitting[0].target.indices[0])[0] != ZERO
        return bool(general) and first is not None and first < self.first_defined(fitting[0])

    def with_declared_starts(self, besides: Collection[Definition] = ()) -> Scope:
        """Beside t ≥ 2, the equation xₜ = … says nothing of x₁."""
        starts = dict(self.starts)
        for definition in (each for each in self.definitions if each not in besides):
            counter, offset = split_offset(definition.target.indices[0])
            lower = self.domain(counter).lower if isinstance(counter, Symbol) else None
            if lower and (end := constant_value(lower.value)) is not None:
                least = ceil(end) if lower.closed else floor(end) + 1
                if least > 1 and least + offset > self.first_defined(definition):
                    starts[definition.target.family] = least + offset
        return replace(self, starts=starts)

    def first_defined(self, definition: Definition) -> int:
        """The first index that a general definition gives.

        It follows the last particular member, such as x₀ = 0. Without one, the parameter counts
        from 1: x_{t+1} = … starts from a given x₁, unless x₀ is spoken of, and vₜ = … from a v₀.
        """
        target = definition.target
        if target.family in self.starts:
            return self.starts[target.family]
        _, offset = split_offset(target.indices[0])
        particular = [
            node
            for each in self.definitions_of(target.family)
            if constant_value(each.target.indices[0]) is not None
            for node in (each.target, *walk(each.value))
            if isinstance(node, Member) and node.family == target.family
        ]
        starts = (constant_value(member.indices[0]) for member in particular)
        known = [int(start) for start in starts if start is not None]
        if known:
            return max(known) + 1
        if offset:
            return offset if self._steps_from_zero(target, definition.value) else offset + 1
        return 1 if _looks_back(definition.value) else self.first_round

    @cached_property
    def first_round(self) -> int:
        """The least value of a free index: 0 if a recurrence steps from a member 0, else 1."""
        steps: list[tuple[Expr, Expr]] = [(d.target, d.value) for d in self.definitions]
        steps += [(node, fact) for fact in self.facts for node in walk(fact)]
        return 0 if any(self._steps_from_zero(*step) for step in steps) else 1

    def _steps_from_zero(self, later: Expr, step: Expr) -> bool:
        if not isinstance(later, Member) or later.family not in self.with_member_zero:
            return False
        counter, offset = split_offset(later.indices[0])
        return counter != ZERO and offset > 0 and not _looks_back(step)

    @cached_property
    def with_member_zero(self) -> frozenset[Symbol]:
        defined = (part for definition in self.definitions for part in definition)
        exprs = (*self.asked, *self.facts, *self.values.values(), *defined)
        members = (node for expr in exprs for node in walk(expr) if isinstance(node, Member))
        return frozenset(member.family for member in members if member.indices[0] == ZERO)


def _looks_back(expr: Expr) -> bool:
    """Whether `expr` reads a member such as x_{t−1}."""
    members = (node for node in walk(expr) if isinstance(node, Member))
    return any(split_offset(member.indices[0])[1] < 0 for member in members)
