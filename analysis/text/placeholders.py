"""Lets collecting and erasing ask what cleaning would make of a text."""

_LONGEST = 200


def is_placeholder(published: str) -> bool:
    """Says whether this only stands in for a deleted comment, as "[removed]" does."""
    from analysis.text.cleaning import stands_in

    return len(published) < _LONGEST and stands_in(published)
