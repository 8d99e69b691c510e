import pytest

from gdew.notes import check


@pytest.fixture
def checked(tmp_path, monkeypatch):
    """Writes a document into an empty working folder and checks it."""
    monkeypatch.setenv("GDEW_TRACEBACK", "1")
    monkeypatch.chdir(tmp_path)

    def run(text, name="notes.tex", **options):
        (tmp_path / name).write_bytes(text.encode())
        return check(name, jobs=1, **options)

    return run


@pytest.fixture
def verdicts(checked):
    """The line and verdict of each claim; a proof and a test both count as "holds"."""

    def run(*arguments, **options):
        return [
            (finding.line, "holds" if finding.verdict in ("proved", "tested") else finding.verdict)
            for finding in checked(*arguments, **options)
            if finding.verdict != "definition"
        ]

    return run
