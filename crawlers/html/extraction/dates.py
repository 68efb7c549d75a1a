"""Finds the dates on a page, and which of a comment's dates says when it was written."""

import re
from collections import defaultdict
from typing import NamedTuple

from crawlers.html.extraction.date_text import DateText, find_date, machine_date
from crawlers.html.extraction.nodes import Node, position
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.vocabulary import DATE, word_set
from crawlers.records.sources import DateOrder

_MAX_LINE = 110
_ATTRIBUTES = word_set(
    "datetime content title data-time data-timestamp data-date data-datetime data-utime data-ts"
    " data-created data-published data-tippy-content data-original-title data-content"
)
_DIGIT = re.compile("[0-9]")
_AGE = re.compile(r"[0-9]{1,2} ?(?:[smhdwy]|mo|min)")
_RELATIVE_HINT = re.compile(r"ago\b|vor ein|y a un|ace un|ust now|eben$|oday|esterday|eute|estern")
_OTHER_EVENT = re.compile(
    r"\b(?:join(?:ed| date)|regist\w+|enregistré|since|seit|anmeld\w+|inscri\w+|depuis|edit(?:ed)?"
    r"|bearbeitet|modif\w+|updated|geändert|last (?:seen|visit|active|reply)|founded)"
    r"(?:(?: (?:by|von|par) .{1,30})|(?: \w{2,4})?\W*)$",
    re.I,
)
_OTHER_EVENT_NAMES = word_set(
    "joined join registered register edit edited lastedit lastedited modified"
)


class DateNode(NamedTuple):
    node: Node
    shown: DateText | None
    # This one comes from an attribute.
    exact: DateText | None = None

    def read(self, order: DateOrder | None) -> str | None:
        values = (written.read(order) for written in (self.exact, self.shown) if written)
        return next(filter(None, values), None)

    @property
    def text(self) -> str:
        return next((written.text for written in (self.shown, self.exact) if written), "")


def find_dates(tree: Tree) -> dict[Node, DateNode]:
    dates: dict[Node, DateNode] = {}
    covered = 0
    dated = {node for node in tree.named if not DATE.isdisjoint(node.words)}
    dated.update(tree.tagged("time"))
    dated.update(
        node
        for node in tree.tagged("abbr", "span", "a", "relative-time", "time-ago")
        if node.size < 40 and not _ATTRIBUTES.isdisjoint(node.attrs)
    )
    dated.update(
        node
        for node in tree.texts
        if 4 < node.size <= _MAX_LINE
        and (_DIGIT.search(node.raw) or (node.size < 25 and _RELATIVE_HINT.search(node.raw)))
    )
    for node in sorted(dated, key=position):
        if node.index >= covered and (date := _of_element(node) if node.tag else _of_text(node)):
            dates[date.node], covered = date, node.end
    return dates


def _of_element(node: Node) -> DateNode | None:
    is_named = node.tag == "time" or not DATE.isdisjoint(node.words)
    if node.size > _MAX_LINE or node.tag == "img":
        return None
    for name in sorted(_ATTRIBUTES.intersection(node.attrs), key=lambda name: name != "datetime"):
        value = node.attrs[name]
        if len(value) > 70 or not _DIGIT.search(value):
            continue
        iso = machine_date(value)
        exact = DateText(value, 0, iso, iso) if iso else find_date(value)
        if exact and (exact.day_first or exact.month_first):
            shown = find_date(node.text)
            is_tooltip = node.size < 12 and len(exact.text) > len(value) / 2
            if is_named or shown or is_tooltip or "time" in name:
                return _narrowed(DateNode(node, shown, exact))
    if is_named and node.size < 5 and _AGE.fullmatch(age := node.text):
        return DateNode(node, DateText(age, 0, f"{age} ago", f"{age} ago"))
    # Day, month and year can each have an element.
    if is_named and node.size < 30 and node.end - node.index < 16:
        parts = [part.text for part in node.subtree() if part.size and not part.tag]
        if len(parts) > 1 and not any(map(find_date, parts)):
            shown = find_date(" ".join(parts))
            return DateNode(node, shown) if shown else None
    return None


def _narrowed(date: DateNode) -> DateNode:
    """Finds the date's own node, where the attribute is on a line that also names the author."""
    if date.shown and date.node.size > len(date.shown.text) + 8:
        inner = next(filter(None, map(_of_text, date.node.subtree())), None)
        return inner._replace(exact=date.exact) if inner else date
    return date


def _of_text(node: Node) -> DateNode | None:
    if node.tag or node.size > _MAX_LINE or not (shown := find_date(node.text)):
        return None
    # The time often has an element of its own.
    if ":" not in shown.text:
        after = [each for each in node.nodes[node.end : node.end + 6] if each.size and not each.tag]
        if after and after[0].size < 16:
            longer = find_date(f"{node.text} {after[0].text}")
            shown = longer if longer and longer.start == shown.start else shown
    return DateNode(node, shown)


def choose_dates(found: list[list[tuple[int, DateNode]]]) -> list[DateNode | None]:
    """Chooses one date for each comment, from its dates and their slots in the template."""
    columns: defaultdict[int, list[DateNode]] = defaultdict(list)
    for dates in found:
        for slot, date in dates:
            columns[slot].append(date)
    # The day that someone joined repeats with each of their comments.
    scores = {
        slot: _score(column[-1]) + (3 * len(column) + len({s[1:] for s in column})) / len(found)
        for slot, column in columns.items()
    }
    best = [max(dates, key=lambda entry: scores[entry[0]], default=None) for dates in found]
    return [entry[1] if entry and scores[entry[0]] > 0 else None for entry in best]


def is_other_event(date: DateNode) -> bool:
    """Returns whether it is labelled as the day when someone joined, or of an edit."""
    node = date.node
    label = node.text[: date.shown.start if date.shown else 0]
    if len(label) < 3:
        earlier = reversed(node.nodes[max(0, node.index - 6) : node.index])
        label = next((each.text for each in earlier if each.size > 2 and not each.tag), "")
    names = (word for each in node.wrappers(node.size + 25) for word in each.words - {"updated"})
    return bool(_OTHER_EVENT.search(label[-45:]) or not _OTHER_EVENT_NAMES.isdisjoint(names))


def _score(date: DateNode) -> float:
    node = date.node
    value = date.read("dmy") or ""
    return (
        bool(date.exact)
        + value[:4].isdigit()
        + 0.5 * (":" in value)
        + any(each.tag == "time" or each.words & DATE for each in node.wrappers(node.size + 25))
        - 6 * is_other_event(date)
        - 3 * (node.size - len(date.text) > (45 if value else 20))
    )
