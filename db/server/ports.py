"""Loopback ports for the project's servers."""

import socket
from pathlib import Path


def listening_socket(remembered: Path, first_choice: int = 0) -> socket.socket:
    """Keeps the last port while it is free, so that bookmarks and SQL clients stay right."""
    port = int(remembered.read_text() or 0) if remembered.exists() else first_choice
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    remembered.write_text(str(listener.getsockname()[1]))
    return listener
