"""Linear models, under the names of `sklearn.linear_model`.

Beside scikit-learn's parameters each takes `gap`, the relative duality gap to reach, and
`time_limit` in seconds. After `fit` it has a `certificate_`.
"""

from .._summary import Summary
from ._cv import LassoCV, RidgeCV
from ._glm import GammaRegressor, PoissonRegressor, TweedieRegressor
from ._logistic import LogisticRegression
from ._ridge_classifier import RidgeClassifier, RidgeClassifierCV
from ._robust import HuberRegressor, QuantileRegressor
from ._squares import ElasticNet, Lasso, LinearRegression, Ridge, ridge_regression

__all__ = [
    "ElasticNet",
    "GammaRegressor",
    "HuberRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "Summary",
    "TweedieRegressor",
    "ridge_regression",
]
