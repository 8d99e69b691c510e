"""Expectations as notes write them, where nothing need be declared to be random.

A mean under a named law, 𝔼_{z ∼ q}, is an integral against its density. Any other is an
`Expectation`, and what is random in it is settled once all the formulas have been read.
"""

from collections.abc import Sequence
from dataclasses import replace

from gdew.notation.expression import Expr, Member, Mul, Property, Symbol
from gdew.notation.names import GREEK, Name
from gdew.notation.reader import priors
from gdew.notation.reader.atoms import spelling_of
from gdew.notation.reader.calls import function_spelling, known_function
from gdew.notation.reader.context import Context, Cursor
from gdew.notation.reader.densities import density_of, over_all, variables_of
from gdew.notation.reader.expectations import goes_on, moment, probability, take_operand
from gdew.notation.reader.probability import drawn_index, is_normal, read_moment
from gdew.notation.reader.reductions import take_terms_using
from gdew.notation.reader.scripts import with_scripts
from gdew.notation.reader.symbols import plain_symbol
from gdew.notation.reader.syntax import (
    Chain,
    Factor,
    Items,
    Side,
    SignedTerm,
    factors_in,
    mentions,
    renamed,
    side_of,
)
from gdew.notation.traversal import free_symbols

HISTORY = Name("F", script=True, variant="history")
"""What an 𝔼ₜ or an 𝔼[· | ℱₜ] is conditioned on. Each spelling has a number of its own."""


def is_mean(context: Context, factor: Factor, following: Factor | None) -> bool:
    """Whether this is 𝔼, Var or Cov. A plain E(w) is more often an error function."""
    if factor.text not in ("E", "Var", "Cov") or following is None:
        return False
    if factor.kind == "WORD":
        return True
    if context.known(factor.name) or factor.name != Name(factor.text):
        return False
    if (inside := following.fenced()) and factor.text == "E" and not _is_draw(factor.sub):
        random = {symbol.name for symbol in (*context.scope.random, *context.scope.laws)}
        letters = {part.name for part in inside.all_factors}
        return not letters.isdisjoint({*random, *map(Name, "XYZ")})
    return following.fenced("([{") is not None or _is_draw(factor.sub)


def _is_draw(label: Items | None) -> bool:
    return label is not None and any(chain.signs == ("∼",) for chain in label.chains)


def has_known_law(context: Context, operator: Factor) -> bool:
    """Whether its subscript names a probability vector, a normal law or a defined density."""
    if not operator.sub:
        return False
    sides = operator.sub.chains[0].sides
    first = sides[-1].terms[0].factors[0]
    if drawn_index(context, operator) or (sides[1:] and is_normal(sides[1])):
        return True
    function = first.kind == "LETTER" and known_function(context, function_spelling(context, first))
    is_defined = any(each.function == function for each in context.scope.functions)
    return is_defined and not first.name.is_density


def read_mean(context: Context, cursor: Cursor) -> Expr:
    operator = cursor.factors.popleft()
    inside, brackets = _operand(context, operator, cursor)
    bar = inside.separators.index("|") + 1 if "|" in inside.separators else len(inside.chains)
    operands = Items(inside.chains[:bar])
    draws = _draws(context, operator.sub, operands) if operator.text == "E" else []
    if draws and not inside.chains[bar:] and len(operands.chains) == 1:
        value = _integrated(context, draws, operands)
    else:
        given = (*_label(context, operator), *_conditions(context, inside.chains[bar:]))
        arguments = context.values(operands)
        used = {symbol for argument in arguments for symbol in free_symbols(argument)}
        if used & context.scope.laws.keys() and not given:
            value = read_moment(
                context, operator.text, replace(operator, sub=None), arguments, brackets
            )
        else:
            value = moment(context, operator, arguments, given)
    if operator.sup_text[:1].isdigit():
        value = with_scripts(context, value, replace(operator, sub=None))
    return with_scripts(context, value, brackets)


def is_probability(factor: Factor, following: Factor | None) -> bool:
    inside = following.fenced("([{") if following else None
    is_plain = factor.name == Name("P") and inside is not None and bool(inside.chains[0].signs)
    if factor.name == Name("P") and inside and inside.factors[1:]:
        is_plain |= any(_is_word(part) for part in inside.factors)  # As in P(choose i).
    return factor.is_word("Pr") or (inside is not None and (is_plain or factor.text == "Pr"))


def _is_word(factor: Factor) -> bool:
    is_long = (
        factor.kind == "LETTER" and len(factor.text) > 1 and factor.text not in (*GREEK, "ell")
    )
    return is_long or factor.kind == "TEXT"


def read_probability(context: Context, cursor: Cursor) -> Expr:
    """Of inequalities. Two real numbers are never drawn equal, so an equation needs integers."""
    operator, inside = cursor.factors[0], cursor.second and cursor.second.fenced("([{")
    if not inside:
        raise context.error(r"write a probability as \Pr(z \ge a).", operator)
    bar = inside.separators.index("|") + 1 if "|" in inside.separators else len(inside.chains)
    for chain in inside.chains[:bar]:
        subject = chain.sides[0].only
        drawn = context.known(subject.name, family=bool(subject.sub)) if subject else None
        is_index = drawn and drawn in context.scope.random and context.scope.domain(drawn).integer
        is_index = is_index and drawn not in context.ranges  # Σᵢ Pr(i = i) means two things by i.
        if not chain.signs or not (is_index or set(chain.signs) <= {*"<≤>≥"}):
            raise context.error("gdew does not know this probability.", operator)
    given = (*_label(context, operator), *_conditions(context, inside.chains[bar:]))
    return probability(context, inside.chains[:bar], given, cursor.take(2)[1])


def _operand(context: Context, operator: Factor, cursor: Cursor) -> tuple[Items, Factor]:
    """What is averaged, and the factor whose scripts then apply to the mean."""
    first, following = cursor.factors[0], cursor.second
    inside = first.fenced("([{")
    is_continued = first.text == "(" and following is not None and following.fenced() is not None
    if (
        inside
        and not (is_continued and inside.side)
        and not goes_on(context, operator, cursor, inside)
    ):
        return inside, cursor.factors.popleft()
    own = SignedTerm(tuple(take_operand(cursor)))
    later = [] if cursor.factors else take_terms_using(cursor, [], own)
    return Items((Chain((Side((own, *later)),)),)), replace(operator, sub=None, sup=None)


def _draws(
    context: Context, label: Items | None, operands: Items
) -> list[tuple[list[Symbol], Side]]:
    """The variables and the law of each z ∼ q in the label; none unless the operand shows them."""
    if label is None or set(label.separators) - {","}:
        return []
    draws, waiting = [], []
    for chain in label.chains:
        subject = chain.sides[0]
        listed = subject.only.fenced() if subject.only else None
        waiting += [each.only for each in listed.chains] if listed else [subject.only]
        if chain.signs == ("∼",):
            draws.append((waiting, chain.sides[1]))
            waiting = []
    if not draws and label.side and (variables := variables_of(context, label.side)):
        return [(variables, label.side)]
    if not draws and (first := waiting[0]) and first.kind == "LETTER":
        law = renamed(replace(first, sub=None, sup=None, primes=0), letter="p", accent="")
        draws, waiting = [(waiting, side_of([law]))], []
    if waiting or not all(_is_shown(each, operands) for letters, _ in draws for each in letters):
        return []
    return [([plain_symbol(context, f) for f in letters if f], law) for letters, law in draws]


def _is_shown(letter: Factor | None, operands: Items) -> bool:
    """Whether this is a plain variable that the operand takes as a value, and not as an index."""
    if letter is None or letter.kind != "LETTER" or letter.sub or letter.sup:
        return False
    scripts = (script for f in operands.all_factors for script in (f.sub, f.sup) if script)
    is_index = letter.name.letter in priors.INDEX_LETTERS - {"s"}
    is_below = any(mentions(script, letter.name) for script in scripts if not _is_draw(script))
    return mentions(operands, letter.name) and not is_index and not is_below


def _integrated(
    context: Context, draws: Sequence[tuple[list[Symbol], Side]], operand: Items
) -> Expr:
    variables = [variable for own, _ in draws for variable in own]
    with context.bindings(variables):
        densities = [density_of(context, law, own) for own, law in draws]
        return over_all(variables, Mul((*densities, context.value(operand))))


def _label(context: Context, operator: Factor) -> list[Expr]:
    """What a script conditions on. One that names an index, as 𝔼ᵢ does, makes that random."""
    scripts = [operator.sub, None if operator.sup_text[:1].isdigit() else operator.sup]
    first = operator.sub.chains[0].sides[0].only if operator.sub else None
    if first and first.name.letter in priors.COORDINATES and first.name not in context.bound:
        if isinstance(index := context.side(side_of([first])), Symbol | Member):
            context.suppose(Property("random", index))
    spelled = [spelling_of(script) for script in scripts if script]
    return [_history(spelled)] if spelled else []


def _conditions(context: Context, chains: Sequence[Chain]) -> list[Expr]:
    if not chains:
        return []
    parts = [part for chain in chains for part in factors_in(chain)]
    if any(chain.signs for chain in chains):
        # An event is a history of its own, unless it varies within the formula.
        if any(part.name in context.bound for part in parts):
            raise context.error("gdew conditions on random quantities, not on events.", chains[0])
        return [_history([spelling_of(Items(tuple(chains)))])]
    if any(part.is_word("dots") or part.name.script or ":" in _separators(part) for part in parts):
        return [_history([spelling_of(Items(tuple(chains)))])]
    return context.values(Items(tuple(chains)))


def _separators(factor: Factor) -> tuple[str, ...]:
    return factor.sub.separators if factor.sub else ()


def _history(spelled: Sequence[int]) -> Symbol:
    return Symbol(HISTORY._replace(below=str(sum(spelled) % 10_000)))
