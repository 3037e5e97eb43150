from jaxwalk.fluency.analysis.lists import count_letters


def test_count_letters_ignores_spaces_punctuation_and_combining_accents():
    assert count_letters(["polar bear", "cafe\u0301", "yo-yo"]).tolist() == [9, 4, 4]
