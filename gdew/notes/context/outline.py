"""Going through a document in order, to settle what each formula may rely on."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from gdew.errors import GdewError
from gdew.notation.macros import Macros, Origin
from gdew.notation.phrases import Clause, clauses, is_in_words
from gdew.notes.context import premises
from gdew.notes.context.caveats import Listener
from gdew.notes.context.habits import habits_of
from gdew.notes.context.links import is_declaration, is_dots
from gdew.notes.context.premises import Saying
from gdew.notes.context.reading import require_readable
from gdew.notes.context.roles import Roles, Setting, reach_of
from gdew.notes.context.tasks import Task
from gdew.notes.context.views import with_conclusion
from gdew.notes.documents import (
    Boundary,
    Directive,
    Formula,
    LabelUse,
    Link,
    Passage,
    Sentence,
    declaration,
    formulas_in,
)
from gdew.notes.documents.letters import is_index
from gdew.notes.prose import hedges
from gdew.notes.prose.cues import Cue, differentiated_in, equates, framings
from gdew.notes.prose.descriptions import descriptions_in, names_of

_STEP = re.compile(r"\bsteps? \d")
_PROOF = re.compile(r"\W*proof\b")


def outline(passages: Sequence[Passage], let: Sequence[str], macros: Macros) -> list[Task]:
    """A task for each relation. `let` holds declarations for all of them."""
    return _Walk(passages, let, macros).tasks()


class _Walk:
    def __init__(self, passages: Sequence[Passage], let: Sequence[str], macros: Macros) -> None:
        self._passages, self._let, self._macros = passages, let, macros
        self._roles = Roles(habits_of(formulas_in(passages)))
        self._is_on, self._block = True, ""
        self._statements: dict[int, list[int]] = defaultdict(list)
        """For each theorem, the numbers of the tasks that its statement claims."""
        self._display: Formula | None = None
        """The last display, which the next may continue."""
        self._reset()
        require_readable(self._roles.knowledge.everything())

    def tasks(self) -> list[Task]:
        for passage, following in pairwise((*self._passages, None)):
            if isinstance(passage, Directive):
                self._obey(passage)
            elif isinstance(passage, Boundary):
                self._cross(passage)
            elif isinstance(passage, LabelUse):
                self._roles.knowledge.theorems.note(passage)
            elif passage and self._is_on:
                self._read(passage, following if isinstance(following, Sentence) else None)
        return self._roles.tasks

    def _reset(self) -> None:
        self._roles.forget_all()
        self._listener = Listener()
        for text in self._let:
            self._declare(text, Origin(Path("--let"), 0))

    def _cross(self, boundary: Boundary) -> None:
        roles, theorems = self._roles, self._roles.knowledge.theorems
        theorem, block = roles.knowledge.now.theorem, theorems.innermost
        if boundary.kind == "block" and not boundary.name:
            self._end(block, theorem)
        roles.knowledge.cross(boundary)
        self._listener.cross(boundary)
        if boundary.kind == "block":
            self._block = boundary.name
        if boundary.kind == "heading" or roles.knowledge.now.theorem != theorem:
            roles.argument.close()
            self._display = None

    def _end(self, block: str, theorem: int) -> None:
        """A proof's last lines bear on its theorem, and a theorem's claims on what cites it."""
        roles = self._roles
        if block == "proof" and (lines := roles.argument.last()):
            for at in self._statements.pop(theorem, ()):
                roles.tasks[at] = with_conclusion(roles.tasks[at], roles.knowledge, lines)
        elif block != "proof":
            for label in roles.knowledge.theorems.labels_of(theorem):
                roles.argument.label_theorem(label, theorem)

    def _obey(self, directive: Directive) -> None:
        if directive.word in ("on", "off"):
            self._is_on = directive.word == "on"
        elif directive.word == "let":
            self._declare(directive.argument, directive.origin)
        elif directive.word == "reset":
            self._reset()
        else:
            raise GdewError(
                f"{directive.origin}: gdew does not know this comment. After `gdew:` write "
                "let and a declaration, or skip, define, claim, off, on or reset."
            )

    def _declare(self, text: str, origin: Origin) -> None:
        """Take a declaration for the rest of the document. Every word of it must be understood."""
        knowledge, text = self._roles.knowledge, self._macros.expand(text)
        knowledge.next_sentence()
        for clause in clauses(text) if is_in_words(text) else [Clause((text,))]:
            names = []
            for subject in clause.subjects:
                for formula in declaration(subject, origin, is_named=bool(clause.phrases)):
                    self._roles.declare(formula)
                    names += names_of(formula.subject)
            for phrase in clause.phrases:
                is_joint = phrase.kind == "independent" or not names
                for group in [clause.subjects] if is_joint else [(name,) for name in names]:
                    said = Saying(knowledge.now, "document")
                    knowledge.add(premises.described(Clause(group, (phrase,)), origin, said))

    def _read(self, sentence: Sentence, following: Sentence | None) -> None:
        roles, knowledge = self._roles, self._roles.knowledge
        knowledge.next_sentence()
        if _PROOF.match(sentence.text):
            roles.argument.close()
        sentence = self._continued(sentence)
        framed = framings(sentence, following, self._block)
        cues = [framing.cue for framing in framed]
        descriptions, unexplained = descriptions_in(sentence, roles.latest_function)
        for clause, at in descriptions:
            said = Saying(knowledge.now, reach_of(cues[at]))
            premise = premises.described(clause, sentence.formulas[at].origin, said)
            if premise.kind != "definition" or not knowledge.is_current(min(premise.subjects)):
                knowledge.add(premise)
        now, count = knowledge.now, len(roles.tasks)
        self._listener.hear(
            sentence, following, cues=cues, unexplained=unexplained, block=self._block, now=now
        )
        order, is_divided = _order(sentence, cues)
        setting = _setting(sentence, cues, is_denied=bool(self._listener.denial))
        for at in order:
            roles.take(sentence.formulas[at], framed[at], setting)
        for at, task in enumerate(roles.tasks[count:], count):
            caveats = self._listener.caveats(task, is_divided=is_divided)
            roles.tasks[at] = replace(task, caveats=caveats)
            if task.role == "claim" and now.theorem and knowledge.theorems.innermost != "proof":
                self._statements[now.theorem].append(at)

    def _continued(self, sentence: Sentence) -> Sentence:
        """A display that starts with a sign, or a bare one after "equals", continues the last."""
        formulas = []
        for at, formula in enumerate(sentence.formulas):
            if formula.display:
                goes_on = not formula.subject or (not formula.links and equates(sentence, at))
                if self._display and goes_on:
                    formula = formula.continuing(self._display.last_side)
                elif self._display and not formula.links:
                    if variable := differentiated_in(sentence, at):
                        side = self._display.last_side
                        formula = formula.continuing(rf"\nabla_{{{variable}}} \left[{side}\right]")
                self._display = formula
            formulas.append(_without_gaps(formula))
        return replace(sentence, formulas=tuple(formulas))


def _without_gaps(formula: Formula) -> Formula:
    """a = … = b as a = b."""
    links: list[Link] = []
    for link in formula.links:
        if links and is_dots(link.left) and "=" in (link.sign, links[-1].sign):
            sign = links[-1].sign if link.sign == "=" else link.sign
            link = link._replace(left=links.pop().left, sign=sign)
        links.append(link)
    return replace(formula, links=tuple(links))


def _setting(sentence: Sentence, cues: list[Cue], *, is_denied: bool) -> Setting:
    cued = list(zip(cues, sentence.formulas, strict=True))
    reasons = (link for cue, f in cued if cue is Cue.RECALLED for link in f.links)
    conditions = (link for cue, f in cued if cue is Cue.SUPPOSED for link in f.links)
    is_conditional = any(
        len(link.letters) > 1 and not is_declaration(link) and not all(map(is_index, link.letters))
        for link in conditions
    )
    is_sure = not (is_denied or is_conditional or hedges.ANNOUNCING.search(sentence.text))
    return Setting(sentence.cites, tuple(reasons), is_sure, len(_STEP.findall(sentence.text)))


def _order(sentence: Sentence, cues: list[Cue]) -> tuple[list[int], bool]:
    """The formulas with a "where" or a "for all" first, and whether conditions come between."""
    relations = [at for at, formula in enumerate(sentence.formulas) if formula.links]
    mains = [at for at in relations if not cues[at].assumes]
    if not mains:
        return relations, False
    if any(mains[0] < at < mains[-1] and cues[at] is Cue.SUPPOSED for at in relations):
        return relations, True
    return sorted(relations, key=lambda at: mains[0] <= at <= mains[-1]), False
