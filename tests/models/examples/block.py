import numpy as np

from hyperjit import models as m

MEMBERSHIPS = np.random.default_rng(0).dirichlet([0.5, 0.5], 30)
THETA = np.linspace(0.2, 1, 30)
TIED = {
    "class_sizes": [18, 12],
    "form": "all-or-nothing",
    "affinity": {2: (0.6, 0.1), 3: (0.1, 0.01)},
}
MIXING = [[1, 0], [0, 1], [0.4, 0.6]]
SHORT = {"restarts": 2, "max_iterations": 5, "tolerance": 0, "rng": 0}


def data():
    H = m.HSBM(**TIED | {"affinity": {2: (0.1, 0.05), 3: (0.03, 0.01)}}).sample(rng=0)
    return H.with_attrs(node_attrs={"label": ["a"] * 18 + ["b"] * 12})


def mixed(kind, **fields):
    return lambda: kind(**{"memberships": MEMBERSHIPS, **fields})


EXAMPLES = [
    lambda: m.HSBM.planted(class_sizes=[20, 10], edges_by_size={2: 30, 4: 20}, homogeneous=0.7),
    lambda: m.HSBM(labels=list("ab" * 5), affinity=[[0.5, 0.1], [0.1, 0.7]]),
    lambda: m.HSBM.fit(data(), "label"),
    lambda: m.HSBM.fit(data(), "label", form="shape", microcanonical=True),
    lambda: m.CardinalityHSBM(class_sizes=[8, 6], affinity={3: [0.3, 0.1, 0.1, 0.4]}),
    lambda: m.CardinalityHSBM.fit(data(), "label", reference="b"),
    lambda: m.DegreeCorrectedHSBM(theta=THETA, **TIED),
    lambda: m.DegreeCorrectedHSBM.fit(data(), "label"),
    lambda: m.HDCBM(theta=THETA, **TIED),
    lambda: m.HDCBM.fit(data(), "label"),
    lambda: m.SimplicialSBM(**TIED),
    lambda: m.SimplicialSBM.fit(data().downward_closure(), "label"),
    mixed(m.HyGMMSBM, affinity={(2,): 0.3, (2, 1): 0.01}, form="shape"),
    mixed(m.HypergraphMT, sizes=[2, 5], affinity=[[0.3, 0.2], [0.01, 0.02]]),
    mixed(m.HyMMSBM, sizes=[2, 5], affinity=[[0.3, 0.1], [0.1, 0.2]]),
    mixed(m.HyMMSBM, edges_by_size={3: 20}, affinity=np.eye(2)),
    mixed(m.HyperMOSBM, groups=[[2], [3, 4]], affinity=[np.eye(2), 1 - np.eye(2)]),
    mixed(m.OmniHypeSMT, mixing=MIXING, sizes=[3], affinity=[[10, 10, 30]], scale="expected"),
    mixed(m.ELCA, num_edges=20, topic_weights=[0.5, 0.5]),
    *(
        lambda kind=kind: kind.fit(data(), **SHORT)
        for kind in (m.HyGMMSBM, m.HypergraphMT, m.HyMMSBM, m.HyperMOSBM, m.OmniHypeSMT, m.ELCA)
    ),
    lambda: m.ConditionedHyMMSBM.fit(data(), **SHORT),
]

BAD = [
    lambda: m.HSBM.planted(class_sizes=[5, 5], edges_by_size={2: 5}, homogeneous=1.2),
    lambda: m.HSBM.planted(class_sizes=[5, 5], edges_by_size={2: -5}, homogeneous=0.5),
    lambda: m.HSBM.planted(class_sizes=[5, 5], edges_by_size={6: 5}, homogeneous=0.5),
    lambda: m.HSBM.planted(class_sizes=[5, 5], edges_by_size=[5], homogeneous=0.5),
    lambda: m.HSBM.fit(data(), "label", form="tensor"),
    lambda: m.CardinalityHSBM(class_sizes=[5, 5], affinity={3: [0.1, 0.1, 0.1]}),
    lambda: m.CardinalityHSBM(class_sizes=[5, 5, 5], affinity={}),
    lambda: m.CardinalityHSBM.fit(data(), "label", reference="c"),
    lambda: m.DegreeCorrectedHSBM(theta=-THETA, **TIED),
    lambda: m.DegreeCorrectedHSBM(theta=THETA[1:], **TIED),
    lambda: m.DegreeCorrectedHSBM(theta=1e200 * THETA, **TIED).sample(),
    lambda: m.HDCBM(theta=2 * THETA, **TIED),
    lambda: m.SimplicialSBM(**TIED | {"affinity": {3: (2, 0)}}),
    lambda: m.SimplicialSBM(**TIED | {"affinity": {1: (1, 0)}}),
    lambda: m.SimplicialSBM(**TIED, scale="expected"),
    mixed(m.HyGMMSBM, affinity={(0, 1): 1.5}),
    mixed(m.HyGMMSBM, affinity={(0, 2): 0.5}),
    mixed(m.HyGMMSBM, affinity={}, memberships=MEMBERSHIPS / 2),
    mixed(m.HypergraphMT, sizes=[2], affinity=[[1, -1]]),
    mixed(m.HypergraphMT, sizes=[2, 3], affinity=[[1, 1]]),
    mixed(m.HypergraphMT, sizes=[31], affinity=[[1, 1]]),
    mixed(m.HypergraphMT, sizes=[2], affinity=[[1, 1]], memberships=np.eye(2), scale="expected"),
    lambda: mixed(m.HypergraphMT, sizes=[9], affinity=[[1e300, 1]])().sample(),
    mixed(m.HyMMSBM, sizes=[2], affinity=[[1, 2], [0, 1]]),
    mixed(m.HyMMSBM, sizes=[2, 2], affinity=np.eye(2)),
    mixed(m.HyMMSBM, affinity=np.eye(2)),
    mixed(m.HyMMSBM, sizes=[2], affinity=np.eye(2), memberships=[1, 2]),
    lambda: mixed(m.HyMMSBM, sizes=[2], affinity=1e20 * np.eye(2))().sample(),
    lambda: mixed(
        m.HyMMSBM, edges_by_size={2: 1}, affinity=np.eye(2), memberships=np.eye(2)
    )().sample(),
    mixed(m.HyperMOSBM, groups=[[2], [2, 3]], affinity=np.ones((2, 2, 2))),
    mixed(m.HyperMOSBM, groups=[[2], [3]], affinity=np.ones((1, 2, 2))),
    lambda: m.HyMMSBM(memberships=[[1e9], [1e-9]], affinity=[[1]], sizes=[2]).sample(),
    lambda: m.ConditionedHyMMSBM.fit(data(), num_communities=0),
    lambda: m.CardinalityHSBM.fit(data(), "label", reference=np.array(["a", "b"])),
    lambda: m.HyperMOSBM.fit(data(), groups=[[2]]),
    mixed(m.OmniHypeSMT, mixing=MIXING[::-1], sizes=[3], affinity=[[1, 1, 1]]),
    mixed(m.OmniHypeSMT, mixing=MIXING, sizes=[3], affinity=[[1, 1]]),
    lambda: m.OmniHypeSMT.fit(data(), num_classes=3, num_communities=2),
    mixed(m.ELCA, num_edges=5, topic_weights=[0.5, 0.6]),
    mixed(m.ELCA, num_edges=5, topic_weights=[0.5, 0.5], size_factors=[0.5]),
    mixed(m.ELCA, num_edges=5, topic_weights=[0.5, 0.5], memberships=2 * MEMBERSHIPS),
    lambda: m.HyMMSBM.fit(data(), num_communities=0),
    lambda: m.HyMMSBM.fit(data(), restarts=0),
    lambda: m.HypergraphMT.fit(data(), weights="absent"),
    lambda: m.ConditionedHyMMSBM(model=None, start=data()),
]
