"""One writer for an output folder at a time. A writer that is killed doesn't block the next."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from mmtrack.errors import InputError
from storage.folder import Folder

LOCK = ".lock"
LEASE_S = 120


class Lease(BaseModel):
    """An object store has no locks, so the writer keeps renewing a note that says who it is."""

    host: str
    pid: int
    renewed_s: float

    @classmethod
    def mine(cls) -> bytes:
        return (
            cls(host=socket.gethostname(), pid=psutil.Process().pid, renewed_s=time.time()).model_dump_json().encode()
        )

    @property
    def is_alive(self) -> bool:
        is_gone = self.host == socket.gethostname() and not psutil.pid_exists(self.pid)
        return time.time() - self.renewed_s < LEASE_S and not is_gone


@contextmanager
def sole_writer(folder: Folder) -> Iterator[None]:
    with _locked(folder) if folder.is_local else _leased(folder):
        yield


def is_being_written(folder: Folder) -> bool:
    if LOCK not in folder.names():
        return False
    if not folder.is_local:
        with suppress(ValidationError):
            return Lease.model_validate_json(folder.read(LOCK) or b"").is_alive
        return False
    try:
        with FileLock(f"{folder}/{LOCK}", timeout=0):
            return False
    except OSError as error:
        return isinstance(error, Timeout)


def _busy(folder: Folder) -> InputError:
    return InputError(f"{folder}: another mmtrack is writing here; `mmtrack status` shows how far it is")


@contextmanager
def _locked(folder: Folder) -> Iterator[None]:
    try:
        # The wait outlasts the moment for which `status` takes the lock.
        held = FileLock(f"{folder}/{LOCK}").acquire(timeout=1)
    except Timeout:
        raise _busy(folder) from None
    with held:
        yield


@contextmanager
def _leased(folder: Folder) -> Iterator[None]:
    if LOCK in folder.names():
        if is_being_written(folder):
            raise _busy(folder)
        folder.remove([LOCK])
    try:
        folder.fs.pipe_file(f"{folder}/{LOCK}", Lease.mine(), mode="create")
    except FileExistsError:
        raise _busy(folder) from None
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(LEASE_S / 4):
            with suppress(OSError):
                folder.write(LOCK, Lease.mine())

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        folder.remove([LOCK])
