"""The top of a generated function: its parameters, and the lines that convert and measure them."""

from collections.abc import Iterable, Sequence

from gdew.numeric.form.algebra import simplified
from gdew.numeric.form.terms import Variable, neg, read
from gdew.numeric.writing.source import Names, bracketed, words_in
from gdew.numeric.writing.vectorised import NumpyWriter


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


def with_sizes(variables: Sequence[Variable], names: Names, body: Sequence[str]) -> list[str]:
    """`body`, after lines that check each argument's shape and name the sizes that it shows."""
    settled, writer, plans = set(variables), NumpyWriter(names), []
    for variable in [each for each in variables if each.shape]:
        wanted, targets, after = [], list[str](), []
        for size in variable.shape:
            unknown = next(iter(size.variables - settled), None)
            text = writer.integer(size).text
            wanted.append(f'"{text}"' if unknown else text)
            target = names[unknown] if unknown else "_"
            targets.append("_" if target in targets else target)
            if unknown and text != target:
                excess = simplified(read(unknown), read(unknown), neg(size))
                after.append(f"{target} = {writer.integer(excess).text}")
        settled.update(each for size in variable.shape for each in size.variables)
        plans.append((names[variable], wanted, targets, after))
    used, lines = words_in(body), list(body)
    if "dtype" in used:
        arrays = [names[each] for each in variables if each.kind == "data"]
        lines.insert(0, f"dtype = {arrays[0]}.dtype" if arrays else "dtype = np.dtype(float)")
    for name, wanted, targets, after in reversed(plans):
        targets = [target if target in used else "_" for target in targets]
        check = unpacked(targets, "_shape", [f'"{name}"', name, *wanted])
        lines = [*check, *(line for line in after if line.split()[0] in used), *lines]
        used |= words_in(wanted)
    return lines


def annotation(variable: Variable) -> str:
    if variable.kind == "function":
        return "Callable[..., Any]"
    return "Array" if variable.shape else "int" if variable.kind == "integer" else "float"


def unpacked(targets: Sequence[str], function: str, arguments: Sequence[str]) -> list[str]:
    head = f"({targets[0]},) = " if len(targets) == 1 else f"{', '.join(targets)} = "
    return bracketed(f"{head * (set(targets) != {'_'})}{function}(", arguments)
