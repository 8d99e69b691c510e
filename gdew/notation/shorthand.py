"""Standard functions that are printed by name and computed from their definitions."""

from gdew.notation import build
from gdew.notation.expression import ONE, Call, Div, Expr, Named, Symbol
from gdew.notation.names import Name


def standard(word: str, arguments: tuple[Expr, ...], value: Expr) -> Named:
    return Named(Call(Symbol(Name(word), value.shape, role="function"), arguments), value, True)


def sigmoid(argument: Expr) -> Named:
    value = Div(ONE, build.add(ONE, build.apply("exp", build.neg(argument))))
    return standard("sigmoid", (argument,), value)
