"""A topic's first name."""

_WORDS_IN_A_NAME = 3
_STEM = 4


def name_for(words: list[str]) -> str:
    """Joins the first words, without a second form of any."""
    by_stem: dict[str, str] = {}
    for word in words:
        by_stem.setdefault(word.removesuffix("s")[:_STEM], word)
    return ", ".join(list(by_stem.values())[:_WORDS_IN_A_NAME])
