"""Published capacity formulas. Each takes the hyperparameters named in its expression."""

from advisor.plugin import Formula

LASSO = Formula("nonzeros + 1", "df")
"""The lasso's degrees of freedom are its non-zero coefficients (Zou, Hastie and Tibshirani 2007)."""

# Shovkoplias (2023): modelling assumptions, comparable only within one formula.
MOVEMENT = Formula("freedoms * relations", "heuristic")
SIAMESE = Formula("kernels * 3**dimensions", "heuristic")
