import pytest

from db.errors import BelowlineError
from flows.project import settings

SITE = '[sources.a]\nurl = "https://a.example"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[shedule]", "shedule is not a setting. Did you mean schedule?"),
        ('[schedule]\ncron = "nightly"', "schedule.cron: 'nightly' is not a cron line"),
        ('[schedule]\ntimezone = "Berlin"', "'Berlin' is not a time zone"),
        ('[sources.a]\nPath = "a.csv"', "sources.a.Path is not a setting. Did you mean path?"),
        ("[sources.a]", "needs either `path` or `url`"),
        ('[sources.a]\npath = "a.csv"\ncolumns = {body = "x"}', "no field 'body'"),
        (SITE + 'platform = "html"\nspider = "my.Spider"', "rule each other out"),
        (SITE + "since = 2024-02-01\nuntil = 2024-01-01", "`since` is later than `until`"),
        (SITE + 'json = {api = "https://a.example", coments = "c"}', "Did you mean comments?"),
        (SITE + 'json = {api = "https://a.example/{cursor}", comments = "@", text = "t"}', "needs"),
        (SITE + 'css = {coment = ".c", text = "p"}', "Did you mean comment?"),
        (SITE + 'css = {comment = "..c", text = "p"}', "'..c' is not a CSS selector"),
        ("[sources", "not valid TOML"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "belowline.toml").write_text(text)
    with pytest.raises(BelowlineError) as error:
        settings.load(tmp_path / "belowline.toml")
    assert message in str(error.value)


def test_saving_a_source_keeps_the_users_notes(tmp_path):
    path = tmp_path / "belowline.toml"
    path.write_text('# my note\n[sources.a]\npath = "a.csv"  # why\n')
    settings.save_source(path, "a", {"outlet": "A"})
    settings.save_source(path, "b.2024", {"path": "b.csv"})
    sources = settings.load(path).sources
    assert "# my note" in path.read_text() and "# why" in path.read_text()
    assert (sources["a"].outlet, sources["b.2024"].path) == ("A", tmp_path / "b.csv")
