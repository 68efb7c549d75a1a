"""Made-up news sites with made-up comments, the same for the same seed.

Each site has its own mix of topics and its own tone, so that there is something to learn. None of
it says anything about real comments, or about how well belowline does on them.
"""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

TOPICS = {
    "transport": "tram, cycle lane, bus timetable, ring road, parking fee, night train, road toll",
    "housing": "rent cap, building permit, empty flat, landlord register, heating bill, new estate",
    "schools": "school lunch, class size, exam reform, teacher shortage, library budget, gym roof",
    "football": "penalty call, new striker, youth academy, ticket price, away defeat, stadium plan",
    "harbour": "fishing quota, ferry service, sea wall, container crane, dredging plan, lighthouse",
    "gardens": "allotment list, compost scheme, old orchard, hosepipe ban, bee meadow, seed swap",
}
_VERDICTS = "overdue, a waste of money, badly planned, a fine idea, too small, unfair, worth a try"
_PEOPLE = (
    "the council, my neighbour, the mayor, our street, the committee, young families, visitors"
)
_TIMES = "last winter, for ten years, since Monday, every spring, before the election, yet again"
_SENTENCES = [
    "The {a} is {verdict}",
    "{people} complained about the {a} {time}",
    "Why does nobody compare the {a} with the {b}",
    "I would swap the {a} for a better {b}",
    "{people} heard promises on the {a} {time}",
    "Without the {b} the {a} is {verdict}",
    "Ask {people} what the {a} has cost {time}",
]
_AUTHOR_REPLIES = [
    "Thank you for reading. I have asked {people} about the {a} and will update the piece.",
    "You are right about the {a}, and I have corrected my article.",
    "I looked into the {b} too, but had no room for it in this report.",
]
_THREADS_A_NIGHT = (40, 3)
_FIRST_DAY = datetime(2024, 3, 1, 7, tzinfo=UTC)


@dataclass(frozen=True)
class Outlet:
    slug: str
    name: str
    favourite_topics: list[str]
    openers: list[str]
    endings: list[str]


OUTLETS = [
    Outlet(
        "ledger",
        "The Made-Up Ledger",
        ["housing", "schools", "transport"],
        ["Frankly,", "With respect,", "On balance,"],
        [".", ".", "; we shall see."],
    ),
    Outlet(
        "shout",
        "The Made-Up Shout",
        ["football", "transport", "housing"],
        ["LOL", "Wake up,", "Unbelievable,"],
        ["!!!", "?!", " 😂", " 😡 #fail"],
    ),
    Outlet(
        "tide",
        "The Made-Up Tide",
        ["harbour", "gardens", "schools"],
        ["Well now,", "Dear all,", "Mind you,"],
        ["...", " :)", ". Cheers."],
    ),
]


@dataclass
class MadeUpComment:
    number: int
    author: str
    posted: str
    html: str
    parent: int | None = None


@dataclass
class Article:
    number: int
    title: str
    author: str
    comments: list[MadeUpComment] = field(default_factory=list)


def articles(outlet: Outlet, night: int) -> list[Article]:
    """Returns the site on its first or second night. By the second it has grown and changed."""
    written = [_article(outlet, number) for number in range(1, sum(_THREADS_A_NIGHT[:night]) + 1)]
    _soil(written)
    if night > 1:
        recent = written[_THREADS_A_NIGHT[0] - 1]
        recent.comments[0].html += "<p>Edit: I have thought it over.</p>"
        recent.comments[1].html = "[deleted]"
    return written


def _article(outlet: Outlet, number: int) -> Article:
    rng = random.Random(f"{outlet.slug} {number}")
    topic = rng.choice([*outlet.favourite_topics * 3, *TOPICS])
    subject = _pick(rng, TOPICS[topic])
    article = Article(number, f"What now for the {subject}?", f"{outlet.slug}_writer_{number % 4}")
    posted = _FIRST_DAY + timedelta(days=number)
    for place in range(1, rng.randint(15, 35)):
        posted += timedelta(minutes=rng.randint(1, 40))
        parent = rng.randint(1, place - 1) if place > 1 and rng.random() < 0.3 else None
        if parent and rng.random() < 0.25:
            author, text = article.author, _fill(rng, rng.choice(_AUTHOR_REPLIES), topic)
        else:
            author, text = f"reader_{rng.randint(1, 300)}", _opinion(rng, outlet, topic)
        html = f"<p>{text}</p>"
        if parent and rng.random() < 0.2:
            answered = article.comments[parent - 1]
            html = f"<blockquote>The {subject}?</blockquote><p>@{answered.author} {text}</p>"
        article.comments.append(MadeUpComment(place, author, posted.isoformat(), html, parent))
    return article


def _opinion(rng: random.Random, outlet: Outlet, topic: str) -> str:
    tone = outlet if rng.random() < 0.7 else rng.choice(OUTLETS)
    sentences = [
        _fill(rng, pattern, topic) for pattern in rng.sample(_SENTENCES, rng.randint(1, 3))
    ]
    if rng.random() < 0.5:
        sentences[0] = f"{rng.choice(tone.openers)} {sentences[0].lower()}"
    return ". ".join(sentence[0].upper() + sentence[1:] for sentence in sentences) + rng.choice(
        tone.endings
    )


def _fill(rng: random.Random, pattern: str, topic: str) -> str:
    a, b = rng.sample(TOPICS[topic].split(", "), 2)
    return pattern.format(
        a=a, b=b, verdict=_pick(rng, _VERDICTS), people=_pick(rng, _PEOPLE), time=_pick(rng, _TIMES)
    )


def _pick(rng: random.Random, choices: str) -> str:
    return rng.choice(choices.split(", "))


def _soil(written: list[Article]) -> None:
    """Adds the flaws that real sites have."""
    written[1].comments[2].html = ""
    written[2].comments[3].posted = "2024-02-31T12:00:00"
    written[3].comments[4].html = "[removed]"
    written[4].comments[
        5
    ].html = "<p>Write to tips@example.org if you saw it &amp; took a photo.</p>"
    for article in written[5:10]:
        article.comments[
            6
        ].html = "<p>Save our town, sign the petition at the market on Saturday!</p>"
