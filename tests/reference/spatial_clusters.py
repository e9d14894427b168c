import math


def spatial_clusters(points, counts, resolution, rule):
    """Each edge as (centre, sorted members)."""
    edges, dimension = [], len(points[0])

    def distance(first, second):
        return math.sqrt(
            sum((a - b) ** 2 for a, b in zip(points[first], points[second], strict=True))
        )

    for centre, count in enumerate(counts):
        others = [node for node in range(len(points)) if node != centre]
        near = sorted(others, key=lambda node: (distance(centre, node), node))[:count]
        if not near:
            continue
        far = distance(centre, near[-1])
        middle = far / (count ** (1 / (2 * dimension)) if rule == "newer" else math.sqrt(count))
        if resolution > 1:
            radius = middle + (resolution - 1) * (far - middle)
        else:
            radius = middle * (resolution ** (1 / dimension) if rule == "newer" else resolution)
        clusters = []
        for node in [centre, *near]:
            linked = [
                cluster
                for cluster in clusters
                if resolution == 2
                or (resolution > 0 and any(distance(node, other) <= radius for other in cluster))
            ]
            clusters = [c for c in clusters if c not in linked] + [{node}.union(*linked)]
        edges += [(centre, sorted(c | {centre})) for c in clusters if c != {centre}]
    return sorted(edges)
