"""Finds comments that say the same: exactly, as retweets do, or nearly, as pasted slogans do."""

import re
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rensa import RMinHash
from xxhash import xxh3_64_intdigest

from analysis.text.tokens import is_word

# In a shorter text, one other word makes another statement.
MIN_WORDS_FOR_NEAR = 8
MIN_SHARED_WORD_PAIRS = 0.7
# Two texts that share 80% of their word pairs meet in a bucket 97 times in 100.
_BANDS, _HASHES_A_BAND = 5, 3

_RETWEET = re.compile(r"^rt @\S+")


class GroupMember(NamedTuple):
    """Holds what makes a comment a duplicate. Those with one `group_key` repeat each other."""

    comment_id: int
    group_key: int
    tokens: str


def bare_words(token_line: str) -> list[str]:
    """Returns words and emoji in lower case, without mentions, links and punctuation."""
    return list(filter(is_word, _RETWEET.sub("", token_line.lower()).split()))


def exact_key(words: Sequence[str], text: str) -> int:
    """Texts with no words at all, such as two links, match only letter for letter."""
    return _bigint(" ".join(words) or text)


def buckets(words: Sequence[str]) -> list[int]:
    """Returns MinHash bands. Texts that share one are worth comparing."""
    if len(words) < MIN_WORDS_FOR_NEAR:
        return []
    sketch = RMinHash(num_perm=_BANDS * _HASHES_A_BAND, seed=0)
    sketch.update(_word_pairs(words))
    hashes = array("I", sketch.digest())
    return [xxh3_64_intdigest(hashes[band::_BANDS], band) - 2**63 for band in range(_BANDS)]


def join_groups(
    comments: Iterable[tuple[GroupMember, list[int]]], owners: Mapping[int, GroupMember]
) -> tuple[list[int], dict[int, int]]:
    """Returns each comment's group, and the buckets that the first comments of groups now own.

    Only a group's first comment owns buckets, so groups do not drift by chains of small edits.
    """
    owners = dict(owners)
    groups, claimed = [], {}
    for comment, own_buckets in comments:
        original = None
        if taken := owners.keys() & own_buckets:
            rivals = sorted({owners[bucket] for bucket in taken})
            original = next((rival for rival in rivals if _is_near(comment, rival)), None)
        groups.append((original or comment).group_key)
        if original is None:
            for bucket in own_buckets:
                if owners.setdefault(bucket, comment) is comment:
                    claimed[bucket] = comment.comment_id
    return groups, claimed


def _is_near(one: GroupMember, other: GroupMember) -> bool:
    if one.group_key == other.group_key:
        return True
    ours, theirs = (set(_word_pairs(bare_words(each.tokens))) for each in (one, other))
    return len(ours & theirs) >= MIN_SHARED_WORD_PAIRS * len(ours | theirs)


def _word_pairs(words: Sequence[str]) -> list[str]:
    return list(map(str.__add__, words, words[1:]))


def _bigint(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) - 2**63
