"""The stage's tasks, and when it has work."""

import subprocess
import sys
from types import SimpleNamespace

from belowline.services import pins
from db.connection import connect
from flows.classify import pending
from flows.classify.model_settings import ModelSettings
from flows.project.folder import Project
from tests.support.comments import rude_or_not, unlabelled
from tests.support.prefect_api import PrefectApi
from tests.support.projects import eventually


def has_work(project):
    with connect(project.database_url) as connection:
        run = SimpleNamespace(connection=connection, settings=Project.current().settings())
        return pending.has_work(run)


def test_each_classifier_is_a_task_whose_failure_spares_the_others(project, prefect):
    project.write([row | {"labels": {"broken": row["label"]}} for row in rude_or_not(200)])
    project.ask("broken", positive_label="rdue")
    project.ask("label", rules={"typo": {"label": "rude", "where": "txet ~ 'a'"}})
    project.collect()
    flow_run = project.classify().state_details.flow_run_id
    assert project.value("SELECT message FROM run_stages WHERE stage = 'classify'") == (
        "`label`: its rule 'typo' failed: column \"txet\" does not exist; "
        "`broken`: positive_label: 'rdue' is none of its labels. They are: fine, rude.; "
        "fitted `label` on 200 comments; scored 200 comments"
    )
    expected = {"rules of label": "Failed", "broken": "Failed", "label": "Completed"}
    with PrefectApi(prefect.url, prefect.login) as api:

        def tasks():
            found = {task["name"]: task for task in api.tasks(flow_run)}
            return (
                expected.items() <= {n: t["state_name"] for n, t in found.items()}.items() and found
            )

        broken = eventually(tasks, 30)["broken"]
        assert "'rdue' is none of its labels" in broken["state"]["message"]
        eventually(lambda: "'rdue'" in api.log(task_run=broken["id"]), 30)
    assert has_work(project)


def test_there_is_work_only_after_a_change_of_labels_pins_or_settings(project):
    project.write(rude_or_not(60, share=0.5))
    project.ask("label", rules={"insult": {"label": "rude", "where": "text ~ 'idiot'"}})
    for change in (
        project.collect,
        lambda: project.sql("DELETE FROM labels WHERE comment_id = 1"),
        lambda: pins.pin(Project.current(), "label", None),
        lambda: pins.unpin(Project.current(), "label"),
        lambda: project.ask("label", enabled=False),
    ):
        change()
        assert has_work(project)
        assert project.classify().is_completed() and not has_work(project)
    last = project.value("SELECT max(id) FROM internal.raw_comments")
    assert project.value("SELECT bool_and(revision BETWEEN 0 AND %s) FROM internal.progress", last)


def test_with_many_labels_a_rules_few_changes_wait_and_a_persons_do_not(project, monkeypatch):
    monkeypatch.setattr("flows.classify.lifecycle.MANY_LABELS", 100)
    fits = "SELECT count(*) FROM models WHERE subject = 'abuse'"
    project.write(unlabelled(rude_or_not(300)))
    project.ask(
        "abuse", rules={"a": {"label": "rude", "where": "text ~ 'idiot'"}}, otherwise="fine"
    )
    for rows in (300, 305):
        project.write(unlabelled(rude_or_not(300) + rude_or_not(rows - 300, start=300)))
        project.collect()
        project.classify()
        assert project.value(fits) == 1
    project.sql("INSERT INTO labels VALUES (1, 'abuse', 'rude')")
    project.classify()
    assert project.value(fits) == 2


def test_a_rules_labels_do_not_measure_author_reply_either(project):
    project.write([row | {"thread_author": None} for row in unlabelled(rude_or_not(200))])
    rule = {"label": "author", "where": "text ~ 'idiot'"}
    project.ask("author_reply", rules={"word": rule}, otherwise="reader")
    project.collect()
    assert project.classify().is_completed()
    assert "is unmeasured" in project.value("SELECT note FROM classifiers WHERE name ~ 'author'")


def test_settings_that_the_first_release_stored_are_read():
    stored = {"classes": ["no", "yes"], "demand": ["yes", None, None], "positive_label": "yes"}
    settings = ModelSettings.of(SimpleNamespace(settings=stored | {"given_labels": [40, 7]}))
    assert (settings.fit_settings, settings.positive_class) == (["yes", None, None], 1)
    assert settings.as_json().items() >= stored.items()


def test_only_fitting_imports_scikit_learn():
    modules = "belowline.services.explain, belowline.cli.label_screen, flows.classify.lifecycle"
    check = f"import sys, {modules}; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "False\n"
