import numpy as np

from jaxwalk.fluency.analysis.scheme import Scheme


def test_shuffle_preserves_category_sizes_and_overlaps():
    words = [f"w{index}" for index in range(30)]
    disjoint_pairs = [(f"c{index % 4}", word) for index, word in enumerate(words)]
    scheme = Scheme(disjoint_pairs + [("overlapping", word) for word in words[:9]])
    original = scheme.build_membership_matrix(words).astype(int)
    permuted = scheme.shuffle_categories(words, 0).build_membership_matrix(words).astype(int)
    np.testing.assert_array_equal(original.T @ original, permuted.T @ permuted)
    assert (original != permuted).any()
