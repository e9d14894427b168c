"""The group attractiveness model with sets and all pairs, on the same random numbers as ours."""

import math

MASK, GOLDEN, SALT = 2**64 - 1, 0x9E3779B97F4A7C15, 0x2545F4914F6CDD1D


def scramble(word):
    word = (word & MASK ^ (word & MASK) >> 30) * 0xBF58476D1CE4E5B9 & MASK
    word = (word ^ word >> 27) * 0x94D049BB133111EB & MASK
    return word ^ word >> 31


def subkey(key, index):
    return scramble(key + scramble((index + 1) * GOLDEN))


def uniforms(key, index):
    state = subkey(key, index)
    while True:
        state += GOLDEN
        yield (scramble(state) >> 11) / 2**53


def trajectory(key, steps, side, reach, stride, acceptance, labels, appeal, activity, at, active):
    """Sorted pairs of a step and a group."""
    agents, emitted = range(len(labels)), set()
    lists = [{frozenset([i])} if active[i] else set() for i in agents]

    def distance(i, j):
        return math.hypot(
            *(min(abs(a - b), side - abs(a - b)) for a, b in zip(at[i], at[j], strict=True))
        )

    def accepts(i, group, own_key):
        draws = uniforms(own_key, sum(scramble((member + 1) * SALT) for member in group))
        classes = [labels[member] for member in sorted(group)]
        if len(group) == 1:
            return next(draws) < acceptance[labels[i]][classes[0]]
        ones = sum(classes.pop(int(next(draws) * len(classes))) for _ in range(2))
        return next(draws) < acceptance[labels[i]][2 + ones]

    for step in range(steps):
        step_key = subkey(key, step)
        near = [
            {j for j in agents if j != i and active[i] and active[j] and distance(i, j) < reach}
            for i in agents
        ]
        visible = [{group & near[i] for j in near[i] for group in lists[j]} for i in agents]
        lists, draws = [set() for _ in agents], uniforms(step_key, 1)
        wakes = [next(draws) < activity[i] for i in agents]
        for i in agents:
            alone, own_key = {frozenset([i])}, subkey(subkey(step_key, 0), i)
            if not active[i]:
                active[i], lists[i] = wakes[i], alone if wakes[i] else set()
                continue
            products = [math.prod(appeal[j] for j in group) for group in visible[i]]
            if next(uniforms(own_key, 0)) < sum(products) / max(len(products), 1):
                joined = [group | {i} for group in visible[i] if accepts(i, group, own_key)]
                for group in joined:
                    for member in group:
                        lists[member].add(group)
                lists[i] = lists[i] if joined else alone
            else:
                angle, lists[i] = 2 * math.pi * next(draws), alone
                x, y = at[i][0] + stride * math.cos(angle), at[i][1] + stride * math.sin(angle)
                at[i] = x % side, y % side
            if not near[i] and not wakes[i]:
                active[i], lists[i] = False, set()
        lists = [{g for g in held if not any(g < other for other in held)} for held in lists]
        emitted |= {(step, tuple(sorted(g))) for held in lists for g in held if len(g) > 1}
    return sorted(emitted)
