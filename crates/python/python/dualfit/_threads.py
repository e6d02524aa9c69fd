"""How many threads a call may use. The native module asks before each call."""

import multiprocessing
import os

import threadpoolctl

_requested: int | None = None


def limit() -> int | None:
    """The threads for each calling thread, or None to share all cores between them."""
    if _requested is not None:
        return _requested
    # joblib and Dask tell their worker processes their share through OpenMP's variable.
    for name in ("RAYON_NUM_THREADS", "OMP_NUM_THREADS"):
        text = os.environ.get(name, "")
        if text.isdecimal() and int(text) > 0:
            return int(text)
    # The workers of a multiprocessing pool are told nothing, and there is usually one a core.
    return 1 if multiprocessing.current_process().daemon else None


class _Controller(threadpoolctl.LibController):
    """Puts the package under `threadpoolctl.threadpool_limits`."""

    user_api = "dualfit"
    internal_api = "rayon"
    filename_prefixes = ("_dualfit",)

    def get_num_threads(self) -> int:
        return limit() or os.cpu_count() or 1

    def set_num_threads(self, num_threads: int) -> None:
        global _requested
        # A limit ends by setting the number that it found, which must not become a request.
        _requested = None
        if num_threads != self.get_num_threads():
            _requested = num_threads

    def get_version(self) -> None:
        return None


threadpoolctl.register(_Controller)
