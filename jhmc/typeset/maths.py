"""Which of a user's mathematics is passed on: what both LaTeX and matplotlib are sure to set."""

import re

from jhmc.text import printable
from jhmc.typeset.words import Symbol, Text

_LETTERS = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _LETTERS.split(), strict=True))
_SIGNS = "epsilon varphi vartheta ell infty ast star cdot times pm leq geq approx to partial"
# A letter for each part of speech: an atom; a base, which cannot be a subscript without braces;
# and a command of one argument that gives an atom (m), one that gives a base (u), or of two (f).
_COMMANDS = {
    **dict.fromkeys([*GREEK.values(), *_SIGNS.split()], "a"),
    **dict.fromkeys(["log", "ln", "exp", "min", "max", "sum", "int", ",", ";"], "b"),
    **dict.fromkeys(["mathrm", "mathbf", "mathit", "mathcal", "mathsf"], "m"),
    **dict.fromkeys(["hat", "bar", "tilde", "widehat", "widetilde", "overline", "sqrt"], "u"),
    "frac": "f",
}
_WORDS = r"\\(?:text|operatorname)\{[A-Za-z][A-Za-z0-9 .-]*\}"
_TERMS = r"(?:[abg](?:_[ag](?:\^[ag])?|\^[ag](?:_[ag])?)?)+"  # g is a group in braces
_MOST = 200  # characters


def is_maths(latex: str) -> bool:
    """Whether it is well formed, and uses only common commands, none of which can do harm."""
    if len(latex) > _MOST:
        return False
    latex = re.sub(r"\\(hat|bar|tilde) ?(\\[A-Za-z]+|(?<= )[A-Za-z])", r"\\\1{\2}", latex)
    parts = "".join(map(_part_of_speech, re.findall(rf"{_WORDS}|\\[A-Za-z]+|\\?\S", latex)))
    before = None
    while parts != before:
        before = parts
        parts = parts.replace("mg", "a").replace("ug", "b").replace("fgg", "b")
        parts = re.sub(rf"\{{{_TERMS}\}}", "g", parts)
    return bool(re.fullmatch(_TERMS, parts))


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
    parts = re.split(r"(\$[^$\s](?:[^$]*[^$\s])?\$(?!\d))", printable(sentence))
    return tuple(
        Symbol(part, part[1:-1]) if i % 2 and is_maths(part[1:-1]) else part
        for i, part in enumerate(parts)
    )
