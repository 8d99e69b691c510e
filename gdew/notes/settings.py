"""The views that can be taken of what a formula relies on, from the narrowest to the widest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gdew.notes import premises
from gdew.notes.formulas import Link
from gdew.notes.knowledge import Knowledge, Moment, Premise, Standing
from gdew.notes.letters import head_of, is_index, letters_in
from gdew.notes.tasks import Setting


def settings(
    link: Link, knowledge: Knowledge, previous: Sequence[tuple[int, Link]]
) -> tuple[Setting, ...]:
    """`previous` holds the numbered claims just before, from which the link may follow."""
    letters = letters_in(link.left) | letters_in(link.right)

    def view(weakest: Standing, extra: Iterable[Premise] = ()) -> tuple[Premise, ...]:
        extra = list(extra)
        chosen = knowledge.relevant(letters.union(*(p.letters for p in extra)), weakest)
        replaced = {premise.head for premise in extra if premise.kind == "definition"}
        chosen = [p for p in chosen if p.kind != "definition" or p.head not in replaced] + extra
        chosen += premises.implied(link, chosen)
        if weakest > Standing.FIRM:
            chosen += premises.customary(link, chosen)
        return tuple(dict.fromkeys(chosen))

    usual = view(Standing.EARLIER)
    restated = knowledge.restatements(letters.union(*(premise.letters for premise in usual)))
    hypotheses = [
        replace(premise, claim=number)
        for number, earlier in previous[-2:]
        if earlier.text != link.text and not all(map(is_index, letters & letters_in(earlier.text)))
        if head_of(earlier.left, earlier.right) not in {premise.head for premise in restated}
        for premise in premises.assumption(earlier, "sentence", knowledge.now)
    ]
    views = {view(Standing.FIRM): True, usual: True}
    for extra in (restated, hypotheses):
        if extra:
            views.setdefault(view(Standing.EARLIER, extra), True)
    views.setdefault(view(Standing.DOUBTFUL), False)
    return tuple(Setting(*each) for each in views.items())


def fallbacks(views: Sequence[Setting], now: Moment, *, is_doubtful: bool) -> tuple[Setting, ...]:
    """Views that leave things out, for an identity whose context gdew stumbles over.

    Where gdew followed every word, the declared shapes stay: a clash with them is a real one.
    """
    firm = views[0].premises
    if any(r"\begin" in premise.text for premise in firm):
        return ()  # Such a definition is all that gives its letter a shape.
    kept = [tuple(premise for premise in firm if premise.kind in ("shape", "trait"))]
    if is_doubtful:
        kept.append(tuple(p for p in firm if p.moment[:2] == now[:2] or p.reach == "document"))
        kept.append(tuple(p for p in firm if p.moment[:3] == now[:3] or p.reach == "document"))
    tried = {view.premises for view in views}
    return tuple(Setting(each) for each in dict.fromkeys(kept) if each not in tried)
