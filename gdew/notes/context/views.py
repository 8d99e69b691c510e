"""The views that can be taken of what a formula relies on, from the narrowest to the widest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gdew.notation.names import Name
from gdew.notes.context import conventions
from gdew.notes.context.knowledge import Knowledge, Standing
from gdew.notes.context.links import first_factor
from gdew.notes.context.premises import Moment, Premise
from gdew.notes.context.reading import without_clashes
from gdew.notes.context.tasks import Task, View
from gdew.notes.documents import Link
from gdew.notes.documents.letters import all_factors, is_index, letter_of


def premises_in_view(
    link: Link, knowledge: Knowledge, weakest: Standing, extra: Sequence[Premise] = ()
) -> tuple[Premise, ...]:
    letters = link.letters.union(*(premise.letters for premise in extra))
    replaced = {premise.head for premise in extra if premise.kind == "definition"}
    standing = knowledge.relevant(letters, weakest)
    chosen = [*(p for p in standing if p.kind != "definition" or p.head not in replaced), *extra]
    chosen += conventions.implied(link, chosen)
    if weakest > Standing.FIRM:
        chosen += conventions.customary(link, chosen)
    return tuple(dict.fromkeys(chosen))


def views_of(
    link: Link, knowledge: Knowledge, sure: Sequence[Premise], unsure: Sequence[Premise]
) -> tuple[View, ...]:
    """`sure` and `unsure` are the lines from which the link may follow."""
    standings = (Standing.FIRM, Standing.NEARBY, Standing.EARLIER)
    firm, nearby, usual = (premises_in_view(link, knowledge, weakest) for weakest in standings)
    restated = knowledge.restatements(link.letters.union(*(premise.letters for premise in usual)))
    views = dict.fromkeys((firm, nearby, usual), True)
    for extra in filter(None, (restated, sure)):
        views.setdefault(premises_in_view(link, knowledge, Standing.EARLIER, extra), True)
    views.setdefault(premises_in_view(link, knowledge, Standing.DOUBTFUL), False)
    if unsure:
        lines = (*unsure, *sure[:1])
        views.setdefault(premises_in_view(link, knowledge, Standing.EARLIER, lines), False)
    return tuple(View(*each) for each in views.items())


def with_conclusion(task: Task, knowledge: Knowledge, lines: Sequence[Premise]) -> Task:
    """A theorem's claim may follow from the end of its proof, but not from the proof's cases."""
    own = [view for view in task.views if view.is_stated][-1].premises
    seen = premises_in_view(task.link, knowledge, Standing.EARLIER, lines)
    kept = (p for p in seen if p in own or p.kind not in ("fact", "bound", "property"))
    return replace(task, views=(*task.views, View(tuple(kept))))


def local_views(task: Task) -> list[View]:
    """The lines with only what this section says: older uses of their letters may be stale."""
    argued = [view.premises for view in task.views if view.confirms and not view.is_stated]
    recent = [
        tuple(p for p in view if p.kind == "line" or _is_since(p, task.moment, 1))
        for view in argued[-1:] or [task.views[0].premises]
    ]
    kinds = ("shape", "bound", "property", "line")
    bare = [tuple(p for p in view if p.kind in kinds) for view in argued[-1:]]
    barest = [tuple(p for p in view if p in recent[0]) for view in bare]
    return _untried(task, (*_closed(task), *recent, *barest, *bare, *_with_one_line(task)))


def _with_one_line(task: Task) -> Iterator[tuple[Premise, ...]]:
    """The likeliest line as plain algebra, with what the text says of the kind of each letter."""
    firm = task.views[0].premises
    kinds = (p for p in firm if p.kind in ("shape", "bound") or p.says("function"))
    lines = [p for view in task.views if view.confirms for p in view.premises if p.kind == "line"]
    assumed = [p for p in firm if p.kind == "fact" and p.link and p.moment == task.moment]
    for line in assumed[-1:] or lines[:1]:
        yield (*(p for p in kinds if p.subjects <= task.link.letters), line)


def _closed(task: Task) -> Iterator[tuple[Premise, ...]]:
    """What speaks only of the claim's own letters, and then also of those of its likeliest line."""
    stated = [view for view in task.views if view.is_stated][-1].premises
    lines = [p for view in task.views if view.confirms for p in view.premises if p.kind == "line"]
    fonts = _fonts(task.link.text)
    wider = task.link.letters.union(*(line.letters for line in lines[:1]))
    for own, near in ((task.link.letters, lines), (wider, lines[:1])):
        yield tuple(
            premise
            for premise in dict.fromkeys((*stated, *near))
            if _is_about(premise, own) and not _is_stale(premise, task, fonts)
        )


def _is_about(premise: Premise, letters: frozenset[Name]) -> bool:
    if premise.kind in ("shape", "property"):
        return premise.subjects <= letters
    return all(map(is_index, premise.letters - premise.parameters - letters))


def _is_stale(premise: Premise, task: Task, fonts: dict[Name, set[bool]]) -> bool:
    """Whether it is in another font than the claim, or a value or a size of another section."""
    for letter, own in _fonts(" ".join(premise.formulas[:1])).items():
        if letter in premise.subjects - premise.parameters and own.isdisjoint(
            fonts.get(letter, own)
        ):
            return True
    is_particular = bool(premise.head and premise.head.member.isdigit()) or len(premise.letters) < 2
    return is_particular and premise.kind != "property" and not _is_since(premise, task.moment, 1)


def _fonts(text: str) -> dict[Name, set[bool]]:
    """For each letter, whether it is bold, plain or both. A coordinate may be plain either way."""
    fonts = defaultdict(set)
    for factor in all_factors(text):
        if factor.kind == "LETTER" and (factor.bold or not factor.sub):
            fonts[letter_of(factor)].add(factor.bold)
    return fonts


def narrower_views(task: Task) -> list[View]:
    """Views that leave things out, for a claim whose context gdew stumbles over."""
    firm = task.views[0].premises
    if any(f.kind == "Environment" for p in firm for f in all_factors(p.formulas[0])):
        return []  # Such a definition is all that gives its letter a shape.
    usual = [view.premises for view in task.views if view.is_stated][-1]
    shapes = tuple(premise for premise in firm if premise.kind in ("shape", "property"))
    computable = tuple(premise for premise in usual if not _is_extreme(premise))
    paragraph = tuple(p for p in firm if p.kind == "shape" or _is_since(p, task.moment, 3))
    return _untried(task, (shapes, computable, paragraph))


def views_without_clashes(task: Task) -> list[View]:
    """Views without the older uses of its letters that leave the claim no reading."""
    widest = [view for view in task.views if view.confirms][-1].premises
    wholes = (*_with_one_line(task), *_closed(task), widest)
    return _untried(task, [tuple(without_clashes(task.link, premises)) for premises in wholes])


def _untried(task: Task, views: Sequence[tuple[Premise, ...]]) -> list[View]:
    tried = {view.premises for view in task.views}
    return [View(each) for each in dict.fromkeys(views) if each not in tried]


def _is_extreme(premise: Premise) -> bool:
    """Whether it defines a maximum or a minimum, which the oracle may be unable to find."""
    first = first_factor(premise.link.right) if premise.link and premise.head else None
    return first is not None and first.is_word("max", "min")


def _is_since(premise: Premise, now: Moment, depth: int) -> bool:
    """Whether it belongs to the present section (1), block (2) or paragraph (3)."""
    is_timeless = premise.reach == "document" or premise.origin is None
    return is_timeless or premise.moment[:depth] == now[:depth]
