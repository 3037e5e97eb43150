from pathlib import Path

import pytest

import jaxwalk as jw
from jaxwalk.cli.main import main


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve data.targets=[[rich,high],[high]]", "overlap in 'high'"),
        ("run data.targets=[rich] avoid=[rich]", "targets and avoid overlap"),
        ("sweep data.targets=[[]]", "empty set"),
        ("run avoid=[brok]", "nearest labels: 'broke'"),
        ("solve until=rich", "until requires reward"),
        ("solve data.sets=[rich]", "no such file"),
        ("run avoid=brok", "no file, and 'brok' is not in the network"),
        ("paper data.targets=[[rich,high]]", "no sets"),
    ],
)
def test_command_rejects_invalid_state_sets_before_creating_output(ruin_arguments, arguments, message):
    with pytest.raises(SystemExit, match=message):
        main([*arguments.split(), *ruin_arguments])
    assert not Path("outputs").exists()


def test_load_data_normalizes_set_names_but_not_state_labels(write):
    sequences = write("log.csv", "id,state\n1,well\n1,ill\n1,Well\n1,dead\n")
    sets = write("sets.csv", "set,state\nover,dead\nOver ,ill\n")
    data = jw.load_data(network=sequences, format="sequences", cue="well", sets=sets)
    assert data.words == ["over"]
    assert sorted(data.chain.labels[state] for state in data.target_sets.states) == ["dead", "ill"]
    assert "only in case" in " ".join(data.inputs.format_notes())


@pytest.mark.slow
def test_null_models_change_only_the_expected_statistics(small_network_keys):
    def compute_summary(**keys):
        return jw.run(small_network_keys, walks=2000, steps=40, batch_size=256, **keys).summary.iloc[0]

    baseline, shuffled = compute_summary(), compute_summary(shuffle_categories=True)
    assert shuffled["mean_irt"] == baseline["mean_irt"]
    assert shuffled["mean_switches"] != baseline["mean_switches"]

    without_length = compute_summary(word_length=False)
    assert 3 <= baseline["mean_irt"] - without_length["mean_irt"] <= 5
    assert without_length["mean_items"] == baseline["mean_items"]

    assert compute_summary(lesion=1)["mean_items"] == 0

    rewired = compute_summary(rewire=True)
    assert rewired.equals(compute_summary(rewire=True))
    assert rewired["mean_items"] != compute_summary(rewire=True, null_seed=1)["mean_items"]
    assert "rewired" in rewired["network"]
