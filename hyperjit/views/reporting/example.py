"""The data that the report runs on when it is given none."""

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.models.mechanistic import H3

TITLE = "a synthetic example"
DESCRIPTION = (
    "This data comes from the H3 model, with heterophily planted in pairs, none in triples, and "
    "growing homophily in groups of four to six."
)


def example() -> Hypergraph:
    model = H3(
        class_sizes=(600, 400),
        edges_by_size={2: 1500, 3: 800, 4: 500, 5: 300, 6: 200},
        homophily={2: -0.25, 4: 0.15, 5: 0.3, 6: 0.45},
    )
    H = model.sample(rng=0)
    names = [("majority", "minority")[label] for label in H.node_attrs["label"]]
    return Hypergraph.from_csr(
        H.indptr, H.indices, num_nodes=len(names), node_attrs={"group": names}
    )
