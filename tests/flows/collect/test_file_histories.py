"""Whatever happens to a file, each comment is stored once and keeps its labels and its parent."""

import csv
import os
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from crawlers.ingest import sink
from db.queries import erasure
from db.queries.erasure import Target
from flows.clean import erasure as erasing
from tests.support.exports import collect_quickly
from tests.support.projects import add

SEEDS, STEPS = int(os.environ.get("HISTORIES", 3)), 14
COLUMNS = {
    "signed": ["author", "time"],
    "by day": ["author", "day"],
    "dated": ["time"],
    "named": ["author"],
    "bare": [],
}
RETENTION_DAYS = 365
NOW = datetime.now(UTC).replace(microsecond=0)


@dataclass(eq=False)
class Comment:
    serial: int
    author: str
    time: datetime
    text: str
    parent: "Comment | None"


class History:
    """The files of one outlet, and what ought to be stored of them."""

    def __init__(self, project, connection, columns, rng):
        self.project, self.connection, self.columns, self.rng = project, connection, columns, rng
        self.serials, self.names = count(1), count(1)
        self.files = {}  # By name, the comments by their ids.
        self.stored, self.gone = set(), set()
        self.was_split, self.highest = False, 0
        self.folder = project.folder / "exports" if rng.random() < 0.5 else None
        self.replace(self.new_name())

    def new_name(self):
        return f"export{next(self.names)}.csv"

    def path(self, name):
        return (self.folder or self.project.folder) / name

    def words(self, count):
        return " ".join(f"w{self.rng.randrange(5000)}" for _ in range(count))

    def grow(self, name):
        rows = self.files[name]
        for _ in range(self.rng.randint(1, 6)):
            serial = next(self.serials)
            rows[self.next_id(rows)] = Comment(
                serial,
                f"reader {self.rng.randrange(40)}",
                NOW - timedelta(days=300 - serial, seconds=self.rng.randrange(3600)),
                self.words(self.rng.randint(3, 12)),
                self.rng.choice([None, *rows.values()]),
            )

    def next_id(self, rows):
        """Without dates, an id that a split has left free would look just like an edit."""
        is_unclear = (
            self.was_split
            and self.stored & {*rows.values()}
            and not {"time", "day"} & set(self.columns)
        )
        return 1 + max([0, *rows, self.highest * bool(is_unclear)])

    def edit(self, name):
        comment = self.rng.choice(list(self.files[name].values()))
        if comment in self.gone and "author" not in self.columns:
            return  # Nothing would tell it from a stranger's comment under its id.
        is_typo = self.rng.random() < 0.5
        comment.text = f"{comment.text} {self.words(1)}" if is_typo else self.words(5)

    def reorder(self, name):
        rows = list(self.files[name].items())
        self.files[name] = dict(self.rng.sample(rows, len(rows)))

    def renumber(self, name):
        rows = list(self.files[name].values())
        rows = self.rng.choice([rows, rows[::-1], self.rng.sample(rows, len(rows))])
        self.files[name] = dict(enumerate(rows, self.rng.choice([1, 1, 2, 1001])))

    def split(self, name):
        rows = list(self.files[name].items())
        if len(rows) >= 20:
            self.was_split = True
            self.files[name], self.files[other := self.new_name()] = (
                dict(rows[:10]),
                dict(rows[10:]),
            )
            if self.rng.random() < 0.5:
                self.renumber(other)

    def replace(self, name):
        self.files[name] = {}
        while len(self.files[name]) < self.rng.choice([10, 20, 25]):
            self.grow(name)

    def add_file(self, _):
        self.replace(self.new_name())

    def rename(self, name):
        self.path(name).unlink()
        self.files[self.new_name()] = self.files.pop(name)

    def erase(self, name):
        """One comment, or else all of its author's."""
        comment = self.rng.choice([*self.files[name].values()])
        if comment not in self.expected() or self.has_lost_much():
            return
        target = Target.of_comment(self.id_of(comment))
        self.gone.add(comment)
        if "author" in self.columns and self.rng.random() < 0.5:
            pseudonym = self.project.value(
                "SELECT author FROM comments WHERE id = %s", self.id_of(comment)
            )
            target = Target.of_author(comment.author, pseudonym)
            self.gone.add(comment.author)
        erasure.select(self.connection, target)
        erasing.erase(self.connection, target)

    def expire(self, _):
        """The three comments that came first."""
        if self.has_lost_much():
            return
        for comment in sorted(self.expected(), key=lambda comment: comment.serial)[:3]:
            self.project.sql(
                """UPDATE internal.comments SET created_at = NULL, first_seen_at = '2001-01-01'
                   WHERE id = %s""",
                self.id_of(comment),
            )
            self.gone.add(comment)
            comment.is_expired = True
        erasing.expire(self.connection, RETENTION_DAYS)

    def has_lost_much(self):
        """A file that has hardly a stored comment left cannot be known by them."""
        kept = self.expected()
        return any(len(kept & {*rows.values()}) < 0.85 * len(rows) for rows in self.files.values())

    def id_of(self, comment):
        return self.project.value("SELECT id FROM comments WHERE text = %s", comment.text)

    def expected(self):
        return {one for one in self.stored if self.gone.isdisjoint([one, one.author])}

    def write(self):
        for name, rows in self.files.items():
            ids = {comment: number for number, comment in rows.items()}
            lines = [
                ["id", "parent", *("date" if c != "author" else c for c in self.columns), "text"]
            ]
            for number, one in rows.items():
                values = {"author": one.author, "time": one.time, "day": one.time.date()}
                lines.append(
                    [number, ids.get(one.parent), *map(values.get, self.columns), one.text]
                )
            path = self.path(name)
            path.parent.mkdir(exist_ok=True)
            before = path.read_bytes() if path.exists() else None
            with (draft := self.project.folder / "draft").open("w", newline="") as file:
                csv.writer(file).writerows(lines)
            if draft.read_bytes() != before:
                draft.replace(path)
            add(str(self.folder or path), {"outlet": "gazette"})
            self.stored |= set(rows.values())
            self.highest = max(self.highest, *rows)

    def check(self):
        """Labels each new comment with its serial number, and compares all with what is true."""
        found = self.project.sql(
            """SELECT c.id, c.text, label::int, parent.text FROM comments c
               LEFT JOIN labels ON comment_id = c.id
               LEFT JOIN comments parent ON parent.id = c.parent_id"""
        )
        true = {comment.text: comment for comment in self.expected()}
        # An expired comment that is edited counts as new.
        back = {c.text for c in self.stored if hasattr(c, "is_expired")} - true.keys()
        self.gone -= {c for c in self.stored if c.text in back & {text for _, text, *_ in found}}
        true = {comment.text: comment for comment in self.expected()}
        assert sorted(text for _, text, *_ in found) == sorted(true)
        for _, text, label, parent in found:
            assert label in (None, true[text].serial)
            assert parent in (None, true[text].parent and true[text].parent.text)
        new = {number: true[text].serial for number, text, label, _ in found if label is None}
        self.project.sql(
            """INSERT INTO labels (comment_id, label, classifier)
               SELECT *, 'serial' FROM unnest(%s::bigint[], %s::text[])""",
            list(new),
            list(map(str, new.values())),
        )
        return {true[text] for _, text, _, parent in found if parent}


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("shape", COLUMNS)
def test_each_comment_is_stored_once_and_stays_itself(
    project, connection, monkeypatch, shape, seed
):
    rng = random.Random(f"{shape} {seed}")
    monkeypatch.setattr(sink, "BATCH_ROWS", rng.choice([10_000, 10_000, 15]))
    history = History(project, connection, COLUMNS[shape], rng)
    history.write()
    collect_quickly(connection)
    assert history.check() == {comment for comment in history.stored if comment.parent}
    steps = ["grow", "edit", "reorder", "renumber", "split", "replace", "add_file", "rename"]
    for step in rng.choices([*steps, "erase", "expire", "grow", "edit"], k=STEPS):
        print(step, name := rng.choice(list(history.files)), list(history.files[name]))
        getattr(history, step)(name)
        history.write()
        collect_quickly(connection)
        history.check()
