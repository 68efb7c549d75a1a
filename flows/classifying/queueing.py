"""What to label next. The night and `belowline label` fill the queue in the same way."""

from functools import cached_property

import numpy as np
from sqlalchemy import Connection

from analysis.arrays import Integers
from analysis.classifiers.picker import Picker
from analysis.classifiers.sampling import fair_order
from db.queries import answers, classifiers, models, queue
from flows.batches import inputs
from flows.batches.embedding import load_projection

LENGTH = 300
EVERY_NTH_IS_RANDOM = 3
_CANDIDATES, _MOST_LABELLED, _DRAWS = 20_000, 3000, 2000
# A rule's label may be wrong, so most of its comments remain candidates.
_RULE_LABELS_TO_START_FROM = 50


class Queue:
    def __init__(self, connection: Connection, database_url: str, classifier: str) -> None:
        self._connection, self._database_url, self._name = connection, database_url, classifier
        self._candidates = queue.candidates(connection, classifier, _CANDIDATES)
        self._draws = queue.draws(connection, classifier, _DRAWS)
        self._ids = np.union1d(self._candidates, self._known()[0]).astype(np.int64)

    def fill(self) -> None:
        """Without a commit."""
        done = queue.labelled_ids(self._connection, self._name, [*self._candidates, *self._draws])
        draws = [each for each in self._draws if each not in done]
        picks = self._picks(done) if self._candidates else []
        offers: list[tuple[int, str]] = []
        while (picks or draws) and len(offers) < LENGTH:
            is_draw = draws and (not picks or len(offers) % EVERY_NTH_IS_RANDOM == 1)
            offers.append((draws.pop(0), "random") if is_draw else (picks.pop(0), "informative"))
        queue.replace(self._connection, self._name, offers)

    def _picks(self, done: set[int]) -> list[int]:
        ids, labels, class_count = self._known()
        all_labels = np.full(len(self._ids), -1)
        _, rows, places = np.intersect1d(self._ids, ids, return_indices=True)
        all_labels[rows] = labels[places]
        ranked = self._ids[self._picker.rank(all_labels, max(class_count, 2), LENGTH)].tolist()
        open_ones = set(self._candidates) - done
        return [each for each in ranked if each in open_ones]

    def _known(self) -> tuple[Integers, Integers, int]:
        classes = sorted(answers.training_sizes(self._connection, self._name))
        known = answers.of_split(self._connection, self._name, "train", classes)
        known = known.at(fair_order(known.labels))
        by_people, by_rules = np.flatnonzero(~known.is_rule), np.flatnonzero(known.is_rule)
        rows = np.concatenate([by_people[:_MOST_LABELLED], by_rules[:_RULE_LABELS_TO_START_FROM]])
        return known.ids[rows], known.labels[rows], len(classes)

    @cached_property
    def _picker(self) -> Picker:
        model_id = models.current_id(self._connection, "doc2vec")
        doc2vec = load_projection(self._database_url, model_id) if model_id else None
        return Picker(inputs.by_id(self._connection, self._ids, with_titles=False).texts, doc2vec)


def refill_if_stale(
    connection: Connection, database_url: str, classifier: str, label_changes: int
) -> None:
    is_fresh = classifiers.get(connection, classifier).queued_at_changes == label_changes
    if not is_fresh or len(queue.waiting(connection, classifier)) < LENGTH // 2:
        Queue(connection, database_url, classifier).fill()
        classifiers.save(connection, classifier, queued_at_changes=label_changes)
        connection.commit()
