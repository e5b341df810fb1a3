"""What every process needs set before the numerical libraries and Prefect load. The user's own values win."""

import atexit
import gc
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Work is spread over processes. A thread pool in each would only spin against the others.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}


def prepare_process() -> None:
    for name, value in (ONE_THREAD | NO_TELEMETRY).items():
        os.environ.setdefault(name, value)
    # numba keeps compiled kernels beside their source, or else under the home folder, and fails without either.
    places = (Path(__file__).parent, os.environ.get("XDG_CACHE_HOME") or Path.home())
    if "NUMBA_CACHE_DIR" not in os.environ and not any(os.access(place, os.W_OK) for place in places):
        os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="mmtrack-kernels-")
        atexit.register(shutil.rmtree, os.environ["NUMBA_CACHE_DIR"], ignore_errors=True)


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Large libraries make millions of objects that never die. Not scanning them for garbage saves half a second,
    and leaves their memory shared between forked workers."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
