"""`belowline demo`: two nights on the made-up sites, and a look at the results through SQL."""

import os
import shlex
import shutil
from pathlib import Path

from belowline.cli.queries import print_query
from belowline.cli.runs import EXIT_CODES, print_summary, serve_deployments
from belowline.demo.sites import CSS_RECIPE, Sites, serving
from belowline.demo.stories import OUTLETS
from belowline.services.runs import run_flow
from db.errors import BelowlineError
from db.server.shared import SharedServer
from flows.project import settings
from flows.project.folder import Project
from flows.runtime.terminal import log
from flows.server.launch import prefect_server

_MARK = "# belowline's demo, on made-up sites. The next `belowline demo` replaces this project.\n"
_NIGHTS = {1: "everything is new", 2: "each site has three more articles, an edit and a deletion"}
_QUERIES = {
    "What did each night do?": (
        "SELECT run_id, source, rows_read, rows_new, rows_changed, rows_rejected\n"
        "FROM source_runs ORDER BY 1, 2"
    ),
    "What was turned away?": "SELECT reason, count(*) FROM rejects GROUP BY 1 ORDER BY 1",
    "Which comments sound like another outlet?": (
        "SELECT outlet, label, probability, text\n"
        "FROM comments JOIN predictions ON comment_id = id\n"
        "WHERE classifier = 'outlet' AND label <> outlet AND length(text) < 55\n"
        "ORDER BY probability DESC LIMIT 3"
    ),
    "What do people talk about?": "SELECT name, comments FROM topics ORDER BY 2 DESC",
}


def tour(folder: Path, keep_serving: bool) -> int:
    # The demo never touches the user's own project or database.
    for name in [name for name in os.environ if name.startswith("BELOWLINE_")]:
        del os.environ[name]
    project = Project(folder.resolve())
    with serving() as sites:
        _start_afresh(project, sites)
        log.info("Three made-up news sites are up, such as %s", sites.url(OUTLETS[0]))
        with project.database() as url, prefect_server(project, url) as server:
            for night, news in _NIGHTS.items():
                log.info("\nNight %s: %s.", night, news)
                sites.set_night(night)
                report = run_flow("nightly")
                if report.status != "succeeded":
                    print_summary(report)
                    return EXIT_CODES[report.status]
            for question, query in _QUERIES.items():
                print(f"\n{question}\n\n{query};\n")
                print_query(url, query, "table")
            print(
                "\nThe comments are made up, so the demo's scores say nothing about real ones.\n\n"
                f"Open the report: {project.report_path}\n"
                f"Look around:     BELOWLINE_HOME={shlex.quote(str(folder))} belowline sql\n"
                "See the UI:      belowline demo --serve\n"
                "Your own data:   belowline run comments.csv\n"
            )
            if keep_serving:
                serve_deployments(project, url, server)
    return 0


def _start_afresh(project: Project, sites: Sites) -> None:
    if project.folder.exists() and any(project.folder.iterdir()):
        if not _is_only_a_demo(project):
            raise BelowlineError(f"{project.folder} holds more than a demo. Name another --folder.")
        postgres = project.state / "postgres"
        if postgres.exists() and SharedServer(postgres).is_running():
            raise BelowlineError(
                f"The demo in {project.folder} is in use. Stop it, or name another --folder."
            )
        shutil.rmtree(project.state, ignore_errors=True)
    project.folder.mkdir(parents=True, exist_ok=True)
    project.settings_path.write_text(_MARK)
    project.create()
    for outlet in OUTLETS:
        source = {"url": sites.url(outlet), "delay_seconds": 0, "css": CSS_RECIPE}
        settings.save_source(project.settings_path, outlet.slug, source)


def _is_only_a_demo(project: Project) -> bool:
    """A demo to which the user has added a source is their project now."""
    path = project.settings_path
    is_marked = path.exists() and path.read_text().startswith(_MARK)
    return is_marked and project.settings().sources.keys() <= {outlet.slug for outlet in OUTLETS}
