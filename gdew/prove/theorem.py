"""From a claim and its hypotheses to a checked proof."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from math import inf

from gdew.limits import Budget, OutOfWork
from gdew.notation import expression as e
from gdew.notation.hypotheses import Statement
from gdew.notation.scope import Definition, Scope
from gdew.notation.traversal import children, depends_on, free_symbols, walk
from gdew.prove.algebra.families import is_general
from gdew.prove.algebra.lowering import LoweringContext
from gdew.prove.algebra.signs import SIGN_OF_RELATION
from gdew.prove.algebra.theory import EarlierClaim, MayBeUndefined, Theory, Unsupported, stated_in
from gdew.prove.checker import Rejected, check
from gdew.prove.identities import expand
from gdew.prove.polish import polished
from gdew.prove.premises import outruns_a_definition, require_clear, within_declared_ranges
from gdew.prove.proof import Proof
from gdew.prove.search.goals import Goal, Hints
from gdew.prove.search.rounds import by_the_hinted_potential
from gdew.prove.search.strategies import STEPS, STRATEGIES, WHILE_FOLDED
from gdew.prove.search.weights import by_weights

FOR_A_VALUE, FOR_GRANTED = "for the claim to have a value", "taken for granted"
_MAX_CONDITIONS = 6
_WORK_ON_AN_EQUATION, _WORK_WHILE_FOLDED = 600_000, 300_000


@dataclass(frozen=True)
class Theorem:
    """Only `find_proof` makes one, once its proof has been checked."""

    claim: e.Relation
    scope: Scope
    proof: Proof
    by_coordinates: bool
    folded: tuple[Definition, ...] = ()
    """The definitions that its proof does not use."""


def find_proof(
    claim: e.Relation,
    scope: Scope,
    hints: Hints | None = None,
    earlier: tuple[EarlierClaim, ...] = (),
) -> Theorem | None:
    """None if the search finds nothing. `Unsupported` says why there could be no search."""
    require_clear(claim, scope)
    scope = within_declared_ranges(scope)

    @cache
    def expanded() -> Theorem | None:
        is_defined = claim.sign == "=" and not outruns_a_definition(claim, scope)
        expansion = expand(claim, scope) if is_defined else None
        return Theorem(claim, scope, expansion, by_coordinates=True) if expansion else None

    # The search knows that integrals are linear, but only `expand` can work one out.
    if _has_integral(claim, scope) and expanded():
        return expanded()
    try:
        # An equation that this search does not settle at once is usually one for `expand`.
        with Budget(_WORK_ON_AN_EQUATION if claim.sign == "=" else inf):
            found = _search(claim, completed(claim, scope), hints or Hints(), earlier)
    except (Unsupported, OutOfWork):
        if expanded() is None:
            raise
        return expanded()
    return found or expanded()


def find_step(claim: e.Relation, scope: Scope) -> Theorem | None:
    """A proof such as a reader supplies between two lines: no induction, cases or potential."""
    scope = completed(claim, scope)
    for by_coordinates in _modes(claim, scope):
        goal = Goal(LoweringContext(Theory(scope, by_coordinates=by_coordinates)), claim, STEPS)
        if (proof := goal.solve()) and (theorem := _checked(goal, proof)):
            return theorem
    return None


def _has_integral(claim: e.Relation, scope: Scope) -> bool:
    defined = (d.value for symbol in free_symbols(claim) for d in scope.definitions_of(symbol))
    return any(isinstance(node, e.Integral) for expr in (claim, *defined) for node in walk(expr))


def _search(
    claim: e.Relation, scope: Scope, hints: Hints, earlier: tuple[EarlierClaim, ...]
) -> Theorem | None:
    """A proof that needs no definition beyond the earlier claims is the plainer one."""
    modes = _modes(claim, scope)
    plans = [(modes[0], folded) for folded in _foldings(scope, earlier)]
    for by_coordinates, folded in (*plans, *((each, ()) for each in modes)):
        theory = Theory(scope, by_coordinates=by_coordinates, folded=folded, earlier=earlier)
        goal = Goal(LoweringContext(theory), claim, STRATEGIES, hints)
        proof = _while_folded(goal) if folded else goal.solve()
        if proof and (theorem := _checked(goal, proof)):
            return theorem
    return None


def _foldings(scope: Scope, earlier: tuple[EarlierClaim, ...]) -> list[tuple[Definition, ...]]:
    """All the general definitions, then only the recurrences.

    This pays where lemmas speak for them, and where a round updates a whole family of states.
    """
    general = tuple(each for each in scope.definitions if is_general(each))
    steps = tuple(each for each in general if depends_on(each.value, each.target.family))
    if not (earlier or any(each.target.family.arity > 1 for each in steps)):
        return []
    return [each for each in dict.fromkeys((general, steps)) if each]


def _while_folded(goal: Goal) -> Proof | None:
    goal = replace(goal, strategies=WHILE_FOLDED)
    with suppress(OutOfWork, Unsupported), Budget(_WORK_WHILE_FOLDED):
        return by_the_hinted_potential(goal) if goal.hints.potential else goal.solve()
    return None


def _checked(goal: Goal, proof: Proof) -> Theorem | None:
    """The tidied proof if the checker accepts it, or else the proof as it was found."""
    claim, theory = goal.statement, goal.context.theory
    mode, folded, earlier = theory.by_coordinates, theory.folded, theory.earlier

    def accepted(each: Proof) -> Theorem:
        check(each, claim, theory.scope, by_coordinates=mode, folded=folded, earlier=earlier)
        return Theorem(claim, theory.scope, each, mode, folded)

    with suppress(Rejected, Unsupported):
        return accepted(polished(goal.context, proof, claim))
    with suppress(Rejected):
        return accepted(proof)
    return None


def is_contradictory(scope: Scope) -> bool:
    """Whether the hypotheses add up to 1 ≤ 0. False means only that no such sum was found."""
    absurd = e.Relation("≤", e.ONE, e.ZERO)
    goal = Goal(LoweringContext(Theory(scope)), absurd, (by_weights,))
    return any(fact.sign != "∈" for fact in scope.facts) and goal.solve() is not None


def completed(claim: e.Expr, scope: Scope) -> Scope:
    """With what the way of writing takes for granted, as hypotheses that a proof will list."""
    scope = with_presuppositions(claim, scope)
    sides: tuple[e.Expr, ...] = (claim,)
    if isinstance(claim, e.Relation):
        sides = (claim.left, claim.right) if claim.sign in SIGN_OF_RELATION else ()
    for _ in range(_MAX_CONDITIONS):
        try:
            context = LoweringContext(Theory(scope))
            for side in sides:
                context.value(side)
            break
        except MayBeUndefined as undefined:
            known = set(scope.symbols.values())
            condition = undefined.condition
            is_new = condition not in scope.facts and known.issuperset(free_symbols(condition))
            if not (is_new and undefined.is_necessary):
                raise
            scope = scope.with_facts([condition], FOR_A_VALUE)
    return scope


def with_presuppositions(claim: e.Expr, scope: Scope) -> Scope:
    require_clear(claim, scope)
    scope = within_declared_ranges(replace(scope, asked=(claim,)))
    return scope.with_facts(_presupposed(claim, scope), FOR_GRANTED)


def _presupposed(claim: e.Expr, scope: Scope) -> Iterator[Statement]:
    """A function whose gradient is taken has one, no modulus is negative, and μ is at most L."""
    for node in (node for expr in stated_in(scope, claim) for node in walk(expr)):
        match node:
            case e.Derivative(_, e.Call(function)):
                symbol = free_symbols(function)[0]
                subject = next((each.subject for each in scope.properties_of(symbol)), function)
                if not any(each.kind == "smooth" for each in scope.properties_of(symbol)):
                    yield e.Property("differentiable", subject)
    context = LoweringContext(Theory(scope))
    for constant in scope.class_constants:
        with suppress(Unsupported):
            if not context.is_at_least(context.scalar(constant), 0):
                yield e.Relation("≥", constant, e.ZERO)
    for lower in (each for each in scope.properties if each.kind == "strongly convex"):
        for upper in scope.properties:
            if (upper.kind, upper.subject) == ("smooth", lower.subject):
                with suppress(Unsupported):
                    least, most = (context.scalar(each.constants[0]) for each in (lower, upper))
                    if not context.is_at_least(most, least):
                        yield e.Relation("≤", lower.constants[0], upper.constants[0])


def _modes(claim: e.Relation, scope: Scope) -> tuple[bool, ...]:
    """Whether to look at coordinates, which only helps if something is said of them."""

    def shows_coordinates(node: e.Expr) -> bool:
        is_elementwise = isinstance(node, e.Apply | e.Hadamard | e.Power) and bool(node.shape)
        is_other_norm = isinstance(node, e.Norm) and node.order != e.TWO
        return is_elementwise or is_other_norm or isinstance(node, e.Entry)

    symbols = (s for expr in stated_in(scope, claim) for s in free_symbols(expr))
    is_bounded = any(
        s.shape and scope.domain(s).interval != (-float("inf"), float("inf")) for s in symbols
    )
    nodes = [node for expr in stated_in(scope, claim) for node in walk(expr)]
    shown = {part.axes for node in filter(shows_coordinates, nodes) for part in children(node)}
    paired = {node.operand.axes for node in nodes if isinstance(node, e.Transpose | e.Norm)}
    if shown:
        return (False,) if paired and paired.isdisjoint(shown) else (True, False)
    return (False, True) if is_bounded else (False,)
