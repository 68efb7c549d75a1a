"""Doc2Vec after 30 nights that bring new outlets, against a full retrain and the frozen model."""

import random
from functools import partial

from analysis.embeddings import doc2vec
from analysis.embeddings.nights import Learned
from analysis.embeddings.projection import Projection
from analysis.text.corpus import Corpus
from benchmarks import harness, quality
from benchmarks.quality import Text
from flows.runtime.pool import cores

NIGHTS = 30


def learn(
    before: Learned, new: list[Text], old: list[Text], seed: int = 0
) -> tuple[Learned, Projection]:
    result = doc2vec.update(before, [([t.line for t in new], [t.line for t in old])], cores(), seed)
    assert result
    return result


def main() -> None:
    train, test = quality.split_texts(harness.read_rows(harness.data_file(__doc__)))
    train = quality.capped(train, 15_000)
    # Every other outlet arrives late, and they come one after another.
    late_outlets = sorted({text.outlet for text in train})[1::2]
    seen = [text for text in train if text.outlet not in late_outlets]
    late = sorted(
        (text for text in train if text.outlet in late_outlets), key=lambda text: text.outlet
    )

    learned, frozen = learn(Learned(), seen, [])
    rng, seconds = random.Random(0), 0.0
    for night in range(NIGHTS):
        new = late[night * len(late) // NIGHTS : (night + 1) * len(late) // NIGHTS]
        night_of = partial(learn, learned, new, rng.sample(seen, len(new)), night)
        (learned, incremental), taken = harness.timed(night_of)
        seen += new
        seconds += taken
    (_, retrained), full_seconds = harness.timed(lambda: learn(Learned(), train, []))

    def accuracy(projection: Projection) -> float:
        known, unseen = (
            projection.vectors(Corpus.of_lines(t.line for t in each)) for each in (train, test)
        )
        return quality.outlet_accuracy(train, known, test, unseen)

    harness.report(
        f"{len(train) - len(late):,} texts at first, then {len(late):,} from "
        f"{', '.join(late_outlets)}",
        ["", "outlet accuracy", "seconds a night"],
        ("frozen", accuracy(frozen), None),
        ("incremental", accuracy(incremental), seconds / NIGHTS),
        ("full retrain", accuracy(retrained), full_seconds),
    )


if __name__ == "__main__":
    main()
