"""What goes without saying."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from gdew.notation import expression as e
from gdew.notation.domains import declarations_of
from gdew.notation.macros import Origin
from gdew.notation.names import Name
from gdew.notation.phrases import Clause, Phrase
from gdew.notation.reader.syntax import Factor
from gdew.notation.scope import Bound, Domain, Scope
from gdew.notation.traversal import free_symbols, walk
from gdew.notes.context.links import first_factor
from gdew.notes.context.premises import Premise, Saying, described
from gdew.notes.documents import Link
from gdew.notes.documents.letters import applications, head_of, letter_of, letters_in, parsed

_USUALLY_POSITIVE = {
    *"LMRGDKNTn",
    "eta",
    "alpha",
    "beta",
    "gamma",
    "lambda",
    "sigma",
    "tau",
    "kappa",
}
_USUALLY_POSITIVE |= {"rho", "epsilon"}


def implied(link: Link, premises: Sequence[Premise]) -> list[Premise]:
    """What the notation itself requires."""
    found = [*_probability_vectors(link, premises), *_convex_domains(premises)]
    return [*found, *_sets(link, [*premises, *found])]


def _formulas(link: Link, premises: Sequence[Premise]) -> list[str]:
    return [link.left, link.right, *(text for premise in premises for text in premise.formulas)]


@lru_cache(maxsize=1024)
def _convention(subject: str, phrase: Phrase, origin: Origin) -> Premise:
    return replace(described(Clause((subject,), (phrase,)), origin, Saying()), origin=None)


def as_arrays(link: Link, symbols: Iterable[e.Symbol]) -> Iterator[Premise]:
    """That these are vectors or matrices, of any size."""
    for symbol in symbols:
        subject = f"{symbol.name.latex}_t" if symbol.arity else symbol.name.latex
        yield _convention(subject, Phrase("matrix" if symbol.axes[1:] else "vector"), link.origin)


def _convex_domains(premises: Sequence[Premise]) -> Iterator[Premise]:
    """A function can be convex only on a convex set."""
    curved = {p.subjects: p for p in premises if p.says("convex", "strongly convex", "concave")}
    for premise in premises:
        is_type = premise.head and premise.head.is_function and premise.subjects in curved
        if is_type and (domain := _domain(premise)) and frozenset([domain]) not in curved:
            statement = Clause((domain.latex,), (Phrase("convex"),))
            yield _about(curved[premise.subjects], statement, domain)


@lru_cache(maxsize=1024)
def _about(premise: Premise, statement: Clause, subject: Name) -> Premise:
    kind = "shape" if statement.phrases == (Phrase("set"),) else premise.kind
    return replace(premise, statement=statement, kind=kind, subjects=frozenset([subject]))


def _sets(link: Link, premises: Sequence[Premise]) -> Iterator[Premise]:
    """A capital that is convex, and is never applied to anything, is a set."""
    applied = {f.name for text in _formulas(link, premises) for f, _ in applications(text)}
    applied |= {p.head.letter for p in premises if p.head and p.head.is_function}
    for premise in premises:
        letter = min(premise.subjects, default=Name(""))
        if premise.says("convex") and letter.letter[:1].isupper() and letter not in applied:
            yield _about(premise, Clause(premise.formulas[:1], (Phrase("set"),)), letter)


def _domain(premise: Premise) -> Name | None:
    """The Ω of f : Ω → ℝ or of x ∈ Ω."""
    items = parsed(premise.link.text) if premise.kind == "shape" and premise.link else None
    chain = items.chains[-1] if items else None
    domain = chain.sides[0 if chain.signs == ("→",) else -1].only if chain else None
    return domain.name if domain and domain.kind == "LETTER" and domain.is_bare else None


def _probability_vectors(link: Link, premises: Sequence[Premise]) -> Iterator[Premise]:
    """The arguments of KL are probability vectors."""
    settled = {p.head[:2] for p in premises if p.head and _is_in_simplex(p)}
    functions = {p.head.letter for p in premises if p.head and p.head.is_function}
    for text in _formulas(link, premises):
        for operator, inside in applications(text):
            for argument in (chain.only for chain in inside.chains if _is_divergence(operator)):
                spelling = _spelling(argument) if argument and argument.kind == "LETTER" else ""
                head = head_of(spelling)
                if head and head[:2] not in settled and head.letter not in functions:
                    yield _convention(spelling, Phrase("probability vector"), link.origin)


def _is_divergence(operator: Factor) -> bool:
    label = "".join(part.text for part in operator.sub.factors) if operator.sub else ""
    return "KL" in (operator.text, label)


def _is_in_simplex(premise: Premise) -> bool:
    space = first_factor(premise.link.right) if premise.kind == "shape" and premise.link else None
    return premise.says("probability vector") or (space is not None and space.text == "Delta")


def _spelling(factor: Factor) -> str:
    letter = rf"\mathbf{{{factor.name.latex}}}" if factor.bold else factor.name.latex
    if factor.is_bare:
        return letter
    return f"{letter}_t" if factor.sub and not factor.sup else ""


def customary(link: Link, premises: Sequence[Premise]) -> Iterator[Premise]:
    """An undefined x* minimises the function that is applied to it, or to x."""
    defined = {p.head.letter for p in premises if p.head and p.kind == "definition"}
    defined.update(*(p.subjects for p in premises if p.says("minimiser", "maximiser")))
    texts = _formulas(link, premises)
    starred = {letter for text in texts for letter in letters_in(text) if letter.above == "*"}
    for optimum in sorted(starred - defined):
        functions = [
            function.name
            for text in texts
            for function, inside in applications(text)
            if function.kind == "LETTER" and function.is_bare and inside.only
            if letter_of(inside.only)._replace(above="*") == optimum
        ]
        if functions:
            owners = ({optimum}, {functions[0]}, {optimum._replace(above="")})
            sets = [_domain(p) for owner in owners for p in premises if p.subjects == owner]
            over = [domain.latex for domain in sets if domain][:1]
            phrase = Phrase("minimiser", (functions[0].latex, *over))
            yield _convention(optimum.latex, phrase, link.origin)


def with_usual_domains(statement: e.Relation, scope: Scope) -> Scope:
    """An undeclared η is positive, a covariance definite, and a defined value or limit in range."""
    parts = [statement, *scope.facts, *(definition.value for definition in scope.definitions)]
    domains = dict(scope.domains)
    covariances = {symbol for part in parts for symbol in _covariances(part)}
    for symbol in scope.symbols.values():
        if symbol.role != "value" or scope.definitions_of(symbol):
            continue
        is_square = len(symbol.shape) == 2 and symbol.shape[0] == symbol.shape[1]
        if is_square and (symbol in covariances or symbol.name.letter == "Sigma"):
            domains[symbol] = replace(
                scope.domain(symbol),
                symmetric=True,
                definite=scope.domain(symbol).definite or "strict",
            )
        elif (
            symbol in scope.guessed and not symbol.shape and symbol.name.letter in _USUALLY_POSITIVE
        ):
            if scope.domain(symbol) == Domain() and not scope.definitions_of(symbol):
                domains[symbol] = Domain(lower=Bound(e.ZERO, closed=False))
    ranges = [
        relation
        for symbol, value in scope.values.items()
        if not symbol.shape and scope.domain(symbol) != Domain() and free_symbols(value)
        for relation in declarations_of(
            e.Named(symbol, value), replace(scope.domain(symbol), integer=False)
        )
    ]
    spans = (node for node in walk(statement) if isinstance(node, e.Span))
    ranges += [e.Relation("≥", s.last, s.first) for s in spans if isinstance(s.last, e.Named)]
    return replace(scope, domains=domains).with_facts(ranges)


def _covariances(expr: e.Expr) -> Iterator[e.Symbol]:
    """The matrices in the covariance of a normal density."""
    for node in walk(expr):
        is_density = (
            isinstance(node, e.Named)
            and node.standard
            and _label(node) in ("normal", "E", "Cov", "Var")
        )
        for part in walk(node) if is_density or isinstance(node, e.Integral) else ():
            if isinstance(part, e.ArrayFunction) and part.function == "det":
                matrices = [s for s in free_symbols(part) if len(s.shape) == 2]
                yield from matrices if len(matrices) == 1 else ()


def _label(node: e.Named) -> str:
    symbols = free_symbols(node.label)
    return symbols[0].name.letter if symbols else ""
