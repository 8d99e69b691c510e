"""A letter that is no function: a constant, or a symbol with its indices and scripts."""

import re
from dataclasses import replace

from gdew.notation.expression import (
    ONE,
    PI,
    ZERO,
    Branch,
    Cases,
    Entry,
    Expr,
    Identity,
    Relation,
    Symbol,
    Whole,
)
from gdew.notation.names import Name
from gdew.notation.reader import arithmetic, priors
from gdew.notation.reader.ambiguity import object_to, presume
from gdew.notation.reader.calls import function_spelling, known_function
from gdew.notation.reader.context import Context, Cursor
from gdew.notation.reader.indices import indexed, is_index, read_index, split_indices
from gdew.notation.reader.parser import parse
from gdew.notation.reader.scripts import with_scripts
from gdew.notation.reader.sets import read_shape
from gdew.notation.reader.symbols import read_symbol, spell
from gdew.notation.reader.syntax import (
    Factor,
    factors_in,
    is_in_applied_brackets,
    is_spaced,
)
from gdew.notation.traversal import free_symbols

_UPRIGHT = re.compile(r"\\(?:mathrm|text|operatorname|rm)[\s{]*$")


def read_letter(context: Context, factor: Factor, cursor: Cursor) -> Expr:
    name = factor.name
    if name == Name("d") and cursor.next and _UPRIGHT.search(context.formula, 0, factor.start):
        raise context.error(
            "gdew reads a differential only in a derivative or an integral.", factor
        )
    if not context.known(name) and not context.known(name, family=True):
        if cursor.next and (reason := _misleading(context, factor, cursor.next)):
            presume(context, reason, factor)
        if name == Name("f") and factor.is_bare and is_in_applied_brackets(context.formula, factor):
            presume(context, "declare f, or write it with its own argument, as f(x).", factor)
        if (constant := _constant(context, factor)) is not None:
            return constant
    if factor.is_bare and cursor.next and _holds_indices(context, factor, cursor.next):
        brackets = cursor.factors.popleft()
        factor = replace(brackets, base=factor.base, start=factor.start, sub=brackets.fenced("(["))
    spelling = spell(context, factor)
    symbol = read_symbol(context, spelling)
    if isinstance(symbol, Entry) and not symbol.shape and len(symbol.array.axes) == 2:
        is_inverted = factor.sup and factor.sup.side and factor.sup.side.terms[0].negative
        if is_inverted or factor.is_transposed:
            hint = "Write (A^{-1})_{ij} or (A_{ij})^{-1}."
            object_to(context, f"this may act on the matrix, or on its entry. {hint}", factor)
    value = with_scripts(context, symbol, spelling.rest)
    inside = cursor.next.fenced("([") if cursor.next else None
    if inside and inside.only and len(value.shape) == 1 and is_index(context, inside):
        if inside.only.kind in ("LETTER", "NUMBER") and inside.only.is_bare:
            brackets = cursor.factors.popleft()
            value = indexed(
                context, value, [read_index(context, inside.chains[0].sides[0])], brackets
            )
            return with_scripts(context, value, brackets)
    if inside and inside.only and inside.only.kind == "LETTER" and cursor.factors[0].is_bare:
        context.has_odd_product |= inside.only.sup is None
    return value


def _misleading(context: Context, letter: Factor, following: Factor) -> str:
    """Why an undeclared letter before another factor may be no factor itself, if so."""
    if following.kind == "OPERATOR":
        return ""
    if letter.name == Name("Delta") and letter.is_bare and following.kind == "LETTER":
        return r"Δ may be part of a name: write \mathord{\Delta x}, or declare Δ for a product."
    if letter.name == Name("D") and letter.sub and not is_index(context, letter.sub):
        return r"this may be a derivative: write \frac{d}{dx}, or declare it for a product."
    if letter.name in map(Name, "DHJ") and letter.is_bare and following.kind == "LETTER":
        if known_function(context, function_spelling(context, following)):
            return r"this may be a derivative: write \nabla, or declare it for a product."
    if letter.name == Name("e") and letter.is_transposed:
        return r"e may be a vector: declare it, or write \mathbf{1} or \exp(T)."
    if context.formula.startswith(r"\operatorname", letter.start):
        return f"gdew does not know the function {letter.text}."
    return ""


def _has_round(context: Context, letter: Factor) -> bool:
    """Whether a superscript in notes is like (k + 1), as that of an error e⁽ᵏ⁺¹⁾ is."""
    inside = letter.sup.only.fenced("(") if letter.sup and letter.sup.only else None
    if not (context.is_for_notes and inside and is_index(context, inside)):
        return False
    return context.either(letter, {"member": 0.0, "power": 0.4}) == "member"


def _holds_indices(context: Context, letter: Factor, brackets: Factor) -> bool:
    """Whether these are the brackets of x[i + 1] or A(1, 2), as code writes a subscript."""
    inside = brackets.fenced("([")
    if not inside or brackets.sub or is_spaced(context.formula, brackets):
        return False
    terms = [term for chain in inside.chains for term in chain.sides[0].terms]
    is_plain = all(f.kind in ("LETTER", "NUMBER") and f.is_bare for f in factors_in(inside))
    if not is_plain or len(terms) < len(inside.all_factors) or not is_index(context, inside):
        return False
    array = context.known(letter.name)
    if brackets.text == "[":
        return array is None or bool(array.shape) or array in context.scope.guessed
    return array is not None and len(array.axes) == len(inside.chains) == 2 and brackets.is_bare


def _size_of_identity(context: Context, factor: Factor) -> Expr:
    """In a trace nothing may fix it. In notes it is then the only size in the formula."""
    if not (context.is_for_notes and context.in_trace):
        return context.size_at(factor)
    names = {each.name for each in parse(context.formula, keep_unknown=True).all_factors}
    known = filter(None, map(context.known, sorted(names)))
    sizes = {context.resolved(size) for symbol in known for size in symbol.axes}
    counts = (name for name in names if name.letter in priors.DIMENSIONS | priors.COUNTS - {"T"})
    sizes.update(map(Symbol, counts))
    size = sizes.pop() if len(sizes) == 1 else None
    return size if size and size in context.scope.sizes else context.size_at(factor)


def _constant(context: Context, factor: Factor) -> Expr | None:
    """What π, e, eᵢ, δᵢⱼ and I mean when they are not declared."""
    name, sub, rest = factor.name, factor.sub, replace(factor, sub=None)
    if name == Name("pi") and not sub and not factor.bold:
        return with_scripts(context, PI, factor)
    if name == Name("e") and not sub and not factor.bold and not _has_round(context, factor):
        exponent = context.value(factor.sup) if factor.sup else ONE
        imaginary = Symbol(Name("i"))
        if imaginary in free_symbols(exponent) and arithmetic.has_guesses(context, imaginary):
            presume(context, "gdew does not compute with complex numbers; declare i.", factor)
        return arithmetic.applied(context, "exp", [exponent], factor)
    if name == Name("e") and sub and sub.side and is_index(context, sub):
        if context.guess((name, "basis"), {True: 0.0, False: 0.5}):
            identity = Identity(context.size_at(factor))
            index = read_index(context, sub.side)
            drawn = next((s for s in free_symbols(index) if s in context.scope.random), None)
            if drawn and (last := context.scope.domain(drawn).upper):
                context.unify(identity.size, last.value)
            column = indexed(context, identity, [Whole(), index], factor)
            return with_scripts(context, column, rest)
    if (
        name == Name("delta")
        and sub
        and is_index(context, sub)
        and len(sides := split_indices(sub)) == 2
    ):
        equal = Relation("=", *(read_index(context, side) for side in sides))
        return with_scripts(context, Cases((Branch((equal,), ONE), Branch((), ZERO))), rest)
    if name == Name("I"):
        shape = read_shape(context, sub) if sub else (_size_of_identity(context, factor),)
        return with_scripts(context, Identity(shape[0]) if shape else ONE, rest)
    return None
