"""How numba compiles every kernel."""

import numba

# Without the GIL, a Dask worker's heartbeat goes on. Reassociation lets sums vectorise; infinities keep their meaning.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp", "nsz"})
