"""The model: its parameters, its fit, and its chain."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, as_sets, checked_hypergraph, with_members
from hyperjit.core.labels import MISSING_RULES
from hyperjit.core.protocol import Kept
from hyperjit.core.strata import Within, control_names
from hyperjit.core.weights import as_repeats, edge_weights
from hyperjit.engine.arrays import Float64s, Int32s, Int64s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed
from hyperjit.engine.rows import Rows, repeats_in_rows
from hyperjit.engine.threads import thread_count
from hyperjit.measures.options import MissingLabel
from hyperjit.models.base import Chain, Mixing, Request, drawable
from hyperjit.models.choice import exchanges
from hyperjit.models.choice.beyond_pairs import TEST_CELLS, BeyondPairs, class_terms, score_test
from hyperjit.models.choice.comparisons import draw_comparisons
from hyperjit.models.choice.design import DesignMatrix
from hyperjit.models.choice.effects import Effects, estimate_effects, least_unanimous_size
from hyperjit.models.choice.terms import (
    ALIKE,
    Term,
    attribute_names,
    class_attributes,
    without_missing,
)

if TYPE_CHECKING:
    import pandas as pd

Names: TypeAlias = str | Sequence[str]
By: TypeAlias = Names | Mapping[str, Names] | None

_TRIAL_PASSES, _MOVES_PER_PLACE, _MOST_PASSES, _LEAST_PROPOSALS = 5, 6, 1000, 2000


class GroupChoice(Chain):
    """A regression for who groups with whom. The model is ours.

    Among the hypergraphs that rewiring `data` within strata can reach, each has a probability
    proportional to the exponential of its terms times their coefficients. Degrees and sizes are
    fixed, so they need no terms. `fit` estimates the coefficients; give them yourself to simulate.

    Parameters
    ----------
    data : Hypergraph
        Every sample has its nodes, degrees and edge sizes.
    coefficients : dict
        The log odds ratio of each term, by names such as `same:gender`, `near:age`,
        `unanimous:gender` and `familiar`. A term that `by` splits may have one for each level.
    by, within, periods, missing, weights : optional
        As in `fit`.
    passes : int, optional
        The length of a run, in proposed exchanges per incidence. By default a short trial run
        sets it, so that it is longer when more exchanges are rejected.
    effects : Effects, optional
        The table of estimates, which `fit` fills in.
    nodes : optional
        Always the nodes of `data`.

    References
    ----------
    Charbonneau (2017). Multiple fixed effects in binary response panel data models. The
    Econometrics Journal 20. Graham (2017). An econometric model of network formation with degree
    heterogeneity. Econometrica 85. Both fit graphs by such comparisons.

    Examples
    --------
    >>> H = hj.models.H3(class_sizes=(300, 200), homophily={2: 0, 3: 0}).sample(rng=0)
    >>> planted = hj.models.GroupChoice(data=H, coefficients={"same:label": 1.0}).sample(rng=0)
    >>> row = hj.models.GroupChoice.fit(planted, same="label", rng=0).to_frame().iloc[0]
    >>> bool(row.low < 1.0 < row.high)
    True
    """

    data: Hypergraph
    coefficients: Mapping[str, Any]
    by: By = None
    within: Within = ()
    periods: int | None = None
    missing: MissingLabel = "error"
    weights: str | None = None
    passes: int | None = None
    effects: Effects | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.coefficients, Mapping) or not self.coefficients:
            raise InputError(
                f"coefficients must map terms to numbers, as in {{'same:gender': 0.5}}, "
                f"not {self.coefficients!r:.60}"
            )
        if not isinstance(self.effects, Effects | None):
            raise InputError(f"effects must be those of a fit, not {self.effects!r:.60}")
        checks.choice("missing", self.missing, MISSING_RULES)
        for name in ("periods", "passes"):
            if getattr(self, name) is not None:
                self._set(**{name: checks.integer(name, getattr(self, name), 1)})
        terms = _split([Term.named(name) for name in self.coefficients], self.by)
        self._set(nodes=checked_hypergraph(self.data).node_table, within=control_names(self.within))
        H = self._prepared(as_sets(self.data.undirected), terms)
        self._set(
            _design=DesignMatrix(H, terms, control_names(self.within), self.periods or "auto")
        )
        self._set_coefficients(self.coefficients)

    @classmethod
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        same: Names = (),
        near: Names = (),
        unanimous: Names = (),
        familiar: bool = False,
        by: By = None,
        within: Within = None,
        periods: int | None = None,
        missing: MissingLabel = "error",
        weights: str | None = None,
        passes: int | None = None,
        rng: Seed = None,
        threads: int | None = None,
    ) -> Self:
        """Estimate how strong each preference is, net of the others.

        The fit compares the data with what it would be if two members of different edges traded
        places. If no term is named, it gives the null model of pairs: `same`, by size, for every
        node attribute that holds classes.

        Parameters
        ----------
        %(H)s
        same : str or list of str, optional
            Node attributes that hold classes, or sets of labels. The odds ratio is that of joining
            a group of one's own class, against one with none of it.
        near : str or list of str, optional
            Numeric node attributes. The odds ratio is that of mates who are one unit nearer.
        unanimous : str or list of str, optional
            Node attributes that hold classes. The odds ratio is that of completing a group of one
            class, beyond what pairs explain. Each brings its `same` term, split by size.
        familiar : bool, default False
            Whether to add the odds ratio of joining partners from an earlier period, against
            strangers.
        by : str, list of str or dict, optional
            `"size"`, `"period"` or an edge attribute, for each level of which the terms get a
            coefficient. It is also controlled for. A dict, as in `{"same:gender": "size"}`, splits
            only the terms that it names.
        %(within)s
        %(periods)s
        %(missing)s
        %(weights)s
        passes : int, optional
            The length of the run that draws a sample. It does not affect the estimates.
        %(rng)s
        %(threads)s

        Returns
        -------
        GroupChoice
            Its `to_frame()` is the table of effects.

        Raises
        ------
        InfeasibleError
            If terms are constant, collinear or separated. The message names them.

        Examples
        --------
        >>> H = hj.models.H3(class_sizes=(300, 200), homophily={2: 0.3, 3: 0.3}).sample(rng=0)
        >>> hj.models.GroupChoice.fit(H, same="label", by="size", rng=0).to_frame().level.tolist()
        ['size 2', 'size 3', 'size 4']
        """
        rng, threads = checks.generator(rng), thread_count(threads)
        terms = _fitted_terms(checked_hypergraph(H), same, near, unanimous, familiar, by)
        model = cls(
            data=H,
            coefficients={term.name: 0.0 for term in terms},
            by={term.name: term.by for term in terms},
            within=within,
            periods=periods,
            missing=missing,
            weights=weights,
            passes=passes,
        )
        design = model.design
        batches = draw_comparisons(design, rng, shares=model._shares, threads=threads)
        theta, effects = estimate_effects(design, batches, threads)
        names = [term.name for term in design.terms]
        model._set_coefficients(dict(zip(names, np.split(theta, design.bounds[1:-1]), strict=True)))
        model._set(effects=effects)
        return model

    def to_frame(self) -> "pd.DataFrame":
        """The table of effects: term, estimate, se, low, high, odds_ratio and p_value.

        `low` and `high` bound the 95% interval of the estimate, which is a log odds ratio. If
        some term is split, the column `level` says what each row is for.
        """
        if self.effects is None:
            raise InputError("this GroupChoice was not fitted, so it has no table of effects")
        return self.effects.to_frame()

    @with_serial_blas
    def beyond_pairs(
        self, attribute: str | None = None, *, rng: Seed = None, threads: int | None = None
    ) -> BeyondPairs:
        """Test whether groups of one class are commoner than preferences between pairs explain.

        The pair effects are fitted afresh for each size and for each of the largest classes,
        beside the model's other terms and within its controls.

        Parameters
        ----------
        attribute : str, optional
            Which of the attributes in `same` to test. By default, the first that holds classes.
        %(rng)s
        %(threads)s

        Returns
        -------
        BeyondPairs
            Its `p_value` is NaN if the data has too few large groups to tell.

        Examples
        --------
        >>> H = hj.models.H3(class_sizes=(300, 200), homophily={4: 0}).sample(rng=0)
        >>> H = hj.models.GroupChoice(data=H, coefficients={"unanimous:label": 2}).sample(rng=0)
        >>> hj.models.GroupChoice.fit(H, same="label", rng=0).beyond_pairs(rng=0).finding
        True
        """
        rng, threads, design = checks.generator(rng), thread_count(threads), self.design
        scored = zip(design.terms, design.values, strict=True)
        usable = {t.attribute: t for t, v in scored if t.kind == "same" and v.scoring == ALIKE}
        if not usable:
            raise InputError("beyond_pairs needs a same term on an attribute that holds classes")
        name = next(iter(usable)) if attribute is None else attribute
        tested = usable[checks.choice("attribute", name, list(usable))]
        class_sizes = design.class_sizes(tested)
        pairs = [term for term in design.terms if term.kind not in ("slope", "unanimous")]
        terms = [part for term in pairs for part in term.at_each_size()]
        terms += [*class_terms(tested, class_sizes), Term("unanimous", name)]
        design, least = design.with_terms(terms), least_unanimous_size(class_sizes)
        batches = draw_comparisons(
            design, rng, shares=self._shares, min_size=least, most_cells=TEST_CELLS, threads=threads
        )
        return BeyondPairs(name, *score_test(design, batches, threads), least)

    @property
    def design(self) -> DesignMatrix:
        return vars(self)["_design"]

    @property
    def preserves(self) -> Kept:
        return Kept.NODES | Kept.SIZES | Kept.DEGREES

    @property
    def description(self) -> str:
        terms = [term for term in self.design.terms if term.kind != "slope"]
        parts = [" by ".join((term.name, *term.by)) for term in terms]
        parts += [f"within {self.design.controls}"] if self.design.controls else []
        return f"GroupChoice ({', '.join(parts)})"

    def as_fitted(self, H: Hypergraph) -> Hypergraph:
        if self.starts_from(checked_hypergraph(H)):
            return H
        return self._prepared(drawable(H, 0), self.design.terms)

    def starts_from(self, H: Hypergraph) -> bool:
        ours, theirs = self.design.H, H.undirected
        return np.array_equal(ours.indptr, theirs.indptr) and np.array_equal(
            ours.indices, theirs.indices
        )

    def run(self, state: Hypergraph | None, request: Request) -> Hypergraph:
        H = self.design.H
        return with_members(H, self._advance((H if state is None else state).indices, request)[0])

    def hub(self, request: Request) -> tuple[Hypergraph, Mixing]:
        H = self.design.H
        hub, counts = self._advance(H.indices, request)
        in_place, floor = (_share_kept(H, ends) for ends in (hub, self._advance(hub, request)[0]))
        acceptance = float(counts[exchanges.ACCEPTED] / max(counts[exchanges.PROPOSED], 1))
        mixing = Mixing(self._run_length, acceptance, in_place, floor, H.num_incidences)
        return with_members(H, hub), mixing

    def _prepared(self, H: Hypergraph, terms: Sequence[Term]) -> Hypergraph:
        return as_repeats(without_missing(H, terms, self.missing), self.weights)[0]

    def _set_coefficients(self, given: Mapping[str, Any]) -> None:
        checked: dict[str, Any] = {}
        for term, count in zip(self.design.terms, np.diff(self.design.bounds), strict=True):
            value, name = given[term.name], f"the coefficients of {term.name}"
            values = [value] * count if checks.fits_a_float(value) else value
            values = checks.numbers(name, values, shape=(count,))
            checked[term.name] = values if term.by else float(values[0])
        by = {term.name: term.by for term in self.design.terms if term.by}
        self._set(coefficients=checked, by=by or None)

    @property
    def _shares(self) -> Float64s | None:
        """What is left of the weights once the edges are repeated."""
        H, weights = self.design.H, self.weights
        return edge_weights(H, weights) if weights and weights in H.edge_attrs else None

    @property
    def _theta(self) -> Float64s:
        return np.hstack(list(self.coefficients.values()))

    @cached_property
    def _run_length(self) -> int:
        """Long enough for each place to change several times, even against its preference."""
        if self.passes is not None:
            return self.passes
        members = self.design.H.indices
        for trial in range(2):
            key = np.uint64(trial)
            members, counts = exchanges.exchange(
                self.design, self._theta, members, _TRIAL_PASSES, key
            )
        proposed, accepted, downhill, accepted_downhill = counts + 1
        passes = _MOVES_PER_PLACE * max(proposed / accepted, downhill / accepted_downhill)
        return math.ceil(max(min(passes, _MOST_PASSES), _LEAST_PROPOSALS / max(len(members), 1)))

    def _advance(self, members: Int32s, request: Request) -> tuple[Int32s, Int64s]:
        steps = exchanges.steps_per_pass(self.design)
        request.afford(steps=steps * (self.passes or 2 * _TRIAL_PASSES))
        request.afford(steps=steps * self._run_length)
        return exchanges.exchange(
            self.design, self._theta, members, self._run_length, request.key()
        )


def _fitted_terms(
    H: Hypergraph, same: Names, near: Names, unanimous: Names, familiar: bool, by: By
) -> list[Term]:
    unanimous = attribute_names("unanimous", unanimous)
    same = list(dict.fromkeys([*attribute_names("same", same), *unanimous]))
    named = {"same": same, "near": attribute_names("near", near), "unanimous": unanimous}
    terms = [Term(kind, name) for kind, names in named.items() for name in names]
    terms += [Term("familiar")] * checks.flag("familiar", familiar)
    sized = unanimous if terms else class_attributes(H.node_table)
    terms = terms or [Term("same", name) for name in sized]
    if not terms:
        raise InputError("GroupChoice needs a term: give same=, near=, unanimous= or familiar=True")
    return [
        part
        for term in _split(terms, by)
        for part in (
            term.at_each_size() if term.kind == "same" and term.attribute in sized else [term]
        )
    ]


def _split(terms: list[Term], by: By) -> list[Term]:
    names = [term.name for term in terms]
    each = by if isinstance(by, Mapping) else dict.fromkeys(names, by)
    for name in each:
        checks.choice("a term in by", name, names)
    return [term.split(*attribute_names("by", each.get(term.name))) for term in terms]


def _share_kept(H: Hypergraph, members: Int32s) -> float:
    """The share of the data's incidences that a sample has too."""
    both = Rows(2 * H.indptr, np.column_stack([H.indices, members]).ravel())
    return float(repeats_in_rows(both, H.num_nodes).sum() / len(members)) if len(members) else 1.0
