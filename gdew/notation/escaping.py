"""Keeping a user's text as text in LaTeX and Markdown."""

import re
import unicodedata
from itertools import groupby

# These letters need fonts that a plain TeX installation lacks.
_FONTLESS = re.compile("[\u0149\u0195\u019e\u0250-\u02af\u0390\u03d2\u0400-\u052f]")
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}
_LIGATURE = re.compile(r"(?<!\\)([-,'`!?])(?=[-,'`])")


def escape_latex(text: str) -> str:
    """`text` for pdflatex: special characters and accents spelled out, and -- kept as two."""
    text = _FONTLESS.sub(lambda letter: f"⟨U+{ord(letter[0]):04X}⟩", text.replace("\n", " "))
    text = re.sub(r'(?<![^\s(\[])"', "“", text)
    runs = groupby(unicodedata.normalize("NFC", text), key=_script_of)
    return _LIGATURE.sub(r"\1{}", "".join(_spelled(script, "".join(run)) for script, run in runs))


def _script_of(character: str) -> str:
    return _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0], "")


def _spelled(script: str, letters: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    plain = unicodedata.normalize("NFKC", letters) if script else letters
    latex: str = unicode_to_latex(plain, unknown_char_policy="unihex", unknown_char_warning=False)
    return f"{script}{{{latex}}}" if script else latex


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_{}\[\]<>#$|~&!@^])", r"\\\1", text.replace("\n", " "))
