"""Directed edges, one on each line as `tail;head`."""

import numpy as np

from hyperjit.core.columns import objects
from hyperjit.core.hypergraph import Hypergraph, assemble
from hyperjit.core.tables import Incidences, Nodes
from hyperjit.engine.arrays import Bools, Int32s
from hyperjit.engine.rows import Rows, offsets
from hyperjit.io.parsing import cells
from hyperjit.io.parsing.fields import Block, split_lines
from hyperjit.io.parsing.lazy import pc
from hyperjit.io.parsing.records import DIRECTIONS
from hyperjit.io.parsing.source import Source


def read(source: Source) -> Hypergraph:
    delimiter = source.delimiter or ("," if b"," in source.text else " ")

    def digest(block: Block) -> tuple[object, Int32s, Bools]:
        dividers = cells.as_numpy(pc.equal(block.fields, ";"))
        passed = offsets(dividers)
        counts = np.diff(passed[offsets(block.sizes)])
        if (wrong := counts != 1).any():
            raise source.error(
                f"a reaction needs one ; between its tail and its head, not {counts[wrong][0]}",
                block.lines[wrong.argmax()],
            )
        heads = passed[1:] > np.repeat(np.arange(len(counts)), block.sizes)
        members = ~dividers & ~cells.matches(pc.utf8_trim_whitespace(block.fields), "")
        sizes = np.diff(offsets(members)[offsets(block.sizes)]).astype(np.int32)
        return cells.compact(block.fields.filter(members)), sizes, heads[members]

    text = source.text.replace(b";", f"{delimiter};{delimiter}".encode())
    blocks = split_lines(source, text, delimiter, digest, skip=source.skip_rows or 0)
    members, sizes, heads = zip(*blocks, strict=True)
    ids, codes = cells.read_ids(members)
    roles = objects(DIRECTIONS)[np.concatenate(heads).view(np.uint8)]
    rows = Rows(offsets(np.concatenate(sizes)), codes)
    return assemble(rows, Nodes(len(ids), ids), None, Incidences(len(codes), None, {"role": roles}))
