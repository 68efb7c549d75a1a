"""Tells a webhook about a night that went wrong."""

import html

import httpx

from db.errors import BelowlineError
from flows.project.folder import Project
from flows.project.settings import from_environment
from flows.runtime.terminal import log


def alert(project: Project, status: str, lines: list[str], run_id: int | None) -> None:
    """Never raises, because the night's own trouble is what matters."""
    try:
        url = project.settings().webhook_url
    except BelowlineError:  # Broken settings are just what the webhook should hear of.
        url = from_environment("WEBHOOK_URL")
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
