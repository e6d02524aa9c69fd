"""Linear models, under the names of `sklearn.linear_model`.

Beside scikit-learn's parameters each takes `gap`, the relative duality gap to reach, and
`time_limit` in seconds. After `fit` it has a `certificate_`.
"""

from .._summary import Summary
from ._cv import ElasticNetCV, LassoCV, MultiTaskElasticNetCV, MultiTaskLassoCV, RidgeCV
from ._glm import GammaRegressor, PoissonRegressor, TweedieRegressor
from ._logistic import LogisticRegression
from ._logistic_cv import LogisticRegressionCV
from ._multi_task import MultiTaskElasticNet, MultiTaskLasso
from ._paths import enet_path, lasso_path
from ._penalties import MultiPenaltyCV
from ._perceptron import Perceptron
from ._pursuit import BasisPursuit
from ._ridge_classifier import RidgeClassifier, RidgeClassifierCV
from ._robust import HuberRegressor, QuantileRegressor
from ._squares import ElasticNet, Lasso, LinearRegression, Ridge, ridge_regression

__all__ = [
    "BasisPursuit",
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "HuberRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MultiPenaltyCV",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "Perceptron",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "Summary",
    "TweedieRegressor",
    "enet_path",
    "lasso_path",
    "ridge_regression",
]
