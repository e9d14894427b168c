from itertools import pairwise
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hyperjit.engine import interning
from hyperjit.engine.interning import Interner, distinct_values
from hyperjit.engine.rows import offsets


def numbered(values):
    index = {}
    return [index.setdefault(value, len(index)) for value in values], list(index)


STRINGS = st.builds(
    bytes.__add__,
    st.sampled_from([b"", b"seven b", b"\0" * 15]),
    st.text("\0a", max_size=3).map(str.encode),
)


@given(st.lists(st.lists(STRINGS), max_size=3), st.sampled_from([1, 3, 100]))
def test_strings_are_numbered_as_a_dict_numbers_them(parts, chunk):
    expected, distinct = numbered(string for part in parts for string in part)
    interner, codes = Interner(len(distinct), sum(map(len, distinct))), []
    with patch.object(interning, "CHUNK", chunk):
        for part in parts:
            data, ends = np.frombuffer(b"".join(part), np.uint8), offsets([*map(len, part)])
            codes += interner.add(data, ends).tolist()
    assert codes == expected
    assert [interner.data[a:b].tobytes() for a, b in pairwise(interner.ends)] == distinct


def test_values_that_share_a_hash_stay_apart():
    """Among 400,000 values, about 19 pairs agree in the 32 bits that a slot keeps."""
    values = np.tile(np.random.default_rng(0).integers(2**62, size=400_000), 2)
    distinct, codes = distinct_values(values)
    assert np.array_equal(distinct, values[:400_000])
    assert np.array_equal(codes, np.arange(800_000) % 400_000)


def test_objects_are_told_apart_by_identity():
    one, other = [1], [1]
    distinct, codes = distinct_values(np.fromiter([one, None, other, one], object)[::-1])
    assert codes.tolist() == [0, 1, 2, 0]
    assert list(map(id, distinct)) == [id(one), id(other), id(None)]


def test_a_string_is_not_its_prefix_with_the_same_hash():
    """The last byte makes up for the length, which is hashed with it."""
    data = np.frombuffer(b"a\0\0\0\0\0\0\xf9" + b"a", np.uint8)
    assert Interner(2, 9).add(data, np.array([0, 8, 9])).tolist() == [0, 1]
