"""The lines that a line may follow from: those just before it, and those that it cites."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gdew.notation.names import Name
from gdew.notes.context.links import sign_of
from gdew.notes.context.premises import Moment, Premise
from gdew.notes.documents import Link
from gdew.notes.documents.letters import is_index

_JUST_BEFORE = 3
_ALIKE = 2
"""How many older lines are taken for sharing most of their letters with the claim."""
_REMEMBERED = 40
_CLOSURES = {"=": {"="}, r"\le": {"=", "≤", "<"}, r"\ge": {"=", "≥", ">"}}


@dataclass(frozen=True)
class _Line:
    premise: Premise
    labels: tuple[str, ...]
    is_sure: bool
    """False for a goal, a line that the words deny, or one under a condition of its own."""
    is_in_reach: bool = True
    """False if it has to be cited."""
    is_closed: bool = False
    """Whether its proof, its theorem or its section has ended."""


class Argument:
    def __init__(self) -> None:
        self._lines: list[_Line] = []
        self._earlier: list[Premise] = []
        """The lines of the arguments that have ended, which a text may use without a word."""

    def add(self, chain: Sequence[Link], now: Moment, *, is_sure: bool) -> None:
        """Keep what a chain says of its ends, and any link of it that can be cited alone."""
        for link in chain[:-1]:
            if link.labels and (premise := as_line([link], now)):
                self._lines.append(_Line(premise, link.labels, is_sure, is_in_reach=False))
        if premise := as_line(chain, now):
            labels = tuple(label for link in chain for label in link.labels)
            self._lines.append(_Line(premise, labels, is_sure))

    def label_theorem(self, label: str, theorem: int) -> None:
        self._lines = [
            replace(line, labels=(*line.labels, label))
            if line.premise.moment.theorem == theorem and line.is_in_reach
            else line
            for line in self._lines
        ]

    def close(self) -> None:
        """What follows is another argument."""
        ended = (line.premise for line in self._lines if line.is_in_reach)
        self._earlier = [*self._earlier, *ended][-_REMEMBERED:]
        cited = (line for line in self._lines if line.labels)
        self._lines = [replace(line, is_in_reach=False, is_closed=True) for line in cited]

    def forget(self, letter: Name) -> None:
        """The lines about a letter say nothing of the new thing that it now names."""
        self._lines = [line for line in self._lines if letter not in line.premise.letters]
        self._earlier = [line for line in self._earlier if letter not in line.letters]

    def earlier(self, link: Link, lines: Sequence[Premise], now: Moment) -> list[Premise]:
        """Those of other arguments with no letters but the link's and its lines', latest first."""
        letters = link.letters.union(*(line.letters for line in lines[:1]))
        own = (line for line in self._earlier if all(map(is_index, line.letters - letters)))
        alike = (line for line in own if _likeness(line, link) > 0.5)
        usable = (line for line in alike if not 0 < line.moment.theorem == now.theorem)
        return [line for line in usable if link.text not in line.formulas][::-1][:_JUST_BEFORE]

    def last(self) -> list[Premise]:
        in_reach = (line for line in self._lines if line.is_in_reach and line.is_sure)
        return [line.premise for line in in_reach][-_JUST_BEFORE:]

    def around(
        self, link: Link, letters: frozenset[Name], cites: Iterable[str], now: Moment, steps: int
    ) -> tuple[list[Premise], list[Premise]]:
        """The sure lines, likeliest first, and the others. `link` reaches `letters`.

        The words mention this many numbered `steps`, which may lie further back.
        """
        near = _JUST_BEFORE + steps
        latest = {label: line for line in self._lines for label in line.labels}
        cited = [latest[label] for label in cites if label in latest]
        # A proof mentions the claim of its theorem, but may not use it.
        cited = [
            c for c in cited if not (c.is_closed and 0 < c.premise.moment.theorem == now.theorem)
        ]
        own = {letter for letter in letters if not is_index(letter)} or set(letters)
        bearing = [
            line
            for line in reversed(self._lines[-_REMEMBERED:])
            if line.is_in_reach and not own.isdisjoint(line.premise.letters)
        ]
        older = sorted(bearing[near:], key=lambda line: -_likeness(line.premise, link))
        alike = [line for line in older[:_ALIKE] if _likeness(line.premise, link) > 0.5]
        chosen = dict.fromkeys((*cited, *bearing[:near], *alike))
        lines = [line for line in chosen if link.text not in line.premise.formulas]
        sure = [line.premise for line in lines if line.is_sure or line in cited]
        return sure, [line.premise for line in lines if line.premise not in sure]


def _likeness(line: Premise, link: Link) -> float:
    return len(line.letters & link.letters) / max(1, min(len(line.letters), len(link.letters)))


def as_line(chain: Sequence[Link], now: Moment) -> Premise | None:
    """The relation between the ends of a chain, or of as much of its end as points one way."""
    for start in range(len(chain)):
        links = chain[start:]
        signs = set(map(sign_of, links))
        fitting = (sign for sign, allowed in _CLOSURES.items() if signs <= allowed)
        if sign := links[0].sign if len(links) == 1 else next(fitting, ""):
            joined = Link(links[0].left, sign, links[-1].right, links[-1].origin)
            claims = tuple(link.origin for link in links)
            return Premise(
                joined, "line", joined.letters, joined.origin, now, "sentence", None, claims
            )
    return None
