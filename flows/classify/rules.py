"""Turns a classifier's rules into labels, where a comment or a rule is new or changed."""

from db.errors import BelowlineError
from db.queries import classifiers, progress, rules
from flows.classify.spec import ClassifierSpec
from flows.runtime.run import Run


def apply_rules(run: Run, question: ClassifierSpec, afresh: bool) -> None:
    """All of them, or none: without one rule, `otherwise` would mislabel its comments."""
    connection, name, otherwise = run.connection, question.name, question.settings.otherwise
    wanted = [(key, rule.label, rule.where) for key, rule in question.settings.rules.items()]
    stored, has_lost_some = rules.synchronise(connection, name, wanted)
    if not stored and not has_lost_some:
        return
    latest = progress.position(connection, "clean")
    afresh |= classifiers.get(connection, name).otherwise != otherwise
    starts = [0 if afresh else rule.revision for rule in stored]
    for rule, after in zip(stored, starts, strict=True):
        try:
            ids = rules.matches(run.database_url, rule.condition, after)
        except BelowlineError as error:
            raise BelowlineError(f"its rule {rule.name!r} failed: {error}") from None
        rules.save_matches(connection, rule.id, ids, after, latest)
    rules.vote(connection, name, otherwise if stored else None, 0 if has_lost_some else min(starts))
    classifiers.save(connection, name, otherwise=otherwise)
