"""How far the second index of a family runs, where only a sum says so.

Beside Wₜ = Σᵢ₌₁ᴺ wₜ,ᵢ, the j of wₜ,ⱼ is at most N, and the vector wₜ has N coordinates. The same
goes for the families that define w, or that w defines.
"""

from collections.abc import Iterator
from dataclasses import replace

from gdew.notation import expression as e
from gdew.notation.scope import Bound, Domain, Scope
from gdew.notation.traversal import free_symbols, walk

_Slot = tuple[e.Symbol, int]
"""A family, and the place of one of its indices."""


def with_extents(statement: e.Relation, scope: Scope) -> Scope:
    ends, domains = _ends(statement, scope), dict(scope.domains)

    def end_of(index: e.Symbol, expr: e.Expr) -> Bound | None:
        found = {ends[slot] for slot in _slots(index, expr) if slot in ends}
        return Bound(found.pop(), closed=True) if len(found) == 1 and index not in found else None

    for index in free_symbols(statement) if ends else ():
        if (end := end_of(index, statement)) and not scope.domain(index).upper:
            domains[index] = replace(scope.domain(index), upper=end)
    for array in (node for node in walk(statement) if isinstance(node, e.Array)):
        size, end = array.size, end_of(array.variable, array.body)
        if end and isinstance(size, e.Symbol) and size in scope.guessed - {*ends.values()}:
            domains[size] = Domain(lower=end, upper=end, integer=True)
    return replace(scope, domains=domains)


def _slots(index: e.Expr, expr: e.Expr) -> Iterator[_Slot]:
    for member in (node for node in walk(expr) if isinstance(node, e.Member)):
        places = (at for at, own in enumerate(member.indices) if at and own == index)
        yield from ((member.family, at) for at in places)


def _ends(statement: e.Relation, scope: Scope) -> dict[_Slot, e.Expr]:
    ends: dict[_Slot, e.Expr] = {}
    for part in (statement, *(definition.value for definition in scope.definitions)):
        for node in walk(part):
            match node:
                case e.Reduce("sum", index, e.Span(e.ONE, e.Symbol() as last), body):
                    ends = dict.fromkeys(_slots(index, body), last) | ends
    linked = [
        [slot for side in definition for slot in _slots(index, side)]
        for definition in scope.definitions
        for index in definition.parameters
    ]
    for slots in linked * len(linked):
        if known := next((ends[slot] for slot in slots if slot in ends), None):
            ends = dict.fromkeys(slots, known) | ends
    return ends
