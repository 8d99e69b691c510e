r"""Habits of plain text and of code, such as 1e-8, x^-1 and sqrt(x), respelled as LaTeX.

TeX would set each of them as something that nobody means: 1·e − 8, x⁻·1, s·q·r·t·x.
"""

import re
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from gdew.errors import AmbiguityError, NotationError, Place
from gdew.notation.names import GREEK
from gdew.notation.reader import vocabulary as words

MAX_EXPONENT = 400


class Piece(NamedTuple):
    """One of TeX's tokens, with its place in the formula."""

    text: str
    start: int
    end: int


Match = re.Match[str]
Respelling = Callable[[Match], str | None]
"""The pieces that a match stands for, with spaces between them; None leaves it as it is."""

_HABITS: list[tuple[re.Pattern[str], Respelling]] = []

_NUMBER = r"[0-9]*\.?[0-9]+"
_LONG_NUMBER = r"(?P<number>[0-9]*\.[0-9]+|[0-9]{2,})(?![0-9^])"
_GAP = r"(?:\\[,;: ]|\\thinspace|\{,\}|,\\!|[ ~_'\u00a0\u2009\u202f]) ?"
_LETTER = r"(?:[A-Za-zα-ω]|\\[A-Za-z]+(?![A-Za-z]))"
_E = r"(?:[eE]|\\(?:mathrm|text|texttt|textrm)\{[eE]\}?)"
_BIG_OPERATOR = r"\\(int|sum|prod|log)(\\limits)?(_(\{[^{}]*\}|\S))?"
_INDEX_PAIRS = ("ij", "ji", "ik", "ki", "jk", "kj")
_SHORT_FUNCTIONS = "sinh|cosh|tanh|sin|cos|tan|exp|log|ln|sqrt|det|tr(?=[A-Z])"
_ABBREVIATIONS = ("lg", "tg", "lr", "wd", "avg", "std", "mse", "init")
_CALLED_WORD = "[a-z]{2,}[^fghpq]|[A-Z]{3,}|[A-Z][a-z]{2,}|Re|Im|Ei|Si|[cst]h|ctg|sd|ld|lb"
_BRACKETED = {
    "abs": (r"\lvert", r"\rvert"),
    "norm": (r"\lVert", r"\rVert"),
    "floor": (r"\lfloor", r"\rfloor"),
    "ceil": (r"\lceil", r"\rceil"),
    "sqrt": (r"\sqrt {", "}"),
}
_REBRACKETED = re.compile(
    r"(?:(?P<script>[\^_]|\*\*)\s*|(?:\\(?:operatorname|mathrm|text)\{)?"
    rf"(?P<word>(?i:{'|'.join(_BRACKETED)}))\}}?\s*(?:\\left)?)"
    r"(?P<opener>\(|(?<=[a-z])\[(?!\w\]\{))"
)


class _WordError(AmbiguityError):
    """Letters that may be a name or a product."""


def respell(formula: str, pieces: deque[Piece], *, words_are_names: bool) -> None:
    """If the pieces begin with such a habit, replace it."""
    first = pieces[0]
    if formula[first.start : first.end] != first.text:
        return
    if opening := _REBRACKETED.match(formula, first.start, pieces[-1].end):
        _rebracket(opening, pieces)
        return
    for pattern, respelling in _HABITS:
        match = pattern.match(formula, first.start)
        if match is None or match.end() > pieces[-1].end:
            continue
        try:
            spelled = respelling(match)
        except _WordError:
            if not words_are_names:
                raise
            spelled = rf"\mathrm {{ {match[0]} }}"
        if spelled:
            _replace(match, spelled, pieces)
            return


def _replace(match: Match, spelled: str, pieces: deque[Piece]) -> None:
    while pieces and pieces[0].start < match.end():
        pieces.popleft()
    pieces.extendleft(Piece(text, *match.span()) for text in reversed(spelled.split()))


def _rebracket(opening: Match, pieces: deque[Piece]) -> None:
    """x^(n+1) and abs(x), whose round brackets stand for others."""
    word, script = (opening["word"] or "").lower(), (opening["script"] or "").replace("**", "^")
    opener, closer = _BRACKETED.get(word, (f"{script} {{", "}"))
    own = "()" if opening["opener"] == "(" else "[]"
    depth = 0
    for at, piece in enumerate(pieces):
        depth += (piece.text == own[0]) - (piece.text == own[1])
        if piece.text == own[1] and not depth:
            pieces[at] = piece._replace(text=closer)
            if pieces[at - 1].text == r"\right":
                del pieces[at - 1]
            _replace(opening, opener, pieces)
            return


def _place(match: Match) -> Place:
    return Place(match.string, *match.span())


def _ambiguous(match: Match, *readings: str) -> AmbiguityError:
    return AmbiguityError.between(readings, _place(match))


def _before(match: Match) -> str:
    return match.string[: match.start()].rstrip()


def _after(match: Match) -> str:
    return match.string[match.end() :]


def _habit(*patterns: str) -> Callable[[Respelling], Respelling]:
    """Register a respelling. The first that matches and gives pieces is taken."""

    def register(respelling: Respelling) -> Respelling:
        _HABITS.extend((re.compile(pattern), respelling) for pattern in patterns)
        return respelling

    return register


def _always(pattern: str, template: str) -> None:
    _habit(pattern)(lambda match: match.expand(template))


def _never(pattern: str, reason: str) -> None:
    @_habit(pattern)
    def refuse(match: Match) -> None:
        raise AmbiguityError(reason, _place(match))


def _either(pattern: str, *templates: str) -> None:
    @_habit(pattern)
    def refuse(match: Match) -> None:
        raise _ambiguous(match, *map(match.expand, templates))


# Numbers


@_habit(
    rf"(?P<mantissa>[0-9]+\.?[0-9]*|\.[0-9]+){_E}"
    r"(?P<exponent>\{[-−+]?[0-9]+\}|(?:\{[-−+]\}|[-−+]\}?)?[0-9]+(?![0-9^]|\.[0-9]))"
)
def _scientific(match: Match) -> str:
    mantissa = match["mantissa"].removesuffix(".")
    exponent = re.sub("[{}]", "", match["exponent"]).replace("−", "-")
    if len(exponent) > 9 or abs(int(exponent)) > MAX_EXPONENT:
        raise NotationError(f"a number's exponent may be at most {MAX_EXPONENT}.", _place(match))
    has_euler = re.search(r"\be\b|\\exp", f"{_before(match)} {_after(match)}")
    if exponent in ("-1", "+1") and mantissa.isdigit() and mantissa != "1" and has_euler:
        raise _ambiguous(match, rf"{mantissa} \cdot 10^{{{exponent}}}", f"{mantissa} e {exponent}")
    return f"{mantissa}e{exponent}"


@_habit(
    rf"[1-9][0-9]{{0,2}}(?:{_GAP}[0-9]{{3}})+(?![0-9])(?:\.[0-9]+)?",
    rf"[0-9]*\.[0-9]{{3}}(?:{_GAP}[0-9]{{1,3}})+(?![0-9^])",
)
def _grouped(match: Match) -> str:
    return re.sub("[^0-9.]", "", match[0])


@_habit(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?")
def _with_commas(match: Match) -> str | None:
    """1,000 is a number, but [1,100] is an interval."""
    before, digits = _before(match), match[0].replace(",", "")
    if ",0" in match[0]:
        return digits
    if re.search(r"([(\[{]|[0-9],)$", before) and re.match(
        r"\s*(\\right|\\?[])},])", _after(match)
    ):
        return None
    if re.search(r"(max|min)\W*[({]$", before) and "," not in _after(match):
        return None
    if sum(map(before.count, "([")) > sum(map(before.count, ")]")):
        raise _ambiguous(match, digits, match[0].replace(",", ", "))
    return digits


@_habit(r"[(\[][0-9.]+[)\]](?=[\s.,]*$)")
def _equation_number(match: Match) -> str | None:
    before = match.string[: match.start()]
    if before.rstrip().endswith("quad"):
        return r"\,"
    if re.search(r"((?<![A-Za-z\\])[A-Za-z]|[0-9)}])\s+$", before):
        raise _ambiguous(match, "nothing, if it numbers the equation", rf"\cdot {match[0][1:-1]}")
    return None


@_habit(r"\\q?quad(?=\s*[A-Za-z0-9(])(?!\s*\([0-9.]+\))")
def _wide_space(match: Match) -> None:
    if re.search(r"(?<![_A-Za-z\\])[A-Za-z]$|[0-9)]$", _before(match)):
        raise AmbiguityError("so wide a space parts two formulas; give just one.", _place(match))


_always(r"\\text(?:tt|rm)?\{([0-9]*\.?[0-9]+[eE][-+]?[0-9]{1,2})\}", r"\1")
_always(r"([0-9]+)\{,\}([0-9]+)", r"\1.\2")
_either(r"([0-9]+)·([0-9]+)(?![0-9^⁰¹²³⁴-⁹⁻])", r"\1.\2", r"\1 \\times \2")
_always(r"([0-9]+)\.(?=\s*[-+*/)])", r"\1")
_always(rf"({_NUMBER})(?:\\,| )?\\%", r"\1e-2")
_either(r"([0-9]*\.[0-9]*|1)[dD]([-+]?[0-9]+)", r"\1e\2", r"\1 d \2")
_either(r"([0-9]*\.[0-9]+)f(?=\s*([-+*/)]|$))", r"\1", r"\1 f")
_either(rf"1{_E}\^(?:\{{(-?[0-9]+)\}}|(-?[0-9]+))", r"10^{\1\2}", r"e^{\1\2}")
_either(r"1(?:\s|\\,)*e\s*-\s*([0-9]+)", r"10^{-\1}", r"e - \1")
_either(rf"({_NUMBER})\s*x\s*10(?=\^)", r"\1 \\times 10", r"\1 x \\cdot 10")


# Scripts and arguments without braces

_always(rf"\*\*\s*(-?)({_NUMBER}|{_LETTER})", r"^ { \1 \2 }")
_always(r"(?<=[\w)])⊤", r"^ { \\top }")
_either(r"([abuvwxyAXWθβ)])T(?=[a-zAXW(])", r"\1^\\top", r"\1 T")
_either(r"\^1(/[0-9]+)", r"^{1\1}", r"^{1} \1")
_either(r"√([0-9]+|[^\W\d])([^\W\d])", r"√(\1\2)", r"√(\1) \2")
_never(r"(?:√|\\sqrt\s*)(?:1|\w²)\s*[-−+]", "put brackets round what is under this root.")
_never(
    rf"\^\s*[-−](?=[({{]| [0-9]|\\[dt]?frac|\\sqrt)|\^\+[0-9]|\^-?{_NUMBER}[eE]-?[0-9]",
    "put braces round this exponent, as in x^{-(a + 1)}.",
)


@_habit(rf"(?P<sign>[\^_√]|\\sqrt)\s*{_LONG_NUMBER}")
def _long_argument(match: Match) -> str:
    r"""x^10 and \sqrt25, of which TeX would take one digit. In \int_0^12x that may be meant."""
    sign, number = match["sign"], match["number"]
    is_limit = re.search(rf"{_BIG_OPERATOR}$", _before(match))
    following = re.match(r"[A-Za-z(]|\\[A-Za-z]+", _after(match))
    is_coefficient = following and (following[0] in words.LETTERS or len(following[0]) == 1)
    if (is_limit or is_coefficient) and re.match("[0-9][1-9]", number):
        raise _ambiguous(match, f"{sign}{{{number}}}", rf"{sign}{{{number[0]}}} \, {number[1:]}")
    return f"{sign} {{ {number} }}"


@_habit(rf"\\[dt]?frac\s*(?P<top>[0-9]|\{{[0-9]+\}})\s*(?!\.){_LONG_NUMBER}")
def _long_denominator(match: Match) -> str:
    r"""\frac110 and \frac1 25."""
    top, number = match["top"].strip("{}"), match["number"]
    if number[1] not in "0.":
        split = rf"\frac{{{top}}}{{{number[0]}}} \cdot {number[1:]}"
        raise _ambiguous(match, rf"\frac{{{top}}}{{{number}}}", split)
    return rf"\frac {{ {top} }} {{ {number} }}"


def _is_after_constant(match: Match) -> bool:
    """Whether the base of this script is e or a number, which takes no label."""
    return bool(re.search(r"(?<![A-Za-z_^])(e\}?|[0-9]+)$", _before(match)))


@_habit(rf"\^\s*[-−]({_NUMBER}|[A-Za-zα-ω]|\\(?:top|{'|'.join(GREEK)})(?![a-z]))")
def _negative_exponent(match: Match) -> str:
    """x^-1 and e^-x. With a space, as in x^- y, the sign is a label."""
    exponent, after = match[1], _after(match)
    more = re.match(r"/[0-9]+", after)
    if _is_after_constant(match):
        after = after.removeprefix(" ") if exponent[0] == "\\" else after
        more = more or re.match(r"[A-Za-z0-9(/^_]\S*|\\(?!right|cdot|times)[A-Za-z]+", after)
    if more:
        raise _ambiguous(match, f"^{{-{exponent} {more[0]}}}", f"^{{-{exponent}}} {more[0]}")
    is_letter = not exponent[-1].isdigit() and exponent not in ("T", r"\top")
    if is_letter and not _is_after_constant(match) and not _before(match).endswith(")"):
        raise _ambiguous(match, f"^{{-{exponent}}}", f"^{{-}} {exponent}")
    return f"^ {{ - {exponent} }}"


@_habit(
    rf"\^([0-9]|{_LETTER})((?![de]){_LETTER})",
    r"\^(\\[a-z]+)( (?![de])[A-Za-z])",
    r"\^([fgh])(\([^()]*\))",
)
def _running_exponent(match: Match) -> None:
    r"""e^2x, e^\alpha x and e^f(x)."""
    first, more = match.groups()
    is_exponential = re.search(r"(?<![A-Za-z_^])e$", _before(match))
    if is_exponential and (more[0] != "\\" or more in words.LETTERS):
        raise _ambiguous(match, f"^{{{first}{more}}}", f"^{{{first}}} {more}")


@_habit(r"([_^])([dijkmnNtT])([-−+][12])(?![0-9./^])")
def _stepped_script(match: Match) -> None:
    """x_t+1, whose sign is set more tightly than the others or than a factor after it."""
    is_tighter = re.search(r" [-−+=] ", match.string) or re.match(r"\s+[\w(]", _after(match))
    if is_tighter or re.search(rf"{_BIG_OPERATOR}$", _before(match)):
        raise _ambiguous(match, match.expand(r"\1{\2\3}"), match.expand(r"\1{\2} \3"))


@_habit(r"(?P<sign>[_^])(?P<brace>\{)?(?P<letters>[A-Za-z]{2,})(?(brace)\}|(?![A-Za-z_]))")
def _label(match: Match) -> str | None:
    """A_ij, w_old and x^{new}."""
    sign, letters = match["sign"], match["letters"]
    is_diagonal = letters in ("ii", "jj", "kk") and _before(match)[-1:].isupper()
    if sign == "_" and (letters in _INDEX_PAIRS or is_diagonal):
        return f"_ {{ {' '.join(letters)} }}"
    if letters in GREEK and len(letters) > 2:
        return rf"{sign} {{ \{letters} }}"
    if _is_after_constant(match) or not (_is_word(letters) or letters in ("max", "min")):
        return None
    return rf"{sign} {{ \mathrm {{ {letters} }} }}"


# Functions and words

_always(r"\\(sin|cos|tan)\^\{-1\}", r"\\arc\1")
_always(r"\\(sinh|tanh)\^\{-1\}", r"\\ar\1")
_always(r"\\?log(2|10)(?=\s*(?:\\left)?\()", r"\\log _ { \1 }")
_always(r"(?:np|numpy|math|torch|jnp)\.(?=[a-z])", r"\\,")
_always(r"\.\*", r"\\odot")
_always(r"\./", "/")
_always("⁄", "/")
_always("∛", r"\\sqrt [ 3 ]")
_always("∜", r"\\sqrt [ 4 ]")
_always(r"(?<= )!=|!=(?=\s*0(?![0-9.!]))", r"\\ne")
_never("log1p", r"write this as \log(1 + x).")
_never("expm1", "write this as e^x - 1.")


def _is_word(letters: str) -> bool:
    """Whether letters side by side can be pronounced, as loss can and abx cannot."""
    for run in re.findall("[A-Za-z][a-z]*", letters):
        has_syllable = re.fullmatch("(?=...)([eoi]|[A-Za-z]+[aeiou])[a-z]*", run)
        is_indices_or_differentials = re.fullmatch("[ijklmnt]+|(d[a-z])+", run)
        if run in _ABBREVIATIONS or (has_syllable and not is_indices_or_differentials):
            return True
    return False


@_habit(r"(?<![A-Za-z])[A-Za-z]{2,}")
def _letters(match: Match) -> str | None:
    """A function or a Greek letter without its backslash, or a word that is neither."""
    letters, after = match[0], _after(match)
    if letters in ("mu", "nu", "xi", "Pi", "PI"):
        # Who writes products with a star does not also write them side by side.
        if "\\" not in match.string and re.search(r"[\w)] *\* *[\w(]", match.string):
            return rf"\{letters.lower()}"
        raise _ambiguous(match, rf"\{letters.lower()}", " ".join(letters))
    is_operator = letters in ("sum", "prod", "nabla") and after.startswith("_")
    if letters in words.NAMED_OPERATORS or letters in GREEK or letters == "sqrt" or is_operator:
        return rf"\{letters}"
    is_called = after.startswith(("(", "["))
    if (is_called or letters[2:].islower()) and letters.lower() in words.NAMED_OPERATORS:
        return rf"\{letters.lower()}"
    parts = re.fullmatch(f"(?!cost|a[sct])([A-Za-z]?)({_SHORT_FUNCTIONS})([A-Za-z]?)", letters)
    if parts:
        # xlog(x) has a factor x, but rsqrt(v) is another function.
        others = re.sub(r"\\[A-Za-z]+", "", f"{_before(match)} {after}")
        if is_called and (parts[3] or parts[1] not in others):
            raise _ambiguous(match, rf"\mathrm{{{letters}}}, a name", parts.expand(r"\1 \\\2 \3"))
        return parts.expand(r"\1 \\\2 \3")
    if letters in ("lg", "tg") and re.match(r"\s*($|[)\]}]|\\right|\\\|)", after):
        return None  # With no argument these are no functions.
    if letters in ("lg", "tg") and re.search(r"(?<![A-Za-z])g\s*(?:\\left)?\(", match.string):
        return None  # The formula has a function g.
    # In xye^x the last letter belongs to its script.
    is_word = _is_word(letters[:-1] if after.startswith(("^", "_")) else letters)
    if is_word or (is_called and re.fullmatch(_CALLED_WORD, letters)):
        readings = rf"\mathrm{{{letters}}}, a name", f"{' '.join(letters)}, a product"
        raise _WordError.between(readings, _place(match))
    return None
