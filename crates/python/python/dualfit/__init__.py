"""scikit-learn estimators whose every fit comes with a duality gap.

>>> from dualfit import SVC
>>> model = SVC(C=10).fit([[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "not", "not"])
>>> model.certificate_.status
'optimal'
"""

from importlib.metadata import version

from ._bridge import Certificate, Kkt
from ._commands import fit, tune
from ._export import export_onnx
from ._fitted import FitSummary, FittedModel, TunedModel
from ._mps import Mps, read_mps
from ._qp import QpResult, QpSolver, solve_qp
from ._saved import SavedModel, load
from ._search import SVCCV
from .auto import AutoClassifier, AutoRegressor
from .dictionary import Dictionary
from .discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from .kernel_model import KernelLogisticRegression, KernelRidge, KernelRidgeCV
from .linear_model import (
    BasisPursuit,
    ElasticNet,
    ElasticNetCV,
    GammaRegressor,
    HuberRegressor,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    MultiPenaltyCV,
    MultiTaskElasticNet,
    MultiTaskElasticNetCV,
    MultiTaskLasso,
    MultiTaskLassoCV,
    Perceptron,
    PoissonRegressor,
    QuantileRegressor,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
    TweedieRegressor,
    enet_path,
    lasso_path,
    ridge_regression,
)
from .naive_bayes import GaussianNB
from .neural_network import MLPClassifier, MLPRegressor
from .svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

__version__ = version("dualfit")
__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "AutoClassifier",
    "AutoRegressor",
    "BasisPursuit",
    "Certificate",
    "Dictionary",
    "ElasticNet",
    "ElasticNetCV",
    "FitSummary",
    "FittedModel",
    "GammaRegressor",
    "GaussianNB",
    "HuberRegressor",
    "KernelLogisticRegression",
    "KernelRidge",
    "KernelRidgeCV",
    "Kkt",
    "Lasso",
    "LassoCV",
    "LinearDiscriminantAnalysis",
    "LinearRegression",
    "LinearSVC",
    "LinearSVR",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MLPClassifier",
    "MLPRegressor",
    "Mps",
    "MultiPenaltyCV",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Perceptron",
    "PoissonRegressor",
    "QpResult",
    "QpSolver",
    "QuadraticDiscriminantAnalysis",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "SavedModel",
    "TunedModel",
    "TweedieRegressor",
    "enet_path",
    "export_onnx",
    "fit",
    "lasso_path",
    "load",
    "read_mps",
    "ridge_regression",
    "solve_qp",
    "tune",
]
