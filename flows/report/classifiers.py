"""The report's section on each classifier."""

from functools import partial

from analysis.report import charts
from analysis.report.page import Card, Figure, Section
from flows.report.figures import FigureQuery, flattened, marked, wide

_MOST_CLASSES = 12
_WORDS_SHOWN = 12


def overview(queries: FigureQuery) -> Figure:
    return queries.figure(
        "Classifiers",
        "Balanced accuracy on unseen threads, with its 95% interval. The grey mark is chance.",
        """SELECT subject AS classifier, value, low, high, chance FROM metrics
           WHERE is_current AND member IS NULL AND is_headline AND name = 'balanced_accuracy'
           ORDER BY 1""",
        charts.intervals("classifier"),
    )


def section(queries: FigureQuery, name: str) -> Section:
    figure = partial(queries.figure, name=name, most=_MOST_CLASSES)
    over_time = figure(
        "Scores over time",
        "Each model on unseen threads with its 95% interval, and on labels that came later.",
        """WITH scores AS (
               SELECT s.*, dense_rank() OVER (PARTITION BY is_headline ORDER BY s.run_id DESC) age
               FROM metrics s JOIN models m ON m.id = model_id AND state <> 'declined'
               WHERE m.subject = {name} AND name = 'balanced_accuracy'
                 AND (is_headline OR split = 'new_labels')
                 AND coalesce(member, 'bag_of_words') = 'bag_of_words')
           SELECT run_id AS run, CASE WHEN NOT is_headline THEN 'new labels'
               WHEN member IS NULL THEN 'model' ELSE 'bag of words' END AS scored, value,
               CASE WHEN member IS NULL THEN low END AS low, high FROM scores WHERE age <= 60
           UNION SELECT run_id, 'chance', chance, NULL, NULL FROM scores WHERE age <= 60""",
        charts.scores_over_time(),
    )
    members = figure(
        "Each member alone",
        "On unseen threads. The grey mark is chance.",
        """SELECT coalesce(member, 'whole model') AS member, value, low, high, chance FROM metrics
           WHERE is_current AND subject = {name} AND is_headline AND name = 'balanced_accuracy'
           ORDER BY value DESC""",
        charts.intervals("member"),
    )
    confusion = figure(
        "What is taken for what",
        "The largest classes, on unseen threads. Darker is a larger share of the row.",
        """WITH cells AS (SELECT * FROM metrics WHERE is_current AND subject = {name}
                              AND is_headline AND name = 'confusion'),
               largest AS (SELECT label FROM cells GROUP BY 1 ORDER BY max(n) DESC LIMIT {most})
           SELECT label, predicted_label AS predicted, value::int AS comments,
               value / greatest(n, 1) AS share
           FROM cells WHERE label IN (TABLE largest) AND predicted_label IN (TABLE largest)
           ORDER BY 1, 2""",
        charts.confusion(),
    )
    trade_off = figure(
        "Precision and recall",
        "The dot is where the classifier stands: at its threshold, if it has one.",
        """SELECT label, threshold, precision, recall, is_chosen FROM precision_recall
           WHERE classifier = {name} ORDER BY 1, 2""",
        charts.precision_recall(),
    )
    curves = [
        figure(
            f"Learning curve, by {varied}",
            "Train far above validation is overfitting. If that still rises, more would help.",
            """SELECT size, train, validation FROM learning_curves
               WHERE classifier = {name} AND varied = {varied}""",
            charts.learning_curve(varied),
            varied=varied,
        )
        for varied in ("labels", "features")
    ]
    plane = figure(
        "The classes on a plane",
        "Comments' vectors by predicted label, seen from where the labels differ most.",
        """SELECT label, left(text, 120) AS comment, embedding
           FROM comments JOIN predictions p ON p.comment_id = id
           JOIN comment_vectors v USING (comment_id)
           WHERE classifier = {name} AND label IS NOT NULL AND embedding IS NOT NULL
             AND deleted_at IS NULL AND id = ANY(ARRAY(
                 SELECT generate_series(1, id, 1 + id / 600)
                 FROM (SELECT id FROM comments ORDER BY id DESC LIMIT 1) AS last))""",
        charts.scatter("label", "comment"),
    )
    reasons = figure(
        "Strongest words and typical comments",
        "The label's strongest words are marked.",
        """SELECT label, array_agg(word ORDER BY rank) AS words,
               ARRAY(SELECT text FROM typical_comments t
                     WHERE (t.classifier, t.label) = (w.classifier, w.label)
                     ORDER BY rank LIMIT 2) AS texts
           FROM class_words w WHERE classifier = {name}
           GROUP BY classifier, label ORDER BY label""",
    )
    reasons.cards = [
        Card(
            row["label"],
            "",
            row["words"][:_WORDS_SHOWN],
            [marked(t, row["words"]) for t in row["texts"]],
        )
        for row in reasons.rows
    ]
    figures = [over_time, members, confusion, trade_off, *curves, wide(reasons)]
    return Section(f"Classifier: {name}", [*figures, wide(flattened(plane, "label"))])
