"""The options of `estimate_files` that say how to read its files."""

from dataclasses import dataclass, fields
from typing import Any, Self

from jhmc.errors import InputError, unknown


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """The command line has a flag for each, and `estimate_files` says what they mean."""

    price: str | None = None
    returns: str | None = None
    variance: str | None = None
    volatility: str | None = None
    realised: str | None = None
    percent: bool = False
    log: bool = False
    price_only: bool = False
    date: str | None = None
    day_first: bool | None = None
    start: str | None = None
    end: str | None = None
    ticker: str | None = None
    path: int | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> Self:
        """A column's number or a date stands for its text, as on the command line."""
        types = {field.name: field.type for field in fields(cls)}
        options: dict[str, Any] = {}
        for name, value in keywords.items():
            if name not in types:
                raise TypeError(f"estimate_files: {unknown('keyword', name, types)}")
            is_text = types[name] == str | None and value is not None
            options[name] = str(value) if is_text else value
        return cls(**options)

    def __post_init__(self) -> None:
        if self.price and self.returns:
            raise InputError("give --price or --returns, not both")
        flags = [f"--{o}" for o in ("variance", "volatility", "realised") if getattr(self, o)]
        if len(flags) > 1:
            raise InputError(f"give {flags[0]} or {flags[1]}, not both")
        if self.decimal not in (None, ".", ","):
            raise InputError("--decimal is the decimal mark; give --decimal . or --decimal ,")

    @property
    def price_column(self) -> str | None:
        return self.price or self.returns

    @property
    def variance_column(self) -> str | None:
        return self.variance or self.volatility or self.realised
