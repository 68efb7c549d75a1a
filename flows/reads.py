"""One read of one source, on record in `source_runs` whatever becomes of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from db.errors import BelowlineError
from db.queries import sources
from flows.running import Run, describe_failure


class Read:
    def __init__(self, run: Run, name: str) -> None:
        self._run, self.name, self.source = run, name, run.settings.sources[name]
        self._outlet = self.source.default_outlet(name)
        self.id = sources.begin(
            run.connection,
            run.id,
            name,
            self._outlet,
            self.source.background,
            bool(self.source.url),
        )
        run.connection.commit()
        self.has_failed = False

    def check_outlet(self) -> None:
        if earlier := sources.stranded_outlet(self._run.connection, self.name, self._outlet):
            raise BelowlineError(
                f"Its comments are stored under the outlet {earlier!r}, and would be stored again "
                f"under {self._outlet!r}. Undo that change in belowline.toml, or start a new "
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
