"""Workbooks and Parquet files, their limits, and any mix of the forms of a file."""

import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlwt
from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from jhmc.data.estimate import estimate_files
from jhmc.data.reading import limits
from jhmc.errors import InputError
from tests.data.market import DAYS, assert_same, csv, frame, refusal, sessions
from tests.support import ENVIRONMENT

pytestmark = pytest.mark.usefixtures("unfitted")

MARKET = frame()


def workbook(name="a.xlsx", **sheets):
    with pd.ExcelWriter(name, engine="openpyxl") as writer:
        for sheet, table in sheets.items():
            table.to_excel(writer, sheet_name=sheet, startrow=2, startcol=1)
    return name


def test_a_sheet_with_a_title_and_a_total_among_notes():
    book = openpyxl.load_workbook(workbook(notes=MARKET[:3], prices=MARKET.assign(By="a;b")))
    book["prices"]["A1"], book["prices"]["C3"] = "Prices, daily", "Adj\nClose"
    book["prices"].append([None, "Total", 1, 2])
    book.save("a.XLSX")
    assert_same(result := estimate_files("a.XLSX"))
    assert str(result.price) == "a.XLSX, sheet 'prices', column 'Adj Close'"
    book["prices"]["C9"] = "about 9"
    book.save("a.xlsx")
    assert "row 9: 'about 9' is not a number" in refusal(estimate_files, "a.xlsx")


def test_one_of_two_sheets():
    file = workbook(first=MARKET[:100], second=MARKET)
    for sheet in (None, "third"):
        message = refusal(estimate_files, file, sheet=sheet)
        assert "1 'first', 2 'second'; choose one with --sheet" in message
    assert_same(estimate_files(file, sheet="Second"))
    assert_same(estimate_files(file, sheet=1), MARKET[:100])


def test_the_old_format_of_workbooks():
    book, as_date = xlwt.Workbook(), xlwt.easyxf(num_format_str="dd/mm/yy")
    sheet = book.add_sheet("prices")
    for row, (day, price) in enumerate(MARKET.Close.items()):
        sheet.write(row, 0, day.to_pydatetime(), as_date)
        sheet.write(row, 1, price)
    book.save("a.xls")
    assert_same(estimate_files("a.xls"))

    for sheet in map(book.add_sheet, "abc"):
        sheet.write(0, 0, 1)
        sheet.write(65_535, 255, 1)
    book.save("sparse.xls")
    assert "limit of 40,000,000 cells" in refusal(estimate_files, "sparse.xls")

    for file in ("a.xls", "sparse.xls"):  # Excel keeps a theme in it, as a zip
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr("theme/theme1.xml", "<theme/>")
        assert zipfile.is_zipfile(file)
    assert_same(estimate_files("a.xls"))
    assert "limit of 40,000,000 cells" in refusal(estimate_files, "sparse.xls")


def test_merged_names_belong_to_each_of_their_cells():
    tickers = pd.DataFrame({"AAA": MARKET.Close, "BBB": MARKET.Close**2})
    wide = pd.concat({"Close": tickers, "Open": tickers + 1}, axis=1, names=["Price", "Ticker"])
    book = openpyxl.load_workbook(workbook(prices=wide))
    book.active["A1"] = "Open, high, low and close"
    book.active.merge_cells("A1:F1")
    book.save("a.xlsx")
    assert_same(estimate_files("a.xlsx", price="Close AAA"))
    assert_same(estimate_files("a.xlsx", ticker="BBB"), MARKET.assign(Close=tickers.BBB))
    long = pd.concat({"AAA": MARKET[:50], "BBB": MARKET}, names=["Ticker"])
    assert_same(estimate_files(workbook(prices=long), ticker="BBB"))


@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
@pytest.mark.parametrize("size", [1, 6])  # a volatility of 120% would pass as one of 1.2%
@pytest.mark.parametrize(
    ("name", "shown_as", "stored", "options"),
    [
        ("Return (%)", "0.00%", 1, {}),
        ("Return", "0.00%", 1, {"returns": "Return"}),
        ("Return", "0.00%", 1, {"percent": True}),
        ("Return (%)", "0.00", 100, {}),
        ("Return (%)", '0.00"%"', 100, {}),
    ],
)
def test_cells_in_percent_are_read_as_they_show(suffix, size, name, shown_as, stored, options):
    table = frame(DAYS[:80], theta=0.04 * size**2, jumps=())
    rows = [(f"{day:%F}", stored * r) for day, r in table.Close.pct_change()[1:].items()]
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in [("Date", name), *rows]:
            book.active.append(row)
        for cell in book.active["B"]:
            cell.number_format = shown_as
    else:
        book, style = xlwt.Workbook(), xlwt.easyxf(num_format_str=shown_as)
        sheet = book.add_sheet("returns")
        for i, (day, value) in enumerate([("Date", name), *rows]):
            sheet.write(i, 0, day)
            sheet.write(i, 1, value, style)
    book.save(f"a.{suffix}")
    assert_same(estimate_files(f"a.{suffix}", **options), table)


def test_a_failed_formula_is_read_as_in_csv(write):
    def both(cell, text):
        book = openpyxl.load_workbook(workbook(prices=MARKET[["Close"]]))
        book.active[cell] = text
        book.save("a.xlsx")
        pd.DataFrame(book.active.values).to_csv("a.csv", header=False, index=False)
        return "a.xlsx", "a.csv"

    for file in both("B4", "#NAME?"):
        assert " 4: '#NAME?' is not a date" in refusal(estimate_files, file)
    for file in both("C4", "#DIV/0!"):
        assert_same(estimate_files(file), MARKET[1:])


PARQUET = {
    "index": MARKET,
    "text": MARKET.set_axis(DAYS.strftime("%d/%m/%Y")),
    "days": MARKET.assign(day=DAYS.date).reset_index(drop=True),
    "zoned": MARKET.tz_localize("Asia/Tokyo"),
    "nullable": MARKET.reset_index().convert_dtypes(),
    "periods": MARKET.to_period("D"),
    "periods in a column": MARKET.to_period("D").reset_index(),
    "tickers": pd.concat({"X": MARKET}, axis=1).swaplevel(axis=1),
    "long": pd.concat({"X": MARKET, "Y": MARKET[:50]}, names=["symbol"]),
}


@pytest.mark.parametrize("kind", PARQUET)
def test_parquet(kind):
    PARQUET[kind].to_parquet("a.parquet")
    result = estimate_files("a.parquet", ticker="X" if kind == "long" else None)
    assert_same(result)
    np.testing.assert_array_equal(result.timeline.times, DAYS)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("frequency", "dt"), [("B", 1 / 252), ("M", 1 / 12)])
def test_periods_in_parquet_are_dates_in_a_new_process(frequency, dt):
    """Writing the file teaches this process to read periods, and so would hide the fault."""
    periods = pd.period_range("2010-01-04", periods=300, freq=frequency, name="Date")
    frame(periods.start_time, dt).set_axis(periods).to_parquet("a.parquet")
    code = (
        "import jhmc.data.estimate as module; module._fitted = lambda data, *_: data\n"
        "data = module.estimate_files('a.parquet'); print(data.timeline.times[-1], data.steps.dt)"
    )
    output = subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, capture_output=True)
    assert (output.stdout.decode().split(), output.stderr) == (
        [f"{periods.start_time[-1]:%F}", str(dt)],
        b"",
    )


def test_the_decimal_mark_reaches_parquet_text():
    whole = MARKET[["Close"]].round()
    whole.map(lambda price: f"{price:,.0f}".replace(",", ".")).to_parquet("a.parquet")
    assert_same(estimate_files("a.parquet", decimal=","), whole)


def test_times_of_day_survive_both_formats():
    table = frame(sessions(3), 1 / (252 * 78))
    table.tz_localize("America/New_York").to_parquet("a.parquet")
    for file in ("a.parquet", workbook(minutes=table)):
        np.testing.assert_array_equal(estimate_files(file).timeline.times, table.index)


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.parquet"])
@pytest.mark.parametrize("content", [b"", b"Date,Close\n", b"PK\3\4" * 9])
def test_a_file_that_is_not_what_its_name_says(write, name, content):
    assert f"cannot read {name}" in refusal(estimate_files, write(content, name))


def test_the_limits_count_what_a_workbook_unpacks_to(monkeypatch):
    book = openpyxl.load_workbook(workbook(prices=MARKET))
    book.active["XFD1048576"].number_format = "0%"  # empty, so it takes no room
    book.save("styled.xlsx")
    assert_same(estimate_files("styled.xlsx"))
    book.active["XFD1048576"] = 1
    book.save("sparse.xlsx")
    assert "limit of 40,000,000 cells" in refusal(estimate_files, "sparse.xlsx")

    monkeypatch.setattr(limits, "MAX_BYTES", 2 * Path("a.xlsx").stat().st_size)
    assert "bytes, unpacked" in refusal(estimate_files, "a.xlsx")


def test_the_limits_count_each_use_of_a_text_and_cells_that_give_no_place(monkeypatch):
    def sheet(xml):
        with zipfile.ZipFile("a.xlsx", "w") as archive:
            archive.writestr("xl/sharedStrings.xml", f"<si><t>{'x' * 1000}</t></si><si>y</si>")
            archive.writestr("xl/worksheets/sheet1.xml", xml)
        return Path("a.xlsx")

    monkeypatch.setattr(limits, "MAX_BYTES", 50_000)
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    limits.check_workbook(sheet('<c t="s"><v>1</v></c>' * 100), "")
    assert "bytes, unpacked" in refusal(estimate_files, sheet('<c t="s"><v>0</v></c>' * 100))
    assert "limit of 100 cells" in refusal(estimate_files, sheet("<c><v>1</v></c>" * 101))


def test_the_limits_count_what_parquet_unpacks_to(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 10_000)
    for cells in (np.ones(10_001), [np.ones(10_001)]):
        parquet.write_table(pa.table({"Close": cells}), "a.parquet")
        assert "limit of 10,000 cells" in refusal(estimate_files, "a.parquet")


DATES = ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"]
DATES += ["%y-%m-%d", "%d.%m.%y", "%m/%d/%y", "%d-%b-%y"]
# The column's name, its values from the prices, and the options that say so.
UNITS = [
    ("Close", lambda p: p, {}),
    ("log price", np.log, {"log": True}),
    ("Return", lambda p: p.pct_change(), {}),
    ("Return", lambda p: 100 * p.pct_change(), {"percent": True}),
    ("log return", lambda p: 100 * np.log(p).diff(), {"log": True, "percent": True}),
]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    first=st.sampled_from(["1931-03-02", "1968-10-01", "1999-11-01", "2001-01-02", "2012-12-03"]),
    rows=st.sampled_from([45, 130]),
    weekend=st.sampled_from([(), (1,), (2,), "filled", "empty"]),
    order=st.sampled_from(["oldest", "newest", "shuffled"]),
    unit=st.sampled_from(UNITS),
    dates=st.sampled_from(DATES),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    header=st.sampled_from(["named", "no date name", "title", "none"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    told=st.booleans(),
)
def test_any_mix_of_forms_gives_the_same_numbers_or_a_refusal(
    write, first, rows, weekend, order, unit, dates, separator, decimal, header, encoding, told
):
    table = frame(pd.bdate_range(first, periods=rows), jumps=())
    price, (name, convert, options) = table.Close, unit
    if weekend in ("filled", "empty"):
        price = price.asfreq("D", "ffill")
    else:
        fridays = price[:-1][price.index[:-1].day_of_week == 4]
        price = pd.concat([price, *(1.002 * fridays.shift(d, "D") for d in weekend)]).sort_index()
    column = convert(price).rename(name).rename_axis("Date")
    if weekend == "empty":
        column = column.where(column.index.day_of_week < 5)
    if order != "oldest":
        column = column[::-1] if order == "newest" else column.sample(frac=1, random_state=0)
    text = csv(
        column,
        sep=separator,
        decimal=decimal,
        date_format=dates,
        header=header != "none",
        index_label="" if header == "no date name" else None,
    )
    file = write(("Prices of a share\n\n" * (header == "title") + text).encode(encoding))
    if told or (header == "none" and name != "Close"):
        role = "returns" if "return" in name.lower() else "price"
        options = options | {role: 2}
    else:
        options = {}

    with suppress(InputError):
        result = estimate_files(file, **options)
        assert_same(result, table)
        np.testing.assert_array_equal(result.timeline.times, table.index)
        event("read")
        return
    # A refusal is right only where the file leaves something open.
    assert (order == "shuffled" and "%y" in dates) or (not options and "percent" in unit[2])
