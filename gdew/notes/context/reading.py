"""A link and its premises as typed trees in a typed scope, in each way that the notation allows."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from gdew.errors import NotationError, ShapeError
from gdew.notation import build
from gdew.notation.expression import (
    INFINITY,
    Derivative,
    Expr,
    Optimum,
    Relation,
    Symbol,
    is_region,
)
from gdew.notation.hypotheses import Statement
from gdew.notation.macros import Origin
from gdew.notation.names import ANY_ORDER, Name
from gdew.notation.phrases import Clause
from gdew.notation.reader import Reader, properties
from gdew.notation.reader.costs import Charge
from gdew.notation.reader.inference import Inference
from gdew.notation.reader.memory import DocumentReader, Remembered
from gdew.notation.reader.parser import parse
from gdew.notation.reader.priors import UNREAD_TERM
from gdew.notation.reader.sets import is_written_set
from gdew.notation.scope import Scope
from gdew.notation.traversal import free_symbols, walk
from gdew.notes.context.chance import with_random_symbols
from gdew.notes.context.conventions import with_usual_domains
from gdew.notes.context.densities import on_a_finite_space
from gdew.notes.context.extents import with_extents
from gdew.notes.context.links import is_subgradient, sign_of
from gdew.notes.context.premises import Moment, Premise
from gdew.notes.documents import Link
from gdew.notes.documents.letters import LeftSide, all_factors, is_index, letter_of, parsed

Result = TypeVar("Result")

_PATIENCE = 8
_COMPLEX = re.compile(r"\\math(?:bb|ds)\s*\{?\s*C\b|ℂ")
_UNTESTABLE = ("≈", "∼", "∝", "←")
_OF_FUNCTIONS = ("minimiser", "maximiser", "subgradient", "fixed point")
"""Phrases that name a function without applying it, so it has to be known by then."""


class _Claim(NamedTuple):
    statement: Relation
    has_odd_product: bool
    is_transposed: bool
    is_forked: bool


class Atom(NamedTuple):
    """A symbol that stands for a term which gdew could not read, and of which it knows nothing."""

    symbol: Symbol
    reason: str
    is_in_claim: bool
    """Whether the statement reads it, if only through definitions. Otherwise only facts do."""

    @property
    def text(self) -> str:
        """The term as the author wrote it, with □ for each index."""
        return self.symbol.name.text


@dataclass(frozen=True, kw_only=True)
class ClaimReading:
    statement: Relation
    scope: Scope
    used: tuple[Premise, ...]
    unread: tuple[Premise, ...]
    """What the text says and gdew could not read. A convention that does not fit is no loss."""
    strain: float
    """How much less natural this is than the first reading."""
    is_forced: bool
    """Whether some letter had to be taken against its looks."""
    has_odd_product: bool
    """Whether the statement itself has an f(x) that was read as f times x."""
    is_transposed: bool
    """Whether a row had to be compared with a column."""
    is_forked: bool
    """Whether the statement has another natural reading."""
    customary: frozenset[Symbol]
    """The symbols whose range is only a convention."""

    @property
    def lines(self) -> list[Premise]:
        """The other lines of the argument that it takes as facts, likeliest first."""
        return [premise for premise in self.used if premise.kind == "line" and self.stated(premise)]

    def stated(self, line: Premise) -> Statement | None:
        return next((h.statement for h in self.scope.hypotheses if h.source == str(line)), None)

    def without(self, lines: Sequence[Premise]) -> "ClaimReading":
        scope = self.scope.without_facts(list(filter(None, map(self.stated, lines))))
        return replace(self, scope=scope, used=tuple(p for p in self.used if p not in lines))

    @property
    def parts(self) -> list[Expr]:
        """The statement, the facts, and the definitions of the families."""
        return [self.statement, *self.scope.facts, *(d.value for d in self.scope.definitions)]

    @property
    def atoms(self) -> tuple[Atom, ...]:
        """Those of the statement and its premises.

        A counterexample sets them freely, so it may show only that gdew knows too little of them.
        """
        used = free_symbols(self.statement)
        read = {*used, *self.scope.reach(used)}
        return tuple(Atom(*each, each[0] in read) for each in self.scope.unread.items())

    def nodes(self) -> Iterator[Expr]:
        return (node for part in self.parts for node in walk(part))


def link_readings(
    link: Link, premises: Sequence[Premise], within: float = 0.0, *, keep_letters: bool = False
) -> Iterator[ClaimReading]:
    """The likeliest reading, then those `within` this of it. Unreadable premises are left out."""
    if any(premise.subjects & link.letters and _is_complex(premise) for premise in premises):
        raise NotationError("gdew does not compute with complex numbers.")
    norms = _any_norm(link, premises)
    for reading in _typed(link, [*norms, *premises], within, keep_letters):
        statement, scope = reading.statement, _without_idle_facts(reading)
        scope = with_extents(statement, scope)
        statement, scope = with_random_symbols(*on_a_finite_space(statement, scope))
        used = tuple(premise for premise in reading.used if premise not in norms)
        yield replace(reading, statement=statement, scope=scope, used=used)


def _is_complex(premise: Premise) -> bool:
    return premise.link is not None and bool(_COMPLEX.search(premise.link.text))


def without_clashes(link: Link, premises: Sequence[Premise]) -> list[Premise]:
    """The premises, less older ones that give the link's letters shapes in which it has no reading.

    Such premises are about other things with the same names, unless the link has a slip.
    """
    kept = list(premises)
    while kept:
        try:
            next(_typed(link, kept, 0.0, keep_letters=False))
        except ShapeError as error:
            suspects = sorted(_suspects(error, kept), key=lambda premise: premise.moment)
            dropped = suspects[: (len(suspects) + 1) // 2]
            kept = [premise for premise in kept if premise not in dropped]
        except NotationError:
            break
        else:
            return kept
    return list(premises) if kept else []


def _suspects(error: ShapeError, premises: list[Premise]) -> list[Premise]:
    place = error.place
    factors = all_factors(place.formula) if place else []
    shown = {letter_of(f) for f in factors if place and place.start <= f.start < place.end}
    letters = {letter for letter in shown if not is_index(letter)}
    about = [premise for premise in premises if premise.subjects & letters]
    return about or [premise for premise in premises if premise.letters & letters] or premises


_ANY_NORM = Premise(
    Link(ANY_ORDER.latex, r"\in", r"(1, \infty)", Origin(Path(), 0)),
    "shape",
    frozenset(),
    None,
    Moment(),
    "document",
    LeftSide(ANY_ORDER),
)


def _any_norm(link: Link, premises: Sequence[Premise]) -> list[Premise]:
    """A dual norm shows that ‖·‖ is any norm. But classes of functions are known only in ‖·‖₂."""
    texts = (link.text, *(text for premise in premises for text in premise.formulas))
    norms = (factor for text in texts for factor in all_factors(text) if factor.text == "‖")
    has_dual = any("*" in (norm.sub_text, norm.sup_text) for norm in norms)
    is_euclidean = any(p.says("smooth", "Lipschitz", "strongly convex") for p in premises)
    return [_ANY_NORM] if has_dual and not is_euclidean else []


def _without_idle_facts(reading: ClaimReading) -> Scope:
    """To be finite, or to lie in a set of which nothing else is said, is no restriction."""
    scope = reading.scope
    memberships = [fact for fact in scope.facts if is_region(fact.right)]
    others = [part for part in (*reading.parts, *scope.properties) if part not in memberships]
    used = {s for part in (*others, *(m.left for m in memberships)) for s in free_symbols(part)}
    idle = [fact for fact in memberships if fact.right not in used]
    idle += [fact for fact in scope.facts if fact.sign == "<" and fact.right == INFINITY]
    return scope.without_facts(idle) if idle else scope


def _typed(
    link: Link, premises: Sequence[Premise], within: float, keep_letters: bool
) -> Iterator[ClaimReading]:
    left, right = (
        side.rstrip(", ") if not side.endswith(("\\,", "\\ ")) else side
        for side in (link.left, link.right)
    )
    claim = _remembered_claim(f"{left} {sign_of(link)} {right}")
    early, late = _ordered(_compatible(premises, link))
    hopeless: dict[Hashable, Charge] = {}

    def read(reader: DocumentReader) -> tuple[_Claim, dict[Premise, bool], bool]:
        taken = {premise: reader.offer(_remembered(premise), hopeless) for premise in early}
        own = reader.take(claim)
        for premise in late:
            if any(reader.has_met(letter.letter) for letter in premise.subjects):
                is_taken = reader.offer(_remembered(premise), hopeless)
                if is_taken or not premise.says("differentiable"):
                    taken[premise] = is_taken
        return own, taken, reader.is_forced

    for (own, taken, is_forced), scope, strain in _readings(read, within, keep_letters):
        usual = with_usual_domains(own.statement, scope)
        yield ClaimReading(
            statement=own.statement,
            scope=usual,
            customary=frozenset(s for s in usual.domains if usual.domain(s) != scope.domain(s)),
            used=tuple(premise for premise in taken if taken[premise]),
            unread=tuple(premise for premise in taken if premise.origin and not taken[premise]),
            strain=strain,
            is_forced=is_forced,
            has_odd_product=own.has_odd_product,
            is_transposed=own.is_transposed,
            is_forked=own.is_forked,
        )


def require_readable(own: Sequence[Premise], others: Sequence[Premise] = ()) -> None:
    """Raise the error, if any, from reading `own` with whichever of the `others` can be read."""
    early, late = _ordered(list(dict.fromkeys((*others, *own))))
    hopeless: dict[Hashable, Charge] = {}

    def read(reader: DocumentReader) -> None:
        for premise in (*early, *late):
            if premise in own and not premise.says(*_OF_FUNCTIONS):
                reader.take(_remembered(premise))
            else:
                reader.offer(_remembered(premise), hopeless)

    next(_readings(read))


def _readings(
    read: Callable[[DocumentReader], Result], within: float = 0.0, keep_letters: bool = False
) -> Iterator[tuple[Result, Scope, float]]:
    def action(reader: DocumentReader) -> tuple[Result, list[NotationError]]:
        return read(reader), reader.objections

    inference = Inference(DocumentReader, action, Scope(), _PATIENCE)
    for at, ((result, objections), scope, strain) in enumerate(
        inference.readings(within, keep_letters=keep_letters)
    ):
        if not objections:
            yield result, scope, strain
        elif not at:
            raise objections[0]


def _compatible(premises: Sequence[Premise], link: Link) -> list[Premise]:
    """No function on the whole space is both strongly convex and Lipschitz.

    Of the two, keep the one whose constant the link uses, or else the later.
    """
    rivals = [premise for premise in premises if premise.says("strongly convex", "Lipschitz")]
    rivals.sort(key=lambda premise: bool((premise.letters - premise.subjects) & link.letters))
    kept = {premise.subjects: premise for premise in rivals}
    return [p for p in premises if p not in rivals or p is kept[p.subjects]]


def _ordered(premises: Sequence[Premise]) -> tuple[list[Premise], list[Premise]]:
    """Those to read before the claim, and those that wait until it has shown its functions.

    First come sets, shapes and bounds, then each definition after those that it uses, then facts.
    """
    definitions = [p for p in premises if p.kind in ("definition", "law")]
    defined = {p.head for p in definitions if p.head and p.kind != "law"}
    ordered: list[Premise] = []
    entered: set[Premise] = set()

    def visit(premise: Premise) -> None:
        if premise not in entered:
            entered.add(premise)
            for other in definitions:
                if other.subjects <= premise.letters - premise.subjects:
                    visit(other)
            ordered.append(premise)

    # Starting from a family puts the values that it needs before it, even where they need it too.
    for premise in sorted(definitions, key=lambda p: not (p.head and p.head.is_family)):
        visit(premise)
    sets = [p for p in premises if p.says("set") or (p.link and sign_of(p.link) == "⊆")]
    sets.sort(key=lambda premise: premise.link is None)
    sets += filter(_defines_set, definitions)
    names = {letter for premise in sets for letter in premise.subjects}
    shapes = [p for p in premises if p.kind == "shape" and p.head]
    # That a defined point is in a set is a fact about its value.
    points = {head for head in defined if not head.is_family and not head.is_function}
    shapes = [p for p in shapes if not (p.head in points and p.letters & names)]
    shapes.sort(key=lambda premise: bool(premise.head and premise.head.member))
    letters = {head.letter for head in defined}
    bounds = [p for p in premises if p.kind == "bound" and not p.subjects & letters]
    late = [p for p in premises if p.kind == "property"]
    late += [p for p in premises if p.says(*_OF_FUNCTIONS)]
    early = dict.fromkeys((*sets, *shapes, *bounds, *ordered, *premises))
    return [premise for premise in early if premise not in late], late


def _defines_set(premise: Premise) -> bool:
    items = parsed(premise.link.right) if premise.link else None
    return items is not None and items.side is not None and is_written_set(items.side)


def _letters(*formulas: str) -> set[str]:
    return {factor.name.letter for formula in formulas for factor in all_factors(formula)} - {""}


@lru_cache(maxsize=4096)
def _remembered(premise: Premise) -> Remembered[None]:
    return Remembered(partial(_read_premise, premise), _letters(*premise.formulas))


def _read_premise(premise: Premise, reader: Reader) -> None:
    statement, head = premise.statement, premise.head
    reader.source = f"line {premise.origin.line}" if premise.origin else "convention"
    if isinstance(statement, Clause):
        for step in properties.steps(reader, statement):
            step.run()
    elif premise.kind in ("fact", "bound", "line") and sign_of(statement) in _UNTESTABLE:
        raise NotationError("gdew cannot impose this.")
    elif premise.kind == "line":
        reader.source = str(premise)
        reader.suppose(reader.statement(f"{statement.left} {sign_of(statement)} {statement.right}"))
    elif premise.kind in ("fact", "bound"):
        reader.assume(statement.text)
    else:
        reader.declare(statement.text, source=reader.source)
        if premise.kind == "definition" and head and (head.member or head.is_function):
            if reader.scope.facts and not is_subgradient(statement):
                reader.part(partial(_charge_for_fact, reader, head.letter))
        if head and head.letter.above == "*":
            _allow_any_optimum(reader, head.letter)


def _charge_for_fact(reader: Reader, name: Name) -> None:
    """A definition was read as a mere fact. Another reading of its left side may mend that."""
    reader.consult(name)
    reader.strain += UNREAD_TERM


def _allow_any_optimum(reader: Reader, name: Name) -> None:
    """A function that is known only by its class may have many minimisers, and x* is any one."""
    point, values = reader.known(name), dict(reader.scope.values)
    optimum = values.pop(point, None) if point else None
    if point and isinstance(optimum, Optimum) and optimum.kind in ("argmin", "argmax"):
        if any(symbol.role == "function" for symbol in free_symbols(optimum)):
            reader.scope = replace(reader.scope, values=values)
            reader.suppose(Relation("∈", point, optimum))


@lru_cache(maxsize=4096)
def _remembered_claim(formula: str) -> Remembered[_Claim]:
    parse(formula, keep_unknown=True)
    return Remembered(partial(_read_claim, formula), _letters(formula))


def _read_claim(formula: str, reader: Reader) -> _Claim:
    chain = reader.chain(formula)
    left, right = (reader.side(side) for side in chain.sides)
    is_transposed = (
        left.is_row != right.is_row
        and len(left.axes) == len(right.axes) == 1
        and any(isinstance(node, Derivative) for side in (left, right) for node in walk(side))
    )
    if is_transposed:
        right = build.transpose(right)
        reader.strain += 2
    statement = reader.related(chain.signs[0], left, right, chain)
    return _Claim(statement, reader.has_odd_product, is_transposed, bool(reader.forks))
