"""The one tokeniser. Emoji, hashtags, mentions, links, punctuation and case all survive it."""

import re
import unicodedata
from functools import lru_cache

import regex

# Postgres cannot index an endless one.
MAX_TOKEN_LENGTH = 100
_REMEMBERED = 100_000

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~‐-‧«»¡¿]+")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = r"[\p{L}\p{N}_]"
_WORD = rf"{_LETTER}[\p{{L}}\p{{N}}\p{{M}}_\u200c]*"
_TOKEN = regex.compile(
    r"(?:https?://|www\.)[^\s<>\"]*[^\s<>\".,;:!?')\]]"
    rf"|[#@]?{_WORD}(?:(?:['*]|(?<=\d)[.,:](?=\d)){_WORD})*"  # don't, Leser*innen, 3.5
    rf"|(?:[:;]-?[()DPp]|<3)(?!{_LETTER})"
    r"|[!?]{2,3}|\.{3}"
    r"|(?!\s)\X"  # one mark or emoji, with its skin tone and whatever is joined to it
)
_UNSPACED_RUN = regex.compile(rf"(?:[{_UNSPACED}]\p{{M}}*)+")
_CHARACTER = regex.compile(r"\X")
_LINK_HOST = re.compile(r"(?<!\S)(?:https?://(?:www\.)?|www\.)(?:[^\s/@]*@)?([^\s/?#]*)\S*")
_ONE_UNSPACED = rf"[{_UNSPACED}]\p{{M}}*"
_NEXT_PAIR = regex.compile(rf"(?<={_ONE_UNSPACED}({_ONE_UNSPACED})) \1(?={_ONE_UNSPACED})")
_NEEDLESS_SPACE = re.compile(r" (?=[.,;:!?)\]])|(?<=[(\[]) | (?=- )|(?<= -) ")


def tokenise(text: str) -> list[str]:
    """Scripts without spaces become overlapping pairs of characters, which needs no dictionary."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.replace("’", "'").replace("´", "'"))
        # U+FE0F only picks how an emoji is drawn.
        text = _UNSPACED_RUN.sub(_in_pairs, text.replace("\ufe0f", ""))
    return _TOKEN.findall(text)


def _in_pairs(run: regex.Match[str]) -> str:
    characters = _CHARACTER.findall(run[0])
    pairs = map(str.__add__, characters, characters[1:])
    return f" {' '.join(pairs) or run[0]} "


def token_line(text: str) -> str:
    """Returns what the models read: tokens between single spaces, links cut to `//host`."""
    return " ".join(filter(None, map(_piece_of_line, text.split())))


# No token spans a space, and most of what stands between spaces has been seen before.
@lru_cache(_REMEMBERED)
def _piece_of_line(piece: str) -> str:
    tokens = _LINK_HOST.sub(r"//\1", " ".join(tokenise(piece))).split()
    return " ".join(token[:MAX_TOKEN_LENGTH] for token in tokens)


def as_prose(token_line: str) -> str:
    """Rebuilds the text roughly, for models that bring a tokeniser of their own."""
    return _NEEDLESS_SPACE.sub("", _NEXT_PAIR.sub("", token_line)).strip()


@lru_cache(_REMEMBERED)
def is_word(token: str) -> bool:
    """Words, numbers, hashtags and emoji count. Mentions, links and punctuation do not."""
    return not (token.startswith(("@", "//")) or _PUNCTUATION.fullmatch(token))
