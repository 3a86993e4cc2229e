"""The script that the chapter on scale includes."""

import re

import numpy as np
import pytest


@pytest.mark.filterwarnings("ignore:Port 8787 is already in use")
@pytest.mark.usefixtures("forked_workers")
def test_it_finds_the_entropies_of_a_normal_distribution(run, capsys):
    run("on_a_cluster")
    printed = capsys.readouterr().out
    low, high, cosine = map(float, re.findall(r"\d\.\d+", printed))
    # The mean of exp(-‖x - y‖² / σ²) is (1 + 4 / σ²)^(-d / 2).
    assert (low + high) / 2 == pytest.approx(32 * np.log2(1 + 4 / 144), abs=0.02)
    assert cosine == pytest.approx(np.log2(64), abs=0.01)
