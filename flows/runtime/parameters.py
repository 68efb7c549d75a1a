"""Flow parameters, with the titles and descriptions that Prefect's forms show."""

from typing import Annotated

from pydantic import Field

SourceNames = Annotated[
    list[str] | None,
    Field(title="Sources", description="Leave this empty to read them all."),
]
Retrain = Annotated[
    bool,
    Field(title="Retrain", description="Learn from all comments afresh, whatever has changed."),
]
Recrawl = Annotated[
    bool,
    Field(title="Recrawl", description="Visit every known thread again, however long it is quiet."),
]
ClassifierName = Annotated[str, Field(title="Classifier", description="For instance: outlet.")]
Fit = Annotated[
    bool, Field(title="Fit", description="Turn it off to score with the current models only.")
]
