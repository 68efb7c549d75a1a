"""The flow `report`, which also shows the key charts in Prefect."""

from base64 import b64encode
from typing import Any

from prefect import State, flow
from prefect.artifacts import create_markdown_artifact

from flows.report.writing import write_report
from flows.runtime.orchestration import as_stage
from flows.runtime.run import Outcome, Run


@flow(name="report")
def report() -> State[Any]:
    """Writes belowline-report.html into the project's folder."""
    return as_stage("report", _report)


def _report(run: Run) -> Outcome:
    pictures = [
        f"### {figure.title}\n\n{figure.note}\n\n"
        f"![{figure.title}](data:image/png;base64,{b64encode(figure.as_png()).decode()})"
        for figure in write_report(run.project, run.database_url, run.project.report_path)
    ]
    if pictures:
        create_markdown_artifact("\n\n".join(pictures), key="charts", description="Key charts")
    return Outcome(f"wrote {run.project.report_path}")
