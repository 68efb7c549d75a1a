"""The Prefect server's process. It serves on a socket that it inherits, so no port can be lost."""

import gc
import os
import socket
import sys

if __name__ == "__main__":
    gc.disable()  # Start-up makes millions of objects and hardly any garbage.
    import uvicorn
    from prefect.server.api.server import create_app

    config = uvicorn.Config(
        create_app(final=True), log_level="warning", timeout_graceful_shutdown=2
    )
    gc.freeze()
    gc.enable()
    try:
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
    except KeyboardInterrupt:
        os._exit(0)  # It has shut down in order. Tearing down its modules would take a second.
