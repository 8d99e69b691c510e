"""What the document has said so far about each letter, and how much of it still stands."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple, get_args

from gdew.notation.macros import Origin
from gdew.notation.names import Name
from gdew.notes.descriptions import Trait
from gdew.notes.letters import EVERY_MEMBER, Head, is_index, letters_in, parsed

MAX_PER_LETTER = 16
MAX_PREMISES = 40
Kind = Literal["shape", "bound", "fact", "definition", "law", "trait"]


class Moment(NamedTuple):
    """How many of each have gone by. A block is a theorem, a slide or the like."""

    section: int = 0
    block: int = 0
    paragraph: int = 0
    sentence: int = 0


class Standing(IntEnum):
    FIRM = 0
    NEARBY = 1
    """Said since the last heading, but in another theorem, slide or sentence."""
    EARLIER = 2
    """Said before the last heading."""
    DOUBTFUL = 3
    """An example, or the condition of another sentence."""


Reach = Literal["document", "section", "paragraph", "sentence", "nowhere"]


@dataclass(frozen=True, kw_only=True)
class Premise:
    """A declaration, in LaTeX. With a `trait`, the text is only the function's name."""

    text: str
    origin: Origin | None
    subjects: frozenset[Name]
    kind: Kind
    head: Head | None = None
    trait: Trait | None = None
    reach: Reach = "section"
    moment: Moment = field(default=Moment(), compare=False)
    claim: int | None = None
    """The number of the claim that this repeats, if it is one."""

    @property
    def letters(self) -> frozenset[Name]:
        constant = self.trait.constant if self.trait else ""
        return letters_in(self.text) | letters_in(constant)

    @property
    def _bounds_by_a_constant(self) -> bool:
        """Whether it is like ‖gₜ‖ ≤ G, which is all that gives G a meaning."""
        items = parsed(self.text)
        chain = items.chains[0] if items else None
        if chain is None or chain.signs not in (("≤",), ("<",)):
            return False
        bound = chain.sides[1].only
        return bool(bound and bound.kind == "LETTER" and bound.is_bare and not is_index(bound.name))

    def standing(self, now: Moment) -> Standing | None:
        """None once it no longer applies at all."""
        then = self.moment
        if self.reach == "document" or (then.sentence == now.sentence and self.reach != "nowhere"):
            return Standing.FIRM
        if self.reach == "section":
            if (then.section, then.block) == (now.section, now.block) or self.kind == "shape":
                return Standing.FIRM
            if then.section == now.section:
                return Standing.NEARBY
            if self.kind != "fact" or self._bounds_by_a_constant:
                return Standing.EARLIER
            return Standing.DOUBTFUL if then.section + 1 == now.section else None
        if self.reach == "paragraph" and then.paragraph == now.paragraph:
            return Standing.FIRM
        if then.section != now.section:
            return None
        lingers = self.reach == "sentence" and self.kind in ("shape", "bound", "trait")
        return Standing.NEARBY if lingers else Standing.DOUBTFUL

    def supersedes(self, old: "Premise") -> bool:
        """Whether this takes the place of `old`, rather than adding to it."""
        if old.reach == "document" or self.reach == "nowhere" or old.subjects != self.subjects:
            return False
        moved_on = old.moment[:2] != self.moment[:2]
        if self.kind == "definition" and self.head and old.head:
            if self.reach == "sentence" and old.reach == "section":
                return False
            if old.kind == "shape":
                is_later = old.moment.paragraph != self.moment.paragraph
                replaces = self.head.is_function and (is_later or not old.head.is_function)
                return replaces and self.head.overlaps(old.head._replace(is_function=True))
            return old.kind == "definition" and (
                self.head == old.head or self.head.is_function != old.head.is_function
            )
        if self.kind == "shape" and old.kind in ("shape", "bound", "definition"):
            is_later = old.moment.paragraph != self.moment.paragraph
            return self.head == old.head and (moved_on or (is_later and old.kind == "shape"))
        if self.kind == "law":
            return old.kind in ("law", "definition") and self.head == old.head
        if self.trait and old.trait:
            return self.trait.name == old.trait.name
        if self.trait and old.kind == "definition":
            return moved_on
        return self.kind == old.kind == "bound" and (
            moved_on or (old.reach == "sentence" and old.moment != self.moment)
        )


class Knowledge:
    def __init__(self) -> None:
        self.now = Moment()
        self._about: dict[Name, list[Premise]] = defaultdict(list)
        self._restated: dict[Head, Premise] = {}
        self._vague: dict[Name, tuple[int, str]] = {}
        self._altered: dict[Premise, str] = {}

    def add(self, premise: Premise) -> None:
        for letter in premise.subjects:
            kept = [p for p in self._about[letter] if not premise.supersedes(p) and p != premise]
            given = [p for p in kept if p.reach == "document" or p.kind == "shape"]
            others = [p for p in kept if p not in given][-MAX_PER_LETTER:]
            self._about[letter] = [*given[-MAX_PER_LETTER:], *others, premise]
        if premise.kind == "definition" and premise.head:
            self._restated.pop(premise.head, None)

    def advance(self, unit: Literal["section", "block", "paragraph", "sentence"]) -> None:
        self.now = self.now._replace(**{str(unit): getattr(self.now, unit) + 1})

    def is_current(self, letter: Name) -> bool:
        own = self._about.get(letter, ())
        return any(p.kind == "definition" and p.standing(self.now) is Standing.FIRM for p in own)

    def restate(self, premise: Premise) -> None:
        """Keep a claimed value of a defined thing, in case the author goes on from there."""
        if premise.head:
            self._restated[premise.head] = premise

    def forget(self, head: Head, why: str) -> None:
        """Drop the value of something that has been assigned to."""
        own = self._about[head.letter]
        own[:] = [p for p in own if p.kind != "definition" or p.reach == "document"]
        self.blur([head.letter], why)

    def restatements(self, letters: Iterable[Name]) -> list[Premise]:
        wanted = set(letters)
        return [premise for head, premise in self._restated.items() if head.letter in wanted]

    def blur(self, letters: Iterable[Name], why: str) -> None:
        """Note that the document said something of these letters that gdew did not follow."""
        self._vague |= dict.fromkeys(letters, (self.now.section, why))

    def clarify(self, letters: Iterable[Name]) -> None:
        """A plain declaration overrides what earlier sections said."""
        for letter in letters:
            if self._vague.get(letter, (self.now.section, ""))[0] != self.now.section:
                del self._vague[letter]

    def unsettle(self, letters: Iterable[Name] | None, why: str) -> None:
        """Note that words may have changed these letters' definitions or, with None, any."""
        for letter in list(self._about) if letters is None else letters:
            for premise in self._about.get(letter, ()):
                is_older = premise.moment.sentence < self.now.sentence
                if premise.kind == "definition" and premise.reach != "document" and is_older:
                    self._altered[premise] = why

    def unsettled(self, premises: Iterable[Premise]) -> tuple[tuple[Premise, str], ...]:
        return tuple((each, self._altered[each]) for each in premises if each in self._altered)

    def vagueness(self, letters: Iterable[Name]) -> str:
        return next((self._vague[each][1] for each in sorted(letters) if each in self._vague), "")

    def definition(self, head: Head) -> Premise | None:
        """The latest definition that gives `head` a value, or gives its coordinates one."""
        for premise in reversed(self._about.get(head.letter, ())):
            standing = premise.standing(self.now)
            stands = standing is not None and standing < Standing.DOUBTFUL
            if premise.kind == "definition" and premise.head and stands:
                whole = (premise.head.member, head.member) == ("", EVERY_MEMBER)
                if premise.head.overlaps(head) and (
                    whole or head.member or not premise.head.member
                ):
                    if head.member != EVERY_MEMBER or premise.head.member in ("", EVERY_MEMBER):
                        return premise
        return None

    def law(self, letter: Name) -> Premise | None:
        return next((p for p in self._about.get(letter, ()) if p.kind == "law"), None)

    def is_defined(self, letter: Name) -> bool:
        return any(premise.kind == "definition" for premise in self._about.get(letter, ()))

    def everything(self) -> list[Premise]:
        return self.relevant(self._about, Standing.FIRM)

    def reached(self, letters: Iterable[Name]) -> frozenset[Name]:
        """The letters in the current definitions of these."""
        chosen = self.relevant(letters, Standing.FIRM, kinds=("definition",))
        return frozenset().union(*(premise.letters for premise in chosen))

    def relevant(
        self, letters: Iterable[Name], weakest: Standing, kinds: Container[str] = get_args(Kind)
    ) -> list[Premise]:
        """The premises about these letters, about their premises' letters, and so on."""
        pending = sorted(letters)
        seen = set(pending)
        chosen: dict[Premise, None] = {}
        while pending and len(chosen) < MAX_PREMISES:
            letter = pending.pop(0)
            for premise in self._about.get(letter, ()):
                standing = premise.standing(self.now)
                if standing is None or standing > weakest or premise.kind not in kinds:
                    continue
                if (
                    premise.kind == "fact"
                    and is_index(letter)
                    and not all(map(is_index, premise.subjects))
                ):
                    continue
                chosen[premise] = None
                pending += sorted(premise.letters - seen)
                seen |= premise.letters
        ordered = sorted(chosen, key=lambda premise: premise.moment)
        latest = {p.head: p for p in ordered if p.kind == "definition"}
        return [p for p in ordered if p.kind != "definition" or latest[p.head] is p]
