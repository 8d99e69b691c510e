"""The lines that check the shapes of a function's arguments, and read its sizes from them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gdew.errors import GdewError
from gdew.numeric.form.algebra import linear_in, positive, simplified
from gdew.numeric.form.program import sizes_shown
from gdew.numeric.form.terms import ONE, Term, Variable, neg, read
from gdew.numeric.writing.code import Level
from gdew.numeric.writing.headers import unpacked
from gdew.numeric.writing.source import Names, words_in
from gdew.numeric.writing.vectorised import NumpyWriter


class Solved(NamedTuple):
    """A size, as worked out from the length of an axis such as T + 1 or 2d."""

    array: Variable
    axis: int
    slope: Term
    rest: Term
    """The length is slope · size + rest."""

    def text(self, names: Names) -> str:
        length, writer = Variable("length", kind="integer"), NumpyWriter(names.copy())
        writer.names.given[length] = f"{names[self.array]}.shape[{self.axis}]"
        excess = writer.integer(simplified(read(length), neg(self.rest)))
        if self.slope is ONE:
            return excess.text
        return f"{excess.within(Level.ATOM)} // {writer.integer(self.slope).within(Level.ATOM)}"


def solved_sizes(arrays: Sequence[Variable], known: Iterable[Variable]) -> dict[Variable, Solved]:
    """The further sizes that follow from the shapes, each after those that it needs."""
    known = set(known)
    for array in arrays:
        for axis, length in enumerate(array.shape):
            if len(unknown := length.variables - known) != 1:
                continue
            (size,) = unknown
            if (line := linear_in(length, read(size))) and positive(line[0]):
                return {size: Solved(array, axis, *line), **solved_sizes(arrays, known | unknown)}
    return {}


def with_solved(solved: dict[Variable, Solved], names: Names, body: Sequence[str]) -> list[str]:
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
