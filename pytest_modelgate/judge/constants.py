"""The numbers in the verdict rules. docs/rules.md gives their reasons."""

from pytest_modelgate.stats.readings import ALPHA as ALPHA
from pytest_modelgate.stats.sizes import RULE_OF_THUMB as RULE_OF_THUMB

MARGIN = 0.01
"""Of the scale: a drop too small to matter."""
CAP_OF_SCALE, CAP_OF_RANGE, UNBOUNDED_CAP = 0.5, 0.03, 0.10
"""The most that noise may excuse."""
FEWEST_RUNS = 3
"""Runs that show how much retraining moves a model."""
RESEED = 0.05
"""Of the scale: about the most that retraining moves a model. It only decides a hint."""
CLEARLY = 0.001
"""The one-sided p-value at which something is no luck, however many places were looked at."""
LARGE_DROP = 5
"""In the largest caps that a metric can have: a drop that no slice may hide behind its size."""
SURELY_DEFINED = 12
"""An equally good model misses all of this many chances once in about 4,000 times."""
LEAST_SHARED = 0.5
"""Of a baseline's rows, the share that a rolling window must still have."""
