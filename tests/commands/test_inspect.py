import jaxwalk as jw


def test_inspect_reports_dead_ends_and_unmatched_and_unreachable_targets(write):
    network = write("a.csv", "from,to,weight\na,b,1\nc,b,1\nd,d,1\na,d,0\n")
    statistics = jw.inspect({"network": network, "cue": "a", "targets": ["b", "c", "zebra"]})
    expected = {
        "states": 4,
        "edges": 3,
        "dead_ends": ["b"],
        "weak_components": 2,
        "unmatched": ["zebra"],
        "unreachable": ["c"],
    }
    assert {name: statistics[name] for name in expected} == expected
    assert "dropped 1 entries of weight 0" in statistics["notes"][0]
