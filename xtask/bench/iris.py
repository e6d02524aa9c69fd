"""Print LIBSVM's median seconds for an RBF classifier on Iris, with C = 1 and γ = ¼.

The call goes straight to scikit-learn's binding, since checking the input takes it longer than
the fit. xtask times the same fit by dualfit.
"""

from statistics import median
from timeit import repeat

from sklearn.datasets import load_iris
from sklearn.svm import _libsvm

if __name__ == "__main__":
    x, classes = load_iris(return_X_y=True)
    y = classes.astype(float)
    _libsvm.set_verbosity_wrap(0)
    print(median(repeat(lambda: _libsvm.fit(x, y, C=1, gamma=0.25), number=1, repeat=501)))
