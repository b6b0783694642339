"""Reading a column of numbers as spreadsheets write them: 1,234.5 or 1.234,5 or $12 or (4%)."""

import re

import numpy as np

from jhmc.data.reading.table import MISSING, Column, FileTable
from jhmc.data.series import Source
from jhmc.model.statistics import Array

_NO_VALUE = {text.lower() for text in MISSING}
_NO_RETURN = set("abcde")  # CRSP's codes for why a return is missing
_PLAIN = str.maketrans("−(", "--", ")$€£¥")  # accounts write −1.5 as (1.5)


def _form(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}'’ \u00a0\u202f]\d{{3}})+"
    return re.compile(rf"[-+]?(?=[{decimal}]?\d)(?:\d*|{grouped})(?:[{decimal}]\d*)?(?:e[-+]?\d+)?")


_FORMS = {".": _form(".", ","), ",": _form(",", ".")}


def read_numbers(table: FileTable, column: Column, source: Source) -> Array:
    """The column's values, with NaN where a cell says that it has none."""
    plain = 100 if source.percent and table.stores_percent_as_fraction(column) else 1
    if column.numeric:
        values = column.cells.to_numpy(float, na_value=np.nan)
        return values if plain == 1 else plain * values
    no_value = _NO_VALUE | _NO_RETURN if source.holds_returns else _NO_VALUE
    codes, distinct = column.cells.factorize()
    cells = [str(cell).translate(_PLAIN).strip().lower() for cell in distinct.tolist()]
    bare = ["0" if cell in no_value else cell.removesuffix("%").rstrip() for cell in cells]

    # One decimal mark must fit the whole column. Both fit 1,234.
    misfits = {}
    for mark in table.decimal_marks:
        misfits[mark] = [i for i, cell in enumerate(bare) if not _FORMS[mark].fullmatch(cell)]
        if not misfits[mark]:
            break
    else:
        first = min(misfits.values(), key=len)[0]
        raise source.refusal(
            table.rows[np.argmax(codes == first)],
            f"{str(distinct[first])[:40]!r} is not a number like the others; "
            "mend it or leave the cell empty",
        )
    text = re.sub(rf"[^-+\de\n{mark}]", "", "\n".join(bare)).replace(",", ".")
    values = np.array([*map(float, text.split()), np.nan])  # the last is for code −1, an empty cell
    percent = 1 if source.percent else 0.01  # what a % sign adds to the column's own unit
    values[:-1] *= [np.nan if c in no_value else percent if c[-1] == "%" else plain for c in cells]
    return values[codes]
