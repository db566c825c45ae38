"""The words that every layer shares: findings and what became of a target."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple

from reconciler.model.actions import Action, Location
from reconciler.model.addresses import Address
from reconciler.model.workdir import Repository
from reconciler.util.units import natural

Severity = Literal["info", "warning", "critical"]
Kind = Literal[
    "attribute_drift", "missing_resource", "stale_output", "stale_dependent", "replacement_risk", "address_order"
]
Cause = Literal["eip_attached", "eip_moved", "eip_detached", "restarted", "stopped", "removed", "edited", "unknown"]
Certainty = Literal["confirmed", "suspected"]
Remedy = Literal["refresh", "apply", "review"]
Outcome = Literal["applied", "refused", "deferred", "failed", "skipped"]
ChangeAction = Literal["create", "update", "replace", "delete"]
# How much harm can follow: none; some, but only where traffic follows the value; at most a warning's; as much as the
# dependent's type allows; or traffic is known to follow it.
Harm = Literal["none", "traffic", "limited", "full", "exposed"]
# The same for all the findings that one change to one resource caused.
ChangeKey = tuple[str | None, Cause, str | None]
# Of a state's managed resources: how many, a digest of their ids, and one of those that exist only in the state.
ResourcesDigest = tuple[int, str, str]

PLACE = "{place}"  # in a prevention, as a path is shown otherwise on another machine
LIVE_RULE = "security-group:"  # starts the address of an ingress rule that no state holds
UNFINISHED_APPLY = "unfinished-apply"  # the rule of a finding that only a person may act on
VERSION_BEHIND, CHILD_LOST, PRINCIPAL_REPLACED = "version-behind", "child-lost", "principal-replaced"
LEFT_BEHIND = (VERSION_BEHIND, CHILD_LOST, PRINCIPAL_REPLACED)  # these are about no address
LIST_INCOMPLETE, NAT_IP_NOT_ALLOWED = INCOMPLETE = "list-incomplete", "nat-ip-not-allowed"  # nothing in it is old
RANK: dict[Severity, int] = {"info": 0, "warning": 1, "critical": 2}


def reaches(severity: Severity, threshold: Severity) -> bool:
    return RANK[severity] >= RANK[threshold]


def digest(*parts: str | None) -> str:
    return hashlib.sha256("\0".join(part or "" for part in parts).encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Attribution:
    """The call to EC2 that caused a finding."""

    principal: str
    action: str
    at: datetime  # in UTC
    by_terraform: bool

    def __str__(self) -> str:
        tool = "through Terraform" if self.by_terraform else "outside Terraform"
        return f"{self.principal} called {self.action} at {self.at:%Y-%m-%d %H:%M:%S} UTC, {tool}"


@dataclass(frozen=True, slots=True)
class PlannedChange:
    address: str
    action: ChangeAction


@dataclass(frozen=True, slots=True)
class Repair:
    """An apply that we advise, and what Terraform's plan of it would do."""

    command: str
    changes: tuple[PlannedChange, ...] = ()
    planned_at: datetime | None = None
    targets: tuple[str, ...] = ()  # what the command names with -target

    @property
    def proven(self) -> bool:
        """It was planned. Whether the plan is harmless shows in the finding's remedy."""
        return self.planned_at is not None


@dataclass(frozen=True, slots=True)
class ValueChange:
    """What happened to the value behind a finding, in the user's terms. It quotes no value."""

    subject: str  # such as "the NAT gateway's IP"
    resource: str = ""  # the owner, unless only a hand-off shows the change
    because: str = ""
    whereabouts: str = ""  # of an old IP


@dataclass(frozen=True, slots=True)
class Summary:
    """What a finding says, in the parts that an alert leaves out once it has said them."""

    text: str  # what is wrong: a whole sentence, unless `reason` ends it
    value: str = ""  # the old value, if `text` leads up to it
    reason: str = ""
    remarks: tuple[str, ...] = ()  # further sentences
    change: ValueChange | None = None  # if the reason says no more than this does

    def __str__(self) -> str:
        return " ".join((self.text + self.value + self.reason, *self.remarks))

    def adding(self, *remarks: str) -> "Summary":
        return replace(self, remarks=tuple(dict.fromkeys((*self.remarks, *filter(None, remarks)))))


@dataclass(frozen=True, slots=True)
class Prevention:
    """The change to the configuration that ends a problem."""

    text: str
    remark: str = ""  # a further sentence, which other findings with this text may lack
    at: Location | None = None  # the place that PLACE stands for

    @property
    def sentences(self) -> list[str]:
        return [each.replace(PLACE, str(self.at), 1) if self.at else each for each in (self.text, self.remark) if each]


def finding_id(kind: Kind, address: str, attribute: str | None, source: str | None, source_target: str | None) -> str:
    # Which of a dependent's attributes holds the value is a detail, and no part of its identity.
    attribute = attribute if kind == "attribute_drift" else None
    source = source if kind in ("stale_output", "stale_dependent") else None
    return digest(kind, address, attribute, source, *filter(None, [source_target]))


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    rule: str = ""  # a stable name, which has a section in the manual
    kind: Kind
    address: str
    attribute: str | None = None
    recorded: str | None = None
    actual: str | None = None
    source: str | None = None
    cause: Cause = "unknown"
    severity: Severity
    certainty: Certainty = "confirmed"
    remedy: Remedy
    summary: Summary
    action: Action = Action()
    step: str = ""  # the action in words, less its edit, its blocker and its directory
    prevention: Prevention | None = None
    # Every old address behind this finding, with its successor where one is known.
    old_to_new: tuple[tuple[str, str | None], ...] = ()
    # Why a person should look before anyone refreshes.
    refresh_blocker: str | None = None
    # EC2 may be behind or mid-change: the instance is between states, or the id has not been seen there.
    unsettled: Literal["transition", "unseen"] | None = None
    resource_id: str | None = None  # the EC2 id of `source`
    # Set when `source` is in another target: that one, this one, and those to apply before this one.
    source_target: str | None = None
    dependent_target: str | None = None
    source_first_name: str | None = None  # of `source_target`, if it was first stored under another name
    apply_after: tuple[str, ...] = ()
    # What Route 53 showed and the state does not: a record on a released address, or one mended by hand.
    live_dns: Literal["dangling", "corrected"] | None = None
    dns_name: str | None = None  # of the record that points at the old value, unless it is sensitive
    aliases: tuple[str, ...] = ()  # the names in Route 53 that lead to that record
    released: bool = False  # the old value is a public IP that anyone can be given next
    attribution: Attribution | None = None
    planned_change: str | None = None  # in a forecast or a lint, what the apply will do to `source`
    locations: tuple[Location, ...] = ()  # the first is where to edit
    from_code: bool = False  # only the code says so, and a checkout may not be what was applied
    absorbed: bool = False  # an edit that the state has since recorded, and that an apply may still undo
    resources_digest: ResourcesDigest | None = None  # when it was last seen, to tell whether an apply has followed
    tags_digest: str | None = None  # of the tags before they were edited
    was_stopped: bool = False  # `source` was stopped before it was removed
    fingerprints: tuple[str, ...] = ()  # of the old values that are secret, and so are not in `old_to_new`
    lineage_serial: str = ""  # of its state, where only a later write can end it
    leaves: tuple[str, ...] = ()  # the names of those that it follows, where it has no old value
    repair: Repair | None = None  # set once its apply has been planned; until then that apply is unproven
    uncapped: Severity | None = None  # its severity by the rules, where `max_severity` has lowered that
    repository: Repository | None = None  # that its code is in
    base: str = ""  # with `repository`: the folder that its relative locations start from

    @property
    def id(self) -> str:
        return finding_id(self.kind, self.address, self.attribute, self.source, self.source_key_name)

    @property
    def source_key_name(self) -> str | None:
        return self.source_target and (self.source_first_name or self.source_target)

    @property
    def is_output(self) -> bool:
        return self.is_dependent and not self.live_dns and Address.parse(self.address).mode == "output"

    @property
    def is_dependent(self) -> bool:
        return self.kind in ("stale_output", "stale_dependent")

    @property
    def is_live_rule(self) -> bool:
        return self.address.startswith(LIVE_RULE)

    @property
    def applies(self) -> bool:
        """Its command is an apply. That of a stopped instance starts it, and a copy that is behind gets a plan."""
        return self.remedy == "apply" and self.action.verb in ("apply", "refresh")

    @property
    def planned_in(self) -> str | None:
        """In a forecast across states, the target whose plan has to be applied before the advice can work."""
        return self.source_target if self.planned_change and self.action.verb != "none" else None

    @property
    def owner(self) -> str:
        return self.source or self.address

    @property
    def new_values(self) -> set[str | None]:
        """None stands for one that is not known."""
        return {new for _, new in self.old_to_new} or {None}

    @property
    def change_key(self) -> ChangeKey:
        return self.resource_id, self.cause, self.attribute if self.cause == "edited" else None

    @property
    def changes_resources(self) -> bool:
        """Whether its command is an apply that changes resources."""
        return self.remedy == "apply" and self.action.verb == "apply"


class OwnedValue(NamedTuple):
    """A resource owned a value: the one shape that backups, older versions and our history all give."""

    value: str  # as a token has it
    attribute: str
    resource: str
    resource_id: str
    type: str
    account: str = ""
    region: str = ""


def worst(findings: Iterable[Finding]) -> Severity:
    return max((finding.severity for finding in findings), key=RANK.__getitem__, default="info")


def attributions_in(findings: Iterable[Finding]) -> dict[ChangeKey, Attribution]:
    return {finding.change_key: finding.attribution for finding in findings if finding.attribution}


def with_attributions(findings: Iterable[Finding], known: Mapping[ChangeKey, Attribution]) -> list[Finding]:
    return [replace(f, attribution=known[f.change_key]) if known and f.change_key in known else f for f in findings]


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(
        findings, key=lambda f: (-RANK[f.severity], natural(f.owner), natural(f.address), f.kind, f.attribute or "")
    )


@dataclass(frozen=True, slots=True)
class RefreshResult:
    outcome: Outcome
    reason: str
    # A person should hear of this even if they already know of the finding.
    trouble: bool = False
    # The state itself may be in danger.
    urgent: bool = False
    # Only a run in its HCP Terraform workspace can do it.
    remote: bool = False
    # It says what a refresh would have done.
    dry_run: bool = False


@dataclass(slots=True)
class TargetReport:
    name: str
    findings: list[Finding] = field(default_factory=list)
    error: str | None = None
    refresh: RefreshResult | None = None
    watched: int = 0
    offline: bool = False
    ignored: int = 0
    waiting: str | None = None  # why new findings have not been acted on yet
    forecast: bool = False  # of a plan, not of a state
    notes: list[str] = field(default_factory=list)  # what could not be read of its code
    lint: bool = False  # of code alone
    code_errors: list[str] = field(default_factory=list)  # of a lint, whose `error` lists them
    past_errors: list[str] = field(default_factory=list)  # why earlier versions of its state could not be read
    pipeline: list[str] = field(default_factory=list)  # a sentence for each run, and for why there is none

    @property
    def partly_read(self) -> bool:
        return bool(self.notes or self.past_errors)

    @property
    def watches_nothing(self) -> bool:
        """Its state was read, and has no resource of a type that is compared with EC2."""
        return not (self.watched or self.error or self.forecast or self.lint)

    @property
    def status(self) -> Literal["clean", "findings", "error"]:
        if self.error is not None:
            return "error"
        return "clean" if worst(self.findings) == "info" else "findings"
