"""Published capacity formulas, for the built-in families and for plugins that wrap other estimators.

Each takes the hyperparameters named in its expression. Their kinds are on different scales; a family's constant C
puts them on one.
"""

import math
from itertools import count

from advisor.plugin import Formula, Params, Profile

from .spectra import ridge_df


def _stump(params: Params, profile: Profile) -> int:
    return next(v for v in count(1) if math.comb(v + 1, (v + 1) // 2) > 2 * profile.d)


def network_weights(params: Params, profile: Profile) -> int:
    return int((profile.d + 1) * params["hidden"] + (params["hidden"] + 1) * profile.outputs)


LINEAR = Formula("d + 1", "vc")
RIDGE = Formula("df + 1", "df", {"df": lambda params, profile: ridge_df(profile.spectrum, params["penalty"])})
LASSO = Formula("nonzeros + 1", "df")
STUMP = Formula("v", "vc", {"v": _stump})
TREE = Formula("splits * log2(2 * splits * d)", "heuristic")
VOTE = Formula("models * (v + 1) * (3 * ln(models * (v + 1)) + 2)", "bound")
NEIGHBOURS = Formula("n / k", "df")
MARGIN = Formula("min(ceil(radius**2 / margin**2), d) + 1", "bound")
POLYNOMIAL = Formula("comb(d + degree, degree)", "vc")
RELU_NETWORK = Formula("W * 2 * log2(W)", "bound", {"W": network_weights})
"""One hidden layer of `hidden` units, in the order that Bartlett et al. (2019) prove."""
RELU_NETWORK_EXPLICIT = Formula(
    "2 + ((d + 1) * hidden + W) * log2(4 * e * R * log2(2 * e * R))",
    "bound",
    {"W": network_weights, "R": lambda params, profile: params["hidden"] + 2 * profile.outputs},
)

# Shovkoplias (2023): modelling assumptions, comparable only within one formula.
SUM_OF_PRODUCTS = Formula(
    "products + remainder", "heuristic", {"products": lambda params, _: sum(map(math.prod, params["factors"]))}
)
MOVEMENT = Formula("freedoms * relations", "heuristic")
SIAMESE = Formula("kernels * 3**dimensions", "heuristic")
