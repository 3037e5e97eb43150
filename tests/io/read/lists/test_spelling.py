import pytest
from list_helpers import load_people

import jaxwalk as jw
from jaxwalk.fluency.analysis.scheme import Scheme
from jaxwalk.io.read.lists.spelling import read_spelling
from jaxwalk.io.read.options import ReadOptions

PETS = Scheme([("pets", "dog"), ("pets", "cat")])


@pytest.mark.parametrize(
    ("text", "scheme"),
    [
        ("# comment / dog,dgo / cat,kat", PETS),
        ("dgo,dog / kat,cat", PETS),
        ("raw,clean / dgo,dog / kat,cat", PETS),
        ("word,fixed / dgo,dog / kat,cat", PETS),
        ("original,variant / dog,dgo / cat,kat", PETS),
        ("dgo,dog / dogg,dog / kat,cat / catt,cat", None),
        ("correct,misspelling / dog,dgo / cat,KAT", None),
        ("typo;word / dgo;dog / kat;cat", None),
        ("original,count,corrected / dgo,1,dog / kat,2,cat", None),
        ("dog,dgo / cat,kat / dog,dg / cat,dg / Dog,dgo", PETS),
    ],
)
def test_read_spelling_infers_column_order(write_rows, text, scheme):
    corrections, _ = read_spelling(write_rows(text), ReadOptions(), scheme, ["dgo", "Kat", "dog", "cat"])
    assert corrections == {"dgo": "dog", "kat": "cat"}


@pytest.mark.parametrize(("text", "scheme"), [("dgo,dog / kat,cat", None), ("dgo,dog / cat,kat", PETS)])
def test_read_spelling_requires_header_for_ambiguous_column_order(write_rows, text, scheme):
    with pytest.raises(jw.InputError, match="correct and misspelling"):
        read_spelling(write_rows(text), ReadOptions(), scheme, ["dgo"])
    assert read_spelling(write_rows(f"misspelling,correct / {text}"), ReadOptions(), scheme, ["dgo"])[0] == {
        "dgo": "dog"
    }


def test_read_spelling_rejects_conflicting_corrections_of_used_word(write_rows):
    with pytest.raises(jw.InputError, match="two corrections, 'dog' and 'cat'; remove one"):
        read_spelling(write_rows("dog,dg / cat,dg"), ReadOptions(), PETS, ["dg"])
    assert read_spelling(write_rows("dog,dg"), ReadOptions(), PETS, ["dg"])[0] == {"dg": "dog"}


def test_snafu_spelling_file_corrects_expected_item_count(real_data):
    people = load_people(real_data / "fluency/snafu_sample.csv", category="animals")
    path = real_data / "schemes/animals_snafu_spellfile.csv"
    corrections, _ = read_spelling(path, ReadOptions(), None, people.items["word"].unique())
    _, corrected_count = people.correct_spelling(corrections)
    assert corrected_count == 436
