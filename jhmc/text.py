"""Text on its way in from users' files, and out to a terminal."""

import math
import textwrap

import webencodings

WIDTH = 80


def decode(content: bytes) -> str:
    """UTF-8, or what a byte-order mark says. A stray byte becomes �, which no number contains."""
    return str(webencodings.decode(content, "utf-8", errors="replace")[0])


def printable(text: object) -> str:
    """A user's text on one line, with nothing in it that a terminal would obey."""
    return " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())


def decimals(error: float) -> int:
    """The places that show two digits of a standard error. Any more would be noise."""
    return 1 - math.floor(math.log10(float(f"{error:.1e}")))


def wrap(text: str, lead: str = "") -> str:
    """To the terminal's width, hanging from `lead`. A file's name is never broken."""
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
