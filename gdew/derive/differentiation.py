"""The rules of differentiation, applied to the index form one level at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import sympy as sp

from gdew.derive.algebra import Algebra
from gdew.derive.algebra.contraction import is_contraction
from gdew.derive.algebra.lowering import Lowering
from gdew.derive.algebra.nodes import (
    KINKS,
    Choice,
    Delta,
    Element,
    Form,
    Larger,
    Magnitude,
    Over,
    Pending,
    ProductOver,
    Sigmoid,
    SumOver,
    new_index,
)
from gdew.derive.algebra.reduction import over, total, transform
from gdew.derive.derivation import CannotDerive
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.text import to_text
from gdew.notation.traversal import depends_on, fresh_name, names_in

LINEARITY = "sums and constant factors pass through the derivative"
_LINEAR = "a linear part gives its coefficient"


class Differentiator:
    """Differentiates in the entry of `place` at the indices `at`, and notes the rules it uses."""

    def __init__(self, algebra: Algebra, place: e.Symbol | e.Member, at: Sequence[Form]) -> None:
        self.algebra = algebra
        self.variable = place.family if isinstance(place, e.Member) else place
        self.at = tuple(at)
        self.target = algebra.lower(place, at)
        self.rules: dict[str, None] = {}
        self.nonzero: list[Form] = []
        """What a rule divided by."""

    def __call__(self, form: Form) -> Form:
        form = self.pending(form)
        while form.has(Pending):
            form = self.advance(form)
        return form

    def varies(self, form: Form) -> bool:
        return self.algebra.depends(form, self.variable)

    def pending(self, form: Form) -> Form:
        """The derivative of `form`, taken as far as linearity goes."""
        if not self.varies(form):
            return sp.S.Zero
        if self._is_variable(form):
            return self._coefficient(form)
        if (self._is_linear(form) and not form.is_Mul) or is_contraction(form):
            return Pending(form, *self.at)
        return self._by_linearity(form, self.pending)

    def _by_linearity(self, form: Form, derivative: Callable[[Form], Form]) -> Form:
        if form.is_Add:
            return sp.Add(*(derivative(term) for term in form.args if self.varies(term)))
        if isinstance(form, SumOver):
            body, index = self._opened(form)
            return over(SumOver, derivative(body), index, form.range)
        constants = [factor for factor in sp.Mul.make_args(form) if not self.varies(factor)]
        if constants:
            rest = sp.Mul(*(factor for factor in form.args if factor not in constants))
            return sp.Mul(*constants, derivative(rest))
        return Pending(form, *self.at)

    def _opened(self, form: Over) -> tuple[Form, Form]:
        if self.varies(form.range):
            raise CannotDerive(f"{self.variable.name.text} is a sum's limit, so it cannot vary.")
        return form.opened()

    def advance(self, form: Form) -> Form:
        """Apply one rule to each pending derivative."""

        def change(part: Form) -> Form:
            if isinstance(part, Pending):
                return self._rule(part.args[0])
            return None if part.has(Pending) else part

        return transform(form, change)

    def take_reason(self) -> str:
        """A sentence that names the rules used since the last one."""
        reason = "; ".join(sorted(self.rules, key=lambda rule: rule == _LINEAR)) or _LINEAR
        self.rules.clear()
        return f"{reason[0].upper()}{reason[1:]}."

    def _is_variable(self, form: Form) -> bool:
        return bool(
            form.leaf.template == self.variable
            if isinstance(form, Element)
            else form == self.target
        )

    def _is_linear(self, form: Form) -> bool:
        if isinstance(form, SumOver):
            return self._is_linear(form.args[0])
        varying = (
            [arg for arg in form.args if self.varies(arg)] if form.is_Add or form.is_Mul else []
        )
        if form.is_Add or len(varying) == 1:
            return all(map(self._is_linear, varying))
        return self._is_variable(form)

    def _coefficient(self, form: Form) -> Form:
        if not self._is_variable(form):
            return self._by_linearity(form, self._coefficient)
        if not isinstance(form, Element):
            return sp.S.One
        sizes = (*[sp.oo] * len(form.member), *form.leaf.sizes)
        return sp.Mul(*map(Delta, form.args[1:], self.target.args[1:], sizes))

    def _rule(self, form: Form) -> Form:
        rule, derivative = self._named_rule(form)
        if rule:
            self.rules[rule] = None
        return derivative

    def _named_rule(self, form: Form) -> tuple[str, Form]:
        d = self.pending
        if self._is_linear(form):
            return _LINEAR, self._coefficient(form)
        if (
            form.is_Add
            or isinstance(form, SumOver)
            or not all(map(self.varies, sp.Mul.make_args(form)))
        ):
            return "", self._by_linearity(form, self._rule)
        if form.is_Mul:
            parts = form.args
            terms = (
                sp.Mul(*parts[:at], d(part), *parts[at + 1 :]) for at, part in enumerate(parts)
            )
            is_quotient = any(part.is_Pow and part.exp.is_negative for part in parts)
            return f"{'quotient' if is_quotient else 'product'} rule", sp.Add(*terms)
        if form.is_Pow:
            base, exponent = form.args
            if isinstance(base, Larger) and 0 in base.args and exponent.is_Number and exponent > 1:
                slope = exponent * base ** (exponent - 1)
                return "chain rule for the power of a hinge", slope * d(sum(base.args))
            growth = form * sp.log(base) * d(exponent) if self.varies(exponent) else 0
            name = {2: "square", sp.S.Half: "square root", -1: "reciprocal"}.get(exponent, "power")
            if exponent == sp.S.Half:
                self.nonzero.append(form)
            return f"chain rule for the {name}", exponent * base ** (exponent - 1) * d(
                base
            ) + growth
        if isinstance(form, Element):
            return self._opaque(form)
        if isinstance(form, Over):
            return self._reduction(form)
        if isinstance(form, Choice):
            gap, kind, then, otherwise = form.args
            return "each case by itself, away from their borders", Choice(
                gap, kind, d(then), d(otherwise)
            )
        if isinstance(form, sp.log) and (shortcut := self._logarithm(form.args[0])):
            return shortcut
        if isinstance(form, sp.Abs):
            form = Magnitude(*form.args)
        if isinstance(form, sp.binomial | Delta):
            raise CannotDerive("gdew does not differentiate in a whole number.")
        slopes = (
            [0]
            if isinstance(form, sp.floor | sp.ceiling)
            else [form.fdiff(at + 1) if self.varies(arg) else 0 for at, arg in enumerate(form.args)]
        )
        name = {
            "Magnitude": "the absolute value",
            "Larger": "max",
            "Smaller": "min",
            "Heaviside": "the indicator",
            "Sigmoid": "the sigmoid",
        }.get(type(form).__name__, type(form).__name__.lower())
        away = ", away from its kink" if isinstance(form, KINKS) else ""
        return f"chain rule for {name}{away}", sp.Add(
            *(s * d(arg) for s, arg in zip(slopes, form.args, strict=True))
        )

    def _logarithm(self, argument: Form) -> tuple[str, Form] | None:
        if isinstance(growth := argument - 1, sp.exp):
            z = growth.args[0]
            return "chain rule: the slope of log(1 + exp z) is the sigmoid of z", Sigmoid(
                z
            ) * self.pending(z)
        if isinstance(argument, sp.cosh):
            z = argument.args[0]
            return "chain rule: the slope of log cosh is tanh", sp.tanh(z) * self.pending(z)
        if isinstance(argument, Sigmoid):
            z = argument.args[0]
            return "chain rule for the logarithm of the sigmoid", (1 - argument) * self.pending(z)
        return None

    def _reduction(self, form: Over) -> tuple[str, Form]:
        body, index = self._opened(form)
        if isinstance(form, ProductOver):
            self.nonzero.append(form)
            shares = over(SumOver, self.pending(body) / body, index, form.range)
            return "product rule, over all the factors", form * shares
        lead = (body - form) * (1 if form.operation == "max" else -1)
        chosen = Choice(lead, Choice.AT_LEAST, sp.S.One, sp.S.Zero) * self.pending(body)
        return (
            f"a {form.operation}imum moves with the one term that attains it, away from ties",
            over(SumOver, chosen, index, form.range),
        )

    def _opaque(self, element: Element) -> tuple[str, Form]:
        template, lower = self.algebra.leaves.instance(element)
        at = element.coordinates
        match template:
            case e.Named(_, value):
                return "write out the abbreviation", self.pending(lower(value, at))
            case e.MatrixPower(base, exponent) if exponent == build.number(-1):
                entry, (a, b) = lower.typical(base)
                change = (
                    lower(template, (at[0], a)) * self.pending(entry) * lower(template, (b, at[1]))
                )
                return (
                    "an inverse changes by minus itself, times the change of the matrix, times itself",
                    -total(change, (a, b), lower.sizes(base)),
                )
            case e.MatrixPower(base, exponent) if (power := lower(exponent)).is_Integer and abs(
                power
            ) < 10:
                step = 1 if power > 0 else -1
                split = e.Mul(
                    tuple(e.MatrixPower(base, build.number(p)) for p in (step, int(power) - step))
                )
                return "product rule", self.pending(lower(split, at))
            case e.ArrayFunction("det", matrix):
                entry, (a, b) = lower.typical(matrix)
                self.nonzero.append(element)
                change = lower(e.MatrixPower(matrix, build.number(-1)), (b, a)) * self.pending(
                    entry
                )
                return (
                    "Jacobi's formula: a determinant changes by itself times the trace of the inverse times the change",
                    element * total(change, (a, b), lower.sizes(matrix)),
                )
            case e.Call(_, arguments):
                slopes = [
                    (_partial(template, at_), a)
                    for at_, a in enumerate(arguments)
                    if depends_on(a, self.variable)
                ]
                return f"chain rule through {_name(template)}", sp.Add(
                    *(self._through(*slope, at, lower) for slope in slopes)
                )
            case e.Derivative(variable, e.Call() as call, point, order) if (
                variable == self.variable or not depends_on(call, self.variable)
            ):
                if len(template.axes) + len(point.axes) <= 2:
                    slope = replace(template, order=order + 1)
                    return f"chain rule through {_name(call)}", self._through(
                        slope, point, at, lower
                    )
        raise CannotDerive(
            f"gdew has no rule for the derivative of {to_text(self.algebra.lift(element, at, template.shape) if not element.member else template)}."
        )

    def _through(
        self, slope: e.Expr, argument: e.Expr, at: Sequence[Form], lower: Lowering
    ) -> Form:
        if len(at) + len(argument.axes) > 2:
            raise CannotDerive("this derivative would have more than two axes.")
        entry, own = lower.typical(argument)
        return total(lower(slope, (*at, *own)) * self.pending(entry), own, lower.sizes(argument))


def _name(call: e.Call) -> str:
    function = call.function
    return (function.family if isinstance(function, e.Member) else function).name.text


def _partial(call: e.Call, position: int) -> e.Derivative:
    """The derivative of an unspecified function in one of its arguments."""
    point = call.arguments[position]
    variable = e.Symbol(fresh_name(names_in(call), "zuv"), point.shape)
    arguments = (*call.arguments[:position], variable, *call.arguments[position + 1 :])
    return e.Derivative(variable, e.Call(call.function, arguments), point)


def derivative(algebra: Algebra, body: e.Expr, variable: e.Symbol, order: int = 1) -> e.Expr:
    """The derivative, without its steps."""
    free = algebra.varying(variable)
    form, at = free.lower.typical(body)
    for _ in range(order):
        own = tuple(new_index() for _ in variable.axes)
        form, at = Differentiator(free, variable, own)(form), (*at, *own)
    value = free.lift(form, at, e.Derivative(variable, body, variable, order).shape)
    return value if free is algebra else algebra.tidy(value)
