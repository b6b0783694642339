"""What a jump law is: `JumpLaw` for any Lévy process, and the simpler `CompoundPoisson`."""

import inspect
import math
from abc import abstractmethod
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from jhmc.errors import InputError
from jhmc.model.fields import Block, KeyProblem, Number
from jhmc.model.jumps.checks import why_unusable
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
            if is_built_in(name) and not _is_ours(cls):
                raise InputError(name_taken(cls, name))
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
        if _is_ours(type(self)):
            return None
        return why_unusable(self, counts_are_poisson=type(self).draw is CompoundPoisson.draw)


def _is_ours(law: type[JumpLaw]) -> bool:
    return law.__module__.startswith(f"{__package__}.")


def is_built_in(name: str) -> bool:
    """Whether one of jhmc's own laws has this name."""
    return name in LAWS and _is_ours(LAWS[name])


def name_taken(law: type[JumpLaw], name: str) -> str:
    """The message for a user's law with the name of a built-in one."""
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
