"""Compiling notes, in a temporary folder and without shell escape."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from gdew.errors import GdewError

SECONDS = 600
_COMMANDS = {
    "latexmk": ("-norc", "-pdf", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"),
    "tectonic": ("--untrusted",),
}


def compiled(files: Mapping[str, bytes], document: str) -> bytes:
    """The PDF of `document`, which is one of `files`."""
    program = next((name for name in _COMMANDS if shutil.which(name)), None)
    if program is None:
        raise GdewError(
            f"{document} is written, but a PDF needs latexmk or tectonic, and neither is on PATH. "
            "Install TeX Live, MacTeX, MiKTeX or Tectonic. On Debian or Ubuntu: apt install "
            "latexmk lmodern texlive-latex-recommended texlive-fonts-recommended"
        )
    with tempfile.TemporaryDirectory(prefix="gdew-") as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        try:
            run = subprocess.run(
                [program, *_COMMANDS[program], document],
                cwd=folder,
                # With a fixed date, the same notes give the same bytes.
                env={"SOURCE_DATE_EPOCH": "0", **os.environ},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise GdewError(f"{program} took over {SECONDS} seconds on {document}.") from None
        if run.returncode:
            complaint = _complaint(run.stdout + run.stderr)
            raise GdewError(f"{document} is written, but {program} cannot compile it:\n{complaint}")
        return Path(folder, document).with_suffix(".pdf").read_bytes()


def _complaint(output: str) -> str:
    """TeX's first error with its line, or else the end of the output."""
    error = re.search(r"^! .*?^l\.\d+.*?$", output, re.MULTILINE | re.DOTALL)
    return error[0] if error else "\n".join(output.splitlines()[-10:])
