"""Notes as LaTeX. All but listings and pictures needs only amsmath, amssymb and graphicx."""

import re

from gdew.notation.escaping import escape_latex
from gdew.report import blocks as b
from gdew.report.breaking import Row
from gdew.report.widths import width
from gdew.report.writer import Writer

PREAMBLE = "\\usepackage{amsmath}\n\\usepackage{amssymb}\n\\usepackage{graphicx}\n"

_PAGE = r"""\documentclass[11pt,a4paper]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage[hmargin=24mm,vmargin=25mm]{geometry}
<preamble>\usepackage{xcolor}
\usepackage{listings}
\usepackage{microtype}
\usepackage[font=small,labelfont=bf,margin=1em]{caption}
\usepackage[hidelinks,bookmarksnumbered]{hyperref}

\lstset{
  language=Python, basicstyle=\ttfamily\footnotesize, keywordstyle=\color{blue!45!black},
  commentstyle=\color{black!60}, columns=fixed, basewidth=0.5em, upquote, showstringspaces=false,
  breaklines, breakindent=3em, frame=leftline, rulecolor=\color{black!35}, xleftmargin=6pt
}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em plus 0.1em}
\setlength{\emergencystretch}{4em}
\setlength{\fboxsep}{5pt}
\renewcommand{\topfraction}{0.8}
\renewcommand{\textfraction}{0.1}
\clubpenalty=10000
\widowpenalty=10000
\raggedbottom
\ifdefined\pdftrailerid\pdftrailerid{}\fi

\title{<title>}
\author{}
\date{}

\begin{document}
\maketitle
<body>
\end{document}
"""
_LONGEST_UNBROKEN = 32
_NUMBER_AND_BOX, _WHERE = 4.2, 5.5
_TIGHT = r"\parskip=5pt \abovedisplayskip=3pt \belowdisplayskip=5pt \lineskip=3pt "


class LatexWriter(Writer):
    suffix, figure_suffix, page_room = ".tex", ".pdf", 42.0
    contents = "\n{\\small\\setlength{\\parskip}{0pt}\\tableofcontents}\n\\clearpage\n"

    @classmethod
    def document(cls, title: str, body: str) -> str:
        parts = {"preamble": PREAMBLE, "title": escape_latex(title), "body": body}
        return re.sub("<(preamble|title|body)>", lambda slot: parts[slot[1]], _PAGE)

    def comment(self, text: str) -> str:
        return f"% {text}\n"

    def plain(self, text: str) -> str:
        return escape_latex(text)

    def code(self, text: str) -> str:
        return f"\\texttt{{{escape_latex(text)}}}"

    def bare_display(self, latex: str) -> str:
        return f"\n\\[\n{latex}\n\\]\n"

    def heading(self, heading: b.Heading) -> str:
        command = {1: "section", 2: "subsection", b.MINOR: "subsubsection*"}[heading.level]
        return f"\n\\{command}{{{self.text(heading.title)}}}{_label(heading.label)}\n"

    def paragraph(self, paragraph: b.Paragraph) -> str:
        lead = f"\\textbf{{{escape_latex(paragraph.lead)}}} " if paragraph.lead else ""
        text = lead + self.text(paragraph.text)
        return f"\n{{\\small {text}\\par}}\n" if paragraph.small else f"\n{text}\n"

    def display(self, display: b.Display) -> str:
        text, body = self.displayed(display, margin=_NUMBER_AND_BOX)
        text += f"\\begin{{equation}}{_label(display.label)}\n{body}\n\\end{{equation}}"
        if display.where:
            return f"{{\\postdisplaypenalty=10000\n{text}}}%\n{self.where(display.where)}"
        return f"{text}\n"

    def chain(self, chain: b.Chain) -> str:
        """Each step stands under its reason."""
        reasons = [self._reason(link) for link in chain.links]
        first, *others = (
            " && \\\\*\n".join(rf"\qquad {row}" for row in rows) for rows in self.links(chain)
        )
        later = "".join(
            f" && \\\\\n\\intertext{{{reason}}}\n{rows}"
            for reason, rows in zip(reasons[1:], others, strict=True)
        )
        meanings = (self.alignment([each], margin=_WHERE, top=True) for each in chain.where)
        where = "\\\\*\n".join(
            rf"\hspace*{{2em}}{'and' if at else 'where'} $\displaystyle {each}$"
            for at, each in enumerate(meanings)
        )
        # The penalty that keeps a "where" on the page would also hold a longer chain together.
        is_glued = bool(where) and not others
        lines = [
            rf"\begingroup\raggedright{_TIGHT}" + r"\postdisplaypenalty=10000" * is_glued,
            # \intertext leaves this much under each later reason.
            rf"\noindent {reasons[0]}\nopagebreak\vspace{{\jot}}",
            self.comment("gdew: claim") + r"\begin{flalign*}",
            f"{first}{later} &&",
            r"\end{flalign*}",
            (where and rf"{where}\par\smallskip") + r"\endgroup",
        ]
        return "\n" + "\n".join(lines) + "\n"

    def _reason(self, link: b.Link) -> str:
        return f"{{\\small\\textbf{{{link.number}.}} {self.text(link.reason)}}}"

    def row(self, row: Row, room: float) -> str:
        if row.excess:
            shrunk = (
                f"\\resizebox{{{room - width(row.left) - 1:.1f}em}}{{!}}"
                f"{{$\\displaystyle {{}}{row.right}$}}"
            )
            row = row._replace(right=shrunk)
        return super().row(row, room)

    def listing(self, listing: b.Listing) -> str:
        spelled = sorted(each for each in set(listing.code) if not each.isascii())
        literate = " ".join(f"{{{each}}}{{{{{escape_latex(each)}}}}}1" for each in spelled)
        options = f"[literate={literate}]" if literate else ""
        text = f"\\begin{{lstlisting}}{options}\n{listing.code}\n\\end{{lstlisting}}\n"
        if listing.key:
            key = "\\\\\n".join(map(self.text, listing.key))
            text += f"{{\\footnotesize\\raggedright {key}\\par}}\n"
        if listing.code.count("\n") < _LONGEST_UNBROKEN:
            return f"\\begin{{minipage}}{{\\linewidth}}\n{text}\\end{{minipage}}\n"
        return text

    def picture(self, picture: b.Picture) -> str:
        return (
            "\n\\begin{figure}[!htbp]\n\\centering\n"
            f"\\includegraphics[width=\\linewidth]{{{picture.path}{self.figure_suffix}}}\n"
            f"\\caption[]{{{self.text(picture.caption)}}}{_label(picture.label)}\n\\end{{figure}}\n"
        )


def _label(label: str) -> str:
    return f"\\label{{{label}}}" if label else ""
