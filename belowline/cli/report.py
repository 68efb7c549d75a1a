"""`belowline report`."""

from pathlib import Path

from db.errors import BelowlineError
from flows.project.folder import Project
from flows.report.writing import write_report
from flows.runtime.terminal import inert


def report(file: Path | None) -> None:
    project = Project.current()
    if file and file.suffix.lower() not in (".html", ".htm"):
        raise BelowlineError(
            f"The report is a web page. Name it as in: {file.stem or 'report'}.html"
        )
    with project.database() as url:
        write_report(project, url, path := file or project.report_path)
    print(inert(str(path)))
