from functools import partial

import pandas as pd
import pytest
from advice import PATH_EDGES, assert_edges, get_probabilities, parse_edges, read_rows

import jaxwalk as jw


@pytest.mark.parametrize(
    ("dates", "advice"),
    [
        ("11.2021|12.2021|1.2022", "data.date_format=%m.%Y"),
        ("2021.9|2021.10|2021.11", "data.date_format=%Y.%m"),
        ("2021.1|2021.11|2021.5", "data.decimal=point"),
        ("30112021|31122021|15012022", "data.date_format=%d%m%Y"),
        ("20211130|20211231|20220115", ""),
        ("0.5|2.25|10", ""),
        ("31-12-2021|02-01-2022|01-02-2022", ""),
        ("12/31/2021|01/02/2022|02/01/2022", ""),
        ("31.12.2021|2.1.2022|1.2.2022", ""),
        ("02/01/2022|01/02/2022|03/03/2022", "data.date_format=%d/%m/%Y"),
        ("01/01/2020|01/01/2021|01/01/2022", ""),
        ("31/12/21|02/01/22|01/02/22", "data.date_format=%d/%m/%y"),
        ("Nov 2021|Dec 2021|Jan 2022", ""),
        ("30 May 2021|2 June 2021|1 January 2022", ""),
        ("30NOV2021|31DEC2021|01JAN2022", ""),
        ("11/2021|12/2021|1/2022", ""),
        ("Nov-21|Dec-21|Jan-22", "data.date_format=%b-%y"),
        ("2021/9/30|2021/10/1|2021/10/12", ""),
        ("2022-01-01T10:00+02:00|2022-01-01T09:00Z|2022-01-01T09:00:00.5Z", ""),
        ("2022-01-01 09:00:00 UTC|2022-01-01 10:00:00 UTC|2022-01-02 08:00:00 UTC", ""),
        ("1/1/2022 11:04 AM|1/1/2022 1:04 PM|1/1/2022 10:04 PM", ""),
    ],
)
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0)])
def test_sort_rows_orders_dates_or_requires_format(write, dates, advice, order):
    rows = [f"1,{dates.split('|')[index]},{'abc'[index]}" for index in order]
    read = partial(read_rows, write, " / ".join(["id,date,state", *rows]), format="sequences")
    assert_edges(read, advice, PATH_EDGES)


@pytest.mark.parametrize(
    ("date_format", "frequency"), [("%m%Y", "MS"), ("%m.%y", "MS"), ("%d.%m", "5D"), ("%d%m%y", "9D"), ("%m%d%y", "MS")]
)
def test_sort_rows_requires_date_format_for_numeric_dates(date_format, frequency, write):
    dates = pd.date_range("2021-01-01", periods=36, freq=frequency).strftime(date_format)
    path = write("log.csv", pd.DataFrame({"date": dates, "state": list("abc" * 12)}).to_csv(index=False))
    with pytest.raises(jw.InputError, match=r"data\.date_format"):
        jw.read_network(path, format="sequences")
    chain = jw.read_network(path, format="sequences", date_format=date_format)
    assert get_probabilities(chain).keys() == {("a", "b"), ("b", "c"), ("c", "a")}


@pytest.mark.parametrize("rows", ["time 23:00 23:30 00:30 01:00", "week 51 52 1 2", "month 11 12 1 2"])
def test_sort_rows_requires_order_key_for_cyclic_times(rows, write):
    name, *times = rows.split()
    path = write("log.csv", pd.DataFrame({"id": 1, name: times, "state": list("abcd")}).to_csv(index=False))
    with pytest.raises(jw.InputError, match=r"may wrap around.*data\.order=none"):
        jw.read_network(path, format="sequences")
    assert get_probabilities(jw.read_network(path, format="sequences", order="none")).keys() == {
        ("a", "b"),
        ("b", "c"),
        ("c", "d"),
    }
    assert get_probabilities(jw.read_network(path, format="sequences", order=name)).keys() == {
        ("c", "d"),
        ("d", "a"),
        ("a", "b"),
    }


def test_sort_rows_error_lists_all_candidate_columns(write):
    text = "ptnum,years,baseline,state / 1,0,1,a / 1,1.5,0,b / 1,2.5,0,c"
    with pytest.raises(jw.InputError, match="sorted by 'years', and may not be by 'baseline'") as error:
        read_rows(write, text, format="sequences")
    assert "data.order=baseline" not in str(error.value)
    for order in ("years", "none"):
        assert get_probabilities(read_rows(write, text, format="sequences", order=order)) == parse_edges(PATH_EDGES)
