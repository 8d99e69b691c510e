"""Where a formula stands in the author's source, and its repair as an edit of that source."""

from bisect import bisect
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gdew.notation.macros import Origin
from gdew.notes.context.habits import Habits, habits_of
from gdew.notes.context.premises import Premise
from gdew.notes.documents import Document, Link, formulas_in
from gdew.notes.documents.source import line_starts
from gdew.notes.marks.editing import smallest_edit
from gdew.notes.marks.typed import typed_link
from gdew.notes.spans import SourceEdit, Span


class Mark(NamedTuple):
    span: Span | None = None
    source: str = ""
    edit: SourceEdit | None = None


class Marker:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._formulas = {
            origin: formula
            for formula in formulas_in(document.passages)
            for origin in (formula.origin, *(link.origin for link in formula.links))
        }
        self._texts: dict[tuple[Path, int], tuple[str, list[int]]] = {}

    @cached_property
    def _habits(self) -> Habits:
        return habits_of(formulas_in(self._document.passages))

    def mark(self, link: Link, repair: str, premises: Sequence[Premise]) -> Mark:
        """`repair` is the mended link, if there is one, and `premises` are those to read it by."""
        text, starts = self._text_at(link.origin)
        formula = self._formulas.get(link.origin)
        typed = typed_link(formula, link.origin, text, self._document.macros) if formula else None
        if typed is None:
            return Mark()

        def span(start: int, end: int) -> Span:
            first, last = bisect(starts, start), bisect(starts, end)
            return Span(first, start - starts[first - 1] + 1, last, end - starts[last - 1] + 1)

        whole = span(typed.start, typed.end)
        stop = starts[whole.end_line] - 1 if whole.end_line < len(starts) else len(text)
        edit = None
        if repair and (found := smallest_edit(typed, link, repair, premises, self._habits)):
            start, end, new = found
            edit = SourceEdit(span(start, end), text[start:end], new)
        return Mark(whole, text[starts[whole.line - 1] : stop], edit)

    def _text_at(self, origin: Origin) -> tuple[str, list[int]]:
        key = origin.file, origin.cell
        if key not in self._texts:
            text = self._document.text_at(origin)
            self._texts[key] = text, line_starts(text)
        return self._texts[key]
