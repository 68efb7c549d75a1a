"""Where a page shows dates, and which of a comment's dates says when it was written."""

import re
from collections import defaultdict
from typing import NamedTuple

from crawlers.html.extraction.nodes import Node, position
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.vocabulary import DATE, any_of
from crawlers.html.extraction.wording import Order, Wording, find_date, machine_date

MAX_LINE = 110
_ATTRIBUTES = any_of(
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
_OTHER_EVENT_NAMES = any_of(
    "joined join registered register edit edited lastedit lastedited modified"
)


class Stamp(NamedTuple):
    node: Node
    shown: Wording | None
    # From an attribute.
    exact: Wording | None = None

    def read(self, order: Order | None) -> str | None:
        readings = (wording.read(order) for wording in (self.exact, self.shown) if wording)
        return next(filter(None, readings), None)

    @property
    def text(self) -> str:
        return next((wording.text for wording in (self.shown, self.exact) if wording), "")


def find_stamps(tree: Tree) -> dict[Node, Stamp]:
    stamps: dict[Node, Stamp] = {}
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
        if 4 < node.size <= MAX_LINE
        and (_DIGIT.search(node.raw) or (node.size < 25 and _RELATIVE_HINT.search(node.raw)))
    )
    for node in sorted(dated, key=position):
        if node.index >= covered and (stamp := _of_element(node) if node.tag else _of_text(node)):
            stamps[stamp.node], covered = stamp, node.end
    return stamps


def _of_element(node: Node) -> Stamp | None:
    is_named = node.tag == "time" or not DATE.isdisjoint(node.words)
    if node.size > MAX_LINE or node.tag == "img":
        return None
    for name in sorted(_ATTRIBUTES.intersection(node.attrs), key=lambda name: name != "datetime"):
        value = node.attrs[name]
        if len(value) > 70 or not _DIGIT.search(value):
            continue
        iso = machine_date(value)
        exact = Wording(value, 0, iso, iso) if iso else find_date(value)
        if exact and (exact.day_first or exact.month_first):
            shown = find_date(node.text)
            if (
                is_named
                or shown
                or "time" in name
                or (node.size < 12 and len(exact.text) > len(value) / 2)
            ):
                return _narrowed(Stamp(node, shown, exact))
    if is_named and node.size < 5 and _AGE.fullmatch(age := node.text):
        return Stamp(node, Wording(age, 0, f"{age} ago", f"{age} ago"))
    # Day, month and year can each have an element.
    if is_named and node.size < 30 and node.end - node.index < 16:
        parts = [part.text for part in node.subtree() if part.size and not part.tag]
        if len(parts) > 1 and not any(map(find_date, parts)):
            shown = find_date(" ".join(parts))
            return Stamp(node, shown) if shown else None
    return None


def _narrowed(stamp: Stamp) -> Stamp:
    """The attribute may be on a whole line, which has the author's name in it too."""
    if stamp.shown and stamp.node.size > len(stamp.shown.text) + 8:
        inner = next(filter(None, map(_of_text, stamp.node.subtree())), None)
        return inner._replace(exact=stamp.exact) if inner else stamp
    return stamp


def _of_text(node: Node) -> Stamp | None:
    if node.tag or node.size > MAX_LINE or not (shown := find_date(node.text)):
        return None
    # The time often has an element of its own.
    if ":" not in shown.text:
        after = [each for each in node.nodes[node.end : node.end + 6] if each.size and not each.tag]
        if after and after[0].size < 16:
            longer = find_date(f"{node.text} {after[0].text}")
            shown = longer if longer and longer.start == shown.start else shown
    return Stamp(node, shown)


def choose_stamps(found: list[list[tuple[int, Stamp]]]) -> list[Stamp | None]:
    """One for each comment, from its stamps and their slots in the template."""
    columns: defaultdict[int, list[Stamp]] = defaultdict(list)
    for stamps in found:
        for slot, stamp in stamps:
            columns[slot].append(stamp)
    # The day that someone joined repeats with each of their comments.
    merits = {
        slot: _merit(column[-1]) + (3 * len(column) + len({s[1:] for s in column})) / len(found)
        for slot, column in columns.items()
    }
    best = [max(stamps, key=lambda entry: merits[entry[0]], default=None) for stamps in found]
    return [entry[1] if entry and merits[entry[0]] > 0 else None for entry in best]


def is_other_event(stamp: Stamp) -> bool:
    """Whether it is labelled as the day when someone joined, or when something was edited."""
    node = stamp.node
    label = node.text[: stamp.shown.start if stamp.shown else 0]
    if len(label) < 3:
        earlier = reversed(node.nodes[max(0, node.index - 6) : node.index])
        label = next((each.text for each in earlier if each.size > 2 and not each.tag), "")
    names = (word for each in node.wrappers(node.size + 25) for word in each.words - {"updated"})
    return bool(_OTHER_EVENT.search(label[-45:]) or not _OTHER_EVENT_NAMES.isdisjoint(names))


def _merit(stamp: Stamp) -> float:
    node = stamp.node
    reading = stamp.read("dmy") or ""
    return (
        bool(stamp.exact)
        + reading[:4].isdigit()
        + 0.5 * (":" in reading)
        + any(each.tag == "time" or each.words & DATE for each in node.wrappers(node.size + 25))
        - 6 * is_other_event(stamp)
        - 3 * (node.size - len(stamp.text) > (45 if reading else 20))
    )
