"""Sets of which a document says only that they are convex.

Each is read as a ball whose centre and radius are free symbols, so that a test ranges over both.
"""

from typing import NamedTuple, cast

from gdew.notation import build
from gdew.notation.expression import (
    TWO,
    ZERO,
    Add,
    Call,
    Expr,
    Named,
    Neg,
    Norm,
    Number,
    Power,
    Relation,
    Shape,
    Symbol,
)
from gdew.notation.names import Name
from gdew.notation.reader.context import Context, Cursor
from gdew.notation.reader.scripts import with_scripts
from gdew.notation.reader.syntax import Factor, Fence, Items, Side
from gdew.notation.reader.vocabulary import PROJECTIONS
from gdew.notation.scope import Bound, Domain
from gdew.notation.traversal import depends_on, substitute

_CENTRE = "centre"


class Ball(NamedTuple):
    centre: Symbol
    radius: Symbol

    @property
    def diameter(self) -> Expr:
        return build.mul(TWO, self.radius)

    def containing(self, point: Expr) -> Relation:
        return Relation("≤", Norm(build.sub(point, self.centre)), self.radius)

    def projection(self, point: Expr) -> Expr:
        offset = build.sub(point, self.centre)
        share = build.div(self.radius, build.apply("max", self.radius, Norm(offset)))
        operator = Symbol(Name("Pi", self.centre.name.letter), point.shape, role="function")
        return Named(Call(operator, (point,)), build.add(self.centre, build.mul(share, offset)))


def is_centre(symbol: Symbol) -> bool:
    return symbol.name.below == _CENTRE


def ball_named(context: Context, node: Side | Items | None, shape: Shape = ()) -> Ball | None:
    """The set that a lone letter stands for, if it is known to be convex."""
    letter = node.only if node else None
    if letter is None or letter.name not in context.convex or not letter.is_bare:
        return None
    if context.known(letter.name):
        return None
    centre_name = letter.name._replace(below=_CENTRE)
    centre = context.known(centre_name) or context.add(
        Symbol(centre_name, shape or (context.size((letter.name, "space")),))
    )
    radius = Symbol(letter.name._replace(below="radius"))
    if not context.known(radius.name):
        context.add(radius, Domain(lower=Bound(ZERO, closed=False)))
    return Ball(centre, radius)


def projected_on(context: Context, factor: Factor, following: Factor | None) -> Ball | None:
    """The Ω of Π_Ω(x), unless the document defines that operator in its own way."""
    if factor.text not in PROJECTIONS or factor.sup or not (following and following.fenced("([")):
        return None
    label = factor.sub.only.text if factor.sub and factor.sub.only else ""
    is_own = context.known(factor.name._replace(below=label))
    return None if is_own else ball_named(context, factor.sub)


def read_projection(context: Context, ball: Ball, cursor: Cursor) -> Expr:
    operator, brackets = cursor.take(2)
    point = context.value(cast(Fence, brackets.base).items)
    context.fit_element(point, ball.centre.shape, operator)
    return with_scripts(context, ball.projection(point), brackets)


def read_diameter(context: Context, operator: Factor, cursor: Cursor) -> Expr:
    ball = ball_named(context, cursor.next.fenced("([") if cursor.next else None)
    if ball is None:
        raise context.error("gdew knows the diameter of a set that is said to be convex.", operator)
    return with_scripts(context, ball.diameter, cursor.take(1)[0])


def farthest_pair(context: Context, range_: Items, objective: Side) -> Expr | None:
    """The value of max ‖x − y‖ or its square, if the range is x, y ∈ Ω."""
    first, last = range_.chains[0], range_.chains[-1]
    ball = ball_named(context, last.sides[-1]) if last.signs == ("∈",) else None
    letters = [side.only for side in (first.sides[0], last.sides[0]) if side.only]
    if ball is None or len(range_.chains) != 2 or first.signs or len(letters) != 2:
        return None
    x, y = (Symbol(letter.name, ball.centre.shape) for letter in letters)
    with context.binding(x), context.binding(y):
        distance = context.side(objective)
    if nearest_to(distance, x) != y:
        return None
    lengths = {Norm(build.sub(*pair)): ball.diameter for pair in ((x, y), (y, x))}
    return substitute(distance, lengths)


def nearest_to(objective: Expr, variable: Symbol) -> Expr | None:
    """The v of an objective such as ½‖x − v‖², which a projection of v minimises."""
    *scales, distance = build.factors_of(objective)
    if isinstance(distance, Power) and distance.exponent == TWO:
        distance = distance.base
    if not isinstance(distance, Norm) or distance.order != TWO:
        return None
    if not all(isinstance(scale, Number) and scale != ZERO for scale in scales):
        return None
    terms = distance.operand.terms if isinstance(distance.operand, Add) else ()
    others = [term for term in terms if not depends_on(term, variable)]
    own = [term for term in terms if term not in others]
    if not others or own not in ([variable], [Neg(variable)]):
        return None
    point = build.add(*(map(build.neg, others) if own == [variable] else others))
    return point if point.shape == variable.shape else None
