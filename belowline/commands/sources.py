"""From what the user typed to a source, and `belowline add`."""

from contextlib import closing
from itertools import count, islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crawlers.files.reading import read_rows
from crawlers.sources import Source
from db.errors import BelowlineError
from flows import settings
from flows.project import Project
from flows.terminal import log

_ROWS_TO_TRY = 200


def options(columns: list[str] | None, **others: str | None) -> dict[str, Any]:
    """Command-line options as the keys of a `[sources.NAME]` table."""
    given: dict[str, Any] = {key: value for key, value in others.items() if value is not None}
    for choice in columns or []:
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
    name = next((n for n, s in known.items() if typed in (n, s.url) or path == s.path), None)
    if name is not None:
        values = known[name].model_dump(exclude_unset=True)
    elif "://" in typed:
        raise BelowlineError(
            f"To crawl {typed}, belowline needs CSS selectors. Add this to belowline.toml:\n"
            f'[sources.NAME]\nurl = "{typed}"\n'
            'css = { threads = "a.headline", comment = ".comment", text = ".comment-body" }'
        )
    elif not path.is_file():
        what = (
            "is a folder. Name the files in it"
            if path.is_dir()
            else "is neither a file nor a source"
        )
        raise BelowlineError(f"{typed} {what}.")
    else:
        name = _name_for(path, known)
        values = (known[name].model_dump(exclude_unset=True) if name in known else {}) | {
            "path": path
        }
    columns = values.get("columns", {}) | given.get("columns", {})
    try:
        return name, Source.model_validate(
            values | given | ({"columns": columns} if columns else {})
        )
    except ValidationError as error:
        raise BelowlineError(settings.explain(error)) from None


def _name_for(path: Path, known: dict[str, Source]) -> str:
    """The file's own name. Its last bearer keeps it, unless that file has moved away."""
    stem = Path(path.name.removesuffix(".gz")).stem
    names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    return next(n for n in names if n not in known or ((old := known[n].path) and not old.exists()))


def add(typed: str, given: dict[str, Any]) -> None:
    """A file whose first rows cannot be read is refused, and not remembered."""
    project = Project.current()
    name, source = resolve(project, typed, given)
    if source == project.settings().sources.get(name):
        return
    if source.path:
        with closing(read_rows(name, source, lambda _: None)) as rows:
            list(islice(rows, _ROWS_TO_TRY))

    project.create()
    with project.editing_settings():
        name, source = resolve(project, typed, given)
        values = source.model_dump(include=set(given))
        if path := source.path:
            is_inside = path.is_relative_to(project.folder)
            values = {"path": str(path.relative_to(project.folder) if is_inside else path)} | values
        settings.save_source(project.settings_path, name, values)
    log.info("Saved the source %s in %s.", name, project.settings_path.name)
