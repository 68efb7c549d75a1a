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
