"""Turns a classifier's rules into labels, where a comment or a rule is new or changed."""

from db.errors import BelowlineError
from db.queries import classifiers, progress, rules
from flows.classify.spec import ClassifierSpec
from flows.runtime.run import Outcome, Run
from flows.runtime.wording import counted


def apply_rules(run: Run, name: str, afresh: bool) -> Outcome:
    """Applies all rules or none, because `otherwise` would mislabel a failed rule's comments."""
    connection, settings = run.connection, ClassifierSpec.named(name, run.settings).settings
    wanted = [(key, rule.label, rule.where) for key, rule in settings.rules.items()]
    stored, has_lost_some = rules.synchronise(connection, name, wanted)
    latest = progress.position(connection, "clean")
    afresh |= classifiers.get(connection, name).otherwise != settings.otherwise
    starts = [0 if afresh else rule.revision for rule in stored]
    for rule, after in zip(stored, starts, strict=True):
        try:
            ids = rules.matches(run.database_url, rule.condition, after)
        except BelowlineError as error:
            raise BelowlineError(f"its rule {rule.name!r} failed: {error}") from None
        rules.save_matches(connection, rule.id, ids, after, latest)
    otherwise = settings.otherwise if stored else None
    rules.vote(connection, name, otherwise, 0 if has_lost_some else min(starts))
    classifiers.save(connection, name, otherwise=settings.otherwise)
    connection.commit()
    return Outcome(f"applied {counted(len(stored), 'rule')}", is_idle=True)
