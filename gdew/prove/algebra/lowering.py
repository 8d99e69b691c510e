"""From an expression to its normal form. Every step here is trusted by the checker."""

from contextlib import suppress
from typing import cast

from gdew.limits import spend
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.hypotheses import Hypothesis
from gdew.notation.text import to_text
from gdew.notation.traversal import free_symbols, unnamed
from gdew.prove.algebra import elementary, functions, integrals, matrices, means, products, sums
from gdew.prove.algebra.context import Context
from gdew.prove.algebra.coordinates import fresh_index, pushed_in
from gdew.prove.algebra.families import definition_of, is_start
from gdew.prove.algebra.signs import End, Range, Sign
from gdew.prove.algebra.theory import MayBeUndefined, Unsupported, indices_in
from gdew.prove.algebra.values import NULL, ONE, ZERO, Atom, Scalar, Value, Vector, total

_STRIDE = 16
"""A late member is reached in strides, since Python's stack would not hold the whole run."""
_MAX_ROUND = 500
_OF_MATRICES = {
    "det": matrices.determinant_of,
    "trace": matrices.trace_of,
    "spectral": matrices.spectral_norm_of,
}


class LoweringContext(Context):
    def value(self, expr: e.Expr) -> Value:
        if expr not in self.memo:
            spend(15)
            if len(expr.axes) > 1:
                raise Unsupported(f"gdew's prover takes {to_text(expr)} only times a vector.")
            self.memo[expr] = self._lowered(expr)
        return cast(Value, self.memo[expr])

    def _lowered(self, expr: e.Expr) -> Value:
        match expr:
            case e.Number(value):
                return Scalar.of(value)
            case e.Constant("pi"):
                return Scalar.of(self.theory.atom("opaque", "pi", (), expr))
            case e.Constant():
                raise Unsupported("gdew's prover takes finite values only.")
            case e.Symbol() if expr in self.scope.values and expr not in self.stretches:
                return self.value(self.scope.values[expr])
            case e.Symbol():
                return self.settled(self.theory.atom("symbol", expr, (), expr, reads=(expr,)))
            case e.Member():
                return self._member(expr)
            case e.Named(_, value):
                return self._named(expr, value)
            case e.Filled(e.ZERO):
                return NULL
            case e.Transpose(operand):
                return self.value(operand)
            case e.Neg(operand):
                return -self.value(operand)
            case e.Add(terms) if all(t.shape == expr.shape or t == e.ZERO for t in terms):
                return sums.added([self.value(t) for t in terms if t != e.ZERO], expr.shape)
            case e.Mul():
                return products.multiplied(self, expr)
            case e.Div(top, bottom) if not bottom.shape:
                self.require(bottom, "≠")
                return self.value(top) * (ONE / self.scalar(bottom))
            case e.Reduce("sum", _, e.Span()):
                return sums.summed(self, expr)
            case e.Call():
                return functions.called(self, expr)
            case e.Derivative():
                return functions.differentiated(self, expr)
            case e.Optimum("argmin" | "argmax") | e.Projection():
                return functions.minimiser(self, expr)
            case e.Expectation():
                return means.expectation(self, expr)
            case e.Integral() if integrals.is_over_all_space(expr):
                with suppress(Unsupported):
                    return integrals.integrated(self, expr)
            case e.Cases((e.Branch((condition,), value), e.Branch((), other))):
                with suppress(Unsupported):
                    if (holds := elementary.indicator(self, condition)).number is not None:
                        if value.shape == other.shape:
                            return self.value(value if holds else other)
        found = None if expr.shape else self._scalar_only(expr)
        if found is not None:
            return found
        label = unnamed(expr)
        return self.settled(self.theory.atom("opaque", label, (), expr, reads=free_symbols(label)))

    def _scalar_only(self, expr: e.Expr) -> Scalar | None:
        match expr:
            case e.Power(e.Norm(operand, e.TWO), e.TWO) if len(operand.shape) == 1:
                return products.dot(self, operand, operand)
            case e.Power():
                return elementary.power(self, expr)
            case e.Apply():
                return elementary.applied(self, expr)
            case e.Hadamard(factors):
                return self.scalar(e.Mul(factors))
            case e.Norm(operand) if len(operand.axes) < 2:
                return self._norm(expr)
            case e.Entry(array, (index,)):
                return self._coordinate(array, index)
            case e.Reduce("max" | "min", _, e.Span()):
                return sums.extreme(self, expr)
            case e.Reduce("prod", _, e.Span()):
                return sums.multiplied(self, expr)
            case e.ArrayFunction(function, matrix) if function in _OF_MATRICES:
                formula = _OF_MATRICES[function](self, matrix)
                return None if formula is None else self.scalar(formula)
            case e.Cases(branches) if not branches[-1].conditions:
                found, left = ZERO, ONE
                for conditions, value in (branch.fields for branch in branches):
                    chosen = left
                    for condition in conditions:
                        chosen *= elementary.indicator(self, condition)
                    try:
                        found, left = found + chosen * self.scalar(value), left - chosen
                    except MayBeUndefined as undefined:
                        undefined.is_necessary = False  # Elsewhere, another branch has the value.
                        raise
                return found
        return None

    def _member(self, member: e.Member) -> Value:
        number = build.constant_value(member.indices[0])
        if number and number > _STRIDE and self.scope.definitions_of(member.family):
            if number > _MAX_ROUND:
                raise Unsupported(f"gdew's prover follows at most {_MAX_ROUND} rounds.")
            earlier = build.number((number - 1) // _STRIDE * _STRIDE)
            self.value(e.Member(member.family, (earlier, *member.indices[1:])))
        if (value := definition_of(self, member)) is not None:
            return self._named(member, value)
        indices = tuple(map(self.value, member.indices))
        atom = self.theory.atom("symbol", member.family, indices, member, reads=(member.family,))
        if is_start(self, member):
            atom.is_random = False
        return self.settled(atom)

    def _named(self, name: e.Expr, expr: e.Expr) -> Value:
        value = self.value(expr)
        if value.atom and isinstance(value.atom.expr, e.Optimum | e.Projection):
            value.atom.expr = name
        return value

    def _norm(self, norm: e.Norm) -> Scalar | None:
        vector = norm.operand if not norm.operand.is_row else build.transpose(norm.operand)
        if not vector.shape:
            return elementary.absolute(self, self.scalar(vector))
        if norm.order == e.TWO:
            return elementary.root(self, products.dot(self, vector, vector), e.Norm(vector))
        if not self.theory.by_coordinates or norm.order not in (e.ONE, e.INFINITY):
            return None
        index = fresh_index(vector)
        size = build.apply("abs", build.entry(vector, index))
        span = e.Span(e.ONE, vector.shape[0])
        return self.scalar(e.Reduce("sum" if norm.order == e.ONE else "max", index, span, size))

    def _coordinate(self, vector: e.Expr, index: e.Expr) -> Scalar:
        self.require_fixed(index, vector)
        if isinstance(vector, e.Member) and (value := definition_of(self, vector)) is not None:
            return self.scalar(build.entry(value, index))
        if (inner := pushed_in(vector, index)) is not None:
            return self.scalar(inner)
        position = self.scalar(index)

        def of(atom: Atom) -> Scalar:
            shown = e.Entry(atom.expr, (index,))
            entry = self.theory.atom("entry", "", (Vector.of(atom), position), shown)
            if set(self.domain_of(entry).values) == {0, 1}:
                entry.square = Scalar.of(entry)
            return cast(Scalar, self.settled(entry))

        return total(weight * of(atom) for atom, weight in self.vector(vector).terms.items())

    def built_range(self, atom: Atom) -> Range:
        match atom.kind:
            case "root" | "exp" | "log" | "power" | "indicator":
                return elementary.elementary_range(self, atom)
            case "sum" | "max":
                return sums.reduction_range(self, atom)
            case "inner" if products.is_square(self, atom):
                return Range((End(ZERO),))
            case "opaque" if isinstance(atom.label, e.Norm | e.Diameter):
                return Range((End(ZERO),))
            case "opaque" if isinstance(label := atom.label, e.ArrayFunction):
                is_ranked = label.function in ("det", "trace", "eigmin", "eigmax")
                definite = is_ranked and matrices.definiteness(self, label.operand)
                if definite and label.function == "eigmax":
                    least = self.scalar(e.ArrayFunction("eigmin", label.operand))
                    return Range((End(least), End(ZERO, definite == "strict")))
                if definite or label.function == "spectral":
                    return Range((End(ZERO, definite == "strict"),))
            case "integral" if isinstance(integrand := atom.parts[0], Scalar):
                return elementary.range_about(ZERO, self.plain.sign(integrand))
            case "mean" if isinstance(operand := atom.parts[0], Scalar):
                signs = self.before_the_draw().sign
                above, below = (elementary.range_about(c, signs(operand - c)) for c in (ZERO, ONE))
                return Range(above.lowers, above.uppers or below.uppers)
        return Range()

    def settled(self, atom: Atom) -> Value:
        if atom not in self.memo:
            self.memo[atom] = Vector.of(atom) if atom.expr.shape else Scalar.of(atom)
            for hypothesis in self.equations:
                with suppress(Unsupported):
                    if (value := self._by_equation(atom, hypothesis)) is not None:
                        self.memo[atom] = value
                        break
        return cast(Value, self.memo[atom])

    def _by_equation(self, atom: Atom, hypothesis: Hypothesis) -> Value | None:
        """An equation is solved for the first vector on its left, or for a lone scalar there."""
        _, left, right = hypothesis.statement.fields
        if right.shape and not left.shape:
            return None
        if bool(left.shape) != bool(atom.expr.shape) or atom.symbols.isdisjoint(free_symbols(left)):
            return None
        inner = self.solving(hypothesis)
        for stated in self.instances(
            hypothesis, indices_in(atom.expr) if hypothesis.for_all else ()
        ):
            _, left, right = stated.fields
            own = inner.value(left)
            if isinstance(own, Scalar) and atom.expr == free_symbols(left)[-1] != left:
                if (found := _by_reciprocal(inner, cast(e.Relation, stated), atom)) is not None:
                    return found
            if isinstance(own, Scalar):
                weight = ONE if own.atom is atom else None
            else:
                weight = own.terms[atom] if next(iter(own.terms), None) is atom else None
            if weight and self.plain.sign(weight) in Sign.NONZERO:
                whole = cast(Value, self.memo[atom])
                gap = inner.value(build.sub(left, right)) * (ONE / weight)
                value = sums.added([whole, -gap], left.shape)
                if not any(atom in other.inside() for other in value.atoms):
                    return value
        return None


def _by_reciprocal(context: Context, equation: e.Relation, atom: Atom) -> Scalar | None:
    """The q of 1/p + 1/q = 1."""
    gap = context.slack(equation)
    powers = (gap * Scalar.of(atom)).powers_of(atom) if atom in gap.divisors else None
    if not powers or len(powers) != 2 or Sign.ZERO in context.plain.sign(powers[1]):
        return None
    value = -powers[0] / powers[1]
    return None if any(atom in other.inside() for other in value.atoms) else value
