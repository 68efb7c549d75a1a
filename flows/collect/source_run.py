"""One read of one source, on record in `source_runs` whatever becomes of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawlers.ingest.file_loader import names_its_outlets, origin_of
from crawlers.records.sources import Source
from db.errors import BelowlineError
from db.queries import sources
from flows.runtime.run import Run, describe_failure
from flows.runtime.terminal import log


class Read:
    def __init__(self, run: Run, name: str) -> None:
        self._run, self.name, self.source = run, name, run.settings.sources[name]
        self.id = sources.begin(
            run.connection,
            run.id,
            name,
            self.source.default_outlet(name),
            self.source.background,
            bool(self.source.url),
        )
        run.connection.commit()
        self.has_failed = False

    def settle_outlet(self) -> None:
        """Sees to it that no comment is stored a second time, under another outlet."""
        self.source = _with_its_outlet(self._run, self.name)
        outlet = self.source.default_outlet(self.name)
        sources.save(self._run.connection, self.id, outlet=outlet)
        if earlier := sources.stranded_outlet(self._run.connection, self.name, outlet):
            raise BelowlineError(
                f"Its comments are stored under the outlet {earlier!r}, and would be stored again "
                f"under {outlet!r}. Undo that change in belowline.toml, or start a new "
                "project."
            )

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A broken source spares the others."""
        try:
            yield
        except Exception as error:
            message = describe_failure(self._run, error)
            sources.save(self._run.connection, self.id, status="failed", message=message)
            self.has_failed = True
        self._run.connection.commit()


def _with_its_outlet(run: Run, name: str) -> Source:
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
