from functools import partial

import numpy as np
import pytest
from advice import call_with_advised_keys

import jaxwalk as jw


@pytest.mark.parametrize(
    ("text", "required_keys", "expected"),
    [
        ("category,subcategory,word / land,pets,dog", "data.scheme_category=subcategory", {"dog": ["pets"]}),
        ("category,subcategory,word / land,pets,dog", "data.scheme_category=1+2", {"dog": ["land", "pets"]}),
        ('word,category / dog,"Pets; Canine"', "data.split_categories=true", {"dog": ["Canine", "Pets"]}),
        ('word,category / dog,"Pets, small"', "", {"dog": ["Pets, small"]}),
        (
            "word,pets,farm / dog,1,1 / cow,0,1",
            "data.scheme_category=pets+farm",
            {"cow": ["farm"], "dog": ["farm", "pets"]},
        ),
        (
            "word,category / dog,pets/farm / cow,farm",
            "data.split_categories=true",
            {"cow": ["farm"], "dog": ["farm", "pets"]},
        ),
        ("word,category / dog,pets / cow,NA", "", {"cow": [], "dog": ["pets"]}),
        ("category,word / pets,dog / ,cat", "", {"cat": [], "dog": ["pets"]}),
        ("dog,pets / cat,pets", "data.scheme_word=1", {"cat": ["pets"], "dog": ["pets"]}),
    ],
)
def test_read_scheme_assigns_expected_categories(small_network_keys, write_rows, text, required_keys, expected):
    data = call_with_advised_keys(
        partial(jw.load_data, **small_network_keys | {"scheme": write_rows(text)}), required_keys
    )
    categories = np.array(data.scheme.categories)
    actual = [categories[mask].tolist() for mask in data.scheme.build_membership_matrix(data.words)]
    assert dict(zip(data.words, actual, strict=True)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "pets,dog\nwild,Emu\n",
        "word,kind\ndog,pets\nEmu,wild\n",
        "# comment\npets\tdog\nwild\tEmu\n",
        "Word;Category\ndog;pets\nEmu;wild\n",
    ],
)
def test_scheme_words_in_network_become_targets(small_network_keys, write, text):
    data = jw.load_data(**small_network_keys | {"scheme": write("scheme.csv", text)})
    assert (data.scheme.pairs, data.words, data.unmatched) == ([("pets", "dog"), ("wild", "Emu")], ["dog"], ["Emu"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,category,value / dog,pets,1 / dog,farm,0", "'value' may be a membership flag"),
        ("pets,dog / ,cat / ,cow", "2 rows have no category"),
        ("dog,pets / cat,pets", "column 1 matches more state labels"),
    ],
)
def test_read_scheme_rejects_ambiguous_file(small_network_keys, write_rows, text, message):
    with pytest.raises(jw.InputError, match=message):
        jw.load_data(**small_network_keys | {"scheme": write_rows(text)})
