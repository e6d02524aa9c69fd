import dask
import pytest
from dask.distributed import Client


@pytest.fixture(scope="session")
def two_workers(tmp_path_factory):
    with Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path_factory.mktemp("dask"),
        set_as_default=False,
    ) as client:
        yield client


@pytest.fixture
def client(two_workers):
    """A cluster of two processes, which Dask and joblib use during the test."""
    with dask.config.set(scheduler=two_workers.get), two_workers.as_current():
        two_workers.wait_for_workers(2)
        yield two_workers
