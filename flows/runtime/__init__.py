"""All stages share the run and its lock, the batch runner, the summary and alerts."""
