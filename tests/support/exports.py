"""Small exports that count their comments from 1."""

import csv

SIGNED, BARE = ("id", "author", "date", "text"), ("id", "text")


def month(name, ids=range(1, 31), day="2024-01-05"):
    return [
        {
            "id": n,
            "author": f"{name} {n}",
            "date": f"{day} 10:{n:02}:07",
            "text": f"{name} says {n}",
        }
        for n in ids
    ]


def save(path, rows, columns=SIGNED):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path
