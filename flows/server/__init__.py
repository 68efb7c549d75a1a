"""The project's Prefect server, and the deployments that `belowline serve` offers on it."""
