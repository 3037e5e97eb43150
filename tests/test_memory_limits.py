import pytest

import jaxwalk as jw
from jaxwalk import memory


@pytest.mark.parametrize(("cgroup_line", "controller"), [("0::/slurm/job", ""), ("4:memory:/slurm/job", "memory")])
def test_free_memory_respects_cgroup_limit(tmp_path, monkeypatch, write, cgroup_line, controller):
    mount_point, limit_file, usage_file, stat_prefix = memory.CGROUP_FILES[controller]
    cgroup = tmp_path / mount_point / "slurm"
    cgroup.mkdir(parents=True)
    (cgroup / limit_file).write_text("900000000\n")
    (cgroup / usage_file).write_text("800000000\n")
    (cgroup / "memory.stat").write_text(f"{stat_prefix}inactive_file 300000000\n{stat_prefix}active_file 100000000\n")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "PROCESS_CGROUPS", write("cgroup", cgroup_line))
    with pytest.raises(jw.InputError, match=r"and 0\.5 GB is free"):
        jw.paths(jw.Chain([[1]]), 0, 10**6, 200)
    with pytest.raises(jw.InputError, match=r"50,000,000 states.* is free"):
        jw.read_network(write("a.net", "*Vertices 50000000\n*Arcs\n1 2\n"))
