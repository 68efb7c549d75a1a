from pathlib import Path

import pytest

from crawlers.files import reading
from crawlers.records.sources import Source
from db.errors import BelowlineError
from db.secret import is_somebody


class Files:
    """Writes a file and reads it back, with its authors' names kept."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, content, name):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def __call__(self, content, name="file.csv", **options):
        return list(self.rows(self.write(content, name), **options))

    def rows(self, path, **options):
        source = Source(path=path, **options)
        named = reading.read_rows("file", source, lambda name: name if is_somebody(name) else None)
        return (row for _, row in named)

    def until_error(self, content, name, message):
        """The texts that come before the error."""
        texts = []
        with pytest.raises(BelowlineError, match=message):
            for row in self.rows(self.write(content, name)):
                texts.append(row.text)
        return texts

    def described(self, name):
        return reading.describe(Source(path=self.folder / name))


@pytest.fixture
def read(tmp_path):
    return Files(tmp_path)


@pytest.fixture
def shared():
    folder = Path(__file__).parents[4] / "shared"
    if not (folder / "files").is_dir():
        pytest.skip("the real exports in ../shared/files are not here")
    return folder
