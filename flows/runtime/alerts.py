"""Tells a webhook about a night that went wrong."""

import html

import httpx

from flows.project.folder import Project
from flows.runtime.terminal import log


def alert(
    project: Project, url: str | None, status: str, lines: list[str], run_id: int | None
) -> None:
    """Never raises: the night's own trouble is what matters."""
    if not url:
        return
    # Chat services read <...> as links and mentions.
    text = html.escape("\n".join([f"belowline, {project.folder.name}:", *lines]), quote=False)
    body = {"text": text, "status": status, "run_id": run_id, "attention": lines}
    try:
        with httpx.Client(transport=httpx.HTTPTransport(retries=2), timeout=15) as client:
            client.post(url, json=body).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        # Its address is a secret, and the error's text holds it.
        answer = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
        log.warning("The webhook could not be called (%s).", answer or type(error).__name__)
