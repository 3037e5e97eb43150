import pytest

import jaxwalk as jw
from jaxwalk.io.read.lists.embeddings import read_embeddings
from jaxwalk.io.read.options import ReadOptions


@pytest.mark.parametrize(
    "text",
    [
        "dog 1 0.5\ncat 0 2\n",
        "2 2\ndog 1 0.5\ncat 0 2\n",
        "dog,1,0.5\ndog ,1,0.5\ncat,0,2\n",
        "word,x,y\ndog,1,0.5\ncat,0,2\n",
        ",0,1\ndog,1,0.5\ncat,0,2\n",
        ",d1,d2,word\n0,1,0.5,dog\n1,0,2,cat\n",
        "dog,cat\n1,0\n0.5,2\n",
        ",dog,cat\n0,1,0\n1,0.5,2\n",
    ],
)
def test_read_embeddings_gives_equal_vectors_for_equivalent_layouts(text, write):
    (vocabulary, vectors), _ = read_embeddings(write("embeddings.txt", text), ReadOptions())
    assert (vocabulary.words, vectors.tolist()) == (["dog", "cat"], [[1, 0.5], [0, 2]])


@pytest.mark.parametrize(
    ("text", "message"), [("dog,1,2 / cat,0,0", "'cat' is zero"), ("dog,1,2 / dog,2,2 / cat,1,1", "two embeddings")]
)
def test_read_embeddings_rejects_zero_or_conflicting_vectors(write_rows, text, message):
    with pytest.raises(jw.InputError, match=message):
        read_embeddings(write_rows(text), ReadOptions())


def test_read_embeddings_accepts_recognized_column_name_as_word(write_rows):
    (vocabulary, vectors), _ = read_embeddings(write_rows("animal,sea lion / -0.5,1 / 0.25,2"), ReadOptions())
    assert (vocabulary.words, vectors.tolist()) == (["animal", "sea lion"], [[-0.5, 0.25], [1, 2]])


def test_read_embeddings_accepts_punctuation_tokens_in_glove_file(write):
    (vocabulary, _), _ = read_embeddings(write("glove.txt", 'the 1 2\n, 2 1\n" 3 1\n# 1 1\n'), ReadOptions())
    assert vocabulary.words == ["the", ",", '"', "#"]
