import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.embeddings.encoder import passage
from analysis.text.cleaning import clean_text
from analysis.text.normalise import normalise
from analysis.text.splits import split_of
from analysis.text.tokens import token_line, tokenise
from db.secret import Pseudonyms

pseudonym = Pseudonyms("a key for tests").of
texts = st.text(st.characters(exclude_categories=["Cs"])) | st.lists(
    st.sampled_from(
        [*"<>*_`[]()&#@\n\\ a", "<p>", "</p>", "<blockquote>", "&gt;", "http://", "好", "\u06dd"]
    )
).map("".join)


def clean(text):
    return clean_text(text, pseudonym)


@pytest.mark.parametrize(
    ("published", "plain"),
    [
        ("<p>One &amp; <b>two</b></p>\n<p>three<br>four</p>", "One & two\nthree\nfour"),
        ("<p>Hi<script>alert(1)</script></p>", "Hi"),
        ('<p>ok <img class="emoji" alt=":smile:"></p>', "ok :smile:"),
        ("**Bold**, _it_, ~~gone~~ and [a link](https://a.example/x)", "Bold, it, gone and a link"),
        ("# Title\n\nuse `<div>` and *more*", "Title\nuse <div> and more"),
        ("**mixed**<br>markup", "mixed\nmarkup"),
        ("Tom &amp; Jerry at ?a=1&copy=2", "Tom & Jerry at ?a=1&copy=2"),
        ("Cafe\u0301\u00a0au\u200b  lait \x1b[31m!\x1b[0m", "Café au lait !"),
    ],
)
def test_markup_becomes_plain_text(published, plain):
    assert clean(published).text == plain


@pytest.mark.parametrize(
    "text",
    [
        "Leser*innen und Autor*innen",
        "2*3*4 is 24",
        "a < b and c > d <3",
        "use the <b> tag on vector<int>",
        "#hashtag first",
        ">50% agree * sort of",
        ">:( no * way",
        "1. Mai ist frei * juhu",
        "snake_case_name * 2",
        "[1]: see the appendix *",
        "f**k this s**t",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert clean(text).text == text


@pytest.mark.parametrize(
    "published",
    [
        "> so they say\n\nNot true",
        "&gt; so they say\n\nNot true",
        "<blockquote><p>so they say</p></blockquote><p>Not true</p>",
        '<aside class="quote"><div class="title">jo:</div><blockquote>so they '
        "say</blockquote></aside>Not true",
    ],
)
def test_quotes_are_set_apart(published):
    cleaned = clean(published)
    assert (cleaned.text, cleaned.quoted_text, cleaned.tokens) == (
        "Not true",
        "so they say",
        "Not true",
    )


def test_a_comment_that_is_all_quote_keeps_its_text():
    assert clean("> be me").text == "be me"


def test_endless_nesting_is_flattened():
    assert clean("<div>" * 50_000 + "deep").text == "deep"


@pytest.mark.parametrize(
    "text",
    [
        "[deleted]",
        " [REMOVED] ",
        "<p>[gelöscht]</p>",
        "(post deleted by author)",
        "[ Removed by Reddit ]",
    ],
)
def test_placeholders(text):
    assert clean(text) is None


def test_talk_of_deletion_is_no_placeholder():
    assert clean("Why was [deleted] written there?").text == "Why was [deleted] written there?"


def test_people_are_masked_and_mentions_match_authors():
    name = pseudonym("Jo.Doe")
    cleaned = clean("> ask @jo.doe\n\nMail jo@mail.example.org or @JO.DOE. See /u/jo_x @5pm")
    assert cleaned.text == f"Mail [email] or @{name}. See /u/{pseudonym('jo_x')} @5pm"
    assert cleaned.quoted_text == f"ask @{name}"


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("GREAT,but???!", "GREAT , but ??? !"),
        ("don’t pay 3.50 #NoWay @jo :)", "don't pay 3.50 #NoWay @jo :)"),
        ("see https://a.example/x?y=1.", "see https://a.example/x?y=1 ."),
        ("🔥🔥👍🏽👩\u200d💻🇩🇪❤\ufe0f", "🔥 🔥 👍🏽 👩\u200d💻 🇩🇪 ❤"),
        ("酒店很好wifi好", "酒店 店很 很好 wifi 好"),
        ("ดีมาก", "ดีม มา าก"),
        ("नमस्ते दुनिया", "नमस्ते दुनिया"),
        ("𝐛𝐨𝐥𝐝", "bold"),
    ],
)
def test_tokens(text, tokens):
    assert tokenise(text) == tokens.split(" ")


def test_models_see_a_link_as_its_host():
    assert token_line("at https://www.a.example/private/path") == "at //a.example"
    assert clean("[here](https://a.example/x)").tokens == "here //a.example"


def test_a_token_line_has_no_empty_and_no_endless_token():
    assert token_line(f"\u06dd a \ufe0f {'b' * 5000}") == f"\u06dd a {'b' * 100}"


def test_language():
    assert clean("Das ist wirklich eine sehr gute Idee für die Stadt").language == "de"
    assert clean("This is really a very good idea for the town").language == "en"
    assert clean("🔥🔥").language is None


@given(texts)
def test_any_text_is_cleaned_into_a_storable_token_line(text):
    if cleaned := clean(text):
        assert "\0" not in cleaned.text + cleaned.tokens
        assert cleaned.tokens == " ".join(cleaned.tokens.split())


@given(texts)
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)


@given(st.text(st.characters(max_codepoint=0x24F, categories=["L", "N", "P", "Zs"])))
def test_tokens_lose_nothing_but_space(text):
    assert "".join(tokenise(text)) == "".join(unicodedata.normalize("NFKC", text).split())


def test_splits_are_fixed_for_good_and_of_the_stated_sizes():
    splits = [split_of("outlet", str(thread), None) for thread in range(10_000)]
    assert [splits.count(name) for name in ("train", "validation", "test")] == [7972, 1065, 963]
    assert split_of("outlet", "7", 1) == split_of("outlet", "7", 2)
    assert split_of("one", None, 5) == split_of("another", None, 5)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Well, (that's) e-mail: fine!", "Well, (that's) e-mail: fine!"),
        ("@ab12 @cd34 see https://a.example/b now", "@user see now"),
        ("我喜欢北京大学 a lot", "我喜欢北京大学 a lot"),
        ("哈哈哈哈", "哈哈哈哈"),
        ("อาหารอร่อยมาก", "อาหารอร่อยมาก"),
    ],
)
def test_the_encoder_reads_prose(text, read):
    assert passage(token_line(text)) == read
