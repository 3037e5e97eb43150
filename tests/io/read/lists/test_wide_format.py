"""Reading files with one list per row or per column."""

from functools import partial

import pytest
from advice import call_with_advised_keys
from list_helpers import format_lists, load_people

import jaxwalk as jw


@pytest.mark.parametrize(
    ("text", "required_keys", "expected", "participant_count"),
    [
        ("ID,Response_01,Response_02,Response_03 / p1,dog,cat,cow / p2,pig,NA,", "", "dog cat cow|pig", 2),
        ('"","Response_01","Response_02" / "p1","dog","cat" / "p2","pig",NA', "", "dog cat|pig", 2),
        ("V1,V2 / dog,cat / dog,", "list_per=row", "dog cat|dog", 2),
        ("S01,S02 / dog,cow / ,pig", "", "dog|cow pig", 2),
        ("subject_1,subject_2 / dog,cow / cat,pig", "", "dog cat|cow pig", 2),
        ("Ann,Bob,Cy / dog,cow,emu / cat,pig,", "list_per=column", "dog cat|cow pig|emu", 3),
        ("id,w1,w2 / 1,dog,cat / 1,cow,dog", "", "dog cat|cow dog", 1),
        ("id,animal1,animal2,fruit1,fruit2 / 1,dog,cat,fig,kiwi", "columns.item=fruit", "fig kiwi", 1),
        ("id,group,word10,word2,word1 / 1,x,cow,cat,dog / 1,y,,,pig", "", "dog cat cow|pig", 2),
        ("id,w1,w2 / A1,cat,dog / a1,cow,pig", "", "cat dog|cow pig", 1),
        ("w1,w2 / cat,dog / cow,pig", "list_per=row", "cat dog|cow pig", 2),
        ("ppt,word1,word2 / a,cat,dog / a,cow,pig", "columns.id=ppt", "cat dog|cow pig", 1),
        ("id,w1,w2,w3,w4 / 1,dog,cat,99,99", "", "dog cat", 1),
        ("Group,ID,Var1,Var2 / 1,7,dog,cat / 2,8,99,99 / 2,9,cow,99", "", "dog cat||cow", 3),
        ("V1,V2,V3 / dog,cat,cow / pig,-1,-1 / emu,yak,-1", "", "dog cat cow|pig|emu yak", 3),
        ("id,group,a,b / 1,x,dog,cat / 2,x,pig,99 / 3,y,cow,99", "list_per=row", "dog cat|pig|cow", 3),
        ("Ann,Bob,Cy / dog,99,cow / cat,99,99 / pig,99,99", "list_per=column", "dog cat pig||cow", 3),
    ],
)
def test_wide_file_gives_expected_lists_and_participants(write_rows, text, required_keys, expected, participant_count):
    people = call_with_advised_keys(partial(load_people, write_rows(text)), required_keys)
    assert (format_lists(people), people.person_indices.max() + 1) == (expected, participant_count)


def test_wide_file_without_id_gives_one_list_per_row(write_rows):
    people = load_people(write_rows("word1,word2 / cat,dog / cow,pig"), columns={"id": "none"})
    assert (format_lists(people), people.person_indices.tolist()) == ("cat dog|cow pig", [0, 0])


@pytest.mark.parametrize(
    ("list_per", "header", "expected"),
    [("row", "word1,word2", "dog cat|cow dog"), ("column", "subject1,subject2", "dog cow|cat dog")],
)
def test_wide_file_requires_header(write_rows, list_per, header, expected):
    with pytest.raises(jw.InputError, match=header):
        load_people(write_rows("dog,cat / cow,dog"), list_per=list_per)
    assert format_lists(load_people(write_rows(f"{header} / dog,cat / cow,dog"), list_per=list_per)) == expected
