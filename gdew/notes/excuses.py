"""The reasons why a formula that fails a test may still be what its author meant."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from gdew.errors import NotationError
from gdew.notation import build
from gdew.notation.expression import (
    Apply,
    ArrayFunction,
    Call,
    Derivative,
    Expr,
    Member,
    Mul,
    Named,
    Symbol,
)
from gdew.notation.names import Name
from gdew.notation.reader.syntax import factors_in
from gdew.notation.scope import Bound, Definition, Domain, Scope
from gdew.notation.signature import signature
from gdew.notation.text import to_text
from gdew.notation.traversal import depends_on, free_symbols, walk
from gdew.notes.knowledge import Premise
from gdew.notes.letters import is_index, parsed
from gdew.notes.reading import Reading, link_readings
from gdew.notes.tasks import Task
from gdew.notes.testing import holds
from gdew.oracle import Finding

_KINDS = ("a scalar", "a vector", "a matrix")
_SPACES = (r"\mathbb{R}", r"\mathbb{R}^d", r"\mathbb{R}^{n \times d}")
_LATE_INDEX = 3
_LABELS = ((-1, 1), (0, 1))
_DIFFERENTIAL = re.compile(r"(?<![_^])(?<![_^]\{)\bd\s*[a-zA-Z(\\]")


class Lack(NamedTuple):
    """A symbol that the document does not introduce, and a declaration that would."""

    reason: str
    declaration: str


def _introduced(premises: Sequence[Premise]) -> set[Name]:
    return {letter._replace(below="") for premise in premises for letter in premise.letters}


def _inputs(expr: Expr, scope: Scope) -> set[Symbol]:
    """What `expr` depends on, through any recurrences, other than sizes and indices."""
    found = signature([expr], scope)
    symbols = {*found.inputs, *(start.family for start in found.starts)}
    return {
        symbol for symbol in symbols if not (scope.domain(symbol).integer and is_index(symbol.name))
    }


def lacking(reading: Reading) -> Lack | None:
    statement, scope = reading.statement, reading.scope
    known = _introduced(reading.used)
    left, right = (_inputs(side, scope) for side in (statement.left, statement.right))
    unknown = [
        s
        for s in free_symbols(statement)
        if s in left | right and s.name._replace(below="") not in known
    ]
    for symbol in unknown:
        if symbol.role == "function":
            call = next(
                n
                for n in walk(statement)
                if isinstance(n, Call) and symbol in free_symbols(n.function)
            )
            letters = [_argument_name(argument, statement) for argument in call.arguments]
            name = symbol.name.latex + "_t" * symbol.arity
            return Lack(
                f"nothing defines {symbol.name.text} or names its class",
                f"{name}({', '.join(letters)}) = …",
            )
    one_sided = [symbol for symbol in unknown if symbol not in left & right]
    arguments = {
        s
        for n in walk(statement)
        if isinstance(n, Call)
        for a in n.arguments
        for s in free_symbols(a)
    }
    arguments |= {
        s
        for n in walk(statement)
        if isinstance(n, Derivative) and _calls(n)
        for s in free_symbols(n.at)
    }
    is_identity = (
        statement.sign == "=" and left == right and (len(left) > 1 or _differentiates(statement))
    )
    for symbol in (*one_sided, *unknown):
        if symbol not in arguments and not (is_identity and len(symbol.axes) < 2):
            name = symbol.name.latex + "_t" * symbol.arity
            said = "= …" if symbol in one_sided else rf"\in {_SPACES[len(symbol.axes)]}"
            return Lack(f"nothing says what {symbol.name.text} is", f"{name} {said}")
    return None


def _argument_name(argument: Expr, statement: Expr) -> str:
    points = (n.at for n in walk(statement) if isinstance(n, Derivative) and n.variable == argument)
    point = next(points, argument)
    return point.name.latex if isinstance(point, Symbol) else "x"


def _calls(expr: Expr) -> set[Call]:
    return {node for node in walk(expr) if isinstance(node, Call)}


def _differentiates(expr: Expr) -> bool:
    return any(isinstance(node, Derivative) for node in walk(expr))


def doubt(task: Task, reading: Reading, lack: Lack | None) -> str:
    """Why a counterexample to this reading may be no counterexample to the author's."""
    statement, scope = reading.statement, reading.scope
    if task.role == "unless it holds":
        return "it may be a condition"
    for premise in reading.unread:
        return f"gdew could not read {premise.text}"
    if lack:
        return lack.reason
    calls = [_calls(part) for part in (statement, *scope.facts)]
    if any(calls[1:]) and not calls[0] <= set().union(*calls[1:]):
        return "an assumption about a function may be meant at every point"
    if mixes_fonts(task.link.text):
        return "it has one letter both in bold and plain"
    left, right = (_inputs(side, scope) for side in (statement.left, statement.right))
    is_equation = statement.sign == "=" and bool(left) != bool(right)
    if is_equation and (_differentiates(statement) or task.is_later_link):
        return "it may be an equation to be solved"
    return ""


def assumption_like(task: Task, reading: Reading) -> str:
    """Why a formula that no word asserts may be a constraint: it ties unrelated symbols."""
    statement = reading.statement
    constants = {
        s for kind in reading.functions.values() for fact in kind.facts for s in free_symbols(fact)
    }
    left, right = (
        _inputs(side, reading.scope) - constants for side in (statement.left, statement.right)
    )
    is_one_sided = bool(left) != bool(right) and not reading.functions
    if not task.is_asserted and (is_one_sided or not (left <= right or right <= left)):
        return 'it may be an assumption; if it is a claim, lead into it with "then"'
    return ""


def mixes_fonts(text: str) -> bool:
    items = parsed(text)
    fonts = (
        {(f.name, f.bold) for f in factors_in(items) if f.kind == "LETTER" and not f.sub}
        if items
        else set()
    )
    return len(fonts) > len({name for name, _ in fonts})


def inexactness(task: Task, reading: Reading, finding: Finding) -> str:
    """Why the two sides may differ although nobody slipped."""
    example, statement = finding.counterexample, reading.statement
    if example and re.search(r"\d\.\d", task.link.text):
        if isinstance(example.left, float) and isinstance(example.right, float):
            places = max(len(digits) for digits in re.findall(r"\d\.(\d+)", task.link.text))
            if abs(example.left - example.right) <= 10**-places and not free_symbols(statement):
                return "a decimal in it is rounded"
    logs = [node for node in walk(statement) if isinstance(node, Apply) and node.function == "log"]
    if (
        logs
        and r"\log" in task.link.text
        and not any(map(free_symbols, logs))
        and not free_symbols(statement)
    ):
        return "its logarithm may have another base"
    return ""


def alteration(task: Task, reading: Reading) -> str:
    """An excuse if the formula uses a definition that words may since have changed."""
    for premise, reason in task.unsettled:
        if premise in reading.used:
            return f"for {min(premise.subjects).text}, {reason}"
    return ""


def notation(task: Task, reading: Reading) -> str:
    """An excuse if the symbols or the brackets may not mean what gdew took them to."""
    if reading.is_forced:
        return "gdew had to read one of its letters in an unlikely way"
    if all(_DIFFERENTIAL.search(side) for side in (task.link.left, task.link.right)):
        if any(symbol.name == Name("d") for symbol in free_symbols(reading.statement)):
            return "its d may mark a differential"
    items = parsed(task.link.left)
    fence = items.only if items else None
    arguments = fence.fenced() if fence and fence.is_bare and not task.is_later_link else None
    if arguments and all(chain.only for chain in arguments.chains):
        return "its left side may be the argument of a name in the words"
    inside = fence.fenced("|‖⟨") if fence and not fence.sub else None
    if inside and not (task.is_asserted or task.is_later_link) and reading.statement.sign == "=":
        if all(chain.only and chain.only.kind == "LETTER" for chain in inside.chains):
            return "it may define the brackets on its left"
    return _possible_determinant(reading) or _possible_size(reading)


def _possible_determinant(reading: Reading) -> str:
    """An excuse if bars round a capital were read as an absolute value on a guess."""
    for node in reading.nodes():
        if isinstance(node, Apply) and node.function == "abs":
            inside = node.arguments[0]
            for factor in inside.factors if isinstance(inside, Mul) else (inside,):
                is_capital = isinstance(factor, Symbol) and factor.name.letter[0].isupper()
                if is_capital and factor in reading.scope.guessed:
                    return f"{to_text(factor)} may be a matrix, and its bars a determinant"
    return ""


def _possible_size(reading: Reading) -> str:
    """An excuse if a determinant is of a matrix whose size may be an integer of the formula."""
    scope, used = reading.scope, free_symbols(reading.statement)
    counts = [s for s in used if scope.domain(s).integer and s not in scope.sizes]
    if not counts:
        return ""
    for node in reading.nodes():
        if isinstance(node, ArrayFunction) and node.function == "det":
            for symbol in free_symbols(node):
                if symbol.shape and symbol in scope.guessed:
                    return f"{counts[0].name.text} may be the size of {symbol.name.text}"
    return ""


def at_the_start(task: Task, reading: Reading) -> str:
    """An excuse if it fails only for the first indices, or only for a start that is never named."""
    scope = reading.scope
    if task.chain_start:
        whole = task.link._replace(left=task.chain_start)
        with suppress(NotationError):
            if holds(next(link_readings(whole, reading.used)), task):
                return "it holds only if it continues from the first side of its chain."
    written = {node for node in reading.nodes() if isinstance(node, Member)}
    texts = [premise for premise in reading.used if premise.head and premise.head.member.isdigit()]
    starts = [
        start
        for start in signature([reading.statement], scope).starts
        if start not in written and not any(start.family.name in p.subjects for p in texts)
        if not any(depends_on(fact, start.family) for fact in scope.facts)
    ]
    zeros = tuple(Definition(start, build.zeros(start.shape)) for start in starts)
    if zeros and _holds(task, reading, replace(scope, definitions=scope.definitions + zeros)):
        return f"it holds only if {to_text(starts[0])} = 0; say so."
    indices = {
        symbol: replace(scope.domain(symbol), lower=Bound(build.number(_LATE_INDEX), closed=True))
        for member in written
        for index in member.indices
        for symbol in free_symbols(index)
        if symbol in free_symbols(reading.statement)
    }
    if indices and _holds(task, reading, replace(scope, domains={**scope.domains, **indices})):
        return f"it holds only once {next(iter(indices)).name.text} is past its first values."
    return ""


def held_fixed(task: Task, reading: Reading) -> str:
    """An excuse if it holds once data such as y = Xβ + ε stay fixed under a derivative in β."""
    varying = {
        part.label.name
        for node in walk(reading.statement)
        if isinstance(node, Derivative)
        for part in walk(node.body)
        if isinstance(part, Named) and isinstance(part.label, Symbol)
        if depends_on(part, node.variable)
    }
    for name in sorted(varying):
        rest = [p for p in reading.used if p.kind != "definition" or name not in p.subjects]
        with suppress(NotationError):
            if holds(next(link_readings(task.link, rest)), task):
                return f"it holds only if {name.text} is held fixed in the derivative."
    return ""


def as_labels(task: Task, reading: Reading) -> str:
    """An excuse if it holds once y is a class label, which the words may have said."""
    scope = reading.scope
    labels = [s for s in _inputs(reading.statement, scope) if s.name.letter == "y"]
    for values in _LABELS if labels and task.doubt else ():
        domains = dict.fromkeys(labels, Domain(values=tuple(map(Fraction, values)), integer=True))
        if _holds(task, reading, replace(scope, domains={**scope.domains, **domains})):
            return f"it holds only if y is {values[0]} or {values[1]}; say so."
    return ""


def _holds(task: Task, reading: Reading, scope: Scope) -> bool:
    return holds(replace(reading, scope=scope), task)


def reshaped(usual: Reading, other: Reading) -> str:
    """A symbol that the other reading gives another kind of shape, in words."""
    for key, symbol in other.scope.symbols.items():
        before = usual.scope.symbols.get(key)
        if before and len(before.axes) != len(symbol.axes):
            return f"{symbol.name.text} is {_KINDS[len(symbol.axes)]}"
    return ""
