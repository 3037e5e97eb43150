import pytest
from command_line import compose_keys, compose_settings


@pytest.mark.parametrize(
    "text", ["007", "null", "true", "1e3", "a,b", "~/é = (1).csv", "${x}", "it's", "a\\", "???", "[x]"]
)
def test_labels_and_paths_are_raw_strings(text):
    assert compose_keys("run", f"data.cue={text}")["data"]["cue"] == text


def test_lists_and_ranges_are_parsed():
    assert compose_keys("run", "data.targets=[[007, it's],a[1],'x]']")["data"]["targets"] == [
        ["007", "it's"],
        "a[1]",
        "x]",
    ]
    assert compose_keys("run", "data.sets={a b:[1,x:y],c:2}")["data"]["sets"] == {"a b": ["1", "x:y"], "c": "2"}
    assert compose_keys("run", "data.targets=[007, polar bear,'a,b']")["data"]["targets"] == [
        "007",
        "polar bear",
        "a,b",
    ]
    for arguments, expected in (
        ("rho=range(0.1,0.35,0.1)", [0.1, 0.2, 0.3]),
        ("rho=0,0.5", [0, 0.5]),
        ("rho=[0.5]", [0.5]),
    ):
        assert compose_settings("sweep", arguments).rho == expected
