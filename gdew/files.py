"""Reading users' text files and writing gdew's own."""

import tempfile
from pathlib import Path

from gdew.errors import GdewError

MAX_BYTES = 50_000_000


def read_text(path: Path) -> str:
    """The file as UTF-8, without a byte-order mark and with `\\n` line ends."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise GdewError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB; split it.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise GdewError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8.") from None
    except OSError as error:
        raise GdewError(f"cannot read {path}: {error.strerror}.") from None


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that an interruption leaves the old file or the new."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".gdew-") as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(content)
            draft.replace(path)
    except OSError as error:
        raise GdewError(f"cannot write {path}: {error.strerror}.") from None
