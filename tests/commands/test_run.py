import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from oracles import assert_frequencies

import jaxwalk as jw
from jaxwalk.cli.main import main
from jaxwalk.io.store import directories


@pytest.mark.slow
@pytest.mark.parametrize("model", ["uniform", "weighted", "uniform_jumping", "weighted_jumping"])
def test_run_matches_reference_statistics_on_usf(usf, reference, model):
    expected, (transition, _, has_jumps) = reference["models"][model], model.partition("_")
    keys = {"transition": transition, "rho": 0.05 if has_jumps else 0, "walks": 200_000}
    row = jw.run(usf, **keys).summary.iloc[0]
    assert abs(row["mean_items"] - expected["exact_mean_items"]) < 4 * row["se_items"]
    for name, value in expected["simulated"].items():
        assert abs(row[name] - value) < 0.012 + 0.003 * value, name
    if has_jumps:
        row = jw.run(usf, **keys | {"walks": 100_000}, jump="to_cue").summary.iloc[0]
        assert abs(row["mean_items"] - expected["exact_mean_items_to_cue"]) < 4 * row["se_items"]


@pytest.mark.slow
@pytest.mark.parametrize("file_name", ["karate.mtx", "lesmis.net", "USF_animal_subset.snet", "p2p-Gnutella31.txt"])
def test_run_hit_counts_match_exact_solver_on_public_graph(real_data, file_name):
    chain = jw.read_network(real_data / "graphs" / file_name)
    targets = chain.labels[:30]
    data = jw.load_data(network=chain, cue=targets[0], targets=targets)
    for dead_ends in ("stay", "restart") if len(chain.dead_ends) else ("stay",):
        rules = {"rho": 0.1, "dead_ends": dead_ends}
        hit_counts = jw.run(data, walks=50_000, steps=60, **rules).targets["hits"]
        assert_frequencies(hit_counts, jw.hit_probabilities(chain, 0, targets, 60, **rules)[-1], 50_000)


@pytest.mark.slow
def test_run_writes_network_name_to_every_output_file(tmp_path):
    results = jw.run(walks=500, out=tmp_path)
    text_files = {"summary.csv", "targets.csv", "run.json", "report.html"}
    assert {path.name for path in tmp_path.glob("[!.]*")} == {*text_files, "figure.png"}
    for name in text_files:
        assert "embedded MiniLM network" in (tmp_path / name).read_text()
    assert len(results.targets) >= 200
    assert results.summary["irt_ratio_p1"][0] > 1 > results.summary["irt_ratio_p2"][0]


@pytest.mark.slow
@pytest.mark.parametrize(("file_format", "switch"), [("csv", "fluid"), ("parquet", "static")])
def test_analyze_reproduces_run_statistics_from_saved_lists(
    small_network_keys, tmp_path, stub_report, file_format, switch
):
    keys = {"walks": 3000, "steps": 6, "rho": 0.6, "jump": "to_cue", "switch": switch}
    expected = jw.run(small_network_keys, **keys, save_lists=file_format, out=tmp_path / "out").summary
    analyzed = jw.analyze(
        {"scheme": small_network_keys["scheme"]}, human=tmp_path / f"out/lists.{file_format}", switch=switch
    )
    assert (analyzed.lists["items"] == 0).any()
    statistic_columns = expected.columns[5:-2]
    pd.testing.assert_frame_equal(analyzed.summary[statistic_columns], expected[statistic_columns], rtol=1e-8)


@pytest.mark.slow
def test_run_results_round_trip_and_are_not_overwritten(small_network_keys, tmp_path, stub_report):
    results = jw.run(small_network_keys, walks=200, steps=40, batch_size=256, visits=True, out=tmp_path / "out")
    with pytest.raises(jw.InputError, match="never overwritten"):
        jw.run(small_network_keys, walks=5, out=tmp_path / "out")
    loaded = jw.load_results(tmp_path / "out")
    for name, table in results.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table, check_dtype=False, check_exact=True)
    assert loaded.visits["visits"].sum() == 200 * 41
    assert len(loaded.record["input_checksums"]) == 2


def test_load_results_rejects_newer_format_version(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": directories.FORMAT_VERSION + 1}))
    with pytest.raises(jw.InputError, match="upgrade"):
        jw.load_results(tmp_path)


@pytest.mark.slow
def test_outputs_escape_html_formulas_and_math_in_labels(tmp_path, monkeypatch):
    save_figure = Figure.savefig

    def save_small_png(figure, file, **_):
        """Text is laid out at any resolution, which is what would fail for a label that is parsed as math."""
        save_figure(figure, file, format="png", dpi=30)

    monkeypatch.setattr(Figure, "savefig", save_small_png)
    labels = ["start", "<b>x</b>", "=1+1", "$x_$", "007", "NA", "'=2", "-1"]
    network_path, lists_path = tmp_path / "$x_$ <i>.csv", tmp_path / "run/lists.csv"
    edges = pd.DataFrame([(source, target) for source in labels for target in labels], columns=["source", "target"])
    edges.to_csv(network_path, index=False)
    data = {"network": network_path, "cue": "start", "scheme": {"$y_$": labels[1:4], "=b": labels[3:]}}
    jw.run(data, walks=50, steps=9, save_lists="csv", out=tmp_path / "run")
    jw.paper(data, walks=50, steps=9, permutations=9, human=lists_path, out=tmp_path / "paper")
    for directory in (tmp_path / "run", tmp_path / "paper"):
        html = (directory / "report.html").read_text()
        assert "&lt;b&gt;x&lt;/b&gt;" in html and "<b>" not in html and "<i>" not in html
        assert not any(",=" in path.read_text() or '"=' in path.read_text() for path in directory.glob("*.csv"))
        assert sorted(set(jw.load_results(directory).targets["target"])) == sorted(labels[1:])
    assert jw.analyze(jw.load_data(**data), human=lists_path).unmatched.empty


@pytest.mark.slow
def test_run_reports_undefined_statistics_as_nan_with_note(tmp_path):
    path_graph = {"network": np.eye(4, k=1), "cue": "1"}
    results = jw.run(path_graph | {"scheme": {"all": list("0123")}}, walks=9, steps=5, rho=0, out=tmp_path / "a")
    assert results.targets["hit_probability"].tolist() == [0, 1, 1, 1]
    np.testing.assert_array_equal(results.targets["mean_time_if_hit"], [np.nan, 0, 1, 2])
    assert results.summary.loc[0, ["mean_items", "se_items", "mean_switches"]].tolist() == [2, 0, 0]
    assert results.summary.filter(regex="ratio|^t_|^r2_").isna().all(axis=None)
    assert "no list has a switch" in " ".join(results.notes)
    assert "1 dead ends" in results.notes[0] and "1 unreachable" in results.notes[0]

    two_categories = path_graph | {"scheme": {"a": ["2"], "b": ["3"]}}
    zero_variance = jw.run(two_categories, walks=777, steps=5, rho=0, out=tmp_path / "b")
    assert zero_variance.summary.filter(regex="^t_|^r2_").isna().all(axis=None)
    no_hits = jw.run(path_graph | {"targets": ["0"]}, walks=1, steps=5, out=tmp_path / "c")
    assert no_hits.summary["mean_items"][0] == 0


def test_run_rejects_walk_count_not_divisible_by_start_count(small_network_keys):
    with pytest.raises(jw.InputError, match="multiple of the 2 starts"):
        jw.run(small_network_keys | {"cue": None, "starts": ["cow", "lion"]}, walks=3)


@pytest.mark.slow
def test_run_without_scheme_displays_hitting_times(ruin_arguments, capsys):
    main(["run", *ruin_arguments, "data.targets=[[broke,rich]]", "steps=4", "walks=40000", "out=out"])
    results, stdout = jw.load_results("out"), capsys.readouterr().out
    hit_probability = results.targets["hit_probability"].item()
    assert hit_probability == pytest.approx(0.75, abs=0.01)
    assert results.summary["cut_off"].item() == pytest.approx(1 - hit_probability)
    assert "% of the walks were cut off" in stdout and "mean_time_if_hit" in stdout and "mean_items" not in stdout
    assert "mean_switches" in results.summary and "mean_irt" not in Path("out/report.html").read_text()


@pytest.mark.slow
def test_run_suggests_next_command_with_same_walk_rules(ruin_arguments, capsys, stub_report):
    main(["run", *ruin_arguments, "data.targets=rich", "avoid=broke", "dead_ends=restart", "walks=9"])
    suggestion = capsys.readouterr().out.splitlines()[-1]
    assert "avoid=broke" in suggestion and "dead_ends=restart" in suggestion
