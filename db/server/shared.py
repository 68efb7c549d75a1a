"""A server process that commands share: the first starts it, the last to leave stops it.

Three file locks keep the books, since the kernel releases those however a process ends:

- `users.lock` is held, shared, for each command that is using the server;
- `server.lock` is held by the server and its children, so it is free only once all are gone;
- `door.lock` lets one command at a time arrive or leave.

Leaving is the work of a small guard process, this file run as a script, which waits for its
command's pipe to close. So a killed command leaves just as a finished one does.
"""

import fcntl
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SECONDS_TO_STOP = 60


@contextmanager
def locked(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[int]:
    with path.open("a") as file:
        fcntl.flock(file, mode)
        yield file.fileno()


class SharedServer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps the server, once started, from being stopped."""
        self.folder.mkdir(exist_ok=True)
        with self.exclusively(), locked(self.folder / "users.lock", fcntl.LOCK_SH) as user_lock:
            guard = subprocess.Popen(
                [sys.executable, "-I", "-S", __file__, self.folder, str(user_lock)],
                stdin=subprocess.PIPE,
                pass_fds=[user_lock],
                start_new_session=True,
            )
        try:
            yield
        finally:
            guard.communicate()

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        with locked(self.folder / "door.lock"):
            yield

    def is_running(self) -> bool:
        return _is_held(self.folder / "server.lock")

    def start(self, spawn: Callable[[int], subprocess.Popen[bytes]]) -> subprocess.Popen[bytes]:
        """Call this `exclusively`. `spawn` must let the server inherit the descriptor it gets."""
        with locked(self.folder / "server.lock") as server_lock:
            server = spawn(server_lock)
        (self.folder / "server.pid").write_text(str(server.pid))
        return server

    def _leave(self, user_lock: int) -> None:
        with self.exclusively():
            os.close(user_lock)
            if _is_held(self.folder / "users.lock"):
                return
            for stop_signal in (signal.SIGINT, signal.SIGKILL):
                if self.is_running():
                    with suppress(ProcessLookupError, FileNotFoundError):
                        os.kill(int((self.folder / "server.pid").read_text()), stop_signal)
                deadline = time.monotonic() + _SECONDS_TO_STOP
                while self.is_running() and time.monotonic() < deadline:
                    time.sleep(0.01)


def _is_held(path: Path) -> bool:
    try:
        with locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


if __name__ == "__main__":
    sys.stdin.read()
    if Path(sys.argv[1]).exists():
        SharedServer(Path(sys.argv[1]))._leave(int(sys.argv[2]))
