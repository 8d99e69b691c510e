"""How wide TeX will set a formula from gdew's printer, in ems. It errs on the wide side."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

TOKEN = re.compile(r"\\(?:begin|end)\{\w+\}|\\operatorname\*|\\[a-zA-Z]+|\\.|.", re.DOTALL)


def tokens_in(text: str) -> set[str]:
    return set(text.split())


RELATIONS = tokens_in(
    r"= < > : \le \ge \ne \in \sim \succ \succeq \prec \preceq \propto \approx \subseteq \to \gets"
)
_OPERATORS = tokens_in(r"+ - \odot \cdot \times \circ")
_WORDS = tokens_in(
    r"\exp \log \sin \cos \tan \sinh \cosh \tanh \arcsin \arccos \arctan \det \min \max \lim"
)
_WITH_LIMITS = tokens_in(r"\sum \prod \min \max \lim \operatorname*")
_WRAPPERS = tokens_in(
    r"\mathbb \mathbf \mathcal \mathrm \mathsf \text \operatorname \operatorname* \boldsymbol "
    r"\hat \bar \tilde \dot \check"
)
_FRACTIONS = {r"\frac": 0.25, r"\tfrac": 0.25, r"\binom": 1.5}
_BY_SIZE = {
    0.17: r"\,",
    0.42: r"( ) [ ] ' , ; . | \lvert \rvert i j l t \left \right",
    0.5: r"0 1 2 3 4 5 6 7 8 9 / \{ \} \lVert \rVert \| \ell \lfloor \rfloor \lceil \rceil",
    0.88: r"m w \nabla \top",
    1.2: r"M W \infty \dots \int",
    1.7: r"\sum \prod",
}
_SIZES = {token: size for size, tokens in _BY_SIZE.items() for token in tokens_in(tokens)}
_SCRIPT = 0.8


class Atom(NamedTuple):
    """A token with its arguments and scripts: the least that can stand on a line."""

    head: str
    text: str
    width: float


def width(latex: str, *, inline: bool = False) -> float:
    return sum(atom.width for atom in atoms(latex, inline=inline))


def atoms(latex: str, *, inline: bool = False) -> list[Atom]:
    return list(_sequence(deque(TOKEN.findall(latex)), depth=int(inline)))


def _sequence(tokens: deque[str], depth: int) -> Iterator[Atom]:
    """Depth 0 is a display, 1 a line of text or a fraction's part, and 2 a script."""
    while tokens and tokens[0] != "}" and not tokens[0].startswith(r"\end"):
        head, text, wide = _nucleus(tokens, depth)
        scripts = [0.0]
        while tokens and tokens[0] in "^_":
            mark, script = tokens.popleft(), _nucleus(tokens, 2)
            text += mark + script.text
            scripts.append(script.width * _SCRIPT + 0.06)
        is_stacked = head in _WITH_LIMITS and not depth
        yield Atom(head, text, max(wide, max(scripts) + 0.3) if is_stacked else wide + max(scripts))


def _nucleus(tokens: deque[str], depth: int) -> Atom:
    head = tokens.popleft()
    if head == "{" or head.startswith(r"\begin"):
        inside = list(_sequence(tokens, depth if head == "{" else max(depth, 1)))
        text = head + "".join(atom.text for atom in inside) + tokens.popleft()
        return Atom(head, text, _table_width(inside) + 1.2 * (head != "{"))
    if head in _FRACTIONS:
        top, bottom = (_nucleus(tokens, max(depth, 1)) for _ in range(2))
        wide = max(top.width, bottom.width) * (_SCRIPT if depth or head == r"\tfrac" else 1)
        return Atom(head, head + top.text + bottom.text, wide + _FRACTIONS[head])
    if head in (r"\left", r"\right"):
        bracket = tokens.popleft()
        return Atom(head, head + bracket, _SIZES[head] + _size(bracket, depth))
    if head in _WRAPPERS or head == r"\sqrt":
        argument = _nucleus(tokens, depth)
        wide = argument.width * (1.2 if head in (r"\boldsymbol", r"\mathbf") else 1)
        return Atom(head, head + argument.text, wide + (head == r"\sqrt"))
    return Atom(head, head, _size(head, depth))


def _table_width(inside: list[Atom]) -> float:
    columns, column, cell = [0.0], 0, 0.0
    for atom in inside:
        if atom.head in ("&", "\\\\"):
            column, cell = (column + 1 if atom.head == "&" else 0), 0.0
            columns += [0.0] * (column + 1 - len(columns))
        else:
            cell += atom.width
            columns[column] = max(columns[column], cell)
    return sum(columns) + len(columns) - 1


def _size(token: str, depth: int) -> float:
    if token in _OPERATORS or token in RELATIONS:
        return 0.8 if depth > 1 else 1.35 if token in RELATIONS else 1.23
    if token in _WORDS:
        return 0.5 * len(token) - 0.2
    if token.isspace() or not token.isprintable():
        return 0.0
    return _SIZES.get(token, 0.83 if token.lstrip("\\")[:1].isupper() else 0.56)
