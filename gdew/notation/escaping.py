"""Keeping a user's text as text in LaTeX and Markdown."""

import re


def escape_latex(text: str) -> str:
    """`text` for pdflatex, with every special character and accent spelled out."""
    from pylatexenc.latexencode import unicode_to_latex

    line = text.replace("\n", " ")
    escaped: str = unicode_to_latex(line, unknown_char_policy="unihex", unknown_char_warning=False)
    return escaped


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_{}\[\]<>#$|~&!@^])", r"\\\1", text.replace("\n", " "))
