from functools import partial

import numpy as np
import pandas as pd
import pytest
from advice import call_with_advised_keys
from list_helpers import load_people

import jaxwalk as jw

CUMULATIVE = 10.0 * np.arange(1, 161)
WITH_OUTLIER = np.where(np.arange(160) == 80, 5, CUMULATIVE)


@pytest.mark.parametrize(
    ("columns", "required_keys", "nan_indices"),
    [
        ({"rt": CUMULATIVE}, "times=cumulative", []),
        ({"rt": WITH_OUTLIER}, "times=cumulative", [79, 80, 81]),
        ({"onset": CUMULATIVE + 1.7e9}, "times=clock", [0]),
        ({"onset": CUMULATIVE + 9000}, "times=clock", [0]),
        ({"elapsed": np.tile(CUMULATIVE[:80], 2), "part": np.repeat([1, 2], 80)}, "columns.trial=part", []),
        ({"elapsed": np.where(np.arange(160) == 7, np.nan, CUMULATIVE)}, "", [7, 8]),
        ({"irt": np.where(np.arange(160) % 40, 10, -3)}, "", [0, 40, 80, 120]),
    ],
)
def test_read_intervals_converts_times_and_masks_invalid_values(columns, required_keys, nan_indices):
    frame = pd.DataFrame({"id": 1, "word": [f"w{i}" for i in range(160)], **columns})
    expected = np.full(160, 10.0)
    expected[nan_indices] = np.nan
    np.testing.assert_array_equal(
        call_with_advised_keys(partial(load_people, frame), required_keys).items["irt"], expected
    )


@pytest.mark.parametrize("column_name", ["rt", "irt", "RT (ms)", "latency"])
@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([1000, 2000, 3000, 4000, 5000], [1000] * 5),
        ([1000, 2000, 300, 4000, 5000], [1000, np.nan, np.nan, np.nan, 1000]),
        ([1000, 0, 0, 4000, 5000], [1000, np.nan, np.nan, np.nan, 1000]),
    ],
)
def test_read_intervals_requires_times_key_for_increasing_values(column_name, times, expected):
    read_lists = partial(load_people, pd.DataFrame({"id": 1, "word": list("abcde"), column_name: times}))
    np.testing.assert_array_equal(call_with_advised_keys(read_lists, "times=cumulative").items["irt"], expected)


def test_read_intervals_confirms_increasing_intervals_by_cumulative_column(write_rows):
    rows = [f"{participant},a,4,4 / {participant},b,5,9" for participant in range(9)]
    people = load_people(write_rows(" / ".join(["id,item,rt,RTstart", *rows])))
    assert people.items["irt"].tolist() == [4, 5] * 9


def test_read_intervals_treats_zero_cumulative_time_as_missing():
    times = {"rt": [7, 3, 0, 0, 5, 2], "RTstart": [7, 10, 0, 0, 22, 24]}
    people = load_people(pd.DataFrame({"id": 1, "word": list("abcdef"), **times}))
    np.testing.assert_array_equal(people.items["irt"], [7, 3, np.nan, np.nan, 5, 2])


@pytest.mark.parametrize(("extra_columns", "times"), [({}, "cumulative"), ({"rt": 10}, None)])
def test_read_intervals_rejects_restart_of_cumulative_times(extra_columns, times):
    frame = pd.DataFrame({"id": 1, "word": "dog", "RTstart": np.tile(CUMULATIVE[:20], 2), **extra_columns})
    with pytest.raises(jw.InputError, match=r"row 21 .*columns\.trial") as error:
        load_people(frame, times=times)
    assert "times=intervals" not in str(error.value)


def test_read_intervals_rejects_restart_at_zero():
    with pytest.raises(jw.InputError, match=r"columns\.trial"):
        load_people(pd.DataFrame({"id": 1, "word": list("abcdefgh"), "onset": [0, 4, 8, 9, 0, 1, 2, 3]}))
