"""What the estimators share that have a native function of their own, and no options by name."""

from . import _bridge, _dualfit
from ._base import Estimator


class Direct(Estimator):
    def _require(self, reason: str, **values: object) -> None:
        """Refuses a parameter that has another value than the one that dualfit can honour."""
        for name, value in values.items():
            if (given := getattr(self, name)) != value:
                who = type(self).__name__
                raise ValueError(f"{name} must be {value!r}, not {given!r}: {who} {reason}")

    def _start(self) -> _dualfit.Model | None:
        models = getattr(self, "_models", []) if getattr(self, "warm_start", False) else []
        return models[0] if models else None

    def _keep(self, model: _dualfit.Model) -> None:
        """Ends a fit."""
        self._models, self.n_iter_ = [model], max(1, model.iterations)
        self.certificate_ = _bridge.certificate(model.report)
