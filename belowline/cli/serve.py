"""`belowline serve`."""

import os
from contextlib import suppress

from flows.project.folder import Project
from flows.server.launch import PrefectServer, prefect_server


def serve(port: int | None) -> None:
    project = Project.current()
    project.settings()  # A mistake in them should not wait for the servers.
    with project.database() as url, prefect_server(project, url, port) as server:
        serve_deployments(project, url, server)


def serve_deployments(project: Project, database_url: str, server: PrefectServer) -> None:
    from db.connection import sqlalchemy_url
    from flows.server import deployments

    schedule = project.settings().schedule
    if os.environ.get("BELOWLINE_DATABASE_URL"):  # Its password is not ours to show.
        database_url = sqlalchemy_url(database_url).set(drivername="postgresql").render_as_string()
    details = (
        f"Prefect UI   {server.url}\n"
        f"UI password  {server.login or 'as in BELOWLINE_PREFECT_LOGIN'}\n"
        f"Database     {database_url}\n"
        f"Schedule     {schedule.cron} ({schedule.timezone})\n"
        "Ctrl-C stops it."
    )
    # Prefect puts the working folder first on the import path, where a user's db.py would win.
    os.chdir(project.state / "prefect")
    with suppress(KeyboardInterrupt):
        deployments.serve(project, server, when_ready=lambda: print(details, flush=True))
