"""Many samples of a small model."""

import numpy as np
import pytest

from tests.support import multiset

both_lengths = pytest.mark.parametrize(
    "count", [4000, pytest.param(100_000, marks=pytest.mark.slow)]
)


def samples(model, count, view=multiset):
    rng = np.random.default_rng(0)
    return [view(model.sample(rng=rng, threads=1)) for _ in range(count)]


def incidences(H):
    """The (node, edge) pairs, in order."""
    return tuple(sorted((node, at) for at, edge in enumerate(H.to_lists()) for node in edge))
