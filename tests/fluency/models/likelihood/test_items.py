import numpy as np

from jaxwalk.fluency.analysis.lists import PaddedLists
from jaxwalk.fluency.models.likelihood.items import Items, ParticipantSample


def test_counted_frequencies_exclude_the_lists_own_person():
    lists = PaddedLists(np.array([[0, 0, 0], [1, 2, 0]]), None, np.array([2, 2, 1]))
    counts = ParticipantSample.from_lists(lists, np.array([0, 1, 1]), np.ones(5, bool), 3).count_other_people()
    assert counts.tolist() == [[1, 0, 1], [1, 1, 0], [1, 1, 0]]
    np.testing.assert_allclose(Items(lists, counts + 0.5).frequency_probabilities, [3 / 7, 1 / 4, 3 / 7, 1 / 4, 3 / 7])
