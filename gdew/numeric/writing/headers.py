"""The top of a generated function: its parameters, and the lines that convert and measure them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gdew.errors import GdewError
from gdew.numeric.form.algebra import linear_in, positive, simplified
from gdew.numeric.form.program import sizes_shown
from gdew.numeric.form.terms import ONE, Term, Variable, read
from gdew.numeric.lowering.arguments import CallableResult
from gdew.numeric.writing.code import Binding
from gdew.numeric.writing.source import Names, as_tuple, bracketed, words_in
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


def answering(
    answers: Mapping[Variable, CallableResult],
    names: Names,
    body: Sequence[str],
    *,
    copies: bool = True,
) -> list[str]:
    """`body`, after lines that hold each callable that it calls to the shape of its answer.

    Without `copies`, the body must make those that it needs.
    """
    lines, code = [], "\n".join(body)
    for variable, (shape, indices) in answers.items():
        name = names[variable]
        if re.search(rf"\b{name}\(|(vectorize|_each_answer)\(\s*{name}\b", code):
            sizes = [NumpyWriter(names).integer(size).text for size in shape]
            given = [f'"{name}"', name, as_tuple(sizes), "dtype"]
            given += [str(indices)] if indices and copies else []
            lines += bracketed(f"{name} = {'_answering' if copies else '_checking'}(", given)
    return [*lines, *body]


def annotation(variable: Variable) -> str:
    if variable.kind == "function":
        return "Callable[..., Any]"
    return "Array" if variable.shape else "int" if variable.kind == "integer" else "float"


def unpacked(targets: Sequence[str], function: str, arguments: Sequence[str]) -> list[str]:
    if set(targets) == {"_"}:
        return bracketed(f"{function}(", arguments)
    head = as_tuple(targets) if len(targets) == 1 else ", ".join(targets)
    return bracketed(f"{head} = {function}(", arguments)


class SolvedSize(NamedTuple):
    """A size, as worked out from the length of an axis such as T + 1 or 2d."""

    array: Variable
    axis: int
    slope: Term
    rest: Term
    """The length is slope · size + rest."""

    def text(self, names: Names) -> str:
        length, writer = Variable("length", kind="integer"), NumpyWriter(names.copy())
        writer.names.given[length] = f"{names[self.array]}.shape[{self.axis}]"
        excess = writer.integer(simplified(read(length), -self.rest))
        if self.slope is ONE:
            return excess.text
        return f"{excess.within(Binding.ATOM)} // {writer.integer(self.slope).within(Binding.ATOM)}"


def solved_sizes(
    arrays: Sequence[Variable], known: Iterable[Variable]
) -> dict[Variable, SolvedSize]:
    """The further sizes that follow from the shapes, each after those that it needs."""
    known = set(known)
    for array in arrays:
        for axis, length in enumerate(array.shape):
            if len(unknown := length.variables - known) != 1:
                continue
            (size,) = unknown
            if (line := linear_in(length, read(size))) and positive(line[0]):
                return {
                    size: SolvedSize(array, axis, *line),
                    **solved_sizes(arrays, known | unknown),
                }
    return {}


def with_solved(solved: dict[Variable, SolvedSize], names: Names, body: Sequence[str]) -> list[str]:
    """`body`, after a line for each of these sizes that it needs."""
    lines = list(body)
    for size, solution in reversed(solved.items()):
        if names[size] in words_in(lines):
            lines.insert(0, f"{names[size]} = {solution.text(names)}")
    return lines


def with_sizes(variables: Sequence[Variable], names: Names, body: Sequence[str]) -> list[str]:
    """`body`, after lines that check each argument's shape and name the sizes that it shows."""
    arrays, lines = [each for each in variables if each.shape], list(body)
    known, checks = set(variables), []
    for array in arrays:
        checks.append((array, set(known)))
        known.update(length.data for length in array.shape if length.op == "read")
    solved = solved_sizes(arrays, known)
    known.update(solved)
    if hidden := sorted(words_in(body) & {names[each] for each in sizes_shown(arrays) - known}):
        raise GdewError(
            f"the code cannot tell {' and '.join(hidden)} from the shapes of its arguments; "
            "declare each size as a single letter."
        )
    if "dtype" in words_in(body):
        data = [names[each] for each in variables if each.kind == "data"]
        lines.insert(0, f"dtype = {data[0]}.dtype" if data else "dtype = np.dtype(float)")
    # A length such as n + d can be checked only once its sizes have been read elsewhere.
    exact = {(each.array, each.axis) for each in solved.values() if each.slope is ONE}
    for array, before in reversed(checks):
        is_unchecked = any(
            length.op != "read" and (array, axis) not in exact and length.variables - before
            for axis, length in enumerate(array.shape)
        )
        if is_unchecked and sizes_shown([array]) <= known:
            lines = _with_check(array, known, names, lines)
    lines = with_solved(solved, names, lines)
    for array, before in reversed(checks):
        lines = _with_check(array, before, names, lines)
    return lines


def _with_check(array: Variable, known: set[Variable], names: Names, body: list[str]) -> list[str]:
    """`body`, after a check in which any length fits an axis whose sizes are not `known`."""
    used, writer = words_in(body), NumpyWriter(names)
    wanted, targets = [], []
    for length in array.shape:
        text, is_new = writer.integer(length).text, not length.variables <= known
        wanted.append(f'"{text}"' if is_new else text)
        targets.append(text if is_new and text in used and text not in targets else "_")
    return [*unpacked(targets, "_shape", [f'"{names[array]}"', names[array], *wanted]), *body]
