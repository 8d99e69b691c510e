"""Runs the examples of the README and of each page in docs/, in order, in an empty folder.

A `console` block holds commands after `$ ` and their output, in which `...` stands for anything.
A block with `title="name"` is saved under that name first. `python` blocks run as one script.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def run(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONUTF8": "1"}
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )


def shows(output, expected):
    parts = (re.escape(" ".join(part.split())) for part in expected.split("..."))
    return re.fullmatch(".*".join(parts), " ".join(output.split()))


def test_the_comparison_can_fail():
    assert shows("a\n b\nc", "a\n...\nc")
    assert not shows("a\n b\nc", "a\n...\nb")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path):
    script = ""
    for block in MarkdownIt().parse(page.read_text("utf-8")):
        if title := re.search(r'title="(.+)"', block.info):
            (tmp_path / title[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title[1]).write_text(block.content, "utf-8")
        elif block.info == "python":
            script += block.content
        elif block.info == "console":
            for command, expected in COMMAND.findall(block.content):
                done = run(["bash", "-c", command], tmp_path)
                assert "Traceback" not in done.stdout, done.stdout
                assert shows(done.stdout, expected) if expected.strip() else done.returncode == 0, (
                    f"$ {command}\n{done.stdout}"
                )
    done = run([sys.executable, "-c", script], tmp_path)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([\w./-]+\.\w+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
