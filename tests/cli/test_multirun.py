import re
from pathlib import Path

import pandas as pd
import pytest
from command_line import run_subprocess

import jaxwalk as jw
from jaxwalk.cli.main import main

pytestmark = pytest.mark.usefixtures("unrendered_figures")


@pytest.mark.slow
def test_multirun_is_gathered_into_one_table(network_overrides):
    run_subprocess("run", "-m", *network_overrides, "model=uniform,weighted", "seed=1,2")
    [root] = Path("outputs").iterdir()
    table = pd.read_csv(root / "gathered.csv")
    assert table[["transition", "seed"]].to_numpy().tolist() == [
        ["uniform", 1],
        ["uniform", 2],
        ["weighted", 1],
        ["weighted", 2],
    ]
    assert not Path("multirun").exists()


@pytest.mark.slow
def test_submitit_shards_equal_unsharded_sweep(network_overrides, small_network_keys):
    grid = [*network_overrides, "rho=[0,0.2]", "steps=[5,20]", "out=shared"]
    run_subprocess("sweep", "-m", "hydra/launcher=submitit_local", *grid, "shards=2", "shard=range(2)")
    main(["merge", "out=shared"])
    single = jw.sweep(small_network_keys, rho=[0, 0.2], steps=[5, 20], walks=300)
    pd.testing.assert_frame_equal(jw.load_results("shared").summary, single, check_dtype=False, rtol=1e-8)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], {"mem=4GB", "cpus-per-task=8"}),
        (["mem_per_gpu=8G", "gpus_per_node=1"], {"mem-per-gpu=8G", "cpus-per-task=8"}),
        (["mem_per_cpu=1G", "cpus_per_gpu=4", "gpus_per_task=1"], {"mem-per-cpu=1G", "cpus-per-gpu=4"}),
    ],
)
def test_slurm_preset_requests_each_resource_once(overrides, expected, tmp_path, monkeypatch):
    """sbatch refuses --mem with --mem-per-cpu or --mem-per-gpu, and --cpus-per-task with --cpus-per-gpu."""
    scripts = []

    def capture_script(executor, *_):
        scripts.append(executor._make_submission_file_text("true", "uid"))
        raise KeyboardInterrupt

    monkeypatch.setattr("submitit.slurm.slurm.SlurmExecutor.affinity", classmethod(lambda _: 1))
    monkeypatch.setattr("submitit.slurm.slurm.SlurmExecutor._internal_process_submissions", capture_script)
    launcher = ["hydra/launcher=slurm", *(f"hydra.launcher.{override}" for override in overrides)]
    with pytest.raises(KeyboardInterrupt):
        main(["sweep", "-m", *launcher, "shards=2", "shard=0,1", f"out={tmp_path / 'out'}"])
    assert set(re.findall(r"#SBATCH --((?:mem|cpus)\S+)", scripts[0])) == expected
    assert scripts[0].index("export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK") < scripts[0].index("srun --")


def test_multirun_validates_all_jobs_before_running_any(network_overrides):
    with pytest.raises(SystemExit, match="cue 'dgo' is not in the network"):
        main(["run", "-m", *network_overrides, "data.cue=dog,cat,dgo", "out=many"])
    assert not Path("many").exists()


@pytest.mark.slow
def test_config_can_enable_multirun(user_config_flags):
    main([*user_config_flags, "--config-name=seeds", "steps=9", "model=glob(*jumping)", "hydra.sweep.dir=many"])
    table = pd.read_csv("many/gathered.csv")
    assert sorted(zip(table["seed"], table["transition"], strict=True)) == [
        (seed, transition) for seed in (1, 2) for transition in ("uniform", "weighted")
    ]
