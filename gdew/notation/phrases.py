"""The short English of a theorem's hypotheses, such as "$f$ is convex and $L$-smooth".

This finds the clauses and leaves their formulas unread. `reader.properties` gives them meaning.
"""

import re
from typing import Literal, NamedTuple

from gdew.errors import NotationError, Place
from gdew.notation.expression import PropertyKind

ShapeKind = Literal[
    "array",
    "member",
    "real",
    "integer",
    "positive integer",
    "nonnegative integer",
    "probability vector",
]
BoundKind = Literal[
    "positive",
    "nonnegative",
    "negative",
    "upper bound",
    "unit",
    "positive definite",
    "positive semidefinite",
    "negative definite",
    "symmetric",
    "orthogonal",
]
PhraseKind = (
    PropertyKind
    | ShapeKind
    | BoundKind
    | Literal[
        "nonexpansive",
        "firmly nonexpansive",
        "vector",
        "matrix",
        "function",
        "diagonal",
        "set",
        "diameter of",
        "diameter",
        "diameter at most",
        "minimiser",
        "maximiser",
        "subgradient",
        "projection",
        "fixed point",
        "random variable",
        "random vector",
        "independent",
        "filler",
    ]
)


class Phrase(NamedTuple):
    kind: PhraseKind
    formulas: tuple[str, ...] = ()


class Clause(NamedTuple):
    """What is said of some subjects. Without phrases, each subject is a statement by itself."""

    subjects: tuple[str, ...]
    phrases: tuple[Phrase, ...] = ()


_CONSTANT = r"(?:# ?-? ?)"
_WITH_CONSTANT = r"(?:(?: functions?| &)? with (?:lipschitz )?(?:constant|parameter|modulus) #)"
_LIPSCHITZ = rf"{_CONSTANT}?lipschitz(?:[- ]continuous)?"
_HAS = r"(?:has |have |with )?(?:an? )?"
_DIAMETER = r"(?:with |of )?diameter(?!.*\b(?:norm|metric|respect))"
_OVER = r"(?: (?:over|on|in) #)?"
PHRASES: dict[str, PhraseKind] = {
    rf"{_CONSTANT}?strongly[- ]convex{_WITH_CONSTANT}?": "strongly convex",
    r"#[- ]strongly[- ]monotone": "strongly monotone",
    r"#[- ]weakly[- ]convex": "weakly convex",
    rf"{_CONSTANT}(?:lipschitz[- ])?smooth|smooth{_WITH_CONSTANT}": "smooth",
    rf"{_HAS}{_LIPSCHITZ} (?:gradient|derivative)s?{_WITH_CONSTANT}?": "smooth",
    rf"(?:(?:whose|its|the) )?gradient (?:is|be|satisfies(?: an?| the)?) {_LIPSCHITZ}"
    rf"(?: conditions?)?{_WITH_CONSTANT}?": "smooth",
    rf"{_LIPSCHITZ}(?![- ]continuous| hessian){_WITH_CONSTANT}?": "Lipschitz",
    r"#[- ]contraction": "Lipschitz",
    r"firmly non-?expansive": "firmly nonexpansive",
    r"non-?expansive": "nonexpansive",
    r"#[- ]co-?coercive": "cocoercive",
    r"monotone": "monotone",
    r"convex(?! hull| combination| cone)": "convex",
    r"concave": "concave",
    r"(?:continuously )?differentiable": "differentiable",
    r"positive[- ]semi-? ?definite|psd|non-?negative[- ]definite": "positive semidefinite",
    r"positive[- ]definite|spd|(?:covariance|precision)(?= matri)": "positive definite",
    r"negative[- ]definite": "negative definite",
    r"symmetric": "symmetric",
    r"orthogonal(?! to| proj| vectors)|orthonormal(?: columns|(?= matri))": "orthogonal",
    r"diagonal(?! entr| elem| of)": "diagonal",
    r"unit(?:[- ]norm)?(?= vector)|unit (?:norm|length)": "unit",
    r"probability vectors?|(?:in|on) the (?:probability )?simplex": "probability vector",
    r"positive integers?|natural numbers?": "positive integer",
    r"non-?negative integers?": "nonnegative integer",
    r"integers?": "integer",
    r"(?:strictly )?positive(?! semi| def)|step[- ]?sizes?|learning rates?": "positive",
    r"non-?negative": "nonnegative",
    r"(?:strictly )?negative(?= (?:real|number|constant|scalar)|\W*$)": "negative",
    r"(?:any|arbitrary) real(?: numbers?)?(?! [a-z])|real numbers?|real(?=\W*$)": "real",
    r"(?:upper )?bound (?:on|for|of)(?: the [a-z]+)? #": "upper bound",
    r"(?:vector|point)s? in #": "member",
    r"# ?- ?dimensional(?=(?: [a-z]+)? vector)|#(?=(?: [a-z]+){0,2} matri)": "array",
    r"vectors?": "vector",
    r"matrix|matrices": "matrix",
    r"(?:sub)?sets?(?: (?:of|in) #)?": "set",
    rf"{_DIAMETER} of #": "diameter of",
    rf"{_DIAMETER} at most #": "diameter at most",
    rf"{_DIAMETER} #": "diameter",
    rf"(?:global )?minimi[sz]ers? of #{_OVER}": "minimiser",
    rf"(?:global )?maximi[sz]ers? of #{_OVER}": "maximiser",
    rf"minimi[sz]es #{_OVER}": "minimiser",
    rf"maximi[sz]es #{_OVER}": "maximiser",
    r"subgradients? of # at #": "subgradient",
    r"projection of # on(?:to)? #": "projection",
    r"fixed points? of #": "fixed point",
    r"(?:real )?random (?:variable|index|indices|integer)s?(?: (?:in|on) #)?": "random variable",
    r"random vectors?(?: in #)?": "random vector",
    r"(?:mutually )?independent(?: of #)?": "independent",
    # Every set is taken to be closed and not empty, and every function to be finite.
    r"an?|the|with|and|,|closed|non-?empty|functions?|maps?|mappings?|operators?": "filler",
    r"real|numbers?|constants?|scalars?": "filler",
}
"""What each pattern says of its subject. In a pattern, # stands for a formula, and & for the
subject, which prose may put within the phrase: "a smooth $f$ with constant $L$"."""
_PATTERNS = {re.compile(rf"(?:{p})(?![a-z-])\s*"): kind for p, kind in PHRASES.items()}
_FORMULA = re.compile(r"\$([^$]+)\$|\\\((.+?)\\\)", re.DOTALL)
_OPENING = re.compile(r"\s*(?:(?:let|assume|suppose)(?: that)? )?(?:(?:each|every) )?")
_SUBJECTS = re.compile(r"#(?:(?:,? and |, )#)*\s*")
_VERB = re.compile(r"(?:is|are|be|has|have) |(?=m(?:in|ax)imi[sz]es )")
_NEXT_CLAUSE = re.compile(rf"[,;]?\s*(?:and )?(?={_SUBJECTS.pattern}(?:{_VERB.pattern}))")
_END = re.compile(r"\.?\s*$")
_KNOWN = (
    "convex, concave, differentiable, $L$-smooth, $m$-strongly convex, $G$-Lipschitz, monotone, "
    "a closed convex set with diameter $D$, a minimiser of $f$, a random vector in …, independent, "
    "positive, a unit vector, a probability vector, symmetric, positive definite, orthogonal"
)


def is_in_words(declaration: str) -> bool:
    return _FORMULA.search(declaration) is not None


class _Sentence:
    """A declaration with each formula blanked, and a position in it."""

    def __init__(self, declaration: str) -> None:
        self.declaration = declaration
        self.formulas = [found[1] or found[2] for found in _FORMULA.finditer(declaration)]
        words = _FORMULA.sub("\0", declaration).replace("#", "?").lower()
        self.text = re.sub(r"[\s~]+", " ", words).replace("\0", "#")
        self.at = 0

    def take(self, pattern: re.Pattern[str]) -> tuple[str, ...] | None:
        """The formulas in what `pattern` matches next, if it does."""
        found = pattern.match(self.text, self.at)
        if found is None:
            return None
        first = self.text.count("#", 0, self.at)
        self.at = found.end()
        return tuple(self.formulas[first : first + found[0].count("#")])

    def is_at(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self.text, self.at) is not None

    def not_understood(self) -> NotationError:
        rest = self.text[self.at :].strip()
        for formula in self.formulas[self.text.count("#", 0, self.at) :]:
            rest = rest.replace("#", f"${formula}$", 1)
        start = max(0, len(self.declaration.rstrip()) - len(rest))
        return NotationError(
            f'gdew does not understand "{rest}". Write it as a formula, or with: {_KNOWN}.',
            Place(self.declaration, start, len(self.declaration)),
        )


def clauses(declaration: str) -> list[Clause]:
    """The clauses of a declaration. Any word that is not understood is an error."""
    sentence = _Sentence(declaration)
    sentence.take(_OPENING)
    found = [_clause(sentence)]
    while not sentence.is_at(_END):
        sentence.take(_NEXT_CLAUSE)
        found.append(_clause(sentence))
    return found


def _clause(sentence: _Sentence) -> Clause:
    subjects = sentence.take(_SUBJECTS)
    if subjects is None:
        raise sentence.not_understood()
    if sentence.is_at(_END):
        return Clause(subjects)
    if sentence.take(_VERB) is None:
        raise sentence.not_understood()
    start = sentence.at
    phrases = [_phrase(sentence)]
    while not (sentence.is_at(_END) or sentence.is_at(_NEXT_CLAUSE)):
        phrases.append(_phrase(sentence))
    meant = tuple(phrase for phrase in phrases if phrase.kind != "filler")
    if not meant:
        sentence.at = start
        raise sentence.not_understood()
    return Clause(subjects, meant)


def _phrase(sentence: _Sentence) -> Phrase:
    for pattern, kind in _PATTERNS.items():
        if (formulas := sentence.take(pattern)) is not None:
            return Phrase(kind, formulas)
    raise sentence.not_understood()
