"""Text as matplotlib takes it, and how much room it needs."""

import re
from collections.abc import Iterator
from functools import lru_cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from jhmc.config.study import Value
from jhmc.report import spacing
from jhmc.report.figures.style import literal
from jhmc.report.names import SYMBOLS, Names, is_spacing
from jhmc.typeset.characters import GREEK, split_off_maths
from jhmc.typeset.words import Symbol, Text, spans

_AXES: dict[str, Text] = {
    "T": ("Horizon ", SYMBOLS["T"]),
    "feller_ratio": ("Feller ratio ", SYMBOLS["feller_ratio"]),
    "dt": ("Time step ", SYMBOLS["dt"]),
}
_IN_THE_FONT = {*GREEK, *"±−·≤≥↑↓"}
_MATHS = r"(?<!\\)\$[^$]*\$"


def lettered(text: Text) -> str:
    parts = [""]
    for span in spans(text):
        if isinstance(span, Symbol) and span.math:
            gap = " " if parts[-1].endswith("\\") else ""  # which would escape the dollar sign
            parts.append(f"{gap}${span.typeset}$")
        else:
            parts.append(_with_signs(span.typeset if isinstance(span, Symbol) else span))
    return "".join(parts)


def _with_signs(words: str) -> str:
    """Such as κ̂ and y₀ are set as mathematics, since the font of the text cannot."""
    return "".join(
        f"${maths}$" if maths and piece not in _IN_THE_FONT else literal(piece)
        for piece, maths in split_off_maths(words)
    )


def axis_label(key: str, names: Names) -> str:
    if is_spacing(key):
        return "Time between observations"
    text, name = names.key(key), key.rsplit(".", 1)[-1]
    return lettered(_AXES[name] if name in _AXES and text == SYMBOLS[name] else text)


def tick_label(key: str, value: Value, names: Names) -> str:
    timed = is_spacing(key) and not isinstance(value, str)
    brief = spacing.in_words(float(value), short=True) if timed else None
    return brief or lettered(names.label(key, value))


def estimate_of(name: str, names: Names) -> Text:
    """An output's label, with a hat if it is one of the model's letters."""
    label = names.label("parameter", name)
    if isinstance(label, Symbol) and label == SYMBOLS.get(name) and len(label.plain) == 1:
        return Symbol(label.plain, rf"\hat{{{label.typeset}}}")
    return label


@lru_cache(4096)
def inches(text: str, size: float = 9) -> float:
    """The width of lettered text. That of mathematics is a guess, since setting it is slow."""

    def letters(maths: re.Match[str]) -> str:
        commands = re.sub(r"\\(hat|mathrm|text|operatorname)\b", "", maths[0])
        return re.sub(r"[${}^_]", "", re.sub(r"\\[A-Za-z]+", "n", commands)).replace("=", " = ")

    words = re.sub(_MATHS, letters, text)
    font = FontProperties(size=size)
    return text_to_path.get_text_width_height_descent(words, font, ismath=False)[0] / 72 * 1.03


def wrapped(text: Text, width: float, size: float = 9) -> list[str]:
    lines, used, space = [""], 0.0, size / 4 / 72
    for word in _words(lettered(text), width, size):
        if used and used + inches(word, size) > width:
            lines, used = [*lines, ""], 0
        lines[-1] += f" {word}" if used else word
        used += inches(word, size) + space
    return lines


def _words(text: str, width: float, size: float) -> Iterator[str]:
    """A formula is part of a word. A word that is wider than a line is cut."""
    for word in re.findall(rf"(?:\\\$|{_MATHS}| = |\S)+", text):
        if inches(word, size) <= width:
            yield word
            continue
        pieces = re.findall(rf"\\\$|{_MATHS}|.", word)
        count = max(int(width * 72 / size), 1)  # no letter is wider than an em
        yield from ("".join(pieces[i : i + count]) for i in range(0, len(pieces), count))
