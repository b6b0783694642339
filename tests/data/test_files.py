"""Files as data vendors, spreadsheets and Windows write them."""

import gzip
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jhmc.data.estimate import estimate_files
from jhmc.data.reading import limits
from jhmc.errors import InputError
from tests.data.market import DAYS, assert_same, csv, frame, refusal, sessions, simulate

pytestmark = pytest.mark.usefixtures("unfitted")

CLEAN, MARKET = csv(), frame()
HEADER, *ROWS = CLEAN.splitlines()
BODY = csv(header=False)
VIX = 100 * np.sqrt(MARKET.Variance)
many_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def cells(price="{:.2f}", variance="{:.7f}"):
    return MARKET.assign(
        Close=MARKET.Close.map(price.format), Variance=MARKET.Variance.map(variance.format)
    )


def dated(dates, **options):
    return csv(MARKET.set_axis(pd.Index(dates, name="Date")), **options)


def with_line(number, text):
    lines = CLEAN.splitlines()
    lines[number - 1] = text
    return "\n".join(lines)


SAME = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "unicode text": csv(sep="\t").encode("utf-16"),
    "windows code page": ("Clôture en €\n\n" + CLEAN).encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "newest first": csv(MARKET[::-1]),
    "shuffled": csv(MARKET.sample(frac=1, random_state=0), sep="|"),
    "decimal commas": csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
    "quoted decimal commas": csv(decimal=","),
    "thousands commas": csv(cells("{:,.2f}")),
    "thousands points": csv(cells("{:,.2f}"), sep=";").translate(str.maketrans(",.", ".,")),
    "thousands spaces": csv(cells("{:,.2f}"), sep=";").translate(str.maketrans(",.", "\xa0,")),
    "dollars and percent": csv(cells("${:.2f}", "{:.5%}")),
    "tabs": csv(sep="\t"),
    "tabs and spaces": csv(sep="\t")
    .replace("2019-11-05\t", "2019-11-05    ")
    .replace("\tC", "\t  C"),
    "lined up": "\n".join("{:<12}{:>9}{:>11}".format(*row.split(",")) for row in (HEADER, *ROWS)),
    "single spaces": csv(sep=" ", date_format="%Y%m%d"),
    "tabs, and spaces in numbers": csv(cells("{:,.2f}  "), sep="\t").replace(",", " "),
    "line break in a name": 'Date,"Adj\nClose",Variance\n' + BODY,
    "line breaks in names": '"Trade\r\nDate";"Close\r\n(USD,\r\nadj)";Y\r\n'
    + BODY.replace(",", ";"),
    "quoted": csv(quoting=1),
    "spaces": CLEAN.replace(",", " , "),
    "sep line": "sep=;\n" + csv(sep=";"),
    "title": "Prices, daily,\n2019 to 2020\n\n" + CLEAN,
    "dated notice": "# Exported: 2016-09-23\n"
    + csv(MARKET.reset_index().iloc[:, ::-1], index=False),
    "units row": f"{HEADER}\n,USD,a year\n{BODY}",
    "total row": CLEAN + ",,\nTotal,1,2\nSource: us\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "letter case": "DATE,close,VARIANCE\n" + BODY,
    "unnamed dates": ",Close,Variance\n" + BODY,
    "a name short": "Close,Variance\n" + csv(header=False, date_format="%Y%m%d"),
    "unnamed numeric dates": csv(date_format="%Y%m%d", index_label=""),
    "numbered rows": csv(MARKET.reset_index()),
    "dates last": csv(MARKET.reset_index().iloc[:, ::-1], index=False),
    "adjusted": csv(MARKET.rename(columns={"Close": "Adj Close"}).assign(Close=1.0)),
    "volatility": csv(MARKET[["Close"]].assign(Volatility=VIX / 100)),
    "vix": csv(MARKET[["Close"]].assign(vix=VIX)),
    "rescaled vix": csv(MARKET[["Close"]].assign(vix=VIX / 100)),
    "serial dates": dated((DAYS - pd.Timestamp("1899-12-30")).days),
    "unix dates": dated((DAYS - pd.Timestamp("1970-01-01")).days * 86400 + 52200),
    "midnight in UTC": dated(DAYS.tz_localize("Europe/London").tz_convert("UTC")),
    "zoned dates": dated(DAYS.tz_localize("America/New_York")),
    **{
        form: csv(date_format=form)
        for form in (
            "%m/%d/%Y",
            "%d/%m/%y",
            "%y-%m-%d",
            "%Y%m%d",
            "%d-%b-%y",
            "%A, %B %d, %Y",
            "%Y-%m-%d 16:00",
        )
    },
    "yahoo": "Price,Close,High\nTicker,^GSPC,^GSPC\nDate,,\n" + BODY,
    "portuguese": csv(
        MARKET[["Close"]].assign(Abertura=1.5, Volume="1,50M"),
        header=["Último", "Abertura", "Vol."],
        index_label="Data",
        date_format="%d.%m.%Y",
        quoting=1,
    ),
    "listed in London": csv(MARKET, header=["VOD LN Equity", "Variance"]),
    "logprice": csv(MARKET.assign(Close=np.log(MARKET.Close)), header=["logprice", "Variance"]),
    "lone column, no header": csv(MARKET[["Close"]], header=False),
    "fred": csv(MARKET[["Close"]], header=["SP500"], index_label="observation_date"),
    "stooq": "<TICKER>,<PER>,<DATE>,<TIME>,<CLOSE>,<VOL>\n"
    + "".join(f"X.US,D,{day:%Y%m%d},000000,{price},5\n" for day, price in MARKET.Close.items()),
}


@pytest.mark.parametrize("kind", SAME)
def test_a_file_gives_the_estimates_of_its_numbers(write, kind):
    result = estimate_files(write(SAME[kind]))
    assert_same(result)
    assert (result.variance is None) == (
        kind in ("yahoo", "fred", "stooq", "portuguese", "lone column, no header")
    )
    np.testing.assert_array_equal(result.timeline.times, DAYS.to_numpy("M8[D]"))


def test_gzip(write):
    assert_same(estimate_files(write(gzip.compress(CLEAN.encode()), "a.CSV.GZ")))
    assert "cannot read a.gz" in refusal(
        estimate_files, write(gzip.compress(CLEAN.encode())[:500], "a.gz")
    )


def zipped(**members):
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return "a.zip"


def test_a_zip_of_one_file(write, monkeypatch):
    assert_same(estimate_files(zipped(**{"in/": "", "in/a.csv": CLEAN, "__MACOSX/._a.csv": "x"})))
    assert "holds 2 files; unzip it" in refusal(estimate_files, zipped(a=CLEAN, b=CLEAN))
    assert "cannot read b.zip" in refusal(estimate_files, write(CLEAN, "b.zip"))
    monkeypatch.setattr(limits, "MAX_BYTES", len(CLEAN) - 1)
    assert "over the limit" in refusal(estimate_files, zipped(a=CLEAN))


@pytest.mark.parametrize("role", ["Close", "Return"])
def test_exact_repeats_of_a_row_are_dropped_with_a_note(write, role):
    table = MARKET.assign(Return=MARKET.Close.pct_change())[[role, "Variance"]]
    result = estimate_files(write(csv(pd.concat([table, table.iloc[[9, 50, 299]]]).sort_index())))
    assert_same(result)
    (note,) = result.notes
    assert "repeats of a row were dropped" in note
    assert ", ".join(DAYS[[9, 50, 299]].strftime("%F")) in note
    other_variance = pd.concat([table, table[9:10].assign(Variance=0.05)])
    assert "is there twice" in refusal(estimate_files, write(csv(other_variance)))


def test_a_code_in_place_of_a_return_is_a_missing_value(write):
    returns = MARKET.Close.pct_change().astype(object).fillna("C")
    crsp = pd.DataFrame({"PERMNO": 99999, "PRC": MARKET.Close, "RET": returns})
    assert_same(estimate_files(write(csv(crsp, date_format="%Y%m%d", index_label="date"))))


@pytest.mark.parametrize("mark", ["null", "NA", ".", "", "#N/A", " n/a "])
def test_an_empty_holiday_is_reported_and_changes_nothing(write, mark):
    result = estimate_files(write(with_line(21, f"{DAYS[19]:%F},{mark},{mark}")))
    assert_same(result, MARKET.drop(DAYS[19]))
    assert "taken as a holiday" in result.notes[0]
    assert f"{DAYS[19]:%F}" in result.notes[0]
    assert [dropped.rows.tolist() for dropped in result.dropped] == [[21], [21]]


def test_cboe_index_needs_options_and_joins_by_date(write):
    prices = write(csv(MARKET[["Close"]]))
    index = pd.DataFrame({"OPEN": 1.0, "CLOSE": VIX})
    index.loc[pd.Timestamp("2018-12-31")] = 20.0
    notice = '"Cboe data is compiled for convenience, without warranty",,\n'
    cboe = write(notice + csv(index, date_format="%m/%d/%Y", index_label="DATE"), "cboe.csv")
    assert "--volatility COLUMN --percent" in refusal(estimate_files, prices, cboe)
    result = estimate_files(prices, cboe, volatility="close", percent=True)
    assert_same(result)
    assert [(d.source, d.rows.tolist()) for d in result.dropped] == [("cboe.csv", [303])]


def test_yahoo_tickers_tell_columns_apart(write):
    both = MARKET.assign(Variance=VIX, Other=1.0)
    head = "Price,Close,Close,Close\nTicker,^GSPC,^VIX,SPY\nDate,,,\n"
    file = write(head + csv(both, header=False))
    assert "any of 2 'Close ^GSPC' (1000.0), 4 'Close SPY' (1.0)." in refusal(estimate_files, file)
    assert_same(estimate_files(file, ticker="^GSPC"))
    result = estimate_files(file, price="^gspc")
    assert result.variance.column == "Close ^VIX"
    assert_same(result)


def test_price_only_leaves_even_a_faulty_variance_unread(write):
    result = estimate_files(write(csv(MARKET.assign(Variance="x"))), price_only=True)
    assert result.variance is None
    assert_same(result)


def test_a_column_that_may_be_a_volatility_is_pointed_out(write):
    result = estimate_files(write(csv(MARKET[["Close"]].assign(vol=VIX))))
    assert result.variance is None
    assert "If 'vol' is its variance or volatility" in result.notes[0]
    realised = MARKET[["Close"]].assign(rv5=MARKET.Variance / 252)
    assert "name it with --realised" in estimate_files(write(csv(realised))).notes[0]
    annual = estimate_files(write(csv(header=["Close", "Realized Variance"])))
    assert annual.variance is None
    assert "name it with --realised" in annual.notes[0]
    for volume in ("12.5K", 125, 125_000.5):
        assert estimate_files(write(csv(MARKET[["Close"]].assign(**{"Vol.": volume})))).notes == []


def test_sorting_is_reported(write):
    assert "run newest first" in estimate_files(write(SAME["newest first"])).notes[0]
    assert "out of order" in estimate_files(write(csv(MARKET.sort_values("Close")))).notes[0]
    assert estimate_files(write(CLEAN)).notes == []


def test_sorting_must_not_scramble_rows_that_were_written_in_order(write):
    swapped = [f"{day:%Y-%d-%m}" if day.day <= 12 else f"{day:%F}" for day in DAYS]
    for rows in (slice(None), slice(None, None, -1)):
        text = csv(MARKET.set_axis(swapped)[rows])
        assert "days swapped with months" in refusal(estimate_files, write(text))
    two_assets = csv(pd.concat([MARKET[::2], 1.05 * MARKET[1::2]]))
    assert "line 152: the dates go out of order" in refusal(estimate_files, write(two_assets))
    assert_same(estimate_files(write(csv(pd.concat([MARKET[200:], MARKET[:200]])))))


def test_columns_by_number_need_no_header(write):
    bars = MARKET.assign(Time="00:00", Open=MARKET.Close + 1)[["Time", "Open", "Close", "Variance"]]
    file = write(csv(bars, header=False, date_format="%Y.%m.%d"))
    assert "2 (00:00), 3 (1001.0), 4 (1000.0)" in refusal(estimate_files, file)
    assert_same(estimate_files(file, price=4, variance="5"))


def test_another_encoding_is_named_or_its_columns_numbered(write):
    file = write(("日期,收盘价,方差\n" + BODY).encode("gbk"))
    assert "add --encoding" in refusal(estimate_files, file, price="收盘价")
    assert_same(estimate_files(file, price="收盘价", encoding="gbk"))
    assert_same(estimate_files(file, price=2))
    assert_same(estimate_files(write(CLEAN.encode("utf-16-le")), encoding="utf-16-le"))
    assert "another --encoding" in refusal(estimate_files, "prices.csv", encoding="utf-16")
    euros = write(csv(cells("€{:.2f}")).encode("cp1252"))
    assert "add --encoding" in refusal(estimate_files, euros)
    assert_same(estimate_files(euros, encoding="cp1252"))
    for unknown in ("chinese-ish", "zip", "idna", ""):
        assert "is unknown" in refusal(estimate_files, file, encoding=unknown)


@pytest.mark.parametrize(("thousands", "separator", "decimal"), [(".", ",", ","), (",", ";", ".")])
@pytest.mark.parametrize("with_dates", [True, False])
def test_whole_prices_around_1000_need_their_mark(write, thousands, separator, decimal, with_dates):
    whole = MARKET[["Close"]].round().assign(Open=1)
    text = whole.assign(Close=[f"{x:,.0f}".replace(",", thousands) for x in whole.Close])
    file = write(csv(text, sep=separator, index=with_dates))
    assert f"--decimal {decimal} reads" in refusal(estimate_files, file, dt="1/252")
    assert_same(estimate_files(file, decimal=decimal, dt="1/252"), whole)


@pytest.mark.parametrize("name", ["symbol", "Wertpapier"])
@pytest.mark.parametrize(
    "symbols", [("AAA", "BBB"), ("AAA", "NA"), ("NA", "NULL"), ("000001", "600519")]
)
def test_one_ticker_of_a_long_file(write, name, symbols):
    other = MARKET.assign(Close=MARKET.Close**2)
    long = pd.concat(dict(zip(symbols, (other, MARKET), strict=True)), names=[name])
    file = write(csv(long.sort_index(level="Date")))
    if (name, symbols[0]) == ("Wertpapier", "000001"):  # nothing marks these numbers as symbols
        assert "there twice" in refusal(estimate_files, file)
        return
    for ticker in (None, "CCC"):
        assert f"{symbols[1]}; choose one with --ticker" in refusal(
            estimate_files, file, ticker=ticker
        )
    assert_same(estimate_files(file, ticker=symbols[1].lower()))
    assert_same(estimate_files(file, ticker=symbols[0], price_only=True, trust_units=True), other)


@pytest.mark.parametrize("symbols", [("AAA", "0700.HK"), ("0700.HK", "AAA"), ("7203", "AAA")])
@pytest.mark.parametrize("dates", ["%F", "%Y%m%d"])
def test_a_ticker_that_starts_with_a_digit_is_no_number(write, symbols, dates):
    long = pd.concat(dict.fromkeys(symbols, MARKET[:60]), names=["symbol"])
    for symbol in symbols:
        assert_same(estimate_files(write(csv(long, date_format=dates)), ticker=symbol), MARKET[:60])


def test_a_renamed_ticker_is_one_asset(write):
    assert_same(estimate_files(write(csv(MARKET.assign(Ticker=["FB"] * 99 + ["META"] * 201)))))
    assert "no ticker 'X'" in refusal(estimate_files, write(CLEAN), ticker="X")


def test_from_and_to_include_their_days_and_hide_faults_outside(write):
    file = write(with_line(7, "2019-01-09,-37,x"))
    assert_same(estimate_files(file, start="2019-02", end="2019"), MARKET["2019-02":"2019"])
    assert_same(estimate_files(file, start=DAYS[9].date(), end=DAYS[99]), MARKET[9:100])
    assert "within 2019-01-02 to 2020-02-25" in refusal(estimate_files, file, start="2021")
    for unclear in ("01/02/2019", "20190201", "2019-13"):
        assert "write it as 2024" in refusal(estimate_files, file, end=unclear)
    assert "has no dates" in refusal(estimate_files, write(csv(index=False)), end="2019")


@pytest.mark.parametrize("first", ["1968-06-03", "1999-06-01", "2021-01-04", "1955-01-03"])
@pytest.mark.parametrize("form", ["%y-%m-%d", "%d.%m.%y", "%m/%d/%y", "%d-%b-%y", "%y-%b-%d"])
def test_the_order_of_the_rows_settles_a_two_digit_year(write, first, form):
    days = pd.bdate_range(first, periods=300)
    for text in (csv(frame(days), date_format=form), csv(frame(days)[::-1], date_format=form)):
        np.testing.assert_array_equal(estimate_files(write(text)).timeline.times, days)


def test_a_two_digit_year_is_refused_where_nothing_settles_it(write):
    file = write(csv(MARKET.sort_values("Close"), date_format="%d.%m.%y"))
    assert "write the years in full" in refusal(estimate_files, file)
    assert_same(estimate_files(file, day_first=True))
    # Read day first, the one faulty date would be a good one.
    text = SAME["%y-%m-%d"].replace("19-02-28", "19-02-30")
    assert "'19-02-30' is not a date" in refusal(estimate_files, write(text))


REFUSED = {
    "web page": ("<!DOCTYPE html>\n<html><body>Too many requests", "is a web page"),
    "empty": ("", "no rows of numbers"),
    "header alone": (HEADER, "no rows of numbers"),
    "no header": (BODY, "among 1 (2019-01-02), 2 (1000.0), 3 (0.04). Give its name or number"),
    "whole commas": (csv(MARKET[["Close"]], index_label="when").replace(".", ","), "more cells"),
    "binary": (gzip.compress(CLEAN.encode()), "save it as 'CSV UTF-8'"),
    "stray byte": (with_line(250, ROWS[248] + "\xe9").encode("latin-1"), "is not a number"),
    "zero": (with_line(7, "2019-01-09,0,0.04"), "'Close', line 7: a price cannot be 0"),
    "negative": (with_line(7, "2019-01-09,9,-1"), "line 7: a variance cannot be -1"),
    "infinite": (with_line(7, "2019-01-09,inf,0.04"), "line 7: a price cannot be inf"),
    "word": (with_line(250, "2019-12-16,about 9,0.04"), "line 250: 'about 9' is not a number"),
    "first word": ("Close,Y\nx,0.04\n" + csv(index=False, header=False), "line 2: 'x' is not"),
    "twice": (
        with_line(9, "2019-01-04,999,0.04"),
        "line 9: 2019-01-04 is there twice, also at line 4",
    ),
    "below a line break": (
        with_line(9, "2019-01-11,0,1").replace("Close", '"Adj\nClose"'),
        "line 10",
    ),
    "no such day": (with_line(9, "2019-02-30,9,0.04"), "line 9: '2019-02-30' is not a date"),
    "digits": (csv(date_format="%d%m%Y"), "2019' is not a date"),
    "yymmdd": (dated(pd.bdate_range("2005-01-03", periods=300).strftime("%y%m%d")), "not a date"),
    "digits of minutes": (csv(frame(sessions()), date_format="%Y%m%d%H%M"), "0930' is not a date"),
    "base 10": (csv(np.log10(MARKET.Close), header=["log10 price"]), "to base 10"),
    "wide": ("Date" + ",a" * 1000 + "\n" + BODY, "limit of 1000 columns"),
    "no date": (with_line(9, ",9,0.04"), "line 9: no date"),
    "early comma": (with_line(9, "2019-01-11,1,000.5,0.04"), "line 9: more cells"),
    "late comma": (with_line(250, "2019-12-16,1,000.5,0.04"), "line 250: more cells"),
    "open quote": (with_line(250, '2019-12-16,"9,0.04'), "line 250 leaves a quote open"),
    "thousandfold": (with_line(9, "2019-01-11,1.001,0.04"), "check its decimal mark"),
    "two prices": ("Date,Close,Price\n" + BODY, "any of 2 'Close' (1000.0), 3 'Price' (0.04)"),
    "two dates": (csv(MARKET.assign(date=DAYS)), "number with --date"),
    "undated": (csv(index=False), "with --dt, such as 1/252"),
    "counted": (csv(MARKET.reset_index(drop=True), index_label="t"), "with --dt"),
    "seconds": (csv(MARKET.set_axis(range(34200, 34500)), index_label="time"), "with --dt"),
    "short": (csv(MARKET[:10]), "only 10 usable rows"),
    "constant": (csv(MARKET.assign(Close=5)), "stands still"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_refusals_name_the_file_and_the_cause(write, kind):
    content, cause = REFUSED[kind]
    message = refusal(estimate_files, write(content))
    assert "prices.csv" in message
    assert cause in message


def test_options_that_cannot_be_met(write):
    file = write(CLEAN)
    assert "cannot read nowhere.csv" in refusal(estimate_files, "nowhere.csv")
    assert "not 3" in refusal(estimate_files, file, file, file)
    assert "'Last' among 1 'Date' (2019-01-02), 2 'Close'" in refusal(
        estimate_files, file, price="Last"
    )
    assert "no column for the variance 'IV'" in refusal(estimate_files, file, volatility="IV")
    assert "not both" in refusal(estimate_files, file, variance="a", volatility="b")
    with pytest.raises(TypeError, match="did you mean 'ticker'"):
        estimate_files(file, tiker="X")
    assert "--dt is 0" in refusal(estimate_files, file, dt="0")
    assert "--dt: 'daily' is not a number" in refusal(estimate_files, file, dt="daily")
    later = write(dated(DAYS + pd.Timedelta(weeks=200)), "later.csv")
    assert "no time has both" in refusal(estimate_files, file, later)
    undated = write(csv(index=False), "undated.csv")
    assert "cannot join" in refusal(estimate_files, undated, undated, dt=1 / 252)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_the_size_limit_counts_unzipped_bytes(write, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_BYTES", len(CLEAN) - 1)
    content = gzip.compress(CLEAN.encode()) if name.endswith("gz") else CLEAN
    assert "over the limit" in refusal(estimate_files, write(content, name))


def test_day_first_is_never_guessed(write):
    months = pd.date_range("2001-01-01", periods=60, freq="MS")
    file = write(csv(frame(months, 1 / 12), date_format="%d/%m/%Y"))
    message = refusal(estimate_files, file)
    assert "line 3: '01/02/2001' could be read either way; add --day-first" in message
    result = estimate_files(file, day_first=True)
    np.testing.assert_array_equal(result.timeline.times, months.to_numpy("M8[D]"))
    american = write(SAME["%m/%d/%Y"])
    assert "'01/14/2019' is not a day-first" in refusal(estimate_files, american, day_first=True)


TIMES = sessions()
MINUTES = frame(TIMES, 1 / (252 * 78))
SINCE_1970 = (TIMES - pd.Timestamp("1970-01-01")).total_seconds().to_numpy()
STAMPS = {
    "iso": {"datetime": TIMES},
    "american": {"Date": TIMES.strftime("%m/%d/%Y %I:%M:%S %p")},
    "zoned": {"Datetime": TIMES.tz_localize("America/New_York")},
    "apart": {"Date": TIMES.strftime("%d.%m.%Y"), "Time": TIMES.strftime("%H:%M")},
    "compact": {"DATE": TIMES.strftime("%Y%m%d %H%M%S")},
    "compact minutes": {"DATE": TIMES.strftime("%Y%m%dT%H%M")},
    "stooq": {"<DATE>": TIMES.strftime("%Y%m%d"), "<TIME>": TIMES.strftime("%H%M%S")},
    "milliseconds": {"timestamp": (SINCE_1970 * 1000).astype(np.int64)},
    "both ends": {"Opentime": SINCE_1970 * 1000, "close_time": SINCE_1970 * 1000 + 299_999},
    "serial": {"Date": (SINCE_1970 / 86400 + 25569).round(8)},
}


@pytest.mark.parametrize("kind", STAMPS)
def test_times_of_day(write, kind):
    result = estimate_files(write(csv(MINUTES.assign(**STAMPS[kind]), index=False)))
    np.testing.assert_array_equal(result.timeline.times, TIMES.to_numpy("M8[us]"))
    assert_same(result, MINUTES, 1 / (252 * 78))


@pytest.mark.parametrize("names", [("Opentime", "Closetime"), ("open_time", "close_time")])
def test_hourly_bars_with_a_time_for_each_end(write, names):
    table = frame(pd.date_range("2021-01-01", periods=60, freq="h"), 1 / 8760)
    opens = 1609459200000 + 3600000 * np.arange(60)
    bars = pd.DataFrame({names[0]: opens, "close": table.Close, names[1]: opens + 3599999})
    assert_same(estimate_files(write(csv(bars, index=False))), table, 1 / 8760)


def test_a_faulty_time_in_a_long_file_is_named(write):
    text = csv(MINUTES).replace("2021-03-19 10:00:00", "2021-03-19 10:61:00")
    assert "line 719: '10:61:00' is not a time" in refusal(estimate_files, write(text))


def test_sample_paths_are_read_as_written(write):
    log_S, Y = simulate(dt=0.01, theta=2, kappa=0.5, sigma=1)
    one = pd.DataFrame(
        {"path": 0, "t": np.arange(300) * 0.01, "Y": Y, "log_S": log_S - 900, "L": 0.0, "jump": 0}
    )
    expected = pd.DataFrame({"Close": np.exp(log_S), "Variance": Y})
    assert_same(estimate_files(write(csv(one, index=False))), expected, 0.01)
    jumpy = one.assign(log_S=log_S + np.random.default_rng(0).normal(size=300).cumsum())
    assert estimate_files(write(csv(jumpy, index=False))).usable_steps == 299
    assert "cannot be a variance" in refusal(estimate_files, "prices.csv", variance="Y")
    at_zero = one.assign(Y=np.where(one.index == 5, 0, Y))
    assert estimate_files(write(csv(at_zero, index=False))).observations.variance[5] == 0
    two = write(csv(pd.concat([one.assign(Y=1.0), one.assign(path=1)]), index=False))
    assert "paths 0 to 1; choose one with --path N" in refusal(estimate_files, two)
    assert_same(estimate_files(two, path=1), expected, 0.01)


def test_without_dates_a_missing_value_is_a_gap_and_a_blank_line_is_not(write):
    lines = csv(index=False).splitlines()
    assert_same(estimate_files(write("\n\n".join(lines)), dt="1/252"))
    lines[50] = ","
    assert estimate_files(write("\n".join(lines)), dt="1/252").steps.gaps.tolist() == [48]


@many_files
@given(st.randoms(use_true_random=True), st.sampled_from(",;\t|"), st.sampled_from(".,"))
def test_order_separator_and_decimal_mark_never_matter(write, random, separator, decimal):
    shuffled = MARKET.sample(frac=1, random_state=random.getrandbits(32))
    assert_same(estimate_files(write(csv(shuffled, sep=separator, decimal=decimal))))


@many_files
@given(
    st.sampled_from([kind for kind, text in SAME.items() if isinstance(text, str)]),
    st.integers(0, 120),
    st.text('01,;."\n\r -:/ex%\x1b', max_size=6),
)
def test_damage_is_refused_or_read_but_never_crashes(write, kind, at, damage):
    text = SAME[kind]
    with suppress(InputError):
        result = estimate_files(write(text[:at] + damage + text[at + 2 :]))
        assert np.isfinite(result.observations.log_price).all()
