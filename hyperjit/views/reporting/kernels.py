"""The kernels of a usual report, in order of use, so that a first run can compile them ahead."""

_ALWAYS = """
engine.rows: _mark_repeats _count_values _scatter_rows _copy_rows _add_to_values
engine.merging: _deal _probe _confirm
core.strata: _pool
measures.tallies: _count_types _read_cells
engine.rows: _renumber
measures.shares.shuffles: _count _shuffle
studies.significance.tally: _add
core.degrees: _count_by_size
engine.rows: _shuffle_rows
models.null.rewiring.model: _count_in_place
measures.shares.variance: _add_to_strata _add_moments
models.choice.sandwich: _add_to_places _sum_edges _sum_nodes
core.degrees: _mark_nodes
measures.grid: _find_groups
measures.perplexity_baseline: _integrate
measures.perplexity: _edge_perplexities
measures.modularity: _add_majority_chances
measures.message_passing: _fill_parts _fold_rows
measures.exact_walks: _spread _collect
measures.count_table: _add_groups
measures.neighbours: _trace_paths _count_neighbours
measures.simplex_tree: _sorted_ranks _find_children
measures.assortativity: _add_pairs _degree_sums
measures.neighbours: _fill_rows
measures.binomials: _add_entropies
studies.intervals.jackknife: _add_overlaps
studies.intervals.resampling: _draw_edges
studies.intervals.jackknife: _draw_substitutes _substitute
"""
_WITH_TIMES = """
measures.overlaps.counting: _count_meetings
measures.overlaps.arrivals: _count_novel
measures.overlaps.subsets: sum_holders
measures.overlaps.counting: _count_rows
models.copying.likelihood: _weigh_rows
models.copying.em: expect maximise add_information
measures.intersections: _add_by_overlap
engine.sampling: _pair_cells
models.copying.growth: _choose_parents _grow
measures.overlaps.by_class: _count_rows
models.copying.labelled.likelihood: _fill_posterior
models.copying.em: add_shares add_scores
models.copying.likelihood: _fill_posteriors
models.copying.parents: _draw_ties
models.copying.labelled.contrasts: _sort_members _sum_scores
"""

# The helpers start from the end, and so finish these before the report would start on them.
_SLOWEST = """
models.choice.comparisons: _compare
models.null.rewiring.driver: _plain_passes
"""


def report_kernels(*, timed: bool) -> list[str]:
    listed = _ALWAYS + _WITH_TIMES * timed + _SLOWEST
    lines = [line.split() for line in listed.splitlines() if line]
    return [f"hyperjit.{module}{name}" for module, *names in lines for name in names]
