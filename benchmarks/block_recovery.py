"""How well fits recover school classes. It is slow, so it runs only when named."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from benchmarks.bench_block_models import to_hypergraphx
from hyperjit import models
from tests.support import data_set

pytestmark = pytest.mark.filterwarnings("ignore")


def test_recovery_of_school_classes(figure):
    from hypergraphx.communities.hy_mmsbm.model import HyMMSBM
    from hypergraphx.communities.hypergraph_mt.model import HypergraphMT

    H = data_set("contact-high-school-classes")
    truth = np.unique(H.node_attrs["label"], return_inverse=True)[1]

    def placed(communities):
        table = np.zeros((9, 9))
        np.add.at(table, (communities, truth), 1)
        return f"{table[linear_sum_assignment(-table)].sum() / len(truth):.1%}"

    job = "contact-high-school-classes, 9 communities: nodes placed in their class"
    for kind in (models.HyMMSBM, models.HypergraphMT):
        figure(f"{job}, {kind.__name__}", placed(kind.fit(H, num_communities=9, rng=0).communities))
    data = to_hypergraphx(H)
    rows = data.get_mapping().transform(H.node_ids.tolist())  # it sorts ids as text
    peers = [HyMMSBM(K=9, assortative=True, seed=seed) for seed in range(10)]
    for peer in peers:
        peer.fit(data, n_iter=100)
    best = max(peers, key=lambda peer: peer.log_likelihood(data)).u
    figure(
        f"{job}, hypergraphx HyMMSBM (assortative, 10 starts)", placed(best.argmax(axis=1)[rows])
    )
    best = HypergraphMT(n_realizations=1, verbose=False).fit(data, K=9, seed=0)[0]
    figure(f"{job}, hypergraphx HypergraphMT (spectral start)", placed(best.argmax(axis=1)[rows]))
