"""How a whole document uses its letters: as densities, or as iterates with a raised round."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gdew.notation.names import GREEK
from gdew.notation.reader.priors import NO_DENSITIES
from gdew.notation.reader.vocabulary import ACCENTS, BOLD
from gdew.notes.documents import Formula, Link
from gdew.notes.documents.letters import all_factors, named

LETTER = rf"(?:[a-zA-Z]|\\(?:var)?(?:{'|'.join(GREEK)})(?![a-zA-Z]))"
BOLD_LETTER = rf"\\(?:mathbf|bm|boldsymbol|vec)\s*(?:{LETTER}|\{{\s*{LETTER}\s*\}})"
_BAR = r"\||\\mid\b|\\vert\b"
_SCRIPT = r"_(?:\{(?:[^{}]|\{[^{}]*\})*\}|\\[a-zA-Z]+|\w)"
_ARGUMENTS = (
    rf"(?=(?:{_SCRIPT})?\s*(?:\\left|\\[bB]igg?l?)?\((?P<arguments>(?:[^()]|\([^()]*\))*)\))"
)
_DENSITY = re.compile(rf"(?<![a-zA-Z\\_^])(?P<letter>[a-zA-Z]|\\pi(?![a-z])){_ARGUMENTS}")
_COMMAND_BEFORE = re.compile(rf"(?:{'|'.join(map(re.escape, (*ACCENTS, *BOLD)))})\s*$")
_LAW = re.compile(rf"\\sim\s*(?P<letter>[a-z]){_ARGUMENTS}")
_LOGARITHM = re.compile(rf"\\(?:log|ln)[\s{{]*(?P<letter>[pq]){_ARGUMENTS}")
_BESIDE_ITERATES = set("guvwxyz")
_BASE = rf"(?<![a-zA-Z\\])(?P<base>{BOLD_LETTER}|{LETTER})"
_RAISED = re.compile(
    rf"{_BASE}(?P<below>{_SCRIPT})?\s*\^\s*"
    r"(?:(?P<bare>[kt01])|\{\s*(?P<round>[01]|[kt]\s*(?:[+-]\s*\d\s*)?)\})"
)
_BRACKETED = re.compile(rf"{_BASE}\^\{{\(([^()]*)\)\}}")


class Habits(NamedTuple):
    """What the whole document shows about its letters."""

    densities: frozenset[str]
    iterates: frozenset[str]
    """Those whose round is a superscript without brackets, as in xᵏ⁺¹ = xᵏ − gᵏ."""

    def marked(self, link: Link) -> Link:
        """The link, spelled so that the reader takes these letters in the same way.

        Beside a bare x, an xᵏ may be its power, so the reader is left to choose.
        """
        iterates = frozenset(base for base in self.iterates if not _has_bare(link, base))
        left, right = (
            _with_densities_marked(_with_rounds_bracketed(side, iterates), self.densities)
            for side in (link.left, link.right)
        )
        return link._replace(left=left, right=right)

    def as_typed(self, printed: str) -> str:
        """A printed formula, without the brackets that this author puts round no round."""
        return _BRACKETED.sub(
            lambda m: rf"{m[1]}^{{{m[2]}}}" if m[1] in self.iterates else m[0], printed
        )


def habits_of(formulas: Sequence[Formula]) -> Habits:
    steps = (link for formula in formulas for link in formula.links if link.sign in ("=", ":="))
    return Habits(
        _conditioned_letters(formula.text for formula in formulas),
        frozenset(letter for step in steps for letter in _iterates_in(step)),
    )


def _iterates_in(step: Link) -> set[str]:
    """A power is a multiple of the one before; an iterate is that one with something added."""
    new = _RAISED.fullmatch(step.left)
    if not (new and new["round"]) or not re.search(r"[+-]|arg", _RAISED.sub("", step.right)):
        return set()
    raised = {each["base"] for each in _RAISED.finditer(step.right)}
    vectors = {base for base in raised if base in _BESIDE_ITERATES}
    is_step = new["base"] in raised and re.search("[+-]", new["round"])
    is_power = _has_bare(step, new["base"]) and "arg" not in step.right
    return {new["base"], *vectors} if is_step and not is_power else set()


def _has_bare(link: Link, base: str) -> bool:
    letters = named(base)
    return any(factor.is_bare and factor.name in letters for factor in all_factors(link.text))


def _with_rounds_bracketed(text: str, iterates: frozenset[str]) -> str:
    def bracketed(match: re.Match[str]) -> str:
        raised = f"{match['base']}{match['below'] or ''}^{{({match['bare'] or match['round']})}}"
        return raised if match["base"] in iterates else match[0]

    return _RAISED.sub(bracketed, text) if iterates else text


def _conditioned_letters(texts: Iterable[str]) -> frozenset[str]:
    """The letters that name a density somewhere: the p of p(y | x), z ∼ p(z) or log p(x)."""
    found = set()
    for text in texts:
        found |= {m["letter"] for m in _DENSITY.finditer(text) if re.search(_BAR, m["arguments"])}
        found |= {m["letter"] for m in _LAW.finditer(text)}
        found |= {m["letter"] for m in _LOGARITHM.finditer(text)}
    return frozenset(letter for letter in found if letter.lstrip("\\") not in NO_DENSITIES)


def _with_densities_marked(text: str, letters: frozenset[str]) -> str:
    """The reader takes a letter in \\mathop for a density, and TeX sets it much as before."""

    def marked(match: re.Match[str]) -> str:
        is_plain = match["letter"] not in letters or re.search(_BAR, match["arguments"])
        operator = rf"\mathop{{{match['letter']}}}"
        is_argument = _COMMAND_BEFORE.search(text, max(0, match.start() - 12), match.start())
        return match["letter"] if is_plain else f"{{{operator}}}" if is_argument else operator

    return _DENSITY.sub(marked, text) if letters else text
