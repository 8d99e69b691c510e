"""The smallest edit of an author's source that turns a wrong link into the mended one.

The link and its repair are printed alike, so that they differ only by the repair. The printed link
is aligned with the source, glyph by glyph, which carries that difference over. An alignment is a
guess, so it only proposes: an edit stands if the edited source is read as the repair is.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache
from itertools import islice

from gdew.errors import GdewError
from gdew.limits import MILLION, Budget, OutOfWork
from gdew.notation.latex import Style, to_latex
from gdew.notation.macros import Stream, TexToken
from gdew.notation.reader import vocabulary as words
from gdew.notes.context.habits import Habits
from gdew.notes.context.premises import Premise
from gdew.notes.context.reading import link_readings
from gdew.notes.documents import Link
from gdew.notes.marks.alignment import SCRIPTS, Alignment, Splice, shared_length
from gdew.notes.marks.typed import TypedLink, formula_in, is_balanced, meanings_in, tokens_of

_WORK = 4 * MILLION
_MAX_PROPOSALS = 150
_PUNCTUATION = {"(", ")", "[", "]", "frac", "/", "·"}
"""The author and the printer may each need more of these than the other."""
_ARGUMENTS = dict.fromkeys((*SCRIPTS, r"\sqrt", *words.ACCENTS), 1)
_ARGUMENTS |= dict.fromkeys(words.FRACTIONS, 2)


def smallest_edit(
    typed: TypedLink, link: Link, repair: str, premises: Sequence[Premise], habits: Habits
) -> Splice | None:
    with suppress(OutOfWork, GdewError, RecursionError), Budget(_WORK):
        return _smallest_edit(typed, link, repair, premises, habits)
    return None


def _smallest_edit(
    typed: TypedLink, link: Link, repair: str, premises: Sequence[Premise], habits: Habits
) -> Splice | None:
    @cache
    def understood(each: Link | None) -> str:
        return _as_printed(each, premises) if each else ""

    # The source must give the link back. An escape of Markdown's, say, would not.
    original = typed.expanded(typed.source)
    unedited = _link_in(original, link, habits)
    if unedited is None or unedited.text.replace(" ", "") != link.text.replace(" ", ""):
        return None
    if not (goal := understood(_link_in(tokens_of(repair), link, habits))):
        return None
    # A link whose shapes clash has no tree, and its repair is an edit of its text.
    wrong, mended = (understood(link), goal) if understood(link) else (link.text, repair)
    wrong, mended = habits.as_typed(wrong), habits.as_typed(mended)
    # An edit that is larger than the repair would respell the author's notation.
    size = _distance(tokens_of(wrong), tokens_of(mended))
    may_be_escaped = link.origin.file.suffix == ".py" and "\\" not in typed.source
    for splice in islice(Alignment(typed, wrong, mended).proposals(), _MAX_PROPOSALS):
        if may_be_escaped and "\\" in splice.new:
            continue
        before, after = typed.text[typed.start : splice.start], typed.text[splice.end : typed.end]
        edited = typed.expanded(before + splice.new + after)
        is_sound = _torn_arguments(edited) <= _torn_arguments(original)
        if is_sound and _distance(original, edited) <= size:
            if understood(_link_in(edited, link, habits)) == goal:
                return _anchored(_trimmed(splice, typed.text), typed)
    return None


def _link_in(tokens: list[TexToken], link: Link, habits: Habits) -> Link | None:
    """`link` with the sides that these tokens give. They may only continue a calculation."""
    formula = formula_in(tokens)
    if formula is None or len(formula.links) > 1:
        return None
    if not formula.links:
        return habits.marked(link._replace(right=formula.text))
    (own,) = formula.links
    return habits.marked(link._replace(left=own.left or link.left, sign=own.sign, right=own.right))


def _as_printed(link: Link, premises: Sequence[Premise]) -> str:
    """The link as gdew understands it; empty if it cannot be read."""
    try:
        reading = next(link_readings(link, premises))
    except GdewError:
        return ""
    return to_latex(reading.statement, Style(raised_index=bool(reading.scope.raised)))


def _distance(old: list[TexToken], new: list[TexToken]) -> int:
    """How many glyphs go or come."""
    a, b = ([m for m in meanings_in(each) if m not in _PUNCTUATION] for each in (old, new))
    blocks = SequenceMatcher(a=a, b=b, autojunk=False).get_matching_blocks()
    return len(a) + len(b) - 2 * sum(block.size for block in blocks)


def _torn_arguments(tokens: list[TexToken]) -> int:
    r"""How many arguments lack braces that only TeX needs: x^10, \frac a\sqrt b."""
    count = 0
    for at, token in enumerate(tokens):
        rest = Stream(tokens[at + 1 :] if token.text in _ARGUMENTS else ())
        for _ in range(_ARGUMENTS.get(token.text, 0)):
            if rest.accept("{"):
                rest.until("}")
                continue
            bare = rest.word()
            is_number = (
                token.text in SCRIPTS and rest and (bare + rest[0].text).strip("-").isdigit()
            )
            count += bool(is_number or bare in (*_ARGUMENTS, "(") or bare in words.SIZED)
    return count


def _trimmed(splice: Splice, text: str) -> Splice:
    """Less what it leaves as it was, at either end, in whole groups."""
    start, end, replacement = splice
    old, new = (
        re.findall(r"(?s)\\[a-zA-Z]+|\\?.", part) for part in (text[start:end], replacement)
    )
    shared = shared_length(old[::-1], new[::-1])
    tail = next(n for n in range(shared, -1, -1) if is_balanced("".join(old[len(old) - n :])))
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    shared = shared_length(old, new)
    head = next(n for n in range(shared, -1, -1) if is_balanced("".join(old[:n])))
    start += len("".join(old[:head]))
    return Splice(start, start + len("".join(old[head:])), "".join(new[head:]))


def _anchored(splice: Splice, typed: TypedLink) -> Splice:
    """An insertion takes in the glyph beside it, so that there is something to point at."""
    start, end, new = splice
    text, glyphs = typed.text, [glyph for glyph in typed.glyphs if glyph.start < glyph.end]
    if text[start:end].strip():
        return splice
    following = next((glyph for glyph in glyphs if glyph.start == end), None)
    earlier = [glyph for glyph in glyphs if glyph.end <= start]
    if earlier and (following is None or new.startswith((*SCRIPTS, " ", "+"))):
        # A macro's last glyphs have no place of their own, so its whole call is taken.
        places = (glyph.start for glyph in reversed(earlier))
        first = next((at for at in places if is_balanced(text[at:start])), earlier[-1].start)
        return Splice(first, end, text[first:start] + new)
    stop = following.end if following else typed.end
    return Splice(start, stop, new + text[end:stop])
