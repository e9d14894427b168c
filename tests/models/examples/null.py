import numpy as np

import hyperjit as hj
from hyperjit.models import (
    BetaModel,
    ChungLu,
    DKSeries,
    ErdosRenyi,
    RandomIncidence,
    SoftConfiguration,
)

DATA = hj.Hypergraph(
    map(list, ["abc", "ab", "cd", "ade", "bcef", "ef", "bdf", "ac"]),
    nodes=list("gfedcba"),
    node_attrs={"label": list("xxyyxyx")},
)

EXAMPLES = [
    lambda: ErdosRenyi(num_nodes=9, probabilities={2: 0.9, 4: 0.1}),
    lambda: ErdosRenyi(num_nodes=500, edges_by_size={2: 9, 30: 40_000}, microcanonical=True),
    lambda: ErdosRenyi.fit(DATA),
    lambda: RandomIncidence(num_nodes=2000, num_edges=5000, probability=0.22),
    lambda: RandomIncidence.fit(DATA, microcanonical=True),
    lambda: ChungLu(degrees=[2.5, 1, 0, 0.5], sizes=[1.5, 2.5]),
    lambda: ChungLu.fit(DATA, min_size=2),
    lambda: SoftConfiguration.fit(DATA),
    lambda: BetaModel(beta=[0.3, -np.inf, -1, -2, 1], sizes=[2, 3]),
    lambda: BetaModel(beta={4: np.linspace(-3.5, -2, 1000)}),
    lambda: BetaModel.fit(DATA),
    lambda: BetaModel.fit(DATA, layered=False),
    lambda: DKSeries.fit(DATA, node_level=0, edge_level=0),
    lambda: DKSeries.fit(DATA, node_level=2.5),
]

BAD = [
    lambda: ErdosRenyi(num_nodes=-1, edges_by_size={2: 1}),
    lambda: ErdosRenyi(num_nodes=5, edges_by_size=[1, 2]),
    lambda: ErdosRenyi(num_nodes=5, edges_by_size={-2: 1}),
    lambda: ErdosRenyi(num_nodes=5, edges_by_size={6: 1}),
    lambda: ErdosRenyi(num_nodes=5, edges_by_size={2: 1.5}, microcanonical=True),
    lambda: ErdosRenyi(num_nodes=5, probabilities={2: 0.5}, microcanonical=True),
    lambda: ErdosRenyi(num_nodes=5, probabilities={2: 1.5}),
    lambda: RandomIncidence(num_nodes=5, num_edges=5),
    lambda: RandomIncidence(num_nodes=5, num_edges=5, probability=np.nan),
    lambda: RandomIncidence(num_nodes=5, num_edges=5, probability=0.5, microcanonical=True),
    lambda: ChungLu(degrees=[2, -1], sizes=[1]),
    lambda: ChungLu(degrees=[1], sizes=[1], min_size=-1),
    lambda: ChungLu.fit([[0, 1]]),
    lambda: SoftConfiguration(degrees=[1.5, 0.5], sizes=[2]),
    lambda: SoftConfiguration(degrees=[3, 1], sizes=[2, 2]),
    lambda: SoftConfiguration.fit(DATA, tolerance=0),
    lambda: BetaModel(beta=[0, 0]),
    lambda: BetaModel(beta=[0, np.inf], sizes=[2]),
    lambda: BetaModel(beta=[0, 0], sizes=[0]),
    lambda: BetaModel(beta={2: [0, 0]}, members={2: [1, 1]}, num_nodes=3),
    lambda: BetaModel(beta={2: [0, 0]}, members={2: [1, 3]}, num_nodes=3),
    lambda: BetaModel(beta={2: [0, 0]}, members={3: [0, 1]}, num_nodes=3),
    lambda: BetaModel.from_degrees({2: [1, 1], 3: [1, 1, 1]}),
    lambda: DKSeries.fit(DATA, edge_level=2),
    lambda: DKSeries.fit(DATA, attempts=-1),
]
