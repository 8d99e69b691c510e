"""An author's macros are written out as TeX would."""

import pytest

from gdew.errors import GdewError
from gdew.notation.macros import read_preamble


@pytest.fixture
def preamble(tmp_path):
    def written(text, **others):
        for name, content in others.items():
            (tmp_path / name.replace("_", ".")).write_text(content)
        (tmp_path / "preamble.tex").write_text(text)
        return read_preamble(tmp_path / "preamble.tex")

    return written


@pytest.mark.parametrize(
    ("definitions", "formula", "expected"),
    [
        (r"\newcommand{\R}{\mathbb{R}}", r"\R^d \Rho", r"\mathbb{R}^d \Rho"),
        (r"\newcommand\ip[2]{\langle#1,#2\rangle}", r"\ip x{y+z}", r"\langle x,y+z\rangle"),
        (r"\newcommand{\at}[2][t]{#2_{#1}}", r"\at{x}+\at[s]{y}", "x_{t}+y_{s}"),
        (r"\def\pair(#1,#2){#2-#1}", r"\pair(a,b)", "b-a"),
        (r"\let\old\vec \renewcommand{\vec}[1]{\old{#1}}", r"\vec x", r"\vec{x}"),
        (r"\def\a{1} \providecommand{\a}{2}", r"\a", "1"),
        (r"\DeclareMathOperator*{\am}{arg\,min}", r"\am_x", r"\operatorname{arg\,min}_x"),
        (r"\DeclarePairedDelimiter\abs{|}{|}", r"\abs*{x}", r"\left|x\right|"),
        (r"\NewDocumentCommand{\n}{O{2}m}{\|#2\|_#1}", r"\n{x}", r"\|x\|_2"),
        (r"\newenvironment{m}{[}{]}", r"\begin{m}x\end{m}", "[x]"),
        ("% \\def\\a{1}\n\\iffalse \\def\\a{2} \\fi", r"\a", r"\a"),
        (r"\def\a{\ifx\b\c 1\else 2\fi}", r"\a", r"\a@"),
    ],
)
def test_a_macro_is_written_out(preamble, definitions, formula, expected):
    assert preamble(definitions).expand(formula) == expected


def test_inputs_and_local_packages_are_followed(preamble):
    macros = preamble(
        r"\usepackage{amsmath,mine} \input{more} \IfFileExists{no.tex}{\input{no}}{}",
        mine_sty=r"\def\a{1}",
        more_tex=r"\def\b{2}",
    )
    assert macros.expand(r"\a+\b") == "1+2"


@pytest.mark.parametrize("body", [r"\a", r"\a\a", r"x\a"])
def test_a_runaway_macro_is_named(preamble, body):
    with pytest.raises(GdewError, match=r"\\a expands without end"):
        preamble(rf"\def\a{{{body}}}").expand(r"\a")


def test_a_cycle_of_inputs_is_named(preamble):
    with pytest.raises(GdewError, match=r"preamble.tex → .*other.tex → .*preamble.tex"):
        preamble(r"\input{other}", other_tex=r"\input{preamble}")


def test_a_missing_input_is_named_with_its_line(preamble):
    with pytest.raises(GdewError, match=r"preamble.tex:2: there is no file absent"):
        preamble("\n\\input{absent}")
