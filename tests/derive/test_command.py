import json
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from gdew.cli import main


def gdew(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


def test_json_holds_numbered_steps_with_reasons():
    (derivation,) = json.loads(gdew("derive", "gd", "--format", "json").stdout)["derivations"]
    assert [step["number"] for step in derivation["steps"]] == [1, 2, 3, 4, 5]
    assert all(step["reason"] and step["latex"] for step in derivation["steps"])
    assert derivation["result"]["text"] == "x₁ − η Σₛ₌₁ᵗ ℓₛ"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([r"\nabla_w \|Xw - y\^2"], "^"),
        ([r"\nabla_w \frac{1}{n \|w\|"], "never closed"),
        (
            [
                r"\nabla_w \|Xw - y\|^2",
                "--let",
                r"X \in \mathbb{R}^{n \times d}, w, y \in \mathbb{R}^d",
            ],
            "^^^^^^",
        ),
        (["adgrad"], "Did you mean adagrad?"),
        (["missing.toml"], "cannot read"),
        (["x = y"], "statement"),
        ([r"\nabla_x x", "--let", "x > 1", "--let", "x < 0"], "no value"),
        ([r"\frac{d}{dx} 9^{9^{9^9}} x"], "digits"),
    ],
)
def test_bad_input_exits_2_and_says_why(words, message):
    result = gdew("derive", *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_formula_may_start_with_a_minus_or_keep_its_dollars():
    assert "−2x" in gdew("derive", r"-\frac{d}{dx} x^2").stdout
    assert "2x" in gdew("derive", r"$\frac{d}{dx} x^2$").stdout


def test_macros_come_from_the_preamble(tmp_path):
    preamble = tmp_path / "macros.tex"
    preamble.write_text(r"\newcommand{\norm}[1]{\left\|#1\right\|}")
    assert "2w" in gdew("derive", r"\nabla_w \norm{w}^2", "--preamble", preamble).stdout


def test_output_replaces_only_what_gdew_wrote(tmp_path):
    path = tmp_path / "rule.py"
    assert gdew("derive", "gd", "--format", "numpy", "-o", path).exit_code == 0
    assert gdew("derive", "ew", "--format", "numpy", "-o", path).exit_code == 0
    path.write_text("mine")
    assert gdew("derive", "gd", "-o", path).exit_code == 2
    assert path.read_text() == "mine"
    assert gdew("derive", "gd", "-o", path, "--force").exit_code == 0


def test_list_shows_the_catalogue_without_loading_the_engine():
    script = (
        "import sys; from gdew.cli import main; main(['list'], standalone_mode=False); "
        "print(sorted({'sympy', 'numpy', 'lark'} & set(sys.modules)))"
    )
    output = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, encoding="utf-8", check=True
    ).stdout
    assert "  gaussian-ew " in output
    assert output.endswith("[]\n")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_format_compiles(tmp_path):
    parts = [
        gdew("derive", name, "--format", "latex").stdout for name in ("gaussian-ew", "ew", "kt")
    ]
    document = [
        r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}",
        *parts,
        r"\end{document}",
    ]
    (tmp_path / "notes.tex").write_text("\n".join(document), "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "notes.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 0
