"""The GIL, Ctrl-C, threads and forks."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from dualfit import SVC, _threads

X, Y = make_classification(1500, 50, random_state=0)
#: Seconds after which a process counts as hung.
PATIENCE = 120

linux = pytest.mark.skipif(sys.platform != "linux", reason="it forks, or reads /proc")

INTERRUPTED = """
import signal, threading, time
import numpy as np
from dualfit import SVC

def press_ctrl_c():
    while time.process_time() < start + 1:
        time.sleep(0.01)
    signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
random = np.random.default_rng(0)
X, y = random.normal(size=(200_000, 10)), random.integers(2, size=200_000)
start = time.process_time()
threading.Thread(target=press_ctrl_c).start()
try:
    SVC(C=1e4).fit(X, y)
except KeyboardInterrupt:
    print("interrupted, then", SVC().fit(X[:100], y[:100]).certificate_.status)
"""


def test_another_thread_runs_during_a_fit_and_its_ctrl_c_stops_it() -> None:
    """Left alone, that fit would take hours."""
    output = subprocess.check_output([sys.executable, "-c", INTERRUPTED], timeout=PATIENCE)
    assert output.strip() == b"interrupted, then optimal"


def decision(_: object = None) -> Any:
    return SVC().fit(X, Y).decision_function(X)


def threads_started() -> int:
    before = set(os.listdir("/proc/self/task"))
    decision()
    return len(set(os.listdir("/proc/self/task")) - before)


def in_a_new_thread(function: Any) -> Any:
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(function).result()


@linux
def test_a_forked_child_fits_after_its_parent_has() -> None:
    expected, context = decision(), multiprocessing.get_context("fork")
    with context.Pool(2) as pool:
        for found in pool.map_async(decision, range(2)).get(PATIENCE):
            assert_array_equal(found, expected)
    # Unlike a pool's worker, this one has no limit, and so asks for the pool that it inherited.
    child = context.Process(target=decision)
    child.start()
    child.join(PATIENCE)
    child.kill()
    assert child.exitcode == 0


@linux
def test_limits_set_the_number_of_threads(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("RAYON_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert in_a_new_thread(threads_started) == 5
    with threadpool_limits(3, user_api="dualfit"):
        assert in_a_new_thread(threads_started) == 3
    assert in_a_new_thread(threads_started) == 5


@linux
def test_threads_without_a_limit_share_one_pool(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("RAYON_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    decision()
    assert in_a_new_thread(threads_started) == 0


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_joblibs_workers_take_only_their_share(
    backend: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delenv("RAYON_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    [limit] = joblib.Parallel(2, backend=backend)([joblib.delayed(_threads.limit)()])
    assert limit <= max(1, joblib.cpu_count() // 2)


def test_results_have_the_same_bits_on_any_threads() -> None:
    with threadpool_limits(1, user_api="dualfit"):
        expected = decision()
    with ThreadPoolExecutor(3) as executor:
        for found in executor.map(decision, range(3)):
            assert_array_equal(found, expected)


WIDE = """
import resource
from scipy import sparse
import dualfit

resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
X = sparse.csr_array(([1.0] * 4, [0, 1, 2, 2**30 - 1], range(5)), (4, 2**30))
for name in dualfit.__all__:
    estimator = getattr(dualfit, name)
    if hasattr(estimator, "fit") and hasattr(estimator, "predict"):
        known = estimator().get_params()
        for options in ({"cv": 2}, {"cv": 2, "kernel": "linear"}):
            try:
                model = estimator(**{key: options[key] for key in options.keys() & known})
                model.fit(X, [0, 1, 0, 1]).predict(X)
                getattr(model, "coef_", None)
            except (ValueError, MemoryError):
                pass
"""


@linux
def test_a_huge_sparse_width_gives_a_fit_or_an_exception() -> None:
    with_few_stacks = os.environ | {"OMP_NUM_THREADS": "2", "RAYON_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", WIDE], check=True, timeout=PATIENCE, env=with_few_stacks)
