"""What is evident of a matrix as it is written: its definiteness, and a rank-one update in it."""

from typing import Literal, NamedTuple, cast

from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.names import Name
from gdew.notation.traversal import depends_on
from gdew.prove.algebra.context import Context
from gdew.prove.algebra.families import definition_of
from gdew.prove.algebra.signs import Sign
from gdew.prove.algebra.theory import indices_in

Positivity = Literal["", "semi", "strict"]
"""In order of strength. A definite matrix is symmetric."""


class RankOneUpdate(NamedTuple):
    """base + weight · vector vectorᵀ, where the base is definite and the weight not negative."""

    base: e.Expr
    weight: e.Expr
    vector: e.Expr

    @property
    def growth(self) -> e.Expr:
        """The factor by which the update multiplies the determinant."""
        form = e.Mul((build.transpose(self.vector), build.inverse(self.base), self.vector))
        return build.add(e.ONE, build.mul(self.weight, form))

    @property
    def inverse(self) -> e.Expr:
        """By the formula of Sherman and Morrison."""
        image = e.Mul((build.inverse(self.base), self.vector))
        outer = e.Mul((e.Div(self.weight, self.growth), image, e.Transpose(image)))
        return e.Add((build.inverse(self.base), e.Neg(outer)))


def unfolded(context: Context, matrix: e.Expr) -> e.Expr:
    if isinstance(matrix, e.Named):
        return unfolded(context, matrix.value)
    defined = definition_of(context, matrix) if isinstance(matrix, e.Member) else None
    return matrix if defined is None else unfolded(context, defined)


def scaled(matrix: e.Expr) -> tuple[e.Expr, list[e.Expr]]:
    """The scalar factor of a product, and its arrays."""
    if isinstance(matrix, e.Div) and not matrix.denominator.shape:
        weight, arrays = scaled(matrix.numerator)
        return e.Div(weight, matrix.denominator), arrays
    factors = build.factors_of(matrix)
    return build.mul(*(f for f in factors if not f.shape)), [f for f in factors if f.shape]


def _outer_factor(arrays: list[e.Expr]) -> e.Expr | None:
    """The B of BBᵀ."""
    return arrays[0] if len(arrays) == 2 and arrays[0] == build.transpose(arrays[1]) else None


def as_update(context: Context, matrix: e.Expr) -> RankOneUpdate | None:
    *others, last = build.terms_of(unfolded(context, matrix))
    weight, arrays = scaled(last)
    vector = _outer_factor(arrays)
    if not others or vector is None or len(vector.shape) > 1 or not definiteness(context, last):
        return None
    base = build.add(*others)
    return RankOneUpdate(base, weight, vector) if definiteness(context, base) == "strict" else None


def inverse_of(context: Context, matrix: e.Expr) -> e.Expr | None:
    """A formula for the inverse of a definite matrix, in terms of plainer ones."""
    if update := as_update(context, matrix):
        return update.inverse
    weight, arrays = scaled(own := unfolded(context, matrix))
    if (own == matrix and weight == e.ONE) or len(arrays) > 1:
        return None
    return e.Div(build.inverse(arrays[0]), weight)


def determinant_of(context: Context, matrix: e.Expr) -> e.Expr | None:
    """The same for the determinant. For an update, this is the matrix determinant lemma."""
    if update := as_update(context, matrix):
        return e.Mul((e.ArrayFunction("det", update.base), update.growth))
    weight, arrays = scaled(own := unfolded(context, matrix))
    if isinstance(own, e.Identity):
        return e.ONE
    if (own == matrix and weight == e.ONE) or len(arrays) > 1:
        return None
    return e.Mul((e.Power(weight, matrix.shape[0]), e.ArrayFunction("det", arrays[0])))


def trace_of(context: Context, matrix: e.Expr) -> e.Expr | None:
    """The same for the trace, which is linear."""
    weight, arrays = scaled(own := unfolded(context, matrix))
    if isinstance(own, e.Add) and all(term.shape for term in own.terms):
        return e.Add(tuple(e.ArrayFunction("trace", term) for term in own.terms))
    if isinstance(own, e.Identity):
        return own.size
    if (vector := _outer_factor(arrays)) and len(vector.shape) == 1:
        return build.mul(weight, build.dot(vector, vector))
    if (own == matrix and weight == e.ONE) or len(arrays) > 1:
        return None
    return e.Mul((weight, e.ArrayFunction("trace", arrays[0])))


def as_step(context: Context, matrix: e.Expr) -> tuple[e.Expr, e.Expr] | None:
    """The c and the symmetric A of I − cA."""
    match matrix:
        case e.Add((e.Identity(), e.Neg(other))) if other.shape:
            weight, arrays = scaled(other)
            if is_symmetric(context, symmetric := build.mul(*arrays)):
                return weight, symmetric
    return None


def spectral_norm_of(context: Context, matrix: e.Expr) -> e.Expr | None:
    """I − cA stretches most along an extreme eigenvector of A."""
    if (step := as_step(context, matrix)) is None:
        return None
    ends = (build.mul(step[0], e.ArrayFunction(end, step[1])) for end in ("eigmin", "eigmax"))
    return e.Apply("max", tuple(build.apply("abs", build.sub(e.ONE, end)) for end in ends))


def is_symmetric(context: Context, matrix: e.Expr) -> bool:
    symbol = matrix.family if isinstance(matrix, e.Member) else matrix
    is_declared = isinstance(symbol, e.Symbol) and context.scope.domain(symbol).symmetric
    return is_declared or bool(definiteness(context, matrix))


def definiteness(context: Context, matrix: e.Expr) -> Positivity:
    if ("definite", matrix) not in context.memo:
        context.memo["definite", matrix] = ""
        context.memo["definite", matrix] = _definiteness(context, matrix)
    return cast(Positivity, context.memo["definite", matrix])


def _definiteness(context: Context, matrix: e.Expr) -> Positivity:
    match matrix:
        case e.Identity():
            return "strict"
        case e.Symbol():
            return context.scope.domain(matrix).definite or _by_hypothesis(context, matrix)
        case e.Member(family):
            declared = context.scope.domain(family).definite
            return declared or _by_hypothesis(context, matrix) or _by_recurrence(context, matrix)
        case e.Named(_, value) | e.MatrixPower(value):
            return definiteness(context, value)
        case e.Add(terms) if all(term.shape for term in terms):
            parts = [definiteness(context, term) for term in terms]
            return max(parts) if all(parts) else ""
        case e.Mul() | e.Div() if scaled(matrix)[1] != [matrix]:
            weight, arrays = scaled(matrix)
            sign = context.sign_of(weight)
            if sign not in Sign.NONNEGATIVE:
                return ""
            if len(arrays) > 1:
                found = _of_gram_matrix(context, arrays)
            else:
                found = definiteness(context, arrays[0])
            return "semi" if found and sign != Sign.POSITIVE else found
    return ""


def _of_gram_matrix(context: Context, arrays: list[e.Expr]) -> Positivity:
    """XᵀX is definite if the columns of X are independent."""
    if _outer_factor(arrays) is None:
        return ""
    columns = arrays[1].shape[1:]
    for each in context.theory.equations if len(arrays[1].axes) == 2 else ():
        independent = e.Relation("=", e.ArrayFunction("rank", arrays[1]), columns[0])
        if independent in context.instances(each, indices_in(arrays[1])):
            return "strict"
    return "semi"


def ordered(statement: e.Relation) -> tuple[e.Expr, e.Expr]:
    """The smaller matrix of A ⪯ B or its kin, then the larger. A scalar is that multiple of I."""
    identity = e.Identity((statement.left.shape or statement.right.shape)[0])
    left, right = (s if s.shape else e.Mul((s, identity)) for s in statement.fields[1:])
    return (left, right) if statement.sign in "≺⪯" else (right, left)


def orders(context: Context, *about: e.Expr) -> list[e.Relation]:
    """The hypotheses that compare matrices, at the indices of these formulas."""
    return [
        cast(e.Relation, fact)
        for each in context.theory.hypotheses
        if isinstance(each.statement, e.Relation) and each.statement.sign in "≺⪯≻⪰"
        if each.statement.left.shape or each.statement.right.shape
        for fact in context.instances(each, indices_in(*about))
    ]


def _by_hypothesis(context: Context, matrix: e.Expr) -> Positivity:
    found: Positivity = ""
    for fact in orders(context, matrix):
        smaller, larger = ordered(fact)
        if larger == matrix and (own := definiteness(context.plain, smaller)):
            found = max(found, "strict" if fact.sign in "≺≻" else own)
    return found


def _by_recurrence(context: Context, member: e.Member) -> Positivity:
    """A run that only adds semidefinite terms is as definite as its start."""
    scope, family = context.scope, member.family
    match scope.definitions_of(family):
        case [start, step] if len(member.indices) == 1 and step.parameters and not start.parameters:
            first, index = start.target.indices[0], e.Symbol(Name("update"))
            later = build.shifted(first, 1)
            is_unbounded = not scope.domain(step.parameters[0]).upper
            if not is_unbounded or build.constant_value(later) != scope.first_defined(step):
                return ""
            if not context.is_at_least(context.scalar(member.indices[0]), context.scalar(first)):
                return ""
            inner = context.along(index, e.Span(later, member.indices[0]))
            previous, *added = build.terms_of(step.at((index,)) or e.ZERO)
            if previous == e.Member(family, (build.shifted(index, -1),)):
                if all(
                    not depends_on(term, family) and definiteness(inner, term) for term in added
                ):
                    return definiteness(context, start.value)
    return ""
