"""Minima and maxima: of a list, over an index, or over a constrained variable."""

from dataclasses import replace
from typing import cast

from gdew.notation import build
from gdew.notation.domains import as_set, declarations_of, everywhere
from gdew.notation.expression import (
    INFINITY,
    Box,
    Branch,
    Cases,
    Expr,
    Neg,
    Optimum,
    OptimumKind,
    Projection,
    Reduce,
    Relation,
    Span,
    Symbol,
)
from gdew.notation.names import Name
from gdew.notation.reader import arithmetic, priors
from gdew.notation.reader.context import Context, Cursor
from gdew.notation.reader.reductions import bound_by, read_reduction, take_terms_using
from gdew.notation.reader.regions import farthest_pair, nearest_to, region_named
from gdew.notation.reader.scripts import with_scripts
from gdew.notation.reader.sets import declared_set
from gdew.notation.reader.symbols import plain_symbol
from gdew.notation.reader.syntax import Factor, Items, Side, SignedTerm, factors_in, mentions
from gdew.notation.traversal import depends_on


def read_optimum(context: Context, cursor: Cursor) -> Expr:
    operator = cursor.factors[0]
    kind = cast(OptimumKind, operator.text)
    if operator.sub is None:
        return _of_list(context, kind, cursor)
    if _runs_over_index(context, operator, operator.sub, cursor):
        if kind == "min" or kind == "max":
            return read_reduction(context, cursor, kind)
        context.tolerate("gdew does not read an argmin or argmax over an index.", operator)
        return _best_index(context, operator, cursor)
    cursor.factors.popleft()
    chains = operator.sub.chains
    if not cursor.factors and not cursor.later:
        raise context.error("the objective is missing.", operator)
    terms = [SignedTerm(tuple(cursor.take()))] if cursor.factors else [cursor.later.popleft()]
    if kind == "max" and (span := farthest_pair(context, operator.sub, Side(tuple(terms)))):
        return span
    _set_apart(context, operator.sub, terms[0])
    variables = _variables(context, operator.sub, Side((*terms, *cursor.later)))
    if variables[1:] and kind.startswith("arg"):
        first, second = (each.name.latex for each in variables[:2])
        hint = rf"\arg\{kind[3:]}_{{{first}}} \{kind[3:]}_{{{second}}}"
        raise context.error(f"an {kind} gives one variable; ask for each, as in {hint}.", operator)
    terms += take_terms_using(cursor, [each.name for each in variables], terms[0])
    if kind.startswith("arg") and cursor.later:
        if context.either(operator, {"inside": 0.0, "outside": 1.0}) == "inside":
            terms += [cursor.later.popleft() for _ in range(len(cursor.later))]
    with context.bindings(variables):
        if context.is_for_notes and chains[0].signs == ("∈",):
            declared_set(context, chains[0].sides[1], chains[0].sides[0])
        body = context.scalar(Side(tuple(terms)), "an objective")
        for chain in chains:
            if not chain.signs and not (
                chain.only and plain_symbol(context, chain.only) in variables
            ):
                raise context.error("gdew expected a variable or a constraint here.", chain)
        stated = [relation for chain in chains for relation in context.relations(chain)]
    # The order is free. A bias or a mean, which has fewer axes or no bounds, is best taken first.
    variable, *inner = sorted(
        variables, key=lambda v: (-len(v.shape), not _constraints(context, v, _about(v, stated)))
    )
    for each in reversed(inner):
        own = _about(each, stated)
        body = Optimum(kind, each, body, _constraints(context, each, own))
        stated = [relation for relation in stated if relation not in own]
    region = region_named(context, chains[0].sides[-1])
    if kind == "argmin" and region and stated == [Relation("∈", variable, region)]:
        if point := nearest_to(body, variable):
            return Projection(point, region)
    return Optimum(kind, variable, body, _constraints(context, variable, stated))


def _set_apart(context: Context, sub: Items, first: SignedTerm) -> None:
    """In min_w Σₜ fₜ(w), the w is one more point beside the wₜ, and not the vector of them all."""
    letter = sub.chains[0].sides[0].only
    if context.is_for_notes and letter and context.known(letter.name, family=True):
        uses = [factor for factor in factors_in(Side((first,))) if factor.name == letter.name]
        if uses and not any(factor.sub for factor in uses):
            context.guess((letter.name, "whole"), {"apart": 0.0})


def _best_index(context: Context, operator: Factor, cursor: Cursor) -> Expr:
    """The first index at which the extreme is reached."""
    best = read_reduction(context, cursor, "min" if operator.text == "argmin" else "max")
    if not isinstance(best, Reduce) or not isinstance(best.over, Span) or best.shape:
        raise context.error("gdew cannot tell what this ranges over.", operator)
    if len(bound_by(operator)) > 1:
        raise context.error("gdew reads an argmin or argmax over one index only.", operator)
    reached = Relation("≤" if operator.text == "argmin" else "≥", best.body, best)
    index = Cases((Branch((reached,), best.variable), Branch((), best.over.last)))
    return Reduce("min", best.variable, best.over, index)


def _of_list(context: Context, kind: OptimumKind, cursor: Cursor) -> Expr:
    operator = cursor.factors.popleft()
    inside = cursor.next.fenced("({[") if cursor.next else None
    if inside is None or (kind != "min" and kind != "max"):
        raise context.error(rf"say what varies, as in \{kind[-3:]}_x.", operator)
    brackets = cursor.factors.popleft()
    values = context.values(inside)
    if len(values) > 1:
        return with_scripts(context, arithmetic.applied(context, kind, values, brackets), brackets)
    if len(values[0].axes) != 1:
        raise context.clash(f"{context.describe(values[0])}, but this needs a vector.", brackets)
    return with_scripts(context, build.reduced(kind, values[0]), brackets)


def _runs_over_index(context: Context, operator: Factor, sub: Items, cursor: Cursor) -> bool:
    first = sub.chains[0]
    letter = first.sides[1 if len(first.sides) == 3 else 0].only
    if letter is None or letter.kind != "LETTER":
        return False
    if operator.sup or any(factor.is_word("dots") for factor in factors_in(sub)):
        return True
    symbol = context.known(letter.name)
    if symbol and symbol not in context.scope.guessed:
        return context.scope.domain(symbol).integer and not symbol.shape
    if letter.text in priors.PARAMETERS:
        return False
    body = (part for factor in list(cursor.factors)[1:] for part in factors_in(factor))
    if any(
        part.sub and not part.is_word("nabla") and mentions(part.sub, letter.name) for part in body
    ):
        return True
    continuous = any(factor.is_word("reals") for factor in factors_in(sub))
    return letter.text in priors.COORDINATES and not continuous and first.signs != (">",)


def _about(variable: Symbol, relations: list[Relation]) -> list[Relation]:
    return [relation for relation in relations if depends_on(relation, variable)]


def _variables(context: Context, sub: Items, objective: Side) -> list[Symbol]:
    """The variables of a list such as `w, b` or `x > 0, y ∈ K`, up to a colon."""
    variables = [_variable(context, sub, objective)]
    for before, separator, chain in zip(sub.chains, sub.separators, sub.chains[1:], strict=False):
        letter = chain.sides[0].only
        is_named = letter and letter.kind == "LETTER" and mentions(objective, letter.name)
        is_new = not any(mentions(chain, each.name) for each in variables)
        if not (letter and is_named and is_new and separator == ","):
            break
        is_everywhere = chain.sides[-1].terms[0].factors[0].is_word("reals")
        if chain.signs and not before.signs and not is_everywhere:
            raise context.error(
                "this may restrict the variable before it too. Give each its own set, as in "
                r"\min_{a \in \mathbb{R}, b > 0}.",
                chain,
            )
        variables.append(plain_symbol(context, letter))
    return variables


def _variable(context: Context, sub: Items, objective: Side) -> Symbol:
    first = sub.chains[0]
    named = first.sides[0].only
    if named and named.kind == "LETTER" and first.signs[:1] in ((), ("∈",)):
        return plain_symbol(context, named)
    shared = {
        factor.name: factor
        for factor in factors_in(first)
        if factor.kind == "LETTER" and mentions(objective, factor.name) and factor.name != Name("T")
    }
    usual = [name for name in shared if name.letter in priors.VARIABLES and not name.accent]
    small = [name for name in usual if name.letter.islower()]
    for candidates in (list(shared), usual, small):
        if len(candidates) == 1:
            return plain_symbol(context, replace(shared[candidates[0]], sub=None, sup=None))
    raise context.error(r"name the variable before its constraints, as in \min_{x : Ax = b}.", sub)


def _constraints(
    context: Context, variable: Symbol, stated: list[Relation]
) -> tuple[Relation, ...]:
    """The variable's set, with plain bounds merged into it, and then the other constraints."""
    domain = context.scope.domain(variable)
    sets = [r.right for r in stated if r.sign == "∈" and r.left == variable]
    space = sets[0] if sets else as_set(domain, variable.shape)
    others = [] if sets else declarations_of(variable, domain)[1:]
    for relation in stated:
        if relation != Relation("∈", variable, sets[0] if sets else space):
            narrowed = _narrowed(space, variable, relation)
            space = narrowed or space
            others += [] if narrowed else [relation]
    unbounded = isinstance(space, Box) and space == everywhere(space.sizes)
    return (*([] if unbounded else [Relation("∈", variable, space)]), *dict.fromkeys(others))


def _narrowed(space: Expr, variable: Symbol, relation: Relation) -> Expr | None:
    if relation.sign not in ("<", "≤", ">", "≥") or not isinstance(space, Box):
        return None
    small, large = (relation.left, relation.right)[:: 1 if relation.sign in "<≤" else -1]
    bound = large if small == variable else small
    if build.is_zero(bound):
        bound = build.number(0)
    if variable not in (small, large) or bound.shape or depends_on(bound, variable):
        return None
    closed = relation.sign in "≤≥"
    if large == variable and space.lower in (Neg(INFINITY), bound):
        return replace(space, lower=bound, closed=(closed, space.closed[1]))
    if small == variable and space.upper in (INFINITY, bound):
        return replace(space, upper=bound, closed=(space.closed[0], closed))
    return None
