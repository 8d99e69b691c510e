"""`gdew check` as a script sees it."""

import json

import pytest
from click.testing import CliRunner

from gdew.cli import main

WRONG = "Let $a \\in \\mathbb{R}$.\nThen $(a + 1)^2 = a^2 - 2a + 1$."
RIGHT = WRONG.replace("-", "+") + r" Also $\sin a \approx a$."


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(text, *options):
        (tmp_path / "a,b.tex").write_text(text)
        return CliRunner().invoke(main, ["check", "a,b.tex", *options])

    return invoke


def test_text_gives_the_place_the_repair_and_the_counts(run):
    result = run(WRONG)
    assert result.exit_code == 1
    assert result.stdout.startswith("a,b.tex:2: wrong: at a = ")
    assert "(a + 1)^2 = a^2 + 2 a + 1" in result.stdout
    assert "1 wrong, 1 definition, 0 skipped" in result.stdout


def test_json_lists_every_formula(run):
    items = json.loads(run(RIGHT, "--format", "json").stdout)
    assert [(item["file"], item["line"], item["verdict"]) for item in items] == [
        ("a,b.tex", 1, "definition"),
        ("a,b.tex", 2, "proved"),
        ("a,b.tex", 2, "skipped"),
    ]


def test_an_annotation_is_one_escaped_line(run):
    annotation, _ = run(WRONG, "--format", "github").stdout.splitlines()
    assert annotation.startswith("::error file=a%2Cb.tex,line=2,title=gdew wrong::")
    assert "%0A" in annotation


def test_too_much_skipped_fails_the_run(run):
    assert run(RIGHT, "--min-decided", "0.5").exit_code == 0
    result = run(RIGHT, "--min-decided", "0.6")
    assert (result.exit_code, "50% of the claims" in result.stderr) == (2, True)


def test_a_missing_file_is_bad_input(run):
    result = run(RIGHT, "absent.md")
    assert (result.exit_code, "cannot read absent.md" in result.stderr) == (2, True)


def test_findings_display_in_jupyter(checked):
    assert "$$(a + 1)^2 = a^2 - 2a + 1$$" in checked(WRONG)._repr_markdown_()
