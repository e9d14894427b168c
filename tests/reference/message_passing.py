import math
import statistics

AGGREGATORS = {"mean": statistics.fmean, "median": statistics.median, "min": min, "max": max}


def scores(edges, labels, steps, node_aggregator="mean", edge_aggregator="mean"):
    """For each step: the node scores, and the edge scores by (edge, class)."""
    over_edges, over_members = AGGREGATORS[node_aggregator], AGGREGATORS[edge_aggregator]
    parts = {
        (e, labels[node]): [other for other in edge if labels[other] == labels[node]]
        for e, edge in enumerate(edges)
        for node in edge
    }
    edge_scores = [{(e, c): len(part) / len(edges[e]) for (e, c), part in parts.items()}]
    node_scores = []
    for _ in range(steps + 1):
        heard = [[] for _ in labels]
        for e, edge in enumerate(edges):
            for node in edge:
                heard[node].append(edge_scores[-1][e, labels[node]])
        node_scores.append([over_edges(values) if values else math.nan for values in heard])
        edge_scores.append(
            {key: over_members([node_scores[-1][i] for i in part]) for key, part in parts.items()}
        )
    return node_scores, edge_scores[:-1]
