"""The top of a generated function: its parameters, and the lines that convert them."""

from collections.abc import Iterable, Sequence

from gdew.numeric.form.terms import Variable
from gdew.numeric.writing.source import Names, bracketed


def parameters(variables: Iterable[Variable], names: Names) -> list[str]:
    return [f"{names[each]}: {annotation(each)}" for each in variables]


def passed(variables: Iterable[Variable], names: Names) -> list[str]:
    """Keyword arguments, as one generated function hands them to another."""
    return [f"{names[each]}={names[each]}" for each in variables]


def conversions(variables: Iterable[Variable], names: Names) -> list[str]:
    """The lines that give each argument the type that the rest counts on."""
    by_kind: dict[str, list[str]] = {"data": [], "parameter": [], "integer": [], "function": []}
    for each in variables:
        by_kind[each.kind].append(names[each])
    arrays, reals = by_kind["data"], by_kind["parameter"]
    lines = unpacked(arrays, "_floats", arrays) if arrays else []
    for pair in (reals[first : first + 2] for first in range(0, len(reals), 2)):
        lines.append(f"{', '.join(pair)} = {', '.join(f'float({name})' for name in pair)}")
    return lines + [f'{name} = _whole("{name}", {name})' for name in by_kind["integer"]]


def annotation(variable: Variable) -> str:
    if variable.kind == "function":
        return "Callable[..., Any]"
    return "Array" if variable.shape else "int" if variable.kind == "integer" else "float"


def unpacked(targets: Sequence[str], function: str, arguments: Sequence[str]) -> list[str]:
    head = f"({targets[0]},) = " if len(targets) == 1 else f"{', '.join(targets)} = "
    return bracketed(f"{head * (set(targets) != {'_'})}{function}(", arguments)
