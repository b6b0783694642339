"""Laws for the Lévy process L of (1.4). Each describes J, the jumps of the log price.

To add a law, subclass `JumpLaw` or `CompoundPoisson`, and name it as the default of its `law`.
"""

import inspect
import math
from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from jhmc.errors import InputError, unknown
from jhmc.model.fields import Block, KeyProblem, Number, Positive
from jhmc.model.law_checks import why_unusable
from jhmc.model.statistics import Array

LAWS: dict[str, type["JumpLaw"]] = {}  # by name; each law enters as it is defined


class JumpLaw(Block):
    """A law for the jumps of the price, of any Lévy process. `CompoundPoisson` is simpler.

    The process is L = Σ(exp(J) − 1) + drift·t + a Brownian part, summed over the jumps J of the log
    price that `draw` gives. A subclass defines `draw` and `rate`. Its fields are the keys of a
    config's `jumps`, and the default of its field `law` is the name by which a config finds it.

    The jumps must arrive as a Poisson process, with independent sizes, because jhmc draws those of
    many paths at once and scatters them uniformly over the steps. A law whose numbers of jumps are
    not Poisson is refused.

    Attributes:
        law: Its name.
    """

    law: str

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        if "draw" in vars(cls) and "power_rates" not in vars(cls):  # its parent's no longer hold
            cls.power_rates = JumpLaw.power_rates  # type: ignore[method-assign]
        name = cls.model_fields["law"].default
        if "law" in inspect.get_annotations(cls) and isinstance(name, str):
            if _built_in(name) and cls.__module__ != __name__:
                raise InputError(_name_taken(cls, name))
            LAWS[name] = cls

    @abstractmethod
    def draw(self, rng: np.random.Generator, duration: float) -> Array:
        """Draw every jump in a stretch of time.

        Args:
            rng: The only source of random numbers that it may use.
            duration: The length of the stretch, which may be that of many paths together.

        Returns:
            The jumps J of the log price, in any order. Their number is Poisson, with a mean in
            proportion to `duration`.
        """

    @abstractmethod
    def rate(self) -> float:
        """About how many jumps `draw` handles in a unit of time. It sizes the work."""

    def drift(self) -> float:
        """The drift of L, such as a compensator of the jumps. By default there is none."""
        return 0.0

    def brownian_variance(self) -> float:
        """The variance of L_1 from jumps too small to be drawn. L has it as a Brownian part."""
        return 0.0

    def truths(self) -> dict[str, float]:
        """The true values of what an estimator may report about the jumps."""
        return {}

    def mean_growth(self) -> float | None:
        """E L_1, where it is known and finite. The price's mean grows at the rate μ + E L_1."""
        return None

    def power_rates(self) -> tuple[float, ...]:
        """The means of Σ1, ΣJ and ΣJ² over what `draw` gives in a unit of time.

        They centre the control variates. So it gives only the first so many that it knows exactly,
        and whose sums have a finite variance.
        """
        return ()

    @property
    def moves_variance(self) -> bool:
        """Whether the variance jumps with the price."""
        return False

    def refusal(self) -> str | None:
        """Why paths cannot be drawn with this law, if they cannot."""
        if type(self).__module__ == __name__:
            return None
        return why_unusable(self, counts_are_poisson=type(self).draw is CompoundPoisson.draw)


def _built_in(name: str) -> bool:
    return name in LAWS and LAWS[name].__module__ == __name__


def _name_taken(law: type[JumpLaw], name: str) -> str:
    return (
        f"{law.__name__} has the name of the built-in law {name!r}. "
        'Give it one of its own, as in law: Literal["mine"] = "mine"'
    )


class CompoundPoisson(JumpLaw):
    """Jumps of independent sizes at the times of a Poisson process: the paper's (1.5).

    For a law of your own, subclass it, name it as the default of `law`, and define `sizes`. If it
    also defines `moments`, the outputs `jump_mean` and `jump_sd` have their truths.

    Attributes:
        intensity: The mean number of jumps in a unit of time.
        variance_mean: Where it is given, each jump also raises the variance by an exponential ξ
            with this mean.
        variance_slope: Where it is given, the jump of the log price gains this multiple of ξ.

    Example:
        >>> class Crashes(jhmc.CompoundPoisson):
        ...     law: str = "crashes"
        ...     worst: float
        ...
        ...     def sizes(self, rng, n):
        ...         return rng.uniform(-self.worst, 0, n)
        >>> jumps = {"law": "crashes", "intensity": 2, "worst": 0.3}
        >>> model = {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.4, "rho": -0.7}
        >>> study = {"model": model, "jumps": jumps, "horizons": 10, "paths": 1, "seed": 1}
        >>> (path,) = jhmc.sample_paths(study)
        >>> bool(path.jump.min() < 0 == path.jump.max())
        True
    """

    intensity: Annotated[Number, Field(ge=0)]
    variance_mean: Annotated[Number, Field(ge=0, le=1e12)] | None = None
    variance_slope: Number | None = None

    @model_validator(mode="after")
    def _slope_has_jumps(self) -> Self:
        if self.variance_slope is not None and self.variance_mean is None:
            why = "needs `variance_mean`, the mean size of the variance's jumps"
            raise KeyProblem("variance_slope", why)
        return self

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        if "sizes" in vars(cls):  # what its parent knows of J no longer holds
            for name in {"moments", "mean_ratio", "has_fourth_moment"} - set(vars(cls)):
                setattr(cls, name, getattr(CompoundPoisson, name))

    @abstractmethod
    def sizes(self, rng: np.random.Generator, n: int) -> Array:
        """Draw the sizes of some jumps.

        Args:
            rng: The only source of random numbers that it may use.
            n: How many, which may be 0.

        Returns:
            That many independent jumps J of the log price.
        """

    def moments(self) -> tuple[float, float]:
        """The mean and sd of what `sizes` gives. Either is NaN where it is unknown or absent."""
        return math.nan, math.nan

    def mean_ratio(self) -> float:
        """The mean of exp(J). It is NaN or infinite where it is unknown or absent."""
        return math.nan

    def has_fourth_moment(self) -> bool:
        """Whether E J⁴ is known to be finite."""
        return False

    def draw(self, rng: np.random.Generator, duration: float) -> Array:
        n = int(rng.poisson(self.intensity * duration))
        sizes = self.sizes(rng, n)
        if np.shape(sizes) != (n,):  # with fewer, `intensity` would not be the jumps' true rate
            raise InputError(
                f"{type(self).__name__}.sizes must give an array of n = {n} numbers, and gave the "
                f"shape {np.shape(sizes)}. To cut a law off, redraw or clip what lies beyond"
            )
        return sizes

    def rate(self) -> float:
        return self.intensity

    def truths(self) -> dict[str, float]:
        mean, sd = self.moments()
        shift = self._mean_shift  # also the sd of slope·ξ, up to its sign
        named = {
            "intensity": self.intensity,
            "jump_mean": mean + shift,
            "jump_sd": math.hypot(sd, shift),
        }
        if self.variance_mean is not None:
            named["variance_jump_mean"] = self.variance_mean
        return {name: float(value) for name, value in named.items() if math.isfinite(value)}

    def mean_growth(self) -> float | None:
        ratio = self.mean_ratio() / (1 - self._mean_shift) if self._mean_shift < 1 else math.inf
        growth = self.intensity * (ratio - 1) if self.intensity else 0.0
        return growth + self.drift() if math.isfinite(growth) else None

    def power_rates(self) -> tuple[float, ...]:
        mean, sd = map(float, self.moments())
        powers = [1.0]
        if math.isfinite(mean + sd):
            powers += [mean, mean * mean + sd * sd] if self.has_fourth_moment() else [mean]
        return tuple(self.intensity * power for power in powers)

    @property
    def moves_variance(self) -> bool:
        return bool(self.variance_mean and self.intensity)

    @property
    def _mean_shift(self) -> float:
        """The mean of what a jump in the variance adds to J."""
        return (self.variance_slope or 0.0) * (self.variance_mean or 0.0)


class Normal(CompoundPoisson):
    law: Literal["normal"] = "normal"
    mean: Number = 0.0
    sd: Annotated[Number, Field(ge=0)]

    def sizes(self, rng: np.random.Generator, n: int) -> Array:
        return rng.normal(self.mean, self.sd, n)

    def moments(self) -> tuple[float, float]:
        return self.mean, self.sd

    def has_fourth_moment(self) -> bool:
        return True

    def mean_ratio(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.exp(self.mean + self.sd * self.sd / 2))


class Exponential(CompoundPoisson):
    """One-sided jumps, downward where `mean` is negative."""

    law: Literal["exponential"] = "exponential"
    mean: Number

    def sizes(self, rng: np.random.Generator, n: int) -> Array:
        return self.mean * rng.standard_exponential(n)

    def moments(self) -> tuple[float, float]:
        return self.mean, abs(self.mean)

    def has_fourth_moment(self) -> bool:
        return True

    def mean_ratio(self) -> float:
        return 1 / (1 - self.mean) if self.mean < 1 else math.inf


class Kou(CompoundPoisson):
    """Exponential jumps, upward with probability `p_up`. Both means are sizes, so positive."""

    law: Literal["kou"] = "kou"
    p_up: Annotated[Number, Field(ge=0, le=1)]
    mean_up: Positive
    mean_down: Positive

    def sizes(self, rng: np.random.Generator, n: int) -> Array:
        means = np.where(rng.random(n) < self.p_up, self.mean_up, -self.mean_down)
        return means * rng.standard_exponential(n)

    def moments(self) -> tuple[float, float]:
        p, up, down = self.p_up, self.mean_up, self.mean_down
        mean = p * up - (1 - p) * down
        return mean, math.sqrt(2 * (p * up * up + (1 - p) * down * down) - mean * mean)

    def has_fourth_moment(self) -> bool:
        return True

    def mean_ratio(self) -> float:
        up = self.p_up / (1 - self.mean_up) if self.mean_up < 1 else math.inf
        return (up if self.p_up else 0.0) + (1 - self.p_up) / (1 + self.mean_down)


class Scipy(CompoundPoisson):
    """Sizes from any law of `scipy.stats`, kept by its name and arguments."""

    law: Literal["scipy"] = "scipy"
    name: str
    arguments: dict[str, Number] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _exists(self) -> Self:
        from scipy import stats

        family: Any = vars(stats).get(self.name)
        if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
            raise KeyProblem("name", f"scipy.stats has no univariate law named {self.name!r}")
        try:
            valid = not np.isnan(family.support(**self.arguments)).any()
        except TypeError:
            valid = False
        if not valid:
            takes = ", ".join(_argument_names(family))
            raise KeyProblem("arguments", f"not valid for {self.name}, which takes {takes}")
        return self

    def sizes(self, rng: np.random.Generator, n: int) -> Array:
        from scipy import stats

        family, arguments, shift = getattr(stats, self.name), dict(self.arguments), 0.0
        if isinstance(family, stats.rv_discrete):
            # scipy would cut a shifted draw to a whole number, and it wants its counts as ints.
            shift = arguments.pop("loc", 0.0)
            arguments = {key: int(x) if x == int(x) else x for key, x in arguments.items()}
        return np.asarray(family.rvs(**arguments, size=n, random_state=rng), dtype=float) + shift

    def moments(self) -> tuple[float, float]:
        from scipy import stats

        with np.errstate(all="ignore"):
            mean, variance = getattr(stats, self.name).stats(**self.arguments, moments="mv")
            return mean, np.sqrt(variance)

    def has_fourth_moment(self) -> bool:
        from scipy import stats

        with np.errstate(all="ignore"):
            return bool(np.isfinite(getattr(stats, self.name).stats(**self.arguments, moments="k")))


def _argument_names(family: Any) -> list[str]:
    shapes = (family.shapes or "").replace(",", " ").split()
    return [*shapes, "loc", *(["scale"] if hasattr(family, "pdf") else [])]


def _by_name(frozen: Any) -> dict[str, Any]:
    from scipy import stats

    family = frozen.dist
    if type(vars(stats).get(family.name)) is not type(family):
        raise KeyProblem("law", "only a law that scipy.stats has by name can be stored")
    arguments = dict(zip(_argument_names(family), frozen.args, strict=False)) | frozen.kwds
    return {"law": "scipy", "name": family.name, "arguments": arguments}


class TemperedStable(JumpLaw):
    """J has the Lévy density c·exp(−decay·|x|)/|x|^(1+index), with a c and a decay for each side.

    Index 0 is variance gamma; from 1 on, the variation is infinite. Jumps with
    |e^J − 1| ≤ `cutoff`, less their compensator, are nearly a Brownian motion (Asmussen and
    Rosiński, 2001), and L has one of their variance in their place. `gamma` is γ of (1.4).
    """

    law: Literal["tempered_stable"] = "tempered_stable"
    index: Annotated[Number, Field(ge=0, lt=2)]
    c_up: Annotated[Number, Field(ge=0)]
    c_down: Annotated[Number, Field(ge=0)]
    decay_up: Annotated[Number, Field(ge=1e-3, le=1e6)]
    decay_down: Annotated[Number, Field(ge=1e-3, le=1e6)]
    cutoff: Annotated[Number, Field(ge=1e-12, lt=1)] = 1e-3
    gamma: Number = 0.0

    def _sides(self) -> list["_Side"]:
        return [
            _Side(1, self.c_up, self.decay_up, self.index, self.cutoff),
            _Side(-1, self.c_down, self.decay_down, self.index, self.cutoff),
        ]

    def draw(self, rng: np.random.Generator, duration: float) -> Array:
        return np.concatenate([side.draw(rng, duration) for side in self._sides()])

    def rate(self) -> float:
        return sum(side.near + side.far for side in self._sides())

    @cache  # noqa: B019
    def power_rates(self) -> tuple[float, ...]:
        powers: list[Callable[[Array], Array]] = [np.ones_like, np.positive, np.square]
        return tuple(
            sum(side.integral(power, side.least, side.most) for side in self._sides())
            for power in powers
        )

    @cache  # noqa: B019  (laws are small and frozen)
    def drift(self) -> float:
        """γ − ∫z m(dz) over cutoff < |z| ≤ 1. Upward, z = 1 is J = log 2."""
        up, down = self._sides()
        upward = up.integral(np.expm1, up.least, math.log(2))
        return self.gamma - upward - down.integral(np.expm1, down.least, down.most)

    @cache  # noqa: B019
    def brownian_variance(self) -> float:
        total = 0.0
        for side in self._sides():
            tiny = side.least * 1e-9  # below it, z² times the density is c·x^(1−index)
            total += side.c * tiny ** (2 - self.index) / (2 - self.index)
            total += side.integral(lambda J: np.expm1(J) ** 2, tiny, side.least)
        return total

    def mean_growth(self) -> float | None:
        """γ + ∫z m(dz) over z > 1, since the smaller jumps are compensated."""
        if not self.c_up:
            return self.gamma
        if self.decay_up <= 1:
            return None
        # z = e^J(1 − e^−J), and e^J only lowers the decay by 1. So nothing overflows.
        tilted = _Side(1, self.c_up, self.decay_up - 1, self.index, self.cutoff)
        low, high = math.log(2), math.log(2) + tilted.most
        return self.gamma + tilted.integral(lambda J: -np.expm1(-J), low, high)


class _Side:
    """The upward or downward half of a tempered stable law, drawn by thinning.

    The density lies under a power law up to the knee, and under an exponential beyond it.
    """

    def __init__(self, sign: int, c: float, decay: float, index: float, cutoff: float) -> None:
        self.sign, self.c, self.decay, self.index = sign, c, decay, index
        self.least = a = abs(math.log1p(sign * cutoff))
        self.most = a + 50 / decay  # beyond it, the density is under e^−50 of that at the cutoff
        self.knee = b = max(a, 1 / decay)
        span = math.log(b / a)
        self.power_mass = -math.expm1(-index * span) / index if index else span
        self.near = c * math.exp(-decay * a) * a**-index * self.power_mass
        self.far = c * math.exp(-decay * b) * b ** (-1 - index) / decay

    def draw(self, rng: np.random.Generator, duration: float) -> Array:
        u = self.power_mass * rng.random(rng.poisson(self.near * duration))
        x = self.least * np.exp(-np.log1p(-self.index * u) / self.index if self.index else u)
        x = x[rng.random(x.size) < np.exp(-self.decay * (x - self.least))]
        y = self.knee + rng.standard_exponential(rng.poisson(self.far * duration)) / self.decay
        y = y[rng.random(y.size) < (self.knee / y) ** (1 + self.index)]
        return self.sign * np.concatenate([x, y])

    def integral(self, f: Callable[[Array], Array], low: float, high: float) -> float:
        """f(J) times the Lévy density, over low < |J| < high, by Gauss–Legendre in log|J|."""
        nodes, weights = np.polynomial.legendre.leggauss(200)
        half = math.log(high / low) / 2
        x = low * np.exp(half * (nodes + 1))
        density = self.c * np.exp(-self.decay * x) * x**-self.index
        return float(half * weights @ (f(self.sign * x) * density))


def jump_law(block: Any) -> JumpLaw:
    """The law that a `jumps` block names. In Python, `law` may be a frozen scipy.stats law."""
    if isinstance(block, JumpLaw):
        if (
            _built_in(block.law) and type(block) is not LAWS[block.law]
        ):  # it would be stored as that
            raise KeyProblem("law", _name_taken(type(block), block.law))
        return block
    if not isinstance(block, dict):
        raise ValueError("expected keys such as {law: normal, intensity: 1, sd: 0.1}")
    if hasattr(block.get("law"), "dist"):
        block = block | _by_name(block["law"])
    name = block.get("law")
    if not isinstance(name, str):
        raise KeyProblem("law", f"name a law: {', '.join(LAWS)}")
    if name not in LAWS:
        raise KeyProblem("law", unknown("law", name, LAWS))
    return LAWS[name].model_validate(block)


Jumps = Annotated[SerializeAsAny[JumpLaw], BeforeValidator(jump_law)]
