"""What every default fit promises, checked on the `FITS` of each file in `examples/`."""

from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from hyperjit.core.errors import LimitError
from hyperjit.models.catalogue import fit_named, model_classes
from tests.models.examples._cases import Own, Real
from tests.support import data_set

pytestmark = pytest.mark.filterwarnings("ignore::hyperjit.HyperjitWarning")

FILES = sorted((Path(__file__).parent / "examples").glob("[!_]*.py"))
MODULES = [import_module(f"tests.models.examples.{path.stem}") for path in FILES]
CASES = {
    f"{case.kind.__name__}-{case.name}": case
    for module in MODULES
    for case in getattr(module, "FITS", ())
}
NEED_ROLES = {"DirectedConfiguration", "AnnotatedConfiguration"}  # which the real data lack
SAMPLES = 5


def each_case(wanted):
    names = [
        pytest.param(name, marks=[pytest.mark.slow] * case.slow)
        for name, case in CASES.items()
        if wanted(case)
    ]
    return pytest.mark.parametrize("name", names)


def has_likelihood(case):
    return hasattr(case.kind, "log_likelihood")


@cache
def fitted(name):
    """The default fit, and the data as it says that it saw them."""
    case = CASES[name]
    H = case.truth().sample(rng=0) if isinstance(case, Own) else data_set(case.name)
    model = fit_named(case.kind.__name__, H, "label", rng=0, **case.options)
    return model, model.as_fitted(H)


@pytest.mark.parametrize("source", [Own, Real])
def test_every_model_with_a_fit_has_cases(source):
    wanted = {name for name, kind in model_classes().items() if hasattr(kind, "fit")}
    covered = {case.kind.__name__ for case in CASES.values() if isinstance(case, source)}
    assert not wanted - covered - (NEED_ROLES if source is Real else set())


@each_case(lambda case: isinstance(case, Own) and has_likelihood(case))
def test_a_fit_reaches_the_likelihood_of_the_truth(name):
    (model, H), truth = fitted(name), CASES[name].truth()
    assert type(truth) is type(model)
    assert model.log_likelihood(H) >= truth.log_likelihood(H) > -np.inf


@each_case(lambda case: isinstance(case, Real) and has_likelihood(case))
def test_a_fit_does_not_rule_out_its_own_data(name):
    model, H = fitted(name)
    try:
        assert -np.inf < model.log_likelihood(H) < 0
    except LimitError as error:
        pytest.skip(str(error))


@each_case(lambda case: True)
def test_samples_of_a_fit_have_the_number_and_the_mean_size_of_the_edges(name, request):
    if name == "HyGMMSBM-contact-high-school-classes":
        reason = "14% too few edges: the chance of a pair within a class stops at 1"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    model, H = fitted(name)
    sizes = np.concatenate([model.sample(rng=seed).sizes for seed in range(SAMPLES)])
    assert len(sizes) / SAMPLES == pytest.approx(H.num_edges, rel=0.1)
    assert sizes.mean() == pytest.approx(H.sizes.mean(), rel=0.1)
