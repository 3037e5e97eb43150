"""`data.format=rates` and the keys `time` and `discount`, on the chain a -> b -> c with rates 2 and 1."""

import numpy as np
import pytest

import jaxwalk as jw

EDGES = "from,to,rate\na,b,2\nb,c,1\n"
GENERATOR = [[-2, 2, 0], [0, -1, 1], [0, 0, 0]]


@pytest.fixture
def data(write):
    return {"network": write("rates.csv", EDGES), "format": "rates", "cue": "a"}


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (EDGES, {}),
        ("a b {'rate': 2}\nb c {'rate': 1}\n", {}),
        ("from,to,probability,rate\na,b,1,2\nb,c,1,1\n", {}),
        (EDGES + "a,a,-2\n", {}),
        ("a,b,2\nb,c,1\n", {}),
        ("from,to,lambda\na,b,2\nb,c,1\n", {"weight": "lambda"}),
        (",a,b,c\na,-2,2,0\nb,0,-1,1\nc,0,0,0\n", {}),
        (",a,b,c\na,,2,\nb,,,1\nc,,,\n", {}),
        (",a,b,c\na,-2,0,0\nb,2,-1,0\nc,0,1,0\n", {"transpose": True}),
        ("-2,2,0\n0,-1,1\n0,0,0\n", {}),
        ("0,2,0\n0,0,1\n0,0,0\n", {"labels": list("abc")}),
    ],
)
def test_read_network_reads_rates_in_each_layout(text, keys, write):
    np.testing.assert_allclose(jw.read_network(write("rates.csv", text), format="rates", **keys).to_frame(), GENERATOR)


@pytest.mark.parametrize(
    "text",
    ["from,to\na,b\nb,c\n", "a,b\nb,c\nc,a\n", "from,to,count\na,b,1\nb,c,2\n", "a b {'rate': 2}\nb c {}\n"],
)
def test_read_network_rejects_edges_without_rates(text, write):
    with pytest.raises(jw.InputError, match=r"a rate for each edge|no number"):
        jw.read_network(write("rates.csv", text), format="rates")


@pytest.mark.slow
def test_solve_reports_times_discounted_rewards_and_the_trace(data, tmp_path):
    results = jw.solve(data, time=3, reward={"a": 1}, discount=np.exp(-1), out=tmp_path)
    assert results.targets["mean_first_passage"].tolist() == pytest.approx([0, 0.5, 1.5])
    assert results.states["expected_reward"].tolist() == pytest.approx([-np.expm1(-9) / 3, 0, 0])
    trace = results.trace.query("state == 'b'")
    assert (len(trace), trace["time"].max()) == (201, 3)
    np.testing.assert_allclose(
        trace["probability"], 2 * (np.exp(-trace["time"]) - np.exp(-2 * trace["time"])), atol=1e-12
    )
    assert (tmp_path / "figure_trace.png").exists()


def test_solve_traces_a_long_discrete_horizon():
    results = jw.solve({"network": np.array([[0, 1.0], [1, 0]]), "cue": "0"}, steps=10**9 + 1)
    trace = results.trace.query("state == '1'")
    assert trace["steps"].max() == 10**9 + 1 and (trace["probability"] == trace["steps"] % 2).all()


@pytest.mark.slow
def test_run_samples_hitting_times_and_visits(data):
    results = jw.run(data, time=100, walks=40_000, visits=True)
    assert results.targets["mean_time_if_hit"].tolist() == pytest.approx([0, 0.5, 1.5], rel=0.02)
    assert results.targets["q50_time_if_hit"][1] == pytest.approx(np.log(2) / 2, rel=0.03)
    assert results.summary["mean_items"].tolist() == [2]
    assert results.visits["share"].tolist() == pytest.approx([0.005, 0.01, 0.985], rel=0.02)


@pytest.mark.parametrize(
    ("command", "keys", "message"),
    [
        (jw.run, {}, "time is required"),
        (jw.run, {"time": 1, "steps": 5}, "steps does not apply"),
        (jw.run, {"time": 1, "rho": 0.1}, "rho=0.1 needs a chain in discrete time"),
        (jw.solve, {"steps": 5}, "set time instead"),
        (jw.solve, {"discount": 0.5}, "discount requires reward"),
        (jw.sweep, {}, "use run or solve"),
    ],
)
def test_commands_reject_keys_that_need_discrete_time(command, keys, message, data):
    with pytest.raises(jw.InputError, match=message):
        command(data, **keys)
