"""Text that holds symbols. A plain `str` is never markup: each format escapes it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from jhmc.text import printable


@dataclass(frozen=True)
class Symbol:
    """What reads one way in plain text, and another in LaTeX and in figures."""

    plain: str
    typeset: str  # mathematics without the dollar signs, or else words
    math: bool = True


class Verbatim(Symbol):
    """LaTeX that its author asked to have passed on as it is."""


Text = str | Symbol | tuple["Text", ...]


def spans(text: Text) -> Iterator[str | Symbol]:
    if isinstance(text, tuple):
        for part in text:
            yield from spans(part)
    elif isinstance(text, Symbol):
        yield text
    elif text:
        yield "".join(c if c.isprintable() else " " for c in text)


def plain(text: Text) -> str:
    return "".join(s.plain if isinstance(s, Symbol) else s for s in spans(text))


def joined(parts: Iterable[Text], between: str = ", ") -> Text:
    return tuple(x for part in parts if part for x in (between, part))[1:]


def listed(parts: Iterable[Text], conjunction: str = "and") -> Text:
    """Such as "a, b and c"."""
    items = list(parts)
    return joined([joined(items[:-1]), *items[-1:]], f" {conjunction} ")


def visible(name: str) -> str:
    """A user's name, with ␣ for each space that a reader could not see or count."""
    return printable(re.sub(r"^ +| +$| {2,}", lambda spaces: "␣" * len(spaces[0]), name))
