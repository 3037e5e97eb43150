from pathlib import Path

import pytest
import yaml


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def network_overrides(small_network_keys):
    return ["data=custom", *(f"data.{key}={value}" for key, value in small_network_keys.items()), "walks=300"]


@pytest.fixture
def user_config_flags(small_network_keys):
    files = {
        "data/mine.yaml": yaml.safe_dump({"name": "custom", **small_network_keys}),
        "experiment/mine.yaml": "# @package _global_\ndefaults:\n  - override /data: mine\nrho: [0, 0.3]\nwalks: 40\n",
        "whole.yaml": "defaults: [run, {override data: mine}, _self_]\nwalks: 30\n",
        "seeds.yaml": "defaults: [run, {override data: mine}, _self_]\nwalks: 30\n"
        "hydra: {mode: MULTIRUN, sweeper: {params: {seed: '1,2'}}}\n",
    }
    for name, text in files.items():
        Path("my_conf", name).parent.mkdir(parents=True, exist_ok=True)
        Path("my_conf", name).write_text(text)
    return ["--config-dir", "my_conf"]
