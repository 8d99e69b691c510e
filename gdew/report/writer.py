"""What the LaTeX and the Markdown writer share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from gdew.notation.expression import Div, Expr, Integral, Relation
from gdew.notation.latex import LatexPrinter, Style, to_latex
from gdew.notation.traversal import node_count, walk
from gdew.report import blocks as b
from gdew.report.breaking import Row, aligned
from gdew.report.widths import width

_INDENT = 3.5


@dataclass(frozen=True)
class Writer(ABC):
    style: Style
    room: float
    """The width of a line, in ems."""
    depth: int = 0
    """How many levels of numbered headings the document has."""
    suffix: ClassVar[str]
    figure_suffix: ClassVar[str]
    page_room: ClassVar[float]
    contents: ClassVar[str]

    @classmethod
    @abstractmethod
    def document(cls, title: str, body: str) -> str: ...
    @abstractmethod
    def comment(self, text: str) -> str: ...
    @abstractmethod
    def plain(self, text: str) -> str: ...
    @abstractmethod
    def code(self, text: str) -> str: ...
    @abstractmethod
    def bare_display(self, latex: str) -> str: ...
    @abstractmethod
    def heading(self, heading: b.Heading) -> str: ...
    @abstractmethod
    def paragraph(self, paragraph: b.Paragraph) -> str: ...
    @abstractmethod
    def display(self, display: b.Display) -> str: ...
    @abstractmethod
    def chain(self, chain: b.Chain) -> str: ...
    @abstractmethod
    def listing(self, listing: b.Listing) -> str: ...
    @abstractmethod
    def picture(self, picture: b.Picture) -> str: ...

    def write(self, blocks: Iterable[b.Block]) -> str:
        return re.sub(r" +\n", "\n", "".join(map(self.block, blocks))).strip() + "\n"

    def block(self, block: b.Block) -> str:
        """The block's text, which ends its last line."""
        match block:
            case b.Heading():
                return self.heading(block)
            case b.Paragraph():
                return self.paragraph(block)
            case b.Contents():
                return self.contents
            case b.Display():
                return self.display(block)
            case b.Chain():
                return self.chain(block)
            case b.Context(declarations):
                lets = (f"gdew: let {to_latex(each, self.style)}" for each in declarations)
                return "".join(map(self.comment, ("gdew: reset", *lets)))
            case b.Directive(word):
                return self.comment(f"gdew: {word}")
            case b.Listing():
                return self.listing(block)
            case b.Picture():
                return self.picture(block)

    def text(self, parts: b.Text) -> str:
        texts = [self.inline(part) for part in parts]
        # A display ends its clause, so the comma or full stop after it would start a line.
        return "".join(
            text.lstrip(" ,.;") if before.endswith("\n") else text
            for before, text in zip(["", *texts], texts, strict=False)
        )

    def inline(self, part: b.Inline) -> str:
        match part:
            case str():
                return self.plain(part)
            case b.Code(text):
                return self.code(text)
            case b.Blank():
                return f"${_gap(12)}$"
            case b.Typed(latex, display):
                return self.bare_display(latex) if display else f"${latex}$"
        if self.fits_inline(part):
            return f"${to_latex(part, self.style)}$"
        return self.bare_display(self.alignment([part]))

    def fits_inline(self, expr: Expr) -> bool:
        return width(to_latex(expr, self.style), inline=True) < 0.6 * self.room

    def where(self, definitions: Sequence[Relation]) -> str:
        if not definitions:
            return ""
        if all(self.fits_inline(each) and not _is_tall(each) for each in definitions):
            return f"where {self.text(b.listed(definitions))}.\n"
        return f"where{self.bare_display(self.alignment(definitions))}"

    def alignment(self, formulas: Sequence[Expr], *, margin: float = 1.0, top: bool = False) -> str:
        """The formulas as the contents of one display, which leaves `margin` ems of the line."""
        room = self.room - margin
        groups = aligned(formulas, self.style, room)
        if len(groups) == len(groups[0]) == 1 and not groups[0][0].excess:
            return to_latex(formulas[0], self.style)
        lines = [" \\\\\n".join(self.row(row, room) for row in rows) for rows in groups]
        body = " \\\\[0.3em]\n".join(lines)
        return f"\\begin{{aligned}}{'[t]' if top else ''}\n{body}\n\\end{{aligned}}"

    def displayed(self, display: b.Display, *, margin: float = 1.0) -> tuple[str, str]:
        """The comment that tells `gdew check` of a claim, and the formulas, boxed if a result."""
        body = self.alignment(display.formulas, margin=margin)
        directive = "" if display.role == "problem" else self.comment("gdew: claim")
        return directive, f"\\boxed{{{body}}}" if display.role == "result" else body

    def links(self, chain: b.Chain) -> list[list[str]]:
        """The rows of each link, with room left for an indent."""
        room = self.room - _INDENT
        if any(link.blank for link in chain.links):
            groups = [
                self._blanked(link, room, first=not at) for at, link in enumerate(chain.links)
            ]
        else:
            statements = [link.statement for link in chain.links]
            groups = aligned(statements, self.style, room, chained=len(statements) > 1)
        return [[self.row(row, room) for row in rows] for rows in groups]

    def _blanked(self, link: b.Link, room: float, *, first: bool) -> list[Row]:
        statement, gap = link.statement, _gap(room / 2) + r"\vphantom{\Bigg|}"
        sign = LatexPrinter(self.style).sign(statement.sign)
        if link.blank == "left":
            return [Row("", f"{gap} {sign} {to_latex(statement.right, self.style)}")]
        left = aligned([statement.left], self.style, room)[0] if first else []
        if len(left) == 1 and width(left[0].right) < room / 2 - 2:
            return [Row("", f"{left[0].right} {sign} {gap}")]
        return [*left, Row("", rf"\quad {sign} {gap}")]

    def row(self, row: Row, room: float) -> str:
        return f"{row.left} &{row.right}".strip()


def _gap(ems: float) -> str:
    return rf"\underline{{\hspace{{{int(ems)}em}}}}"


def _is_tall(expr: Expr) -> bool:
    """Whether it would be too small to read within a line of text."""
    return any(isinstance(node, Div | Integral) and node_count(node) > 14 for node in walk(expr))
