"""Kernel ridge regression, under the name of `sklearn.kernel_ridge`."""

from .kernel_model import KernelRidge

__all__ = ["KernelRidge"]
