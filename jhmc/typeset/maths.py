"""Which of a user's mathematics is passed on: what both LaTeX and matplotlib are sure to set."""

import re
from collections.abc import Iterable

from jhmc.text import printable
from jhmc.typeset.characters import ACCENTS, COMMANDS, split_off_maths
from jhmc.typeset.words import Symbol, Text, spans

# What matplotlib lacks or reads otherwise, in a spelling that both share.
_SYNONYMS = {
    **{"le": r"\leq", "ge": r"\geq", "ne": r"\neq", "lt": "<", "gt": ">", "dots": r"\ldots"},
    **{"vert": "|", "lvert": "|", "rvert": "|", "lVert": r"\|", "rVert": r"\|", "Vert": r"\|"},
    **{"tfrac": r"\frac", "dfrac": r"\frac", "textrm": r"\text", "mbox": r"\text"},
    **dict.fromkeys(["left", "right", "big", "bigl", "bigr", "Big", "Bigl", "Bigr"], ""),
}
_SIGNS = "varphi prime dagger ldots rightarrow"
_OPERATORS = "log ln exp min max sup inf lim arg det sin cos tan tanh Pr sum prod int notin neq"
_PUNCTUATION = [*",;:!%#|{} ", "colon", "quad", "qquad", "mapsto", "ldots", "cdots"]
_FONTS = "mathrm mathbf mathit mathcal mathsf mathtt mathbb"
_OVER = "widehat widetilde overline sqrt boldsymbol"
# A letter for each part of speech: an atom; a base, which cannot be a subscript without braces;
# and a command of one argument that gives an atom (m), one that gives a base (u), or of two (f).
_COMMANDS = {
    **dict.fromkeys([*COMMANDS.values(), *_SIGNS.split()], "a"),
    **dict.fromkeys([*_OPERATORS.split(), *_PUNCTUATION], "b"),
    **dict.fromkeys(_FONTS.split(), "m"),
    **dict.fromkeys([*ACCENTS, *_OVER.split()], "u"),
    "frac": "f",
}
_WORDS = r"\\(?:text|operatorname)\{ ?[A-Za-z][A-Za-z0-9 .,-]*\}"
_TERMS = r"(?:[abg](?:_[ag](?:\^[ag])?|\^[ag](?:_[ag])?)?)+"  # g is a group in braces
_MOST = 200  # characters

_FORMULA = r"(\$[^$\s](?:[^$]*[^$\s])?\$(?!\d)|\\\(.+?\\\))"  # but not "$5 or $10"
_LOOKS_LIKE_LATEX = r"\$[^$]+\$(?!\d)|\\\(.+?\\\)|\\[A-Za-z]+(?:\{[^{}]*\})*|\\[%&_#$]"


def as_maths(latex: str) -> str | None:
    """That formula, if it is well formed and uses only common commands, which can do no harm."""
    if len(latex) > _MOST:
        return None
    latex = _respelt(latex)
    tokens = re.findall(rf"{_WORDS}|\\[A-Za-z]+|\\.|\S", _braced(latex, ACCENTS))
    parts = "".join(map(_part_of_speech, tokens))
    before = None
    while parts != before:
        before = parts
        parts = parts.replace("mg", "a").replace("ug", "b").replace("fgg", "b")
        parts = re.sub(rf"\{{{_TERMS}\}}", "g", parts)
    return latex if re.fullmatch(_TERMS, parts) else None


def _respelt(latex: str) -> str:
    pieces = split_off_maths(latex)
    latex = "".join(f"{maths.removeprefix('{}')} " if maths else text for text, maths in pieces)
    latex = re.sub(r"\\([A-Za-z]+)", lambda name: _SYNONYMS.get(name[1], name[0]), latex)
    latex = re.sub("'+", lambda primes: "^{" + r"\prime" * len(primes[0]) + "}", latex)
    latex = re.sub(r"\\frac ?(\d)(\d)", r"\\frac{\1}{\2}", latex)
    return _braced(latex, f"{_FONTS} {_OVER}".split()).strip()


def _braced(latex: str, commands: Iterable[str]) -> str:
    """With braces round the argument of each of those commands."""
    bare = rf"\\({'|'.join(commands)})(?![A-Za-z]) *(\\[A-Za-z]+|[A-Za-z0-9])"
    return re.sub(bare, r"\\\1{\2}", latex)


def _part_of_speech(token: str) -> str:
    if re.fullmatch(_WORDS, token):
        return "b"
    if token.startswith("\\"):
        return _COMMANDS.get(token[1:], "?")
    if token in "{}_^":
        return token
    return "a" if re.fullmatch(r"[A-Za-z0-9+\-*/=<>()\[\]|,.;:!]", token) else "?"


def with_maths(sentence: str) -> Text:
    """A user's sentence, in which what stands between dollar signs may be mathematics."""
    parts: list[Text] = []
    for i, part in enumerate(re.split(_FORMULA, printable(sentence))):
        maths = as_maths(part[1:-1] if part[0] == "$" else part[2:-2]) if i % 2 else None
        parts.append(Symbol(part, maths) if maths else part)
    return tuple(parts)


def unset_latex(text: Text) -> list[str]:
    """The pieces of a text that look like LaTeX, and will print as they were typed."""
    words = (span for span in spans(text) if isinstance(span, str))
    return [piece for span in words for piece in re.findall(_LOOKS_LIKE_LATEX, span)]
