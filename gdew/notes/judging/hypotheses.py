"""The standard hypotheses that a text may have left out, or said in words that gdew missed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.hypotheses import Statement
from gdew.notation.names import GREEK, Name
from gdew.notation.scope import Bound, Definition, Domain
from gdew.notation.signature import signature
from gdew.notation.text import to_text
from gdew.notation.traversal import depends_on, free_symbols, rewrite, walk
from gdew.notes.context.reading import ClaimReading
from gdew.notes.context.tasks import Task
from gdew.notes.documents.letters import is_index
from gdew.notes.prose.topics import Topic

_LATE_INDEX = 3
_LABELS = ((-1, 1), (0, 1))
_POSITIVE = Bound(e.ZERO, closed=False)
_CONSTANTS_OF_CLASSES: dict[e.PropertyKind, tuple[str, ...]] = {
    "smooth": ("L", "M", "beta"),
    "strongly convex": ("m", "mu", "alpha", "lambda", "sigma"),
    "Lipschitz": ("L", "G", "B", "rho"),
}
_CURVATURES = (("mu", "L"), ("m", "L"), ("m", "M"), ("alpha", "beta"))


class Unstated(NamedTuple):
    words: str
    reading: ClaimReading
    """With the hypothesis."""


Source = Callable[[ClaimReading], Iterator[Unstated]]


def unstated(task: Task, reading: ClaimReading, *, with_rare: bool = False) -> Iterator[Unstated]:
    """The hypotheses that the words bring up, and those that authors leave out all the time.

    A statement that declares all its own symbols is taken at its word.
    """
    is_open = not is_self_contained(task, reading)
    topics = task.caveats.topics
    for topic, source in _USUAL:
        if is_open or topic in topics:
            yield from source(reading)
    for topic, source in (*_GIVEN, *(_RARE if with_rare else ())):
        if topic in topics:
            yield from source(reading)
    for source in (
        from_zero,
        _of_curvatures,
        _of_means,
        _of_rounds,
        _of_sets,
        _of_labels,
        _of_chance,
    ):
        yield from source(reading)


def usual(reading: ClaimReading) -> Iterator[Unstated]:
    return (each for _, source in _USUAL for each in source(reading))


def is_self_contained(task: Task, reading: ClaimReading) -> bool:
    """Whether the claim's own paragraph declares all its symbols."""
    near = (p for p in reading.used if p.origin and p.moment[:3] == task.moment[:3])
    declared = {letter.letter for p in near if p.kind != "line" for letter in p.letters}
    own = {symbol.name for symbol in free_symbols(reading.statement)}
    return all(n.letter in declared or is_index(n) for n in own)


def _of_diagonals(reading: ClaimReading) -> Iterator[Unstated]:
    if squares := _square_matrices(reading):
        diagonals = (e.ArrayFunction("diag", e.ArrayFunction("diagonal", a)) for a in squares)
        facts = (e.Relation("=", *pair) for pair in zip(squares, diagonals, strict=True))
        yield _assuming(reading, f"{_are(squares)} diagonal", *facts)


def _of_angles(reading: ClaimReading) -> Iterator[Unstated]:
    if squares := _square_matrices(reading):
        grams = [
            e.Relation("=", build.mul(e.Transpose(a), a), e.Identity(a.shape[0])) for a in squares
        ]
        yield _assuming(reading, f"{_are(squares)} orthogonal", *grams)
        skew = [e.Relation("=", e.Transpose(a), e.Neg(a)) for a in squares]
        yield _assuming(reading, f"{_are(squares)} skew-symmetric", *skew)
    for first, second in combinations(_arrays(reading, 1), 2):
        if first.shape == second.shape:
            fact = e.Relation("=", build.dot(first, second), e.ZERO)
            yield _assuming(reading, f"{_are([first, second])} orthogonal", fact)


def _of_lengths(reading: ClaimReading) -> Iterator[Unstated]:
    if vectors := _arrays(reading, 1):
        lengths = [e.Relation("=", e.Norm(vector), e.ONE) for vector in vectors]
        yield _assuming(reading, f"{_are(vectors)} of unit length", *lengths)


def _of_distributions(reading: ClaimReading) -> Iterator[Unstated]:
    if vectors := _arrays(reading, 1):
        yield _within(reading, f"{_are(vectors)} in the simplex", vectors, simplex=True)
    yield from _of_totals(e.ONE, reading)


def _of_totals(total: e.Expr, reading: ClaimReading) -> Iterator[Unstated]:
    for node in walk(reading.statement):
        if isinstance(node, e.Reduce) and node.operation == "sum":
            parts = (n for n in walk(node.body) if isinstance(n, e.Member | e.Entry))
            for part in dict.fromkeys(n for n in parts if n.indices == (node.variable,)):
                fact = e.Relation("=", replace(node, body=part), total)
                yield _assuming(reading, to_text(fact), fact)


def _of_sizes(reading: ClaimReading) -> Iterator[Unstated]:
    for size in dict.fromkeys(size for vector in _arrays(reading, 1) for size in vector.shape):
        if isinstance(size, e.Symbol):
            yield _assuming(reading, f"{size.name.text} = 2", e.Relation("=", size, e.TWO))


def _of_units(reading: ClaimReading) -> Iterator[Unstated]:
    for symbol in _inputs(reading):
        if not symbol.shape and not symbol.arity and symbol.name.letter in GREEK:
            yield _assuming(reading, f"{symbol.name.text} = 1", e.Relation("=", symbol, e.ONE))


def _of_norms(reading: ClaimReading) -> Iterator[Unstated]:
    statement = reading.statement

    def with_order(order: e.Expr, node: e.Expr) -> e.Expr:
        is_plain = (
            isinstance(node, e.Norm) and node.order == e.TWO and len(node.fields[0].shape) == 1
        )
        return e.Norm(node.fields[0], order) if is_plain else node

    for order in (e.ONE, e.INFINITY) if statement.sign == "=" else ():
        other = rewrite(statement, partial(with_order, order))
        if isinstance(other, e.Relation) and other != statement:
            yield Unstated(
                f"the norm is the {to_text(order)}-norm", replace(reading, statement=other)
            )


def _inputs(reading: ClaimReading) -> list[e.Symbol]:
    """The values that the statement depends on, and that nothing defines."""
    scope, used = reading.scope, free_symbols(reading.statement)
    found = dict.fromkeys((*used, *sorted(scope.reach(used), key=lambda symbol: symbol.name)))
    return [s for s in found if s.role == "value" and not scope.definitions_of(s)]


def _arrays(reading: ClaimReading, axes: int) -> list[e.Symbol]:
    return [s for s in _inputs(reading) if len(s.shape) == axes and not s.arity]


def _square_matrices(reading: ClaimReading) -> list[e.Symbol]:
    return [s for s in _arrays(reading, 2) if s.shape[0] == s.shape[1]]


def _are(symbols: list[e.Symbol]) -> str:
    names = " and ".join(symbol.name.text for symbol in symbols)
    return f"{names} {'are' if symbols[1:] else 'is'}"


def _assuming(reading: ClaimReading, words: str, *facts: Statement) -> Unstated:
    return Unstated(words, replace(reading, scope=reading.scope.with_facts(facts)))


def _within(reading: ClaimReading, words: str, symbols: list[e.Symbol], **domain: Any) -> Unstated:
    scope = reading.scope
    narrowed = {symbol: replace(scope.domain(symbol), **domain) for symbol in symbols}
    domains = {**scope.domains, **narrowed}
    return Unstated(words, replace(reading, scope=replace(scope, domains=domains)))


def _of_functions(reading: ClaimReading) -> Iterator[Unstated]:
    statement, scope = reading.statement, reading.scope
    if statement.sign in "=∝":
        return
    calls = (node for node in walk(statement) if isinstance(node, e.Call))
    functions = dict.fromkeys(c.function for c in calls if not c.shape and len(c.arguments) == 1)
    taken = set(scope.class_constants)
    constants = [
        symbol
        for symbol in _inputs(reading)
        if not (symbol.shape or symbol.arity or symbol in taken or is_index(symbol.name))
        if scope.domain(symbol) == Domain(lower=_POSITIVE) or symbol.name == Name("mu")
    ]
    for function in (f for f in functions if set(free_symbols(f)) <= set(free_symbols(statement))):
        kinds = {each.kind for each in scope.properties_of(free_symbols(function)[0])}
        name = to_text(function)
        if not kinds & {"convex", "strongly convex", "concave"}:
            yield _assuming(reading, f"{name} is convex", e.Property("convex", function))
        for kind, letters in _CONSTANTS_OF_CLASSES.items():
            said = [p for p in scope.properties_of(free_symbols(function)[0]) if p.kind == kind]
            if all(map(_lacks_its_constant, said)):
                bare = replace(reading, scope=scope.without_facts(said))
                for constant in (c for c in constants if c.name.letter in letters):
                    hypothesis = e.Property(kind, function, (constant,))
                    yield _assuming(bare, f"{name} is {constant.name.text}-{kind}", hypothesis)
        if "smooth" in kinds:
            (most,) = next(p.constants for p in scope.properties if p.kind == "smooth")
            for step in (each for each in constants if each.name.letter in GREEK):
                fact = e.Relation("≤", step, build.div(e.ONE, most))
                yield _assuming(reading, to_text(fact), fact)


def _lacks_its_constant(said: e.Property) -> bool:
    """Whether the words say only "f is smooth", so that the reader made up the name L_f."""
    owner = free_symbols(said)[0].name.letter
    return all(isinstance(c, e.Symbol) and c.name.below == owner for c in said.constants)


def _of_sets(reading: ClaimReading) -> Iterator[Unstated]:
    projections = [node for node in reading.nodes() if isinstance(node, e.Projection)]
    projected = {part for node in projections for part in node.fields}
    for region in dict.fromkeys(node.onto for node in projections if e.is_region(node.onto)):
        if isinstance(region, e.Symbol) and not reading.scope.properties_of(region):
            yield _assuming(reading, f"{to_text(region)} is convex", e.Property("convex", region))
        for point in (each for each in _arrays(reading, 1) if each.shape == region.shape):
            fact = e.Relation("∈", point, region)
            if fact not in reading.scope.facts and point not in projected:
                yield _assuming(reading, to_text(fact), fact)


def _of_matrices(reading: ClaimReading) -> Iterator[Unstated]:
    squares, domain = _square_matrices(reading), reading.scope.domain
    if plain := [matrix for matrix in squares if not domain(matrix).symmetric]:
        yield _within(reading, f"{_are(plain)} symmetric", plain, symmetric=True)
    plain = [matrix for matrix in squares if not domain(matrix).definite]
    if plain and reading.statement.sign not in "=∝":
        words = f"{_are(plain)} positive definite"
        yield _within(reading, words, plain, symmetric=True, definite="strict")


def _of_ranges(reading: ClaimReading) -> Iterator[Unstated]:
    scope = reading.scope
    has_bars = any(isinstance(node, e.Apply | e.Norm | e.Cases) for node in reading.nodes())
    if reading.statement.sign in "=∝" and not has_bars:
        return
    scalars = [s for s in _inputs(reading) if not s.shape and not scope.domain(s).integer]
    if free := [symbol for symbol in scalars if scope.domain(symbol) == Domain()]:
        yield _within(reading, f"{_are(free)} positive", free, lower=_POSITIVE)
    unbounded = (Domain(), Domain(lower=_POSITIVE))
    rates = [s for s in scalars if s.name.letter in GREEK and scope.domain(s) in unbounded]
    if rates and reading.statement.sign not in "=∝":
        upper = Bound(e.ONE, closed=False)
        words = f"{_are(rates)} between 0 and 1"
        yield _within(reading, words, rates, lower=_POSITIVE, upper=upper)


def from_zero(reading: ClaimReading) -> Iterator[Unstated]:
    """That a recurrence whose start is never named starts from 0."""
    scope, statement = reading.scope, reading.statement
    written = {node for node in reading.nodes() if isinstance(node, e.Member)}
    named = [p for p in reading.used if p.head and p.head.member.isdigit()]
    starts = [
        start
        for start in signature([statement], scope).starts
        if start not in written and not any(start.family.name in p.subjects for p in named)
        if not any(depends_on(fact, start.family) for fact in scope.facts)
    ]
    if zeros := tuple(Definition(start, build.zeros(start.shape)) for start in starts):
        started = replace(scope, definitions=scope.definitions + zeros)
        yield Unstated(f"{to_text(starts[0])} = 0", replace(reading, scope=started))


def _of_curvatures(reading: ClaimReading) -> Iterator[Unstated]:
    """That the μ and L of a function's class are in their usual order."""
    scalars = {s.name: s for s in _inputs(reading) if not (s.shape or s.arity)}
    for letters in _CURVATURES if reading.statement.sign not in "=∝" else ():
        least, most = (scalars.get(Name(letter)) for letter in letters)
        if least and most:
            ordered = e.Relation("≤", least, most)
            yield _assuming(reading, to_text(ordered), e.Relation(">", least, e.ZERO), ordered)


def _of_means(reading: ClaimReading) -> Iterator[Unstated]:
    """That an x̄ which nothing defines is the mean of the xᵢ."""
    barred = {s.name._replace(accent=""): s for s in _inputs(reading) if s.name.accent == "bar"}
    means: dict[e.Symbol, e.Expr] = {}
    for total in (node for node in reading.nodes() if isinstance(node, e.Reduce)):
        members = (node for node in walk(total.body) if isinstance(node, e.Member | e.Entry))
        for member in (each for each in members if each.indices == (total.variable,)):
            mean = barred.get(free_symbols(member)[0].name)
            if mean and not mean.arity and mean.shape == member.shape:
                values, ones = (replace(total, operation="sum", body=x) for x in (member, e.ONE))
                means.setdefault(mean, build.div(values, ones))
    if means:
        facts = (e.Relation("=", *pair) for pair in means.items())
        yield _assuming(
            reading, f"{_are(list(means))} the mean{'s' if len(means) > 1 else ''}", *facts
        )


def _of_rounds(reading: ClaimReading) -> Iterator[Unstated]:
    written = [node for node in reading.nodes() if isinstance(node, e.Member)]
    indices = [
        symbol
        for symbol in free_symbols(reading.statement)
        if any(depends_on(index, symbol) for member in written for index in member.indices)
    ]
    if indices:
        late = Bound(build.number(_LATE_INDEX), closed=True)
        yield _within(reading, f"{_are(indices)} past the first few", indices, lower=late)


def _of_chance(reading: ClaimReading) -> Iterator[Unstated]:
    scope, index = reading.scope, e.Symbol(Name("i"))
    if scope.random and not any(isinstance(h.statement, e.Independent) for h in scope.hypotheses):
        variables = tuple(e.Member(s, (index,) * s.arity) if s.arity else s for s in scope.random)
        if variables[1:] or scope.random[0].arity:
            yield _assuming(reading, "what is random is independent", e.Independent(variables))


def _of_labels(reading: ClaimReading) -> Iterator[Unstated]:
    domain = reading.scope.domain
    labels = [s for s in _inputs(reading) if s.name.letter == "y" and domain(s) == Domain()]
    is_equation = reading.statement.sign == "="
    are_labels = any(not s.shape or (s.arity and is_equation) for s in labels)
    for values in _LABELS if are_labels else ():
        words = f"y is {values[0]} or {values[1]}"
        yield _within(reading, words, labels, values=tuple(map(Fraction, values)), integer=True)


_USUAL: tuple[tuple[Topic, Source], ...] = (
    ("class", _of_functions),
    ("symmetry", _of_matrices),
    ("range", _of_ranges),
)
_GIVEN: tuple[tuple[Topic, Source], ...] = (("one", _of_units), ("norm", _of_norms))
_RARE: tuple[tuple[Topic, Source], ...] = (
    ("diagonal", _of_diagonals),
    ("orthogonal", _of_angles),
    ("unit length", _of_lengths),
    ("distribution", _of_distributions),
    ("centred", partial(_of_totals, e.ZERO)),
    ("plane", _of_sizes),
)
"""These are far less likely than a slip that explains the same failure."""
