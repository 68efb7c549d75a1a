import pytest

from tests.support.comments import is_about, on_subjects, write_jsonl
from tests.support.projects import CommandLine

EXTRA = [
    {"text": "Room 🦄 7b had no wifi", "outlet": "north", "created_at": "2020-01-31T23:00:00Z"},
    {"text": "这个酒店很好", "outlet": "north"},
    *({"text": "wifi router signal password", "comment_id": f"copy{n}"} for n in range(3)),
    {"text": "my secret wifi regret", "comment_id": "gone"},
    {"text": "[deleted]", "comment_id": "gone"},
]


@pytest.fixture(scope="module")
def explored(tmp_path_factory):
    cli = CommandLine(tmp_path_factory.mktemp("explored"))
    cli("run", write_jsonl(cli.folder / "comments.jsonl", on_subjects(3000) + EXTRA))
    return cli


def test_similar_words_typos_and_inflections(explored):
    rows = explored.rows("similar", "Internet", "-k", "3")
    assert [is_about("network", row["word"]) and row["count"] > 0 for row in rows] == [True] * 3
    for typo in ("intarnet", "internt", "interrnet", "inetrnet"):
        assert explored.value(f"SELECT word FROM similar_words('{typo}', 1)") == "internet"
    assert is_about("football", explored.value("SELECT word FROM similar_words('goalkeeping', 1)"))


def test_an_unknown_word_gets_no_neighbours(explored):
    assert "too little of 'zzqxw'" in explored("similar", "zzqxw", expect=1).stderr
    assert "not one word" in explored("similar", "two words", expect=1).stderr
    for word in ("zzqxw", "", "%%%%%%", "______", "back\\"):
        assert explored.value(f"SELECT count(*) FROM similar_words('{word}', 5)") == 0


def test_analogy(explored):
    [row] = explored.rows("analogy", "coffee", "wifi", "toast", "-k", "1")
    assert is_about("network", row["word"]) and row["word"] != "wifi"


def test_similar_comments_are_on_the_same_subject(explored):
    rows = explored.rows(
        "sql",
        """SELECT comment_id, similarity, t.title FROM similar_comments(1, 10)
           JOIN comments c ON c.id = comment_id JOIN threads t ON t.id = thread_id
               ORDER BY 2 DESC""",
    )
    assert [row["title"] for row in rows] == ["food"] * 10
    assert 1 not in [row["comment_id"] for row in rows] and 0 < rows[-1]["similarity"] <= 1


def test_search_blends_words_and_meaning(explored):
    texts = [row["text"] for row in explored.rows("search", "wifi ruoter", "-k", "900")]
    assert sum("wifi" in text and "router" in text for text in texts[:50]) > 25
    assert texts.count("wifi router signal password") == 1
    assert not any("regret" in text for text in texts)


def test_search_finds_comments_that_have_none_of_the_words(explored):
    words = [f"rk{n}" for n in range(6)]
    found = [row["text"].split() for row in explored.rows("search", " ".join(words), "-k", "1500")]
    by_meaning = [text for text in found if not set(text) & set(words)][:20]
    on_subject = [any(is_about("network", word) for word in text) for text in by_meaning]
    assert sum(on_subject) >= 12  # Chance would give 3.


@pytest.mark.parametrize(
    ("query", "found"), [("🦄", 0), ("7B", 0), ("酒店", 1), ("it's \\ 7b & | !(", 0)]
)
def test_search_finds_what_has_no_vector(explored, query, found):
    assert explored.rows("search", query)[0]["text"] == EXTRA[found]["text"]


def test_search_filters(explored):
    assert {row["outlet"] for row in explored.rows("search", "penalty", "--outlet", "NORTH")} == {
        "north"
    }
    in_thread = explored.rows("search", "wifi", "--thread", "t1")
    assert sorted(row["comment_id"] for row in in_thread) == [6, 7, 8, 9, 10]
    assert (
        "Did you mean 1 for food" in explored("search", "wifi", "--thread", "FOO", expect=1).stderr
    )
    [old] = explored.rows("search", "wifi", "--since", "2020-01-31", "--until", "2020-01-31")
    assert old["text"] == EXTRA[0]["text"]
    assert "no outlet 'west'" in explored("search", "wifi", "--outlet", "west", expect=1).stderr
    assert "No comment has any word" in explored("search", "zzqxw", expect=1).stderr
