"""Writes summaries and messages as Markdown, for Prefect's artifacts."""

import re

from flows.runtime.summary import Summary

# Messages set names in backticks. Markdown interprets nothing within those but a table's bar.
_CODE_OR_MARK = re.compile(r"(`[^`|]+`)(?!`)|[\\`*_\[\]<>|#!&~]")


def of_summary(summary: Summary) -> str:
    parts = [f"## {summary.headline}"]
    if summary.attention:
        items = (f"- {of_message(line)}" for line in summary.attention)
        parts += ["### Needs attention", "\n".join(items)]
    for table in (summary.stages, *summary.tables):
        cells = [
            [of_message(f"{v:,}" if isinstance(v, int) else str(v)) for v in row]
            for row in table.rows
        ]
        lines = [table.columns, ["---"] * len(table.columns), *cells]
        parts += [f"### {table.title}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
    if summary.next_query:
        parts += ["### Try next", f"```sql\n{summary.next_query}\n```"]
    return "\n\n".join(parts)


def of_message(message: str) -> str:
    """Returns Markdown that shows this very text, with its names as code."""
    return _CODE_OR_MARK.sub(lambda match: match[1] or f"\\{match[0]}", " ".join(message.split()))
