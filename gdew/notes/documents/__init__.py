"""A file of notes as sentences with their formulas, each at its place in the author's source.

Each format has one module, whose `tokens` turns text into TeX's tokens; `markup` and `directives`
hold what Markdown and reStructuredText share. Once the author's macros are written out, `sentences`
cuts the tokens into passages, and `formulas` and `layout` cut mathematics into chains of relations.
To add a format, write its module and list its suffixes in `source.FORMATS`.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gdew.errors import GdewError
from gdew.notation.macros import Macros, Omission, Origin
from gdew.notes.documents.formulas import Formula, Link
from gdew.notes.documents.latex import read_macros_of_book, read_macros_of_site
from gdew.notes.documents.sentences import (
    PLACEHOLDER,
    Boundary,
    Directive,
    LabelUse,
    Passage,
    Sentence,
    declaration,
    passages,
)
from gdew.notes.documents.source import FORMATS, SourceReader

__all__ = [
    "FORMATS",
    "PLACEHOLDER",
    "Boundary",
    "Directive",
    "Document",
    "Formula",
    "LabelUse",
    "Link",
    "Omission",
    "Passage",
    "Sentence",
    "declaration",
    "formulas_in",
    "read_document",
]


class Document(NamedTuple):
    passages: list[Passage]
    omissions: list[Omission]
    macros: Macros
    cells: dict[tuple[Path, int], str]

    def text_at(self, origin: Origin) -> str:
        """The file or the cell that `origin` lies in."""
        if origin.cell:
            return self.cells[origin.file, origin.cell]
        return self.macros.texts.get(origin.file.resolve(), "")

    @property
    def errors(self) -> list[str]:
        """A message if the text is malformed, since it must not then pass for checked."""
        places = dict.fromkeys(str(part.origin) for part in self.omissions if part.is_malformed)
        return [f"mend the text at {', '.join(places)}, and check again."] if places else []


def formulas_in(passages: Iterable[Passage]) -> list[Formula]:
    return [formula for each in passages if isinstance(each, Sentence) for formula in each.formulas]


def read_document(path: Path, macros: Macros) -> Document:
    """Read a file, adding its definitions to `macros`. Raises GdewError if it is unreadable."""
    if (format_ := FORMATS.get(path.suffix.lower())) is None:
        raise GdewError(f"{path}: gdew checks files that end in {', '.join(FORMATS)}.")
    omissions: list[Omission] = []
    macros.report = omissions.append
    if format_ == "latex":
        read_macros_of_book(path, macros)
    elif path.suffix.lower() == ".qmd":
        read_macros_of_site(path, macros)
    # A fault elsewhere in the book may explain a skipped formula, but is not this file's.
    omissions[:] = [each._replace(is_malformed=False) for each in omissions]
    reader = SourceReader(macros)
    with macros.reading(path):
        try:
            tokens = reader.read_file(path, format_)
        except RecursionError:
            raise GdewError(f"{path}: its blocks are nested too deeply; flatten them.") from None
        parts = list(passages(list(macros.expanded(tokens))))
    omissions += [part for part in parts if isinstance(part, Omission)]
    found = [part for part in parts if not isinstance(part, Omission)]
    return Document(found, sorted(set(omissions)), macros, reader.cells)
