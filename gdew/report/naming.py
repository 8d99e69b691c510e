"""Names for labels and files, made from what an author typed."""

import re
import unicodedata
from itertools import chain, count


def slug(text: str) -> str:
    """`text` as it can stand in a label or a file's name."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall("[A-Za-z0-9]+", plain))[:80].rstrip("-")


def unique(name: str, taken: set[str]) -> str:
    """`name`, numbered if it is taken already. Some file systems ignore case, so this does."""
    numbered = (f"{name}-{number}" for number in count(2))
    free = next(each for each in chain([name], numbered) if each.lower() not in taken)
    taken.add(free.lower())
    return free
