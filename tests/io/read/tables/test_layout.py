from functools import partial

import pytest
from advice import COUNT_EDGES, UNWEIGHTED_EDGES, assert_edges, read_rows

import jaxwalk as jw


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ('a b "May 1, 2020" / a c "May 2, 2020" / b c "May 3, 2020"', "", UNWEIGHTED_EDGES),
        ("source,target / #python,code / code,data", "data.comments=false", "#python>code code>data"),
        ("source,target / #python,code / code,data", "data.comments=true", "code>data"),
        ("Transitions,2024 / ,a,b / a,1,3 / b,2,2", "", COUNT_EDGES),
        ("Transitions,by year, / from,a,b / a,1,3 / b,2,2", "", COUNT_EDGES),
    ],
)
def test_read_network_skips_titles_and_requires_key_for_ambiguous_comments(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#NAME?"])
def test_check_comment_lines_rejects_spreadsheet_error(write, cell):
    with pytest.raises(jw.InputError, match=r"comment or a row; set data\.comments"):
        read_rows(write, f"n,from,to / 1,a,b / {cell},b,c / 2,c,a")
