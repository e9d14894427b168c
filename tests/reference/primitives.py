"""SplitMix64 and ragged rows, in plain Python."""

MASK, GOLDEN = 2**64 - 1, 0x9E3779B97F4A7C15


def scramble(word):
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & MASK
    word = (word ^ word >> 27) * 0x94D049BB133111EB & MASK
    return word ^ word >> 31


def stream(key, index, count):
    state = scramble(key + scramble((index + 1) * GOLDEN & MASK) & MASK)
    return [scramble(state + GOLDEN * (step + 1) & MASK) for step in range(count)]


def transposed(rows, bound):
    return [[r for r, row in enumerate(rows) for v in row if v == value] for value in range(bound)]


def totals(rows, terms, bound):
    return [sum(terms[r] for r in holders) for holders in transposed(rows, bound)]


def repeats(rows):
    return [value in row[:place] for row in rows for place, value in enumerate(row)]


def first_equal(rows):
    ordered = [sorted(row) for row in rows]
    return [ordered.index(row) for row in ordered]


def alias_chances(keep, alias):
    chances = [0.0] * len(keep)
    for item, (share, other) in enumerate(zip(keep, alias, strict=True)):
        chances[item] += min(share, 1)
        chances[other] += 1 - min(share, 1)
    return chances
