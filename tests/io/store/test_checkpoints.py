import numpy as np
import pytest

import jaxwalk as jw
from jaxwalk.io.store import checkpoints
from jaxwalk.markov.execution import Execution


@pytest.mark.slow
def test_checkpoint_with_flipped_bit_is_rejected_or_unchanged(tmp_path):
    (tmp_path / "parts").mkdir()
    checkpoint = checkpoints.ShardCheckpoint(
        "fingerprint", 0, 0, True, 1.5, Execution("cpu", "scan", "reason"), {"walks": np.arange(3)}, {"hit": np.ones(2)}
    )
    checkpoints.save_checkpoint(tmp_path, checkpoint)
    path, rejected_count = checkpoints.get_checkpoint_path(tmp_path, 0, 0), 0
    original = path.read_bytes()
    assert repr(checkpoints.load_checkpoint(path, "fingerprint")) == repr(checkpoint)
    for offset in range(len(original)):
        corrupted = bytearray(original)
        corrupted[offset] ^= 1 << offset % 8
        path.write_bytes(corrupted)
        try:
            assert repr(checkpoints.load_checkpoint(path, "fingerprint")) == repr(checkpoint)
        except jw.InputError as error:
            rejected_count += str(path) in str(error)
    assert rejected_count > len(original) / 2
