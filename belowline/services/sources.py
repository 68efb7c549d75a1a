"""Turns what a user typed into a source, and remembers it in the settings."""

import re
from contextlib import closing
from itertools import count, islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crawlers.files.reading import FileReader, describe
from crawlers.ingest.site_reader import describe_site
from crawlers.records.extra import log_left_out_columns
from crawlers.records.sources import Source
from db.errors import BelowlineError
from flows.project import settings
from flows.project.folder import Project
from flows.runtime.terminal import log

_ROWS_TO_TRY = 200
_COMPRESSED = re.compile(r"\.(?:gz|bz2|xz|zst)$", re.I)


def resolve(project: Project, typed: str, given: dict[str, Any]) -> tuple[str, Source]:
    """Returns the source that has this name, address or path, or else a new one."""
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
    return name, _combined(values, given)


def _combined(values: dict[str, Any], given: dict[str, Any]) -> Source:
    """Columns that are given add to those that the source has."""
    added = {
        "columns": values.get("columns", {}) | given.get("columns", {}),
        "keep_columns": [*{*values.get("keep_columns", ()), *given.get("keep_columns", ())}],
    }
    added["keep_columns"].sort()
    try:
        return Source.model_validate(values | given | {k: v for k, v in added.items() if v})
    except ValidationError as error:
        raise BelowlineError(settings.explain(error)) from None


def _renamed(project: Project, path: Path, given: dict[str, Any]) -> tuple[str, Source] | None:
    """If this file has the comments of a source whose file is gone, returns that, moved here."""
    current = project.settings()
    gone = {
        name: old for name, old in current.sources.items() if old.path and not old.path.exists()
    }
    if not gone:
        return None
    from crawlers.ingest.file_loader import origin_of
    from db.queries.sources import last_outlet

    with project.connection() as connection:
        pseudonyms = project.pseudonyms(connection, current.keep_names)
        for name, old in gone.items():
            moved = _combined(old.model_dump(exclude_unset=True) | {"path": path}, given)
            origin = origin_of(connection, name, moved, pseudonyms)
            # Another source of its outlet may have been the first to bring its comments.
            is_shared = origin and origin.source not in gone
            outlet = last_outlet(connection, name)
            if origin and (origin.source == name or (is_shared and origin.outlet == outlet)):
                log.info("%s has the comments of %s, whose file is gone.", path.name, name)
                return name, moved
    return None


def _as_url(typed: str) -> str | None:
    return typed if "://" in typed else f"https://{typed}" if typed.startswith("www.") else None


def _is_at(source: Source, url: str | None, path: Path) -> bool:
    return source.url.rstrip("/") == url.rstrip("/") if source.url and url else source.path == path


def _name_of_site(url: str) -> str:
    """A site is named after its host, which is also the outlet of its comments."""
    return re.sub(r"^\w+://(?:[^/]*@)?(?:www\.)?|[/?#].*", "", url).lower() or "site"


def _name_of_file(path: Path) -> str:
    return path.name if path.is_dir() else Path(_COMPRESSED.sub("", path.name)).stem


def _free_name(stem: str, known: dict[str, Source], has_moved: bool = False) -> str:
    """Numbers a name that is taken, unless a file that may have moved has it."""
    names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    gone = {name for name, old in known.items() if has_moved and old.path and not old.path.exists()}
    return next(name for name in names if name not in known or name in gone)


def add(project: Project, typed: str, given: dict[str, Any], is_read_next: bool = False) -> None:
    """A source whose start cannot be read is refused, and not remembered."""
    name, source = resolve(project, typed, given)
    known = project.settings().sources
    if source == known.get(name):
        return
    renamed = _renamed(project, source.path, given) if source.path and name not in known else None
    name, source = renamed or (name, source)
    if source.path:
        reader = FileReader(name, source, lambda _: None)
        with closing(reader.all_rows()) as rows:
            list(islice(rows, _ROWS_TO_TRY))
        log.info("Found %s.", describe(source))
        if not is_read_next:
            log_left_out_columns(name, reader.left_out)
    elif not is_read_next:
        log.info("Found %s.", describe_site(source, project.folder))

    project.create()
    with project.editing_settings():
        name, source = renamed or resolve(project, typed, given)
        values = source.model_dump(include={"url", "outlet", *given}, exclude_none=True)
        if path := source.path:
            is_inside = path.is_relative_to(project.folder)
            values = {"path": str(path.relative_to(project.folder) if is_inside else path)} | values
        settings.save_source(project.settings_path, name, values)
    log.info("Saved the source %s in %s.", name, project.settings_path.name)
