"""From what the user typed to a source, and `belowline add`."""

import re
from contextlib import closing
from datetime import datetime
from itertools import count, islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crawlers.files.reading import describe, read_rows
from crawlers.sources import Source
from crawlers.web.reading import describe_site
from db.errors import BelowlineError
from flows import settings
from flows.project import Project
from flows.terminal import log

_ROWS_TO_TRY = 200
_COMPRESSED = re.compile(r"\.(?:gz|bz2|xz|zst)$", re.I)


def options(typed: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's options that are keys of a `[sources.NAME]` table."""
    given: dict[str, Any] = {
        key: value.date() if isinstance(value, datetime) else value
        for key, value in typed.items()
        if key in Source.model_fields.keys() - {"columns"}
        and value is not None
        and value is not False
    }
    for choice in typed.get("columns") or []:
        field, _, column = choice.partition("=")
        if not column:
            raise BelowlineError(
                f"--column {choice} lacks a name. Write it like --column text=Body."
            )
        given.setdefault("columns", {})[field.strip().lower()] = column
    return given


def resolve(project: Project, typed: str, given: dict[str, Any]) -> tuple[str, Source]:
    """The remembered source that has this name, address or path, or else a new one."""
    known = project.settings().sources
    path = Path(typed).expanduser().resolve()
    url = None if typed in known or path.exists() else _as_url(typed)
    name = next((n for n, s in known.items() if typed == n or _is_at(s, url, path)), None)
    if name is not None:
        values = known[name].model_dump(exclude_unset=True)
    elif url:
        name, values = _free_name(_name_of_site(url), known), {"url": url}
        # Two sections or articles of one site are one outlet.
        values |= {"outlet": _name_of_site(url)} if name != _name_of_site(url) else {}
    elif path.exists():
        name = _free_name(_name_of_file(path), known, has_moved=True)
        values = known[name].model_dump(exclude_unset=True) if name in known else {}
        values["path"] = path
    else:
        raise BelowlineError(f"{typed} is neither a file, a web address nor a source.")
    columns = values.get("columns", {}) | given.get("columns", {})
    try:
        return name, Source.model_validate(
            values | given | ({"columns": columns} if columns else {})
        )
    except ValidationError as error:
        raise BelowlineError(settings.explain(error)) from None


def _as_url(typed: str) -> str | None:
    return typed if "://" in typed else f"https://{typed}" if typed.startswith("www.") else None


def _is_at(source: Source, url: str | None, path: Path) -> bool:
    return source.url.rstrip("/") == url.rstrip("/") if source.url and url else source.path == path


def _name_of_site(url: str) -> str:
    """Its host, which is also the outlet of its comments."""
    return re.sub(r"^\w+://(?:[^/]*@)?(?:www\.)?|[/?#].*", "", url).lower() or "site"


def _name_of_file(path: Path) -> str:
    return path.name if path.is_dir() else Path(_COMPRESSED.sub("", path.name)).stem


def _free_name(stem: str, known: dict[str, Source], has_moved: bool = False) -> str:
    """A name's last bearer keeps it, unless that is a file which may have moved."""
    names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    gone = {name for name, old in known.items() if has_moved and old.path and not old.path.exists()}
    return next(name for name in names if name not in known or name in gone)


def add(typed: str, given: dict[str, Any], looks_at_site: bool = True) -> None:
    """A source whose start cannot be read is refused, and not remembered."""
    project = Project.current()
    name, source = resolve(project, typed, given)
    if source == project.settings().sources.get(name):
        return
    if source.path:
        with closing(read_rows(name, source, lambda _: None)) as rows:
            list(islice(rows, _ROWS_TO_TRY))
        log.info("Found %s.", describe(source))
    elif looks_at_site:
        log.info("Found %s.", describe_site(source, project.folder))

    project.create()
    with project.editing_settings():
        name, source = resolve(project, typed, given)
        values = source.model_dump(include={"url", "outlet", *given}, exclude_none=True)
        if path := source.path:
            is_inside = path.is_relative_to(project.folder)
            values = {"path": str(path.relative_to(project.folder) if is_inside else path)} | values
        settings.save_source(project.settings_path, name, values)
    log.info("Saved the source %s in %s.", name, project.settings_path.name)
