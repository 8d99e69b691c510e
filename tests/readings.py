"""Reading one claim with its premises, as a document would give them, and without judging it."""

import re
from pathlib import Path

from gdew.notation.macros import Origin
from gdew.notes.context import premises, shorthand
from gdew.notes.context.habits import habits_of
from gdew.notes.context.knowledge import Knowledge
from gdew.notes.context.links import definable
from gdew.notes.context.reading import link_readings
from gdew.notes.documents import Formula, Link
from gdew.oracle import examine


def _link(text):
    """It is cut at the last sign that has a space on each side."""
    sides = re.fullmatch(r"(.*) (=|\\le|\\ge|\\in|\\sim|\\to|\\propto|\\subseteq|>) (.*)", text)
    return Link(*sides.groups(), Origin(Path("notes.tex"), 1))


def _premises(link):
    said = premises.Saying()
    head = definable(link)
    return [premises.defined(link, head, said)] if head else list(premises.assumed(link, said))


def reading(claim, *given):
    written = [_link(text) for text in (claim, *given)]
    habits = habits_of([Formula(w.text, (w,), w.origin, display=True) for w in written])
    link, *links = (shorthand.written_out(each, Knowledge(), habits) for each in written)
    read = next(link_readings(link, [each for own in links for each in _premises(own)]))
    assert not read.unread
    return read


def outcome(claim, *given):
    read = reading(claim, *given)
    return examine(
        read.statement, read.scope, points=6, digits=30, search=30_000, shrink=False
    ).outcome
