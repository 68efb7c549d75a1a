"""Chooses what to label next. The night and `belowline label` fill the queue in the same way."""

from functools import cached_property
from itertools import chain, zip_longest

import numpy as np
from sqlalchemy import Connection

from analysis.arrays import Integers
from analysis.classifiers.picker import Picker
from analysis.classifiers.sampling import class_interleaved_order
from db.queries import answers, classifiers, models, queue
from flows.classify import inputs
from flows.embed.batch import load_projection

LENGTH = 300
EVERY_NTH_IS_RANDOM = 3
_CANDIDATES, _MOST_LABELLED, _DRAWS = 20_000, 3000, 2000
# The first random labels are drawn evenly, which serves the scores and the overall share best.
_EVEN_DRAWS_FIRST = 100
# A rule's label may be wrong, so most of its comments remain candidates.
_RULE_LABELS_TO_START_FROM = 50


class LabelQueue:
    def __init__(self, connection: Connection, database_url: str, classifier: str) -> None:
        self._connection, self._database_url, self._name = connection, database_url, classifier
        self._draws = queue.draws(connection, classifier, _DRAWS)

    def fill(self, picks: list[int] | None = None) -> None:
        """Does not commit. The informative `picks` are computed anew unless they are given."""
        queue.count_drawn_picks(self._connection, self._name)
        draws = self._random_offers()
        if picks is None:
            done = queue.labelled_ids(self._connection, self._name, self._candidates)
            picks = self._picks(done) if self._candidates else []
        offers: dict[int, str] = {}
        drawn_soon = set(draws[: LENGTH // EVERY_NTH_IS_RANDOM])
        picks = [each for each in picks if each not in drawn_soon]
        while (picks or draws) and len(offers) < LENGTH:
            if draws and (not picks or len(offers) % EVERY_NTH_IS_RANDOM == 1):
                offers.setdefault(draws.pop(0), "random")
            else:
                offers.setdefault(picks.pop(0), "informative")
        queue.replace(self._connection, self._name, list(offers.items()))

    def _random_offers(self) -> list[int]:
        """Draws for the groups that lack a share take turns with even ones."""
        drawn = [*self._top_ups, *self._draws]
        done = queue.labelled_ids(self._connection, self._name, drawn, only_random=True)
        turns = ([each for each in ids if each not in done] for ids in (self._top_ups, self._draws))
        return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*turns)))))

    @cached_property
    def _top_ups(self) -> list[int]:
        is_due = queue.random_count(self._connection, self._name) >= _EVEN_DRAWS_FIRST
        return queue.top_ups(self._connection, self._name) if is_due else []

    @cached_property
    def _candidates(self) -> list[int]:
        return queue.candidates(self._connection, self._name, _CANDIDATES)

    @cached_property
    def _ids(self) -> Integers:
        return np.union1d(self._candidates, self._gold_labels()[0]).astype(np.int64)

    def _picks(self, done: set[int]) -> list[int]:
        ids, labels, class_count = self._gold_labels()
        all_labels = np.full(len(self._ids), -1)
        _, rows, places = np.intersect1d(self._ids, ids, return_indices=True)
        all_labels[rows] = labels[places]
        ranked = self._ids[self._picker.rank(all_labels, max(class_count, 2), LENGTH)].tolist()
        open_ones = set(self._candidates) - done
        return [each for each in ranked if each in open_ones]

    def _gold_labels(self) -> tuple[Integers, Integers, int]:
        classes = sorted(answers.training_sizes(self._connection, self._name))
        splits = answers.training_splits(self._connection, self._name)
        gold = answers.training(self._connection, self._name, classes, splits)
        gold = gold.take(class_interleaved_order(gold.labels))
        by_people, by_rules = np.flatnonzero(~gold.is_rule), np.flatnonzero(gold.is_rule)
        rows = np.concatenate([by_people[:_MOST_LABELLED], by_rules[:_RULE_LABELS_TO_START_FROM]])
        return gold.ids[rows], gold.labels[rows], len(classes)

    @cached_property
    def _picker(self) -> Picker:
        model_id = models.current_id(self._connection, "doc2vec")
        doc2vec = load_projection(self._database_url, model_id) if model_id else None
        return Picker(inputs.by_id(self._connection, self._ids, with_titles=False).texts, doc2vec)


def refill(connection: Connection, database_url: str, classifier: str, label_changes: int) -> None:
    """New comments join the random draws each night. Picks change only with the labels."""
    is_fresh = classifiers.get(connection, classifier).queued_at_changes == label_changes
    waiting = queue.waiting(connection, classifier)
    picks = [offer.comment_id for offer in waiting if offer.picked_as == "informative"]
    can_stay = is_fresh and len(picks) >= LENGTH // 3
    LabelQueue(connection, database_url, classifier).fill(picks if can_stay else None)
    classifiers.save(connection, classifier, queued_at_changes=label_changes)
    connection.commit()
