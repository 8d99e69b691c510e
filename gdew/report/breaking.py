"""Breaking a long formula into lines: outside brackets if possible, and at + before a product."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from gdew.notation.expression import Expr, Relation
from gdew.notation.latex import LatexPrinter, Style, to_latex
from gdew.notation.precedence import Level, Printed
from gdew.report.widths import RELATIONS, Atom, atoms, width

_JOINT = "\x01"
"""Stands between two factors, where a line may break with a product sign."""
_CONTINUED = r"\qquad {}"
_OPENERS = {"(", "[", r"\{", r"\lvert", r"\lVert", r"\lfloor", r"\lceil", r"\left"}
_CLOSERS = {")", "]", r"\}", r"\rvert", r"\rVert", r"\rfloor", r"\rceil", r"\right"}
_PENALTIES = {**dict.fromkeys(RELATIONS, 0), "+": 1, "-": 1, "/": 1, r"\odot": 3, _JOINT: 4}
_PER_BRACKET, _PER_LINE, _OVERFULL = 6, 4, 1000
_SHORT_SIDE = 3.0
"""A left side of fewer ems would look lost on a line of its own."""
_INDENT, _SIGN, _MARGIN = 2.0, 2.4, 0.3


class Row(NamedTuple):
    """One line of an alignment, before and after its `&`."""

    left: str
    right: str
    excess: bool = False
    """Whether it is too wide even so, as a large matrix may be."""


class _NarrowPrinter(LatexPrinter):
    """Sets what TeX cannot break, a wide fraction or root, in a form that it can."""

    def __init__(self, style: Style, room: float) -> None:
        super().__init__(style)
        self.room = room

    def juxtaposed(self, parts: Sequence[str]) -> str:
        if parts[0].startswith((r"\nabla", r"\frac{\partial")) or r"\cdot" in parts:
            return " ".join(parts)
        # After a transpose, a dot would look like a second inner product.
        transposed = f"^{{{self.style.transpose}}}"
        joined = (part + _JOINT * (not part.endswith(transposed)) for part in parts[:-1])
        return " ".join([*joined, parts[-1]])

    def fraction(self, numerator: Expr, denominator: Expr) -> Printed:
        stacked = super().fraction(numerator, denominator)
        if width(stacked[0]) <= self.room:
            return stacked
        top, bottom = self(numerator, Level.PRODUCT), self(denominator, Level.SCRIPTED)
        return f"{top} / {bottom}", Level.HADAMARD

    def root(self, radicand: Expr) -> Printed:
        barred = super().root(radicand)
        if width(barred[0]) <= self.room:
            return barred
        return self.scripted(self.fenced("()", self(radicand)), sup="1/2"), Level.SCRIPTED


def lines_of(expr: Expr, style: Style, room: float) -> list[str]:
    """`expr` in lines of at most `room` ems, allowing for an indent on all but the first."""
    whole = to_latex(expr, style)
    if width(whole) <= room:
        return [whole]
    parts = atoms(_NarrowPrinter(style, room - _INDENT - 1.5)(expr))
    cuts = _cheapest_cuts(parts, room)
    texts = _with_fixed_brackets(parts, cuts)
    lines = ("".join(texts[a:b]) for a, b in pairwise([0, *cuts, len(parts)]))
    return [
        (r"\cdot" * line.startswith(_JOINT) + line.replace(_JOINT, "")).strip() for line in lines
    ]


def _candidates(parts: Sequence[Atom]) -> dict[int, float]:
    """The places before which a line may end, with how much that would hinder a reader."""
    found: dict[int, float] = {}
    depth, follows_operand = 0, False
    for at, (head, _, _) in enumerate(parts):
        if head in _PENALTIES and follows_operand:
            found[at] = _PENALTIES[head] + _PER_BRACKET * depth * (depth + 1) / 2
        depth += (head in _OPENERS) - (head in _CLOSERS)
        if not head.isspace():
            follows_operand = head not in (*_PENALTIES, *_OPENERS, ",")
    return found


def _cheapest_cuts(parts: Sequence[Atom], room: float) -> list[int]:
    offsets = list(accumulate((part.width for part in parts), initial=0.0))
    # For each place where a line may end, the least cost up to there, and its cuts.
    best: dict[int, tuple[float, list[int]]] = {0: (0.0, [])}
    for end, penalty in (*_candidates(parts).items(), (len(parts), 0.0)):
        choice: tuple[float, list[int]] = (math.inf, [])
        for start in reversed(best):
            cost, cuts = best[start]
            used = offsets[end] - offsets[start] + (_INDENT + 0.8) * (start > 0) + _MARGIN
            if used > room and choice[1]:
                break
            cost += _OVERFULL * used if used > room else 3 * (1 - used / room) ** 2
            choice = min(choice, (cost + penalty + _PER_LINE, [*cuts, end]))
        best[end] = choice
    return best[len(parts)][1][:-1]


def _with_fixed_brackets(parts: Sequence[Atom], cuts: Sequence[int]) -> list[str]:
    r"""The parts' texts, with a fixed size for each \left and \right that a cut separates."""
    texts = [part.text for part in parts]
    opened: list[int] = []
    for at, part in enumerate(parts):
        if part.head == r"\left":
            opened.append(at)
        elif part.head == r"\right":
            start = opened.pop()
            if any(start < cut <= at for cut in cuts):
                texts[start] = texts[start].replace(r"\left", r"\biggl", 1)
                texts[at] = texts[at].replace(r"\right", r"\biggr", 1)
    return texts


def aligned(
    formulas: Sequence[Expr],
    style: Style,
    room: float,
    *,
    chained: bool = False,
) -> list[list[Row]]:
    """The rows of each formula, aligned on the signs unless that takes more lines.

    In a chain, only the first relation shows its left side.
    """
    relations = [each for each in formulas if isinstance(each, Relation)]
    if len(relations) < len(formulas):
        return [_flush(lines_of(each, style, room), room) for each in formulas]
    shown = [not (chained and at) for at in range(len(relations))]
    lefts = [to_latex(r.left, style) * show for r, show in zip(relations, shown, strict=True)]
    rest = room - max(map(width, lefts))
    stacked = [
        _stacked(each, style, room, show_left=show, chained=chained)
        for each, show in zip(relations, shown, strict=True)
    ]
    if rest < 4:
        return stacked
    hanging = [
        _signed(left, each, style, rest) for left, each in zip(lefts, relations, strict=True)
    ]
    is_short = room - rest < _SHORT_SIDE and not any(row.excess for f in hanging for row in f)
    return hanging if is_short else min(hanging, stacked, key=_untidiness)


def _untidiness(formulas: list[list[Row]]) -> int:
    """Each row counts, a continued one twice, and one that is too wide far more."""
    rows = (row for formula in formulas for row in formula)
    return sum(1 + row.right.startswith(_CONTINUED) + 100 * row.excess for row in rows)


def _flush(lines: Sequence[str], room: float, lead: str = "") -> list[Row]:
    rows = []
    for at, line in enumerate(lines):
        indent = _CONTINUED if at else lead
        rows.append(Row("", indent + line, width(line) + _INDENT * (at > 0) > room))
    return rows


def _signed(left: str, relation: Relation, style: Style, room: float) -> list[Row]:
    lead = f"{LatexPrinter(style).sign(relation.sign)} "
    room -= _SIGN - bool(left)
    first, *others = _flush(lines_of(relation.right, style, room), room, lead)
    return [first._replace(left=left), *others]


def _stacked(
    relation: Relation, style: Style, room: float, *, show_left: bool, chained: bool
) -> list[Row]:
    """With the sign on a line of its own, below the left side."""
    whole = to_latex(relation, style)
    if not chained and width(whole) <= room:
        return [Row("", whole)]
    first, *others = _signed("", relation, style, room)
    left = _flush(lines_of(relation.left, style, room), room) if show_left else []
    return [*left, first._replace(right=rf"\quad {first.right}"), *others]
