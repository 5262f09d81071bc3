"""One of the campaigns that share a budget, which may be closed and started again."""

import dataclasses
from dataclasses import dataclass

from fairwing.campaign.campaign import CampaignResult
from fairwing.model.findings import Status
from fairwing.project.campaign_process import CampaignProcess, Start


@dataclass(eq=False)
class Member:
    name: str
    start: Start  # is called in another process
    is_changed: bool = False  # True: the change that is aimed at is to its own description
    result: CampaignResult | None = None  # of all its runs together
    error: Exception | None = None
    status: Status | None = None  # the latest
    executions: int = 0  # that it has told of since the rota began
    spent_executions: int = 0  # in the runs that have ended
    spent_seconds: float = 0.0

    process: CampaignProcess | None = None
    jobs: int = 1  # of that process
    granted: float = 0.0  # seconds of the turn under way
    lanes: int = 1  # turns that could run at once when that one was granted
    is_loaded: bool = False  # it has run its stored inputs
    is_closing: bool = False
    started_at: float = 0.0
    start_seconds: float = 0.0  # 0: it has not yet ended a turn
    load_seconds: float = 0.0

    def add(self, run: CampaignResult) -> None:
        """What failed once counts, though a later run may not see it fail, or may be cut short."""
        first = self.result or run
        self.result = dataclasses.replace(
            run,
            findings=[*{each.id: each for each in (*first.findings, *run.findings)}.values()],
            failed=first.failed | run.failed,
            interrupted=first.interrupted or run.interrupted,
            blockers=run.blockers or first.blockers,
            advice=run.advice or first.advice,
            earlier=first.earlier,
            saved={**first.saved, **run.saved},
            unmatched=first.unmatched if run.interrupted else first.unmatched & run.unmatched,
        )
