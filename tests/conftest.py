import os

# Before Numba is imported. Checked kernels have cache entries of their own.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

# Hypothesis draws constants from whichever of our modules are loaded, so even its seeded examples
# would depend on the order of the tests.
providers.is_local_module_file = lambda _: False

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=1000, derandomize=False
)
settings.load_profile("quick")
