"""What every process needs set before the numerical libraries load."""

import os

# Work is spread over processes. A thread pool in each would only spin against the others.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


def prepare_process() -> None:
    for name, value in ONE_THREAD.items():
        os.environ.setdefault(name, value)
