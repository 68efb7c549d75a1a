"""Which column holds which field of a comment, and which columns are about people."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from db.errors import BelowlineError

# Each field's usual names, beside its own. They are compared without case and punctuation.
_USUAL_NAMES = {
    "text": "body comment content message commenttext commentbody review reviewtext tweet fulltext"
    " kommentar kommentartext inhalt",
    "outlet": "subreddit publication",
    "thread_id": "thread postid articleid linkid submissionid videoid topicid artikelid",
    "thread_title": "posttitle articletitle linktitle submissiontitle videotitle artikeltitel",
    "thread_author": "postauthor articleauthor linkauthor submissionauthor",
    "thread_url": "posturl articleurl",
    "comment_id": "reviewid tweetid kommentarid id",
    "parent_id": "parent parentcommentid replytoid inreplytoid isreplyto",
    "author": "authorname commentauthor username user screenname authorid userid autor verfasser"
    " benutzer nutzer",
    "created_at": "createdutc created publishedat published timestamp datetime creationdate date"
    " datum zeitstempel",
    "url": "permalink link",
    "title": "reviewtitle titel",
    "rating": "stars sterne",
    "label": "",
    "labels": "",
    "split": "",
}
FIELDS = {field: [field.replace("_", ""), *names.split()] for field, names in _USUAL_NAMES.items()}

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-zäöüß]+")
_PERSONAL = re.compile(
    r"mail|phone|telefon|profil|avatar|author|autor|user|nutzer|verfasser|reviewer|commenter|owner"
    r"|moderator|editor|creator|mention|nick|handle\b|login|address|adresse|homepage|website"
    r"|customer|client|guest|gast\b|kunde|absender|person|speaker|sprecher|participant|teilnehmer"
    r"|respondent|writer|reader|leser|recipient|visitor|besucher|contact|kontakt"
    r"|\b(?:ip|ipv|ipaddr|remote addr|by|from|to|poster|sender|member|account|channel)\b"
)
_NAME_OF_A_THING = re.compile(
    r"(?:hotel|product|produkt|site|forum|topic|category|page|file|place|city|country|brand|party"
    r"|section|label|class|source) ?name"
)


def plain_name(column: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", column).casefold()))


def find_fields(columns: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The column of each field that has one. `chosen` is the user's own say, and comes first."""
    free = {plain_name(column): column for column in reversed(list(columns))}
    found = {
        field: free[plain_name(column)]
        for field, column in chosen.items()
        if plain_name(column) in free
    }
    for field, names in FIELDS.items():
        if field not in chosen:
            matches = (free[name] for name in names if name in free)
            if column := next((match for match in matches if match not in found.values()), None):
                found[field] = column
    return found


def require_fields(columns: list[str], chosen: Mapping[str, str]) -> None:
    """Refuses a file whose text column is missing, or could be one of two."""
    present = {plain_name(column) for column in columns}
    listed = ", ".join(repr(column[:40]) for column in columns[:30] if column)
    for column in chosen.values():
        if plain_name(column) not in present:
            raise BelowlineError(f"There is no column {column!r}. The columns are: {listed}.")
    if "text" in chosen or "text" in present:
        return
    candidates = present.intersection(FIELDS["text"]) - set(map(plain_name, chosen.values()))
    if len(candidates) != 1:
        raise BelowlineError(
            f"{'More than one' if candidates else 'No'} column looks like the comments' text. "
            f"The columns are: {listed}.\nName it with: belowline add FILE --column text=NAME"
        )


@lru_cache(10_000)
def is_personal(column: str) -> bool:
    words = " ".join(_WORD.findall(column)).lower()
    return bool(_PERSONAL.search(words)) or "name" in _NAME_OF_A_THING.sub("", words)
