"""What notes are made of, whatever the format."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from gdew.notation.expression import Expr, Relation


class Typed(NamedTuple):
    """Mathematics from a rule file's prose, already vetted and in the chosen notation."""

    latex: str
    display: bool = False


class Code(NamedTuple):
    text: str


class Blank(NamedTuple):
    """A place for the student to write."""


Inline = str | Expr | Typed | Code | Blank
Text = Sequence[Inline]

MINOR = 3


class Heading(NamedTuple):
    level: int
    """1 and 2 are numbered; `MINOR` is not."""
    title: Text
    label: str = ""


class Paragraph(NamedTuple):
    text: Text
    lead: str = ""
    """Bold words that open it."""
    small: bool = False


class Display(NamedTuple):
    formulas: Sequence[Expr]
    role: Literal["problem", "result", "claim"]
    label: str
    where: Sequence[Relation] = ()
    """What its abbreviations stand for."""


class Link(NamedTuple):
    number: int
    statement: Relation
    reason: Text
    blank: Literal["", "left", "right"] = ""


class Chain(NamedTuple):
    """Steps of which each goes on from the last."""

    links: Sequence[Link]
    where: Sequence[Relation] = ()


class Context(NamedTuple):
    """All that `gdew check` needs to know about the formulas that follow. It prints nothing."""

    declarations: Sequence[Relation]


class Directive(NamedTuple):
    """Turns `gdew check` off or on."""

    word: Literal["off", "on"]


class Listing(NamedTuple):
    code: str
    key: Sequence[Text]
    """What the names in it stand for."""


class Contents(NamedTuple):
    """The table of contents, in formats that do not make their own."""


class Picture(NamedTuple):
    path: str
    """From the document's folder, without the suffix."""
    caption: Text
    label: str


Block = Heading | Paragraph | Contents | Display | Chain | Context | Directive | Listing | Picture


def listed(items: Iterable[Inline]) -> list[Inline]:
    """The items as in a sentence: a, b and c."""
    return listed_texts([[item] for item in items])


def listed_texts(texts: Sequence[Text], comma: str = ", ") -> list[Inline]:
    sentence: list[Inline] = []
    for at, text in enumerate(texts):
        if at:
            sentence.append(comma if at < len(texts) - 1 else " and ")
        sentence += text
    return sentence
