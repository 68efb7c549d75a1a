"""What the Prefect UI shows, read from the API that it reads."""

from datetime import UTC, datetime, timedelta

import httpx


class PrefectApi(httpx.Client):
    def __init__(self, url, login):
        super().__init__(base_url=f"{url}/api", auth=tuple(login.split(":")), timeout=60)

    def found(self, what, **filters):
        return self.post(f"/{what}/filter", json=filters).raise_for_status().json()

    def deployments(self):
        return {each["name"]: each for each in self.found("deployments")}

    def start(self, deployment, days_ago=0, **fields):
        moment = (datetime.now(UTC) - timedelta(days_ago)).isoformat()
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": moment}}
        address = f"/deployments/{self.deployments()[deployment]['id']}/create_flow_run"
        return self.post(address, json={"state": state, **fields}).json()["id"]

    def flow_run(self, flow_run):
        return self.get(f"/flow_runs/{flow_run}").json()

    def state_of(self, flow_run):
        return self.flow_run(flow_run).get("state_type")

    def stages(self, flow_run):
        below = {"parent_flow_run_id": {"any_": [str(flow_run)]}}
        return self.found("flow_runs", flow_runs=below, sort="START_TIME_ASC")

    def tasks(self, flow_run):
        return self.found("task_runs", flow_runs={"id": {"any_": [str(flow_run)]}})

    def log(self, **owner):
        [(kind, owner_id)] = owner.items()
        lines = self.found("logs", logs={f"{kind}_id": {"any_": [str(owner_id)]}})
        return "\n".join(line["message"] for line in lines)

    def artifact(self, key):
        return self.get(f"/artifacts/{key}/latest").json()["data"]

    def still_running(self):
        running = {"state": {"type": {"any_": ["RUNNING", "PENDING"]}}}
        runs = self.found("flow_runs", flow_runs=running)
        return [each["name"] for each in runs + self.found("task_runs", task_runs=running)]
