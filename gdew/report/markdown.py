"""Notes as Markdown, in what Quarto, MyST and Jupyter have in common."""

import re

from gdew.notation.escaping import escape_markdown
from gdew.report import blocks as b
from gdew.report.writer import Writer


class MarkdownWriter(Writer):
    suffix, figure_suffix, page_room = ".md", ".svg", 40.0
    contents = ""

    @classmethod
    def document(cls, title: str, body: str) -> str:
        return f"\n# {escape_markdown(title)}\n\n{body}"

    def block(self, block: b.Block) -> str:
        return f"\n{super().block(block).strip()}\n"

    def comment(self, text: str) -> str:
        return f"<!-- {text} -->\n"

    def plain(self, text: str) -> str:
        return escape_markdown(text)

    def inline(self, part: b.Inline) -> str:
        if isinstance(part, b.Typed):
            # A renderer may look for HTML before mathematics, and take a<b for the start of a tag.
            part = part._replace(latex=re.sub("<(?! )", "< ", part.latex))
        return super().inline(part)

    def code(self, text: str) -> str:
        return f"`{text}`"

    def bare_display(self, latex: str) -> str:
        return f"\n\n$$\n{latex}\n$$\n\n"

    def heading(self, heading: b.Heading) -> str:
        marks = "#" * (1 + min(heading.level, self.depth + 1))
        return f"{_anchor(heading.label)}{marks} {self.text(heading.title)}"

    def paragraph(self, paragraph: b.Paragraph) -> str:
        lead = f"**{escape_markdown(paragraph.lead)}** " if paragraph.lead else ""
        return lead + self.text(paragraph.text)

    def display(self, display: b.Display) -> str:
        directive, body = self.displayed(display)
        text = f"{_anchor(display.label)}{directive}{self.bare_display(body)[1:]}"
        return text + self.where(display.where)

    def chain(self, chain: b.Chain) -> str:
        """The reasons, then the steps, which their numbers tie together."""
        reasons = "\n\n".join(f"**{k.number}.** {self.text(k.reason)}" for k in chain.links)
        rows = [
            " \\\\\n".join(rows) + rf" && \text{{(step {link.number})}}" * (len(chain.links) > 1)
            for link, rows in zip(chain.links, self.links(chain), strict=True)
        ]
        body = "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
        directive = self.comment("gdew: claim")
        return f"{reasons}\n\n{directive}{self.bare_display(body)[1:]}{self.where(chain.where)}"

    def listing(self, listing: b.Listing) -> str:
        key = "".join(f"- {self.text(each)}\n" for each in listing.key)
        return f"```python\n{listing.code}\n```\n\n{key}"

    def picture(self, picture: b.Picture) -> str:
        image = f"![]({picture.path}{self.figure_suffix})"
        return f"{_anchor(picture.label)}{image}\n\n**Figure.** {self.text(picture.caption)}"


def _anchor(label: str) -> str:
    """Quarto and MyST each have a syntax for labels that the other prints as text."""
    return f'<a id="{label.replace(":", "-")}"></a>\n\n' if label else ""
