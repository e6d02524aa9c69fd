"""scikit-learn estimators whose every fit comes with a duality gap.

>>> from dualfit import SVC
>>> model = SVC(C=10).fit([[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "not", "not"])
>>> model.certificate_.status
'optimal'
"""

from importlib.metadata import version

from ._bridge import Certificate, Kkt
from ._commands import fit, tune
from ._fitted import FitSummary, FittedModel, TunedModel
from ._mps import Mps, read_mps
from ._qp import QpResult, QpSolver, solve_qp
from ._saved import SavedModel, load
from ._search import SVCCV
from .auto import AutoClassifier, AutoRegressor
from .kernel_model import KernelLogisticRegression, KernelRidge, KernelRidgeCV
from .linear_model import (
    ElasticNet,
    GammaRegressor,
    HuberRegressor,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    QuantileRegressor,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
    TweedieRegressor,
    ridge_regression,
)
from .svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

__version__ = version("dualfit")
__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "AutoClassifier",
    "AutoRegressor",
    "Certificate",
    "ElasticNet",
    "FitSummary",
    "FittedModel",
    "GammaRegressor",
    "HuberRegressor",
    "KernelLogisticRegression",
    "KernelRidge",
    "KernelRidgeCV",
    "Kkt",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LinearSVC",
    "LinearSVR",
    "LogisticRegression",
    "Mps",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "PoissonRegressor",
    "QpResult",
    "QpSolver",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "SavedModel",
    "TunedModel",
    "TweedieRegressor",
    "fit",
    "load",
    "read_mps",
    "ridge_regression",
    "solve_qp",
    "tune",
]
