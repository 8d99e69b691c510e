"""Quotients and logarithms of exponentials, computed so that no part overflows by itself.

A term is split as mantissa · exp(exponent). A sum takes its largest exponent out, and what is
taken out above and below a line then cancels. However a softmax, a log-sum-exp, a sigmoid or a
ratio of gamma functions is spelled, it ends in the usual stable form.
"""

from functools import lru_cache, partial, reduce
from itertools import permutations
from typing import NamedTuple

from gdew.numeric.form.algebra import (
    Product,
    factors,
    is_indicator,
    is_integer,
    is_same,
    logarithm,
    nonnegative,
    positive,
    separate,
    simplified,
    summands,
)
from gdew.numeric.form.program import Program, parts_of, transformed
from gdew.numeric.form.terms import (
    HALF,
    NAN,
    ONE,
    TINY,
    TWO,
    ZERO,
    Term,
    add,
    bind,
    call,
    entry,
    exp,
    fresh,
    make,
    mul,
    number,
    total,
    where,
)

_PLAIN, _POWER, _EXPONENTIAL = range(3)
_MOST_REPEATS = 4
_SPECIAL = ("gamma", "binomial", "erf", "erfc", "prod", "log_integral")
_MAY_BE_LOG_0 = ("log_weight", "xlogy", "log_binomial")


class Scaled(NamedTuple):
    mantissa: Term
    exponent: list[Term]
    """The terms of the exponent."""


def is_exponential(term: Term) -> bool:
    return _growth(term) > _PLAIN


def as_hyperbolic(term: Term) -> Term:
    """eᶻ ± e⁻ᶻ as 2 cosh z or 2 sinh z, which does not cancel."""
    if term.op != "add" or [part.unsigned.op for part in term.args] != ["exp", "exp"]:
        return term
    first, second = term.args
    if first.op == "neg" or not is_same(first.body, -second.unsigned.body):
        return term
    z = first.body
    if second.op != "neg":
        return TWO * make("cosh", z.unsigned)
    return -TWO * make("sinh", z.body) if z.op == "neg" else TWO * make("sinh", z)


def only_overflows(program: Program) -> bool:
    """Whether `program` divides exponentials, and would be right as written if none left range."""
    parts = list(parts_of(program))
    calls = {part.data[0] for part in parts if part.op == "call"}
    if calls - {"append"} or any(part.op in _SPECIAL for part in parts):
        return False
    may_cancel = any(part.op == "add" and is_exponential(part) for part in parts)
    return not may_cancel and any(part.op == "div" and _normalisers(part) for part in parts)


def with_range_shown(program: Program) -> Program | None:
    """`program`, giving NaN once an exponential, or what is made of some, leaves the range."""
    growing = {p for p in parts_of(program) if is_exponential(p) and not _normalisers(p)}
    # A longer product could leave the range and come back unseen.
    if not all(nonnegative(p) and (p.op != "mul" or len(p.args) == 2) for p in growing):
        return None

    def tested(term: Term) -> Term:
        inner = term.map_parts(tested)
        if term not in growing:
            return inner
        return where(make("and", make(">", inner, TINY), make("<", inner, ONE / TINY)), inner, NAN)

    return transformed(program, tested)


@lru_cache(maxsize=1 << 12)
def _growth(term: Term) -> int:
    """How readily `term` leaves the range of floats."""
    match term.op:
        case "exp" | "gamma" | "sinh" | "cosh" | "erfc":
            return _EXPONENTIAL
        case "binomial" if term.args[1].value is None:
            return _POWER
        case "neg" | "mul" | "div":
            return max(map(_growth, term.args))
        case "sum" if _growth(term.body) == _POWER:
            return _EXPONENTIAL if _has_varying_exponent(term) else _PLAIN
        case "sum":
            varying = any(term.bound[0] in each.free for each in _normalisers(term.body))
            return _PLAIN if varying else _growth(term.body)
        case "add":
            growths = [_growth(part) for part in term.args if not _normalisers(part)]
            return _EXPONENTIAL if _EXPONENTIAL in growths else _PLAIN
        case "where" if term.args[2] is ZERO:
            return _growth(term.args[1])
        case "prod":
            return max(_POWER, _growth(term.body))
        case "sqrt" | "pow":
            exponent = term.args[1].value if term.op == "pow" else HALF.data
            if exponent is None:
                return _PLAIN if term.body is -ONE else max(_POWER, _growth(term.body))
            root_of_det = exponent.denominator > 1 and term.body.is_entry("det")
            return _POWER if root_of_det else _growth(term.body)
    return _POWER if term.is_entry("det") and positive(term) else _PLAIN


def _has_varying_exponent(total: Term) -> bool:
    """Whether a sum is like Σₖ wₖ β^(Lₖ) or Σₖ wₖ^λ, rather than a discounted sum Σₛ β^(t−s) gₛ."""
    above = factors(total.body).above
    if any(factor.op == "binomial" for factor in above):
        return True
    powers = [factor for factor in above if factor.op == "pow" and nonnegative(factor.body)]
    powers = [each for each in powers if all(part.op != "in_units" for part in each.walk())]
    return any(total.bound[0] in f.free and not is_integer(f.args[1]) for f in powers)


def _normalisers(term: Term) -> list[Term]:
    """The factors below the line that could overflow together with those above it."""
    below = [f for f in factors(term).below if _growth(f) == _EXPONENTIAL]
    return [
        f for f in below if any(part.op in ("add", "sum", "cosh", "sinh") for part in _bases(f))
    ]


def _bases(term: Term) -> list[Term]:
    if term.op not in ("pow", "sqrt", "prod"):
        return [term]
    _, above, below = factors(term.body)
    return [base for factor in above + below for base in _bases(factor)]


@lru_cache(maxsize=1 << 12)
def balanced(term: Term) -> Term:
    """`term` with each quotient and logarithm of exponentials in its stable form."""
    if term.op == "log_weight":
        return term
    if term.op == "log":
        if term.body.op == "add" and (z := _less_than_one(term.body)):
            near, far = make("log", -make("expm1", z)), make("log1p", -exp(z))
            return where(make("<", z, -ONE), far, near)
        if is_exponential(term.body) or term.body.is_entry("det"):
            return log_of(term.body, term.op)
        if term.body.op == "abs" and term.body.body.is_entry("det"):
            return entry(call("log_abs_det", map(balanced, term.body.body.body.args)))
    if _may_cancel(term):
        mantissa, exponent = _grouped(*_Splitter().split(term))
        sigmoids, exponent = _sigmoids(exponent)
        tails, exponent = _scaled_tails(exponent)
        centred = [part for part in exponent if centred_index(part)]
        rest = add(*(part for part in exponent if part not in centred))
        growth, mantissa = _exp_beside(rest, mantissa)
        return factors(mul(*map(exp, centred), growth, *sigmoids, *tails, mantissa)).term
    return term.map_parts(balanced)


def _less_than_one(term: Term) -> Term | None:
    """z, if `term` is 1 − eᶻ."""
    others = [-part for part in term.args if part is not ONE]
    is_pair = len(term.args) == 2 and len(others) == 1
    return balanced(others[0].body) if is_pair and others[0].op == "exp" else None


def _may_cancel(term: Term) -> bool:
    """Whether a part of a product or a root can be out of range while the whole is not."""
    if term.op in ("sqrt", "pow"):
        is_root = term.op == "sqrt" or (term.args[1].value or 0) < 1
        return is_root and is_exponential(term.body)
    if term.op not in ("mul", "div"):
        return False
    _, above, below = factors(term)
    growing = [factor for factor in above + below if is_exponential(factor)]
    is_cut_off = any(map(is_indicator, above)) and _EXPONENTIAL in map(_growth, growing)
    return len(growing) > 1 or is_cut_off or bool(_normalisers(term))


def _exp_beside(exponent: Term, mantissa: Term) -> tuple[Term, Term]:
    """exp(exponent), taken together with the factors that may be 0 where it overflows; the rest."""
    product, reals = factors(mantissa), [v for v in exponent.variables if v.kind != "integer"]
    weights = [
        factor
        for factor in product.above
        if factor.variables and not positive(factor) and set(factor.free) <= set(exponent.free)
        if is_indicator(factor) or factor.variables.isdisjoint(reals)
    ]
    if not weights or nonnegative(-exponent):
        return exp(exponent), mantissa
    return make("times_exp", mul(*weights), exponent), product.without(*weights)


def log_of(term: Term, function: str = "log_weight") -> Term:
    """The logarithm of `term`, without computing `term` itself."""
    mantissa, exponent = _grouped(*_Splitter().split(term, vital=True, logged=True))
    if function == "log" and mantissa is not ONE:
        flipped = mantissa.op == "div" and mantissa.body is ONE
        rest = -make("log", mantissa.args[1]) if flipped else make("log", mantissa)
        return add(*exponent, rest)
    return add(*exponent, logarithm(mantissa))


def centred_index(term: Term) -> Term | None:
    """The index i, if `term` is zᵢ − max z."""
    if term.op != "add" or len(term.args) != 2 or (-term.args[1]).op != "largest":
        return None
    value, peak = term.args[0], -term.args[1]
    return next((i for i in value.free if i.size is peak.shape[0] and peak.at(i) is value), None)


class _Splitter:
    def __init__(self) -> None:
        self.weights: set[Term] = set()
        """Factors that a sum below the line moved to its exponent, as those above then do."""
        self.depth = 0
        """How many sums enclose the term that is being split."""

    def split(self, term: Term, *, vital: bool = False, logged: bool = False) -> Scaled:
        """A `vital` term cannot be zero. A `logged` one cannot be negative either."""
        if term.is_entry("det") and (logged or positive(term)):
            return Scaled(ONE, [entry(call("log_det", map(balanced, term.body.args)))])
        if not is_exponential(term):
            return Scaled(balanced(term), [])
        argument = term.body
        match term.op:
            case "exp":
                return Scaled(ONE, summands(balanced(argument)))
            case "gamma":
                sign = ONE if nonnegative(argument) else make("gammasgn", balanced(argument))
                return Scaled(sign, [make("gammaln", balanced(argument))])
            case "binomial":
                n, k = map(balanced, term.args)
                return Scaled(make("sign", make("binomial", n, k)), [make("log_binomial", n, k)])
            case "erfc":
                return Scaled(TWO, [make("log_tail", balanced(argument))])
            case "sinh" | "cosh":
                other = exp(-argument)
                pair = exp(argument) + (other if term.op == "cosh" else -other)
                return self.split(HALF * pair, vital=vital)
            case "where":
                return self.split(_masked(term), vital=vital)
            case "prod":
                sign, size = _sign_and_size(argument)
                signs = sign if sign is ONE else bind("prod", term.bound, sign)
                return Scaled(signs, [bind("sum", term.bound, log_of(size))])
            case "sqrt" | "pow":
                return self._power(term, vital)
            case "add":
                return self._addition(summands(term), vital)
            case "sum":
                return self._sum(term, vital)
        negative, above, below = factors(term)
        lower = [self.split(factor, vital=True) for factor in below]
        upper = [self.split(factor, vital=vital) for factor in above]
        mantissas = ([part.mantissa for part in side] for side in (upper, lower))
        exponent = [each for part in upper for each in part.exponent]
        exponent += [-each for part in lower for each in part.exponent]
        return Scaled(factors(Product(negative, *mantissas).term).term, _paired(exponent))

    def _power(self, term: Term, vital: bool) -> Scaled:
        degree = balanced(term.args[1]) if term.op == "pow" else HALF
        value = degree.value
        if value is None:
            sign, size = _sign_and_size(term.body)
            if positive(size) or positive(degree):
                return Scaled(sign**degree, [degree * log_of(size)])
            return Scaled(sign**degree, [make("xlogy", degree, balanced(size))])  # 0⁰ is 1.
        mantissa, exponent = self.split(term.body, vital=vital, logged=value.denominator > 1)
        if value.denominator == 1 and value <= _MOST_REPEATS:
            return Scaled(mantissa**degree, exponent * int(value))
        return Scaled(mantissa**degree, [degree * part for part in exponent])

    def _addition(self, terms: list[Term], vital: bool) -> Scaled:
        parts = [self.split(term) for term in terms]
        mantissas = [part.mantissa for part in parts]
        exponents = [add(*part.exponent) for part in parts]
        pairs = list(zip(mantissas, exponents, strict=True))
        if len(parts) == 2 and not self.depth and all(map(nonnegative, mantissas)):
            if vital or any(map(positive, mantissas)):
                return Scaled(ONE, [make("logaddexp", *(e + logarithm(m) for m, e in pairs))])
        if len(parts) == 2 and mantissas[0] in (mantissas[1], -mantissas[1]):
            rest, peak = _two_exponentials(*exponents, added=mantissas[0] is mantissas[1])
            return Scaled(mantissas[0] * rest, [peak])
        peak = reduce(partial(make, "max"), dict.fromkeys(exponents[1:]), exponents[0])
        return Scaled(add(*(m * exp(e - peak) for m, e in pairs)), [peak])

    def _sum(self, term: Term, vital: bool) -> Scaled:
        index = fresh(term.shape[0])
        body = term.at(index)
        product = factors(_masked(body) if body.op == "where" else body)
        weights = [f for f in product.above if index in f.free and self._is_weight(f, vital)]
        self.weights.update(weight.closed for weight in weights)
        self.depth += 1
        mantissa, exponent = self.split(product.without(*weights))
        self.depth -= 1
        exponent = [each for part in exponent for each in _apart(part, index)]
        varying = [logarithm(balanced(weight)) for weight in weights]
        varying += [part for part in exponent if index in part.free]
        fixed = [part for part in exponent if index not in part.free]
        level = add(*varying)
        if not varying or (level.op == "read" and level.data.form == "centred"):
            return Scaled(total(index, exp(level) * mantissa), fixed)
        peak = bind("largest", [index], level)
        if not (vital or weights) and any(part.op in _MAY_BE_LOG_0 for part in level.walk()):
            peak = make("max", peak, number(-(10**30)))  # Every term may be 0.
        return Scaled(total(index, exp(level - peak) * mantissa), [*fixed, peak])

    def _is_weight(self, factor: Term, vital: bool) -> bool:
        """Whether a factor goes to the exponent, lest the largest be one whose weight is zero."""
        if is_exponential(factor) or not nonnegative(factor):
            return False
        return vital or factor.closed in self.weights


def _sign_and_size(term: Term) -> tuple[Term, Term]:
    if nonnegative(term):
        return ONE, term
    if not is_exponential(term):
        return make("copysign", ONE, balanced(term)), make("abs", term)
    mantissa, exponent = _Splitter().split(term)
    return make("copysign", ONE, mantissa), make("abs", mantissa) * exp(add(*exponent))


def _apart(term: Term, index: Term) -> list[Term]:
    """η(Lₖ − Lⱼ) as two terms, so that the second can leave a sum over k."""
    scale, varying = separate(term, index)
    parts = summands(varying)
    if any(part.free and index not in part.free for part in parts):
        return [scale * part for part in parts]
    return [term]


def _two_exponentials(a: Term, b: Term, *, added: bool) -> tuple[Term, Term]:
    """(m, p) with eᵃ ± eᵇ = m eᵖ, where m stays accurate as a nears b."""
    if is_same(a, -b):
        peak = make("abs", a.unsigned)
        gap, distance = a, TWO * peak
    else:
        peak, gap = make("max", a, b), a - b
        distance = make("abs", gap)
    fall = make("expm1", -distance)
    if added:
        return TWO + fall, peak
    signed = make("copysign", fall, gap.unsigned)
    return -signed if gap.op == "neg" else signed, peak


def _masked(term: Term) -> Term:
    return where(term.body, ONE, ZERO) * term.args[1] if term.args[2] is ZERO else term


def _paired(exponent: list[Term]) -> list[Term]:
    """Opposite terms cancel, and log Γ(a + k) − log Γ(a), which nearly does, becomes one term."""
    parts: list[Term] = []
    for part in exponent:
        rest = _without(parts, [-part])
        parts = [*parts, part] if rest is None else rest
    for top, bottom in permutations(parts, 2):
        if top.op == (-bottom).op == "gammaln":
            ends = top.body, (-bottom).body
            gap = simplified(ends[0], -ends[1])
            if gap.variables < add(*ends).variables:
                rest = _without(parts, [top, bottom]) or []
                return _paired([make("log_gamma_ratio", *ends, gap), *rest])
    return parts


def _without(parts: list[Term], removed: list[Term]) -> list[Term] | None:
    """`parts` less those in `removed`, if it has them all."""
    rest = list(parts)
    for part in removed:
        if not (same := next((other for other in rest if is_same(other, part)), None)):
            return None
        rest.remove(same)
    return rest


def _grouped(mantissa: Term, exponent: list[Term]) -> Scaled:
    """Subtract each maximum from the very terms that it is the maximum of, which is exact."""
    for peak in [-part for part in exponent if (-part).op == "largest"]:
        product = factors(mantissa)
        for index in add(mantissa, *exponent).free:
            level = peak.at(index) if index.size is peak.shape[0] else ZERO
            weights = [factor for factor in product.above if logarithm(factor) in summands(level)]
            rest = _without([*exponent, *map(logarithm, weights)], [*summands(level), -peak])
            if level is not ZERO and rest is not None:
                mantissa, exponent = product.without(*weights), [level - peak, *rest]
                break
    return Scaled(mantissa, exponent)


def _sigmoids(exponent: list[Term]) -> tuple[list[Term], list[Term]]:
    """Take each eᵃ/(eᵃ + eᵇ) out of an exponential, as a sigmoid."""
    found, whole = [], exponent
    for pair in [-part for part in exponent if (-part).op == "logaddexp"]:
        for own, other in sorted((pair.args, pair.args[::-1]), key=lambda ends: ends[0] is ZERO):
            rest = _without(exponent, [*summands(own), -pair])
            if rest is not None:
                gap = own - other
                found.append(make("expit", simplified(gap) if -own is other else gap))
                exponent = rest
                break
    # What is left must not overflow where a sigmoid underflows, as in eᶻ/(1 + eʳ).
    bounded = all(centred_index(part) or nonnegative(-part) for part in exponent)
    return (found, exponent) if bounded else ([], whole)


def _scaled_tails(exponent: list[Term]) -> tuple[list[Term], list[Term]]:
    """Take each e^(z²) erfc z out of an exponential, as in a density over its tail."""
    tails = [part for part in exponent if part.unsigned.op == "log_tail"]
    found, rest = [], [part for part in exponent if part not in tails]
    for tail in tails:
        sign, z = number(-1 if tail.op == "neg" else 1), tail.unsigned.body
        found.append((make("erfcx", z) / TWO) ** sign)
        rest.append(-(sign * z**TWO))
    # The second pass multiplies out the roots that the first one squared.
    if tails and not (left := simplified(simplified(*rest))).variables:
        return found, summands(left)
    return [], exponent


def quotient_by_total(value: Term) -> Term | None:
    """The array u, if the vector `value` is u/Σu."""
    if len(value.bound) != 1:
        return None
    negative, above, below = factors(value.body)
    for factor in below:
        if factor.op == "sum" and factor.shape == value.shape and not factor.free:
            rest = Product(negative, above, _without(below, [factor]) or []).term
            if is_same(factor.at(*value.bound), rest):
                return bind("array", value.bound, rest)
    return None
