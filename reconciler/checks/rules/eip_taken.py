"""An Elastic IP that was moved by hand to a host of another state. All that follows is filed under the Elastic IP."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from reconciler.advice import actions
from reconciler.checks.rule import FindingRule
from reconciler.checks.severity import carries_traffic
from reconciler.model.findings import Finding
from reconciler.resources import HOSTS
from reconciler.values.facts import Facts

_Place = tuple[str, str]  # a target, and an address in it
_CAUSES = ("eip_attached", "eip_moved", "eip_detached")


class _Move(NamedTuple):
    ip: str
    allocation: str
    eip: _Place
    link: str  # the address of what attaches it
    declared_on: _Place
    now_on: _Place

    def __str__(self) -> str:
        eip, was, now = (f"{address} in {target}" for target, address in (self.eip, self.declared_on, self.now_on))
        return f"{self.ip} is the Elastic IP {eip}, meant for {was}, and it now reaches {now}"


def _move_of(facts: Facts, ip: str) -> _Move | None:
    managed, owners = facts.index.links.managed, facts.index.ip_owners[ip]
    links = facts.index.links.of_eip("", ip)
    declared = [place for link in links for place in managed[link.instance]]
    if live := facts.comparison.live_eip(ip):
        hosts = list(managed[live.instance])
    else:
        hosts = [(each.target, each.owner) for each in owners if each.owned.type in HOSTS]
    if not (declared and len(hosts) == 1) or hosts[0][0] in {target for target, _ in declared}:
        return None
    eip = next(iter(managed[links[0].allocation]), None)
    return eip and _Move(ip, links[0].allocation, eip, links[0].resource, declared[0], hosts[0])


def _moves(facts: Facts, found: Iterable[Finding]) -> list[_Move]:
    changed = {ip for each in found for pair in each.old_to_new for ip in pair if ip}
    held = facts.index.ip_owners.among({*facts.indexed.copies, *facts.comparison.owners})
    declared = (link.public_ip for link in facts.indexed.links.eips)
    ips = facts.index.links.eip_links.among({*changed, *held, *declared})
    return [move for ip in sorted(ips) if (move := facts.once(_move_of, ip))]


def _find(facts: Facts, found: Sequence[Finding]) -> Iterator[Finding]:
    """What holds the Elastic IP has the right value, and still leads to the wrong host."""
    for move in _moves(facts, found):
        for copy in facts.copies(move.ip):
            if carries_traffic(copy.dependent.addr, copy.attribute, facts.options):
                address, (_, attribute, token) = copy.dependent.address, copy
                about = address, attribute, f"{address} holds {token.text}, and so reaches the wrong host."
                held = RULE.finding(*about, actions.run(""), facts.options, recorded=token.text)
                yield _under(move, replace(held, old_to_new=((move.ip, None),)), facts)


def _refile(facts: Facts, found: Sequence[Finding]) -> Iterator[Finding]:
    moves = _moves(facts, found)
    for each in found:
        move = next((move for move in moves if _follows_from(each, move, facts)), None)
        yield _under(move, each, facts) if move else each


def _follows_from(found: Finding, move: _Move, facts: Facts) -> bool:
    owner = found.source_target or facts.target, found.owner
    if move.ip in found.new_values:
        return True
    if owner == move.declared_on and found.cause == "restarted":  # EC2 gives it another IP in the EIP's place
        return True
    concerned = owner in (move.eip, move.declared_on, move.now_on) or found.address == move.link
    return concerned and found.cause in _CAUSES


def _under(move: _Move, found: Finding, facts: Facts) -> Finding:
    (target, eip), summaries = move.eip, facts.index.summaries
    here = target == facts.target
    workdir = summaries[target].workdir if target in summaries and not here else facts.options.workdir
    prevention = "If the move is wanted, declare it in an aws_eip_association; if not, an apply moves it back."
    advice = actions.review(workdir, f"Decide where the Elastic IP belongs: {move}", prevention)
    return replace(
        found,
        rule=RULE.name,
        kind="stale_dependent" if found.is_dependent and not here else found.kind,
        summary=found.summary.adding(f"{move}." * found.is_dependent),
        resource_id=move.allocation,
        cause="eip_moved",
        # The Elastic IP is no successor, as nobody has decided that it stays.
        actual=None if found.is_dependent else found.actual,
        old_to_new=tuple((old, None) for old, _ in found.old_to_new),
        apply_after=(),
        refresh_blocker=f"nothing explains the move of {eip}",
        **advice.fields() | facts.source(eip, facts.if_other(target)),
    )


RULE = FindingRule("eip-taken", _find, _refile)
