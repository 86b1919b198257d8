"""A night of triage. `docs/triage.md` describes the statuses and the alerts."""

from typing import Literal

from advisor.plugin import Estimate, Record

Status = Literal["new", "unchanged", "steady", "improved", "regressed", "drifted", "failed", "removed"]


class Alert(Record):
    """A cause of attention. Its `subject` tells it from others of its kind: a column, an error or a run."""

    kind: Literal["failed", "removed", "waiting", "regressed", "drifted"]
    subject: str
    reason: str
    arrivals: list[int] = []
    """For drift, the first and last run that brought the patients in whom it was seen."""
    since: int = 0
    acknowledged: bool = False


class Action(Record):
    """A promotion, rollback or acknowledgement. `run` is the champion after it."""

    name: str
    action: Literal["promote", "rollback", "acknowledge"]
    run: int | None
    by: str
    date: str
    why: str


class ChampionScore(Record):
    patients: int
    estimate: Estimate
    regressed: bool


class PairedTest(Record):
    basis: str
    patients: int
    loss_gain: float
    p: float
    better: bool
    worse: bool


class OutcomeContest(Record):
    outcome: str
    new_patients: int
    champion_score: ChampionScore | None
    comparison: PairedTest | None


class RunScore(Record):
    number: int
    metric_label: str
    estimate: Estimate
    synthetic: bool


class Champion(RunScore):
    path: str


class RunEntry(RunScore):
    """What the history keeps about a run. The last three fields follow from the rest of the history."""

    night: int
    date: str
    seconds: float
    rationed: bool
    rows: int
    dropped: list[str]
    fingerprint: str
    files: list[str]
    files_fingerprint: str
    folder: str = ""
    pruned: bool = False
    champion: bool = False


class SpecVerdict(Record):
    name: str
    status: Status
    reason: str
    attention: bool
    promoted: bool = False
    alerts: list[Alert] = []
    champion: Champion | None = None
    run: int | None = None
    estimate: Estimate | None = None
    affordable: list[str] = []
    fits: int = 0
    fits_reused: int = 0
    new_patients: int | None = None
    outcomes: list[OutcomeContest] = []
    drift: dict[str, str] = {}


class NightResult(Record):
    """Each spec's verdict."""

    format: int
    night: int
    date: str
    attention: bool
    index: str
    specs: list[SpecVerdict]
    pruned: int = 0
    warnings: list[str] = []
