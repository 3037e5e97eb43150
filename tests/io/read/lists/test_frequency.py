import pytest

import jaxwalk as jw
from jaxwalk.io.read.lists.frequency import read_frequency
from jaxwalk.io.read.options import ReadOptions


def test_read_frequency_sums_case_variants_and_imputes_missing_targets(write_rows):
    path = write_rows("word,count / Dog,3 / DOG,4 / cat,2 / sky,1")
    frequency, notes = read_frequency(path, ReadOptions(), ["dog", "cat", "emu"])
    assert frequency.tolist() == [7, 2, 0.5]
    assert "'emu'" in notes[-1]


@pytest.mark.parametrize(
    ("counts", "message"), [({"dog": 1, "cat": -1}, "'cat' must be a finite"), ({"sky": 1}, "no positive count")]
)
def test_read_frequency_rejects_invalid_counts(counts, message):
    with pytest.raises(jw.InputError, match=message):
        read_frequency(counts, ReadOptions(), ["dog", "cat"])
