"""Unicode as LaTeX mathematics, for the characters that pdflatex cannot set as they are."""

import re
import unicodedata
from itertools import groupby

_LETTERS = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _LETTERS.split(), strict=True))

_SIGNS = (
    "ϵepsilon ϑvartheta ϕphi ϖvarpi ϱvarrho ςvarsigma ϰkappa ℓell ∞infty ∂partial ∇nabla ∆Delta "
    "≤leq ⩽leq ≥geq ⩾geq ≠neq ≈approx ≃simeq ∼sim ≡equiv ∝propto ≪ll ≫gg ∈in ∉notin ⊂subset "
    "⊆subseteq ∪cup ∩cap ∅emptyset ∀forall ∃exists ∧wedge ∨vee ⊥perp ⊤top ∣mid →to ←leftarrow "
    "↑uparrow ↓downarrow ↔leftrightarrow ⇒Rightarrow ⇔Leftrightarrow ↦mapsto ±pm ∓mp ×times ÷div "
    "·cdot ⋅cdot ∗ast ⋆star ∘circ ⊗otimes ⊕oplus ∑sum ∏prod ∫int ⟨langle ⟩rangle ⌊lfloor ⌋rfloor "
    "⌈lceil ⌉rceil ⋯cdots"
)
COMMANDS = GREEK | {sign[0]: sign[1:] for sign in _SIGNS.split()}  # by character

_MATHS = {
    **{character: rf"\{name}" for character, name in COMMANDS.items()},
    # LaTeX has no commands for the Greek letters that look like Latin ones.
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", [rf"\mathrm{{{x}}}" for x in "ABEZHIKMNOPTXo"], strict=True)),
    **{"−": "-", "′": r"{}^{\prime}", "″": r"{}^{\prime\prime}", "√": r"\sqrt{\,}", "⁄": "/"},
    **{c: rf"\mathbb{{{unicodedata.normalize('NFKC', c)}}}" for c in "ℂ𝔼ℕℙℚℝℤ"},
}
_ACCENTS = {
    "\u0300": "grave",
    "\u0301": "acute",
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0304": "bar",
    "\u0305": "bar",
    "\u0306": "breve",
    "\u0307": "dot",
    "\u0308": "ddot",
    "\u030c": "check",
    "\u20d7": "vec",
}
ACCENTS = tuple(_ACCENTS.values())
_SCRIPTS = {"<super>": "^", "<sub>": "_"}

# What pdflatex sets by itself, with its default fonts.
_TEXT = re.compile("[\n -~¡-žȘ-ț‐-‖‘’“”†‡•…‰€™№]")
_NOT_IN_THOSE_FONTS = "«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų"

# A letter with its accents, or any other character that is not ASCII.
_CLUSTER = re.compile(rf"(.[{''.join(_ACCENTS)}]+|[^ -~])")


def split_off_maths(words: str) -> list[tuple[str, str | None]]:
    """The pieces of a text, each with the mathematics that sets it, or None if it stays text."""
    pieces = filter(None, _CLUSTER.split(unicodedata.normalize("NFC", words)))
    split: list[tuple[str, str | None]] = []
    for script, run in groupby(pieces, key=_script):
        if script:  # x₁₂ has one subscript
            text = "".join(run)
            inner = " ".join(_maths(c) or c for c in unicodedata.normalize("NFKC", text))
            split.append((text, f"{script}{{{inner}}}"))
        else:
            split += [(piece, _maths(piece)) for piece in run]
    return split


def beyond_pdflatex(words: str) -> list[str]:
    """The characters of a text that have no mathematics, and that pdflatex would stop at."""
    text = "".join(piece for piece, maths in split_off_maths(words) if maths is None)
    return [c for c in text if not _TEXT.match(c) or c in _NOT_IN_THOSE_FONTS]


def _script(piece: str) -> str:
    """^ or _ for a raised or lowered character that LaTeX can set at its usual height."""
    if len(piece) > 1:
        return ""
    usual = unicodedata.normalize("NFKC", piece)
    known = (usual.isascii() and usual.isalnum()) or usual in "+=()" or usual in _MATHS
    kind = unicodedata.decomposition(piece).partition(" ")[0]
    return _SCRIPTS.get(kind, "") if known and len(usual) == 1 else ""


def _maths(cluster: str) -> str | None:
    if cluster in _MATHS:
        return _MATHS[cluster]
    if cluster.isascii() or (len(cluster) == 1 and _TEXT.match(cluster)):
        return None
    # Such as κ̂, the ᾱ that Unicode makes of α and a bar, or an italic 𝜃 from a PDF.
    base, *marks = list(unicodedata.normalize("NFKD", cluster))
    maths = base if base.isascii() and base.isalnum() else _MATHS.get(base)
    if maths is None or not {*marks} <= {*_ACCENTS}:
        return None
    for mark in marks:
        maths = rf"\{_ACCENTS[mark]}{{{maths}}}"
    return maths
