"""What must be supplied to compute some expressions: inputs, sizes and the members of families."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from gdew.notation.build import constant_value, shifted, split_offset
from gdew.notation.expression import ONE, Array, Expr, Member, Reduce, Span, Subsets, Symbol
from gdew.notation.scope import Scope
from gdew.notation.traversal import children, free_symbols


@dataclass(frozen=True)
class Signature:
    """The free symbols of some expressions and of the definitions that those use."""

    inputs: tuple[Symbol, ...]
    """Values, index sets, functions and undefined families, in order of appearance."""
    sizes: tuple[Symbol, ...]
    starts: tuple[Member, ...]
    """Members that a recurrence starts from and that have no value, such as x₁."""
    first_index: Mapping[Symbol, int]
    """For each input family, the index of its array's first row: 1 unless a lower one is read."""
    last_index: Mapping[Symbol, Expr]
    """For each input family, the highest first index that is read, where there is a clear one."""


def signature(exprs: Iterable[Expr], scope: Scope) -> Signature:
    symbols: dict[Symbol, None] = {}
    starts: dict[Member, None] = {}
    reads: dict[Symbol, list[Span]] = {}
    pending: list[tuple[Expr, dict[Expr, Span]]] = [(expr, {}) for expr in exprs]
    opened: set[Symbol] = set()
    while pending:
        expr, spans = pending.pop(0)
        symbols.update((s, None) for s in free_symbols(expr) if s not in spans)
        for member, span in _members(expr, spans, scope):
            family = member.family
            if not scope.definitions_of(family):
                reads.setdefault(family, []).append(span)
            elif scope.is_given(member):
                starts[member] = None
            elif family not in opened:
                opened.add(family)
                pending.extend(_definitions(family, span.last, scope))
    for family in opened:
        starts.update((member, None) for member in _missing_starts(family, scope))
    named = [s for s in symbols if not scope.definitions_of(s)]
    last = {family: _highest(spans) for family, spans in reads.items()}
    shapes = [size for symbol in symbols for size in symbol.sizes]
    bounds = [b.value for s in named for b in (scope.domain(s).lower, scope.domain(s).upper) if b]
    implied = [s for expr in (*shapes, *bounds) for s in free_symbols(expr) if s in scope.sizes]
    return Signature(
        inputs=tuple(s for s in named if s not in scope.sizes),
        sizes=tuple(dict.fromkeys(s for s in (*implied, *named) if s in scope.sizes)),
        starts=tuple(starts),
        first_index={family: _lowest(spans) for family, spans in reads.items()},
        last_index={family: index for family, index in last.items() if index is not None},
    )


def _members(expr: Expr, spans: dict[Expr, Span], scope: Scope) -> Iterator[tuple[Member, Span]]:
    """Each member in `expr`, with the span that its first index runs over."""
    if isinstance(expr, Member):
        yield (
            expr,
            Span(_end(expr.indices[0], spans, "first"), _end(expr.indices[0], spans, "last")),
        )
    if isinstance(expr, Reduce):
        over = _span_of(expr.over, scope)
        spans = spans | {
            expr.variable: Span(_end(over.first, spans, "first"), _end(over.last, spans, "last"))
        }
    elif isinstance(expr, Array):
        spans = spans | {expr.variable: Span(ONE, expr.size)}
    for child in children(expr):
        yield from _members(child, spans, scope)


def _span_of(over: Expr, scope: Scope) -> Span:
    if isinstance(over, Span):
        return over
    if isinstance(over, Subsets):
        return Span(ONE, over.size)
    upper = scope.domain(free_symbols(over)[0]).upper
    return Span(ONE, upper.value if upper else over)


def _end(index: Expr, spans: dict[Expr, Span], end: str) -> Expr:
    symbol, offset = split_offset(index)
    return shifted(getattr(spans[symbol], end), offset) if symbol in spans else index


def _definitions(
    family: Symbol, last: Expr, scope: Scope
) -> Iterator[tuple[Expr, dict[Expr, Span]]]:
    for definition in scope.definitions_of(family):
        spans: dict[Expr, Span] = {}
        for parameter in definition.parameters:
            upper = scope.domain(parameter).upper
            spans[parameter] = Span(ONE, upper.value if upper else last)
        symbol, offset = split_offset(definition.target.indices[0])
        if symbol in spans:
            first = shifted(ONE, scope.first_defined(definition) - offset - 1)
            spans[symbol] = Span(first, shifted(last, -offset))
        yield definition.value, spans


def _missing_starts(family: Symbol, scope: Scope) -> Iterator[Member]:
    for value, spans in _definitions(family, ONE, scope):
        for member, span in _members(value, spans, scope):
            first = Member(member.family, (span.first, *member.indices[1:]))
            known = constant_value(span.first) is not None
            if known and scope.definitions_of(member.family) and scope.is_given(first):
                yield first


def _lowest(spans: list[Span]) -> int:
    firsts = (constant_value(span.first) for span in spans)
    return min([1, *(int(first) for first in firsts if first is not None)])


def _highest(spans: list[Span]) -> Expr | None:
    ends = [split_offset(span.last) for span in spans]
    symbolic = [end for end in ends if free_symbols(end[0])] or ends
    if len({symbol for symbol, _ in symbolic}) > 1:
        return None
    return shifted(*max(symbolic, key=lambda end: end[1]))
