"""One read of one source, which is on record in `source_runs` whatever becomes of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawlers.ingest.file_loader import names_its_outlets, origin_of
from crawlers.records.sources import Source
from db.errors import BelowlineError
from db.queries import runs, sources
from flows.runtime.run import Outcome, Run, describe_failure
from flows.runtime.terminal import log
from flows.runtime.wording import counted


class SourceRun:
    def __init__(self, run: Run, name: str) -> None:
        self.run, self.name, self.source = run, name, run.settings.sources[name]
        self.has_failed = False
        kind = self.source.default_outlet(name), self.source.background, bool(self.source.url)
        with self._transaction():
            self.id = sources.begin(run.connection, run.id, name, *kind)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Lends the connection, and commits. An error is recorded as this source's failure."""
        with self._transaction():
            try:
                yield
            except Exception as error:
                message = describe_failure(self.run, error)
                sources.save(self.run.connection, self.id, status="failed", message=message)
                self.has_failed = True

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self.run.connection_lock:
            try:
                yield
            except Exception:
                self.run.connection.rollback()
                raise
            self.run.connection.commit()

    def settle_outlet(self) -> None:
        """Sees to it that no comment is stored a second time, under another outlet."""
        self.source = _with_stored_outlet(self.run, self.name)
        outlet = self.source.default_outlet(self.name)
        sources.save(self.run.connection, self.id, outlet=outlet)
        if earlier := sources.stranded_outlet(self.run.connection, self.name, outlet):
            raise BelowlineError(
                f"Its comments are stored under the outlet {earlier!r}, and would be stored again "
                f"under {outlet!r}. Undo that change in belowline.toml, or start a new project."
            )

    def outcome(self) -> Outcome:
        with self._transaction():
            row = sources.get(self.run.connection, self.id)
        if row.status in ("failed", "running"):
            return Outcome(row.message or runs.INTERRUPTED, "failed")
        read = f"read {counted(row.rows_read, 'row')}, {row.rows_new:,} new"
        return Outcome("; ".join(filter(None, [read, row.message])), row.status)


def _with_stored_outlet(run: Run, name: str) -> Source:
    """A file with no `outlet` keeps the one that its comments have, whatever it is called now."""
    source = run.settings.sources[name]
    if source.outlet or source.background or not source.path:
        return source
    outlet = sources.last_outlet(run.connection, name)
    may_be_known = not outlet and sources.with_comments_from_files(run.connection)
    if may_be_known and not names_its_outlets(name, source):
        origin = origin_of(run.connection, name, source, run.pseudonyms)
        if origin and origin.outlet != name:
            outlet = origin.outlet
            log.info("%s has the comments of %s, so its outlet is %s.", name, origin.source, outlet)
    return source if outlet in (None, name) else source.model_copy(update={"outlet": outlet})
