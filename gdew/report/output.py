"""A finished report, and writing it out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gdew.errors import GdewError
from gdew.files import write_generated
from gdew.report.figures.plot import Plot
from gdew.report.pdf import compiled


@dataclass(frozen=True, kw_only=True)
class Report:
    """Verified notes. Each file is named by its path from the report's folder."""

    documents: Mapping[str, str] = field(repr=False)
    """The notes and, if they were asked for, the exercises and their solutions."""
    fragments: Mapping[str, str] = field(repr=False)
    figures: Mapping[str, Plot] = field(repr=False)
    title: str
    markdown: str = field(repr=False)
    """The notes without their figures, as a notebook shows them."""

    def write(
        self, folder: Path | str = "reports", *, pdf: bool = False, force: bool = False
    ) -> list[Path]:
        """Write every file, or none if one is in the way, and return the documents' paths."""
        if pdf and not all(name.endswith(".tex") for name in self.documents):
            raise GdewError("a PDF is made from LaTeX; leave out --format markdown, or --pdf.")
        files = {name: text.encode() for name, text in self._texts.items()}
        files |= {name: plot.drawn(Path(name).suffix) for name, plot in self.figures.items()}
        write_generated({Path(folder, name): each for name, each in files.items()}, force=force)
        pdfs = {
            Path(folder, name).with_suffix(".pdf"): compiled(files, name)
            for name in (self.documents if pdf else ())
        }
        write_generated(pdfs, force=force)
        return [*(Path(folder, name) for name in self.documents), *pdfs]

    def stale(self, folder: Path | str = "reports") -> list[Path]:
        """The files in `folder` that are missing, or say something else than this report.

        Figures are compared by what they plot, since their bytes change with Matplotlib's version.
        """

        def stored(name: str) -> bytes:
            try:
                return Path(folder, name).read_bytes().replace(b"\r\n", b"\n")
            except OSError:
                return b""

        texts = [name for name, text in self._texts.items() if stored(name) != text.encode()]
        plots = [
            n for n, plot in self.figures.items() if plot.fingerprint.encode() not in stored(n)
        ]
        return [Path(folder, name) for name in (*texts, *plots)]

    @property
    def _texts(self) -> dict[str, str]:
        return {**self.documents, **self.fragments}

    def _repr_markdown_(self) -> str:
        return self.markdown
