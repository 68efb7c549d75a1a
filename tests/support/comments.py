"""Seeded, made-up comments. Each outlet has words of its own, so outlets can be told apart."""

import gzip
import json
import random


def made_up(count, outlets=("north", "south"), start=0):
    rows = []
    for number in range(start, start + count):
        rng = random.Random(number)
        thread = number // 5
        outlet = outlets[thread % len(outlets)]
        words = [f"{outlet}{rng.randrange(30)}" for _ in range(3)]
        words += [f"word{rng.randrange(200)}" for _ in range(rng.randint(5, 15))]
        rng.shuffle(words)
        rows.append(
            {
                "outlet": outlet,
                "thread_id": f"t{thread}",
                "comment_id": str(number),
                "author": f"reader {rng.randrange(50)}",
                "created_at": f"2024-05-{1 + number % 28:02}T10:00:00Z",
                "text": " ".join(words),
            }
        )
    return rows


def write_jsonl(path, rows):
    """A row that is a string is written as it is."""
    lines = "".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows)
    path.write_bytes(gzip.compress(lines.encode()) if path.suffix == ".gz" else lines.encode())
    return path


SUBJECTS = {
    "food": [
        "breakfast",
        "coffee",
        "croissant",
        "omelette",
        "buffet",
        "waiter",
        "waiters",
        "toast",
    ],
    "network": ["internet", "wifi", "router", "signal", "password", "download", "cable", "modem"],
    "football": [
        "goalkeeper",
        "penalty",
        "striker",
        "referee",
        "offside",
        "stadium",
        "league",
        "cup",
    ],
}


def on_subjects(count, subjects=SUBJECTS, start=0):
    """Each thread is about one subject, which is its title. Only "south" talks of football."""
    rows = made_up(count, start=start)
    for number, row in enumerate(rows, start):
        rng = random.Random(-number)
        subject = list(subjects)[number // 5 % len(subjects)]
        words = [
            *rng.sample(subjects[subject], 4),
            *(f"{subject[-2:]}{rng.randrange(40)}" for _ in range(6)),
        ]
        words += [f"word{rng.randrange(200)}" for _ in range(3)]
        rng.shuffle(words)
        row |= {"text": " ".join([*words, "!"]), "thread_title": subject}
        row["outlet"] = "south" if subject == "football" else row["outlet"]
    return rows


def is_about(subject, word):
    return word in SUBJECTS[subject] or word.rstrip("0123456789") == subject[-2:]


def rude_or_not(count, start=0, share=0.3, noise=0.0):
    """`extra` holds the truth, also where `label` is taken away."""
    rows = made_up(count, ["north"], start)
    for number, row in enumerate(rows, start):
        rng = random.Random(f"rude {number}")
        is_rude = rng.random() < share
        sounds_rude = is_rude != (rng.random() < noise)
        words = rng.sample(
            ["idiot", "moron", "clown"] if sounds_rude else ["thanks", "well", "ok"], 2
        )
        label = "rude" if is_rude else "fine"
        row |= {"text": f"{row['text']} {' '.join(words)}", "label": label, "truth": label}
    return rows


def unlabelled(rows):
    return [{key: value for key, value in row.items() if key != "label"} for row in rows]


ASPECTS = {
    "breakfast": "breakfast coffee croissant omelette buffet toast juice bacon",
    "internet": "internet wifi router signal password download cable modem",
    "parking": "parking garage valet car ticket barrier ramp motorway",
    "noise": "noise sirens earplugs traffic drilling shouting bass snoring",
    "pool": "pool sauna loungers swimming chlorine lifeguard towels diving",
    "zimmer": "kissen matratze decke laken bettwäsche federn nachttisch lattenrost",
}


def reviews(count, start=0, aspects=tuple(ASPECTS)):
    """Each has a sentence on two aspects. Noise makes for a bad rating."""
    rows = made_up(count, start=start)
    for number, row in enumerate(rows, start):
        rng = random.Random(f"review {number}")
        about = rng.sample(aspects, 2)
        sentences = [
            " ".join(
                f"{word} {rng.choice(['and', 'the', 'was', 'with', 'some', 'of'])}"
                for word in words
            )
            for words in (rng.sample(ASPECTS.get(a, a).split(), 4) for a in about)
        ]
        row |= {
            "text": ". ".join(sentences) + ".",
            "thread_title": f"Hotel {row['thread_id']}",
            "thread_author": f"Hotel {row['thread_id']}",
            "created_at": f"2024-{1 + number % 6:02}-{1 + number % 28:02}T10:00:00Z",
            "url": f"https://hotels.example/{number}",
            "rating": 1 if "noise" in about else 5,
            "about": about,
        }
    return rows
