import pytest

import jaxwalk as jw


@pytest.mark.parametrize(
    "text",
    [
        "dog\nLion\n",
        "word\r\ndog\r\n\r\nlion",
        "My list\nTargets\ndog\nlion\ndog\n",
        "dog, lion\n",
        "n;word\n1;dog\n2;lion\n",
    ],
)
def test_load_data_reads_targets_from_file(small_network_keys, write, text):
    assert jw.load_data(**small_network_keys, targets=write("targets.txt", text)).words == ["dog", "lion"]


def test_load_data_rejects_unknown_target_unless_skipped(small_network_keys):
    with pytest.raises(jw.InputError, match="'lionn' is not in the network; nearest labels: 'lion'"):
        jw.load_data(**small_network_keys, targets=["dog", "lionn"])
    data = jw.load_data(**small_network_keys, targets=["dog", "lionn"], skip_unknown_targets=True)
    assert (data.words, data.unmatched) == (["dog"], ["lionn"])


@pytest.mark.slow
def test_run_record_describes_every_input_file(small_network_keys, write, tmp_path):
    weights, targets = write("weights.csv", "dog,1\ncow,3\n"), write("targets.txt", "dog\ncat\n")
    results = jw.run(small_network_keys | {"targets": targets}, jump_to=weights, rho=0.1, walks=9, out=tmp_path / "out")
    descriptions = jw.load_results(tmp_path / "out").record["inputs_read"]
    assert descriptions == {
        "network": "zoo.csv: an edge list; from 'source' to 'target'; weighted by 'weight'",
        "scheme": "kinds.csv: 6 words in column 2; 3 categories in column 1",
        "targets": "targets.txt: 2 labels, from 'dog'",
        "jump_to": "weights.csv: 2 states in column 1, weighted by column 2",
    }
    assert all(f"Read {key} from {description}." in results.notes for key, description in descriptions.items())
