"""scikit-learn estimators whose every fit comes with a duality gap.

>>> from dualfit import SVC
>>> model = SVC(C=10).fit([[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "not", "not"])
>>> model.certificate_.status
'optimal'
"""

from importlib.metadata import version

from ._bridge import Certificate, Kkt
from ._qp import QpResult, solve_qp
from ._saved import SavedModel, load
from ._search import SVCCV
from .linear_model import (
    ElasticNet,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
)
from .svm import SVC, SVR, LinearSVC, NuSVC, NuSVR, OneClassSVM

__version__ = version("dualfit")
__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "Certificate",
    "ElasticNet",
    "Kkt",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "QpResult",
    "Ridge",
    "RidgeCV",
    "SavedModel",
    "load",
    "solve_qp",
]
