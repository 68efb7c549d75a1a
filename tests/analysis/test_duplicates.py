from analysis.text.cleaning import clean_text
from analysis.text.duplicates import GroupMember, buckets, join_groups

SLOGAN = (
    "Save our town and sign the petition against the new ring road at the market "
    "on Saturday before the council votes on it next week"
)


def groups(*texts):
    cleaned = [clean_text(text, lambda name: name) for text in texts]
    comments = [(GroupMember(i, c.text_key, c.tokens), c.buckets) for i, c in enumerate(cleaned)]
    keys, _ = join_groups(comments, {})
    return [keys.index(key) for key in keys]


def test_case_punctuation_links_and_retweet_marks_make_no_difference():
    assert groups("Vote now", "RT @jo: VOTE now!!! https://t.example/1", "Vote later") == [0, 0, 2]


def test_a_slogan_with_small_changes_is_a_duplicate():
    assert groups(SLOGAN, f"{SLOGAN} please", SLOGAN[:-10] + "…", SLOGAN[:50]) == [0, 0, 0, 3]


def test_short_texts_must_match_exactly():
    assert groups("this is a good idea", "this is not a good idea", "Danke 💙", "Danke 💚") == [
        0,
        1,
        2,
        3,
    ]


def test_bare_links_are_not_duplicates_of_each_other():
    assert groups("https://a.example/1", "https://a.example/2", "https://a.example/1") == [0, 1, 0]


def test_buckets_are_those_that_stored_projects_hold():
    assert buckets(SLOGAN.lower().split())[:2] == [-5834638722643311765, -4876541281264779632]
