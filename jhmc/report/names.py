"""What keys, their values, outputs and measures are called in print."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from jhmc.analysis.measures import MEASURES
from jhmc.analysis.summary import Row
from jhmc.config.study import Value
from jhmc.model.parameters import PARAMETERS
from jhmc.report import spacing
from jhmc.typeset.characters import GREEK
from jhmc.typeset.maths import as_maths
from jhmc.typeset.words import Symbol, Text, joined, plain, visible

Place = dict[str, Value]  # by key: a swept one, `run`, `method`, `T`, `parameter` or `measure`
Values = tuple[Value, ...]  # of some keys

ANY = "\0any"  # the value of a key that does not affect a method
LONGEST = 24  # characters; a longer label would leave no room for numbers, and gets a short one

SYMBOLS = {
    **{name: Symbol(letter, f"\\{name}") for letter, name in GREEK.items()},
    "T": Symbol("T", "T"),
    "y0": Symbol("y0", "y_0"),
    "s0": Symbol("s0", "S_0"),
    "feller_ratio": Symbol("2θκ/σ²", r"2\theta\kappa/\sigma^2"),
    "intensity": Symbol("λ", r"\lambda"),
    "dt": Symbol("dt", r"\Delta t"),
}
_KEYS: dict[str, Text] = {
    "run": "Run",
    "method": "Method",
    "parameter": "",
    "measure": "",
    "every": "spacing",
    "i3": (Symbol("I3", "I_3"), " form"),
    "noise": "noise sd",
    "observe": "observer",
    "assume.sigma": ("assumed ", SYMBOLS["sigma"]),
    "assume.rho": ("assumed ", SYMBOLS["rho"]),
    "jumps.law": "jump law",
    "jumps.mean": "jump mean",
    "jumps.sd": "jump sd",
    "jumps.gamma": "jump drift",
    "jumps.variance_mean": "mean variance jump",
    "jumps.variance_slope": "slope on the variance jump",
}
# Short enough for a column. A measure that is not here is headed by its title.
_HEADINGS = {
    "relative_error": "Rel. error",
    "median_abs_relative_error": "Med. ARE",
    "mean_abs_relative_error": "Mean ARE",
    "median_error": "Med. error",
    **{f"q{percent:02}": f"{percent}% quantile" for percent in (5, 25, 75, 95)},
    "below_truth": "Below truth",
    "sd": "SD",
    "rmse": "RMSE",
    "model_se": "Model SE",
    "coverage": "Coverage",
    "miss_below": "Miss below",
    "miss_above": "Miss above",
    "interval_width": "Width",
    "median_width": "Med. width",
    "unbounded": "Unbounded",
    "ks": "KS distance",
    "ellipse_coverage": "Ellipse coverage",
    "critical_ellipse_coverage": "Critical ellipse",
    "rejection_rate": "Rejection rate",
    "size_adjusted_power": "Adj. power",
    "warned": "Warned",
    "seconds": "Seconds",
    "outside": "Outside",
    "below_boundary": "Below boundary",
    "no_estimate": "No estimate",
    "covariance": "Covariance",
    "limit_covariance": "Limit covariance",
}


def place_of(row: Row) -> Place:
    """A swept `horizons` says nothing that T does not."""
    keys = {key: value for key, value in row.keys.items() if key != "horizons"}
    return {"run": row.run, **keys, "parameter": row.parameter, "measure": row.measure}


def is_spacing(key: str) -> bool:
    """Whether it is a method's `every`, and not an option of that name."""
    return key == "every" or re.fullmatch(r"methods\.[^.]+\.every", key) is not None


def heading(measure: str) -> str:
    return _HEADINGS.get(measure, MEASURES[measure].title)


def symbol(name: str) -> Text:
    """Of a key's last part, or of an output. In a paper, an underscore becomes a space."""
    words = visible(name)
    return SYMBOLS.get(name) or Symbol(words, words.replace("_", " "), math=False)


def number(value: float, digits: int = 4) -> Text:
    """As it was typed if that is short, as 1/252 if it is that, and else rounded."""
    text = str(value) if isinstance(value, int) else f"{value:.{max(digits, 10)}g}"
    if isinstance(value, float) and float(f"{value:.8g}") != float(f"{value:.14g}"):
        whole = 0 < value < 1 and math.isclose(1 / value, round(1 / value), rel_tol=1e-12)
        text = f"1/{round(1 / value)}" if whole else f"{value:#.{digits}g}".rstrip(".")
    mantissa, _, exponent = text.partition("e")
    if not exponent:
        return Symbol(text, text)
    factor = "" if mantissa == "1" else "-" if mantissa == "-1" else rf"{mantissa}\times"
    return Symbol(text, f"{factor}10^{{{int(exponent)}}}")


def equation(left: Text, right: Text) -> Text:
    """One formula where both sides are mathematics, so that it is spaced as one."""
    if isinstance(left, Symbol) and isinstance(right, Symbol) and left.math:
        return Symbol(f"{left.plain} = {right.plain}", f"{left.typeset}={right.typeset}")
    return left, " = ", right


class Names:
    """The labels of some rows' keys and values. No two values of a key have the same."""

    def __init__(self, rows: Sequence[Row]) -> None:
        by_key: dict[str, dict[Value, None]] = {}
        for row in rows:
            for key, value in place_of(row).items():
                by_key.setdefault(key, {})[value] = None
        self.values = {key: list(values) for key, values in by_key.items()}  # in order of print
        self.values["parameter"].sort(key=_output_rank)
        self.values["T"].sort()
        self.varying = [key for key, values in by_key.items() if len(values) > 1]
        self._own = {row.parameter: row.label for row in reversed(rows) if row.label}
        self._full = {key: self._labels(key) for key in by_key}
        self._short: dict[tuple[str, Value], str] = {}

    def key(self, key: str) -> Text:
        """With its method's name, where two keys would read the same."""
        text = _key(key)
        if any(other != key and text and _key(other) == text for other in self.values):
            owner = key.split(".")[1] if key.startswith("methods.") else key.split(".")[0]
            text = text, f" ({visible(owner)})"
        return text

    def full(self, key: str, value: Value) -> Text:
        return "any" if value == ANY else self._full[key][value]

    def label(self, key: str, value: Value) -> Text:
        """As `full`, but a long one becomes such as M2, which `abbreviations` explains."""
        return self._shortened(key, value, self.full(key, value))

    def stub(self, key: str) -> Text:
        """As `key`, but shortened as a label is."""
        return self._shortened("key", key, self.key(key))

    def stated(self, key: str, value: Value, short: bool = False) -> Text:
        """Such as "T = 300", or only the value where that says what it is."""
        text = self.label(key, value) if short else self.full(key, value)
        if key in ("run", "method", "parameter", "measure"):
            return text
        return equation(self.stub(key) if short else self.key(key), text)

    def phrase(self, place: Mapping[str, Value], short: bool = False) -> Text:
        return joined(self.stated(key, value, short) for key, value in place.items())

    def in_order(self, places: Iterable[Values], keys: Sequence[str]) -> list[Values]:
        """Values of those keys, sorted as they print."""
        ranks = [{value: i for i, value in enumerate([*self.values[key], ANY])} for key in keys]
        return sorted(places, key=lambda at: [rank[v] for rank, v in zip(ranks, at, strict=True)])

    def abbreviations(self) -> Iterator[Text]:
        """Of the labels that have been asked for so far."""
        for (key, value), short in self._short.items():
            yield f"{short}: ", self.key(str(value)) if key == "key" else self.full(key, value)

    def _shortened(self, key: str, value: Value, text: Text) -> Text:
        if len(plain(text)) <= LONGEST:
            return text
        if (key, value) not in self._short:
            taken = {*self._short.values(), *self.values.get(key, ())}
            letter = {"method": "M", "parameter": "P", "run": "R"}.get(key, "K")
            free = (f"{letter}{i}" for i in range(1, len(taken) + 2))
            self._short[key, value] = next(name for name in free if name not in taken)
        return self._short[key, value]

    def _labels(self, key: str) -> dict[Value, Text]:
        values = self.values[key]
        if key == "measure":
            return {value: heading(str(value)) if value else "" for value in values}
        if key == "parameter":
            labels = {value: self._output(str(value)) for value in values}
            counts = Counter(map(_typeset, labels.values()))
            return {
                value: text if counts[_typeset(text)] == 1 else visible(str(value))
                for value, text in labels.items()
            }
        for digits in (4, 7, 17):
            labels = {v: visible(v) if isinstance(v, str) else number(v, digits) for v in values}
            if len(set(labels.values())) == len(values):
                break
        if is_spacing(key):
            numbers = (value for value in values if not isinstance(value, str))
            labels |= {value: words for value in numbers if (words := spacing.in_words(value))}
        return labels

    def _output(self, name: str) -> Text:
        if "," in name:
            return joined(map(symbol, name.split(",")))
        maths = as_maths(self._own.get(name, ""))
        return Symbol(plain(symbol(name)), maths) if maths else symbol(name)


def _output_rank(name: Value) -> tuple[bool, int]:
    """The model's own come first, in the paper's order, and joint ones last."""
    return "," in str(name), PARAMETERS.index(name) if name in PARAMETERS else len(PARAMETERS)


def _typeset(text: Text) -> Text:
    return text.typeset if isinstance(text, Symbol) else text


def _key(key: str) -> Text:
    ends = [".".join(key.split(".")[-count:]) for count in (2, 1)]
    if ends[0].startswith(
        ("options.", "observer_options.", "arguments.")
    ):  # a user's word, whatever it is
        return symbol(ends[1])
    return next((_KEYS[end] for end in ends if end in _KEYS), symbol(ends[1]))


def short_keys(keys: Iterable[str]) -> dict[str, str]:
    """Each dotted key's last part, where that is enough to tell it from the others."""
    last = {key: key.rsplit(".", 1)[-1] for key in keys}
    ends = list(last.values())
    return {
        k: end if ends.count(end) == 1 else k.removeprefix("methods.") for k, end in last.items()
    }
