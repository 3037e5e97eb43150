"""The grid and the comparison that the tests of `sweep` and `merge` share."""

import pandas as pd

import jaxwalk as jw

# Tests that use these shapes on the `small_network_keys` network share their compiled programs.
GRID = {"transition": ["uniform", "weighted"], "rho": [0, 0.2], "steps": [5, 40], "walks": 1000, "batch_size": 256}


def assert_stored_tables_equal(directory, expected, check_exact=False, ignored_columns=()):
    """Compare the tables in `directory` with the `Results` `expected`. The hit counts must always be identical."""
    actual = jw.load_results(directory)
    options = {"check_exact": True} if check_exact else {"rtol": 1e-8}
    for name in ("summary", "targets"):
        tables = [
            results.tables[name].drop(columns=[*ignored_columns], errors="ignore") for results in (actual, expected)
        ]
        pd.testing.assert_frame_equal(*tables, check_dtype=False, **options)
    assert actual.targets["hits"].tolist() == expected.targets["hits"].tolist()
