"""Read EC2 for many targets at once: each account and region once, and each failure kept to those it hides."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

from reconciler.aws.access import Access
from reconciler.aws.clients import Clients, translated
from reconciler.aws.ec2 import read_region
from reconciler.errors import AwsError
from reconciler.live import Place, RegionView, Want

_PARALLEL_READS = 8
Views = dict[Place, RegionView]
Request = tuple[Access, Iterable[tuple[Place, Want]]]
Route = dict[Place, tuple[Access, set[Want]]]


class Ec2Reader:
    def __init__(self, clients: Clients) -> None:
        self.clients = clients

    def read(self, requests: Mapping[str, Request]) -> dict[str, Views | AwsError]:
        routes = {name: self._route(*request) for name, request in requests.items()}
        results: dict[str, Views | AwsError] = {n: route for n, route in routes.items() if isinstance(route, AwsError)}
        known = {name: route for name, route in routes.items() if not isinstance(route, AwsError)}
        accesses = list({access: None for route in known.values() for access, _ in route.values()})
        with ThreadPoolExecutor(_PARALLEL_READS) as pool:
            accounts = dict(zip(accesses, pool.map(self._account, accesses), strict=True))
            ways: dict[Place, dict[Access, None]] = {}
            wants: dict[Place, set[Want]] = {}
            for name, route in known.items():
                if error := _wrong_account(route, accounts):
                    results[name] = error
                    continue
                for access, wanted in route.values():
                    reached = Place(str(accounts[access]), access.region or "")
                    ways.setdefault(reached, {})[access] = None
                    wants.setdefault(reached, set()).update(wanted)
            reads = dict(zip(ways, pool.map(self._read, ways.values(), wants.values()), strict=True))
        for name in known.keys() - results.keys():
            views = {place: reads[Place(str(accounts[a]), a.region or "")] for place, (a, _) in known[name].items()}
            errors = [view for view in views.values() if isinstance(view, AwsError)]
            results[name] = errors[0] if errors else {p: v for p, v in views.items() if isinstance(v, RegionView)}
        return results

    def access_to(self, place: Place, access: Access) -> Access:
        # A guess among siblings that disagree is worth less than what the user configured.
        region = (place.guessed and access.region) or place.region or self.clients.default_region(access)
        if not region:
            raise AwsError("the state names no region; give one with --region, aws.region or AWS_REGION")
        return access.resolve(place.account, region)

    def _route(self, access: Access, wanted: Iterable[tuple[Place, Want]]) -> Route | AwsError:
        route: Route = {}
        try:
            for place, want in wanted:
                if place not in route:
                    route[place] = self.access_to(place, access), set()
                route[place][1].add(want)
        except AwsError as error:
            return error
        return route

    def _account(self, access: Access) -> str | AwsError:
        try:
            return self.clients.account(access)
        except AwsError as error:
            return error

    def _read(self, ways: Iterable[Access], wants: set[Want]) -> RegionView | AwsError:
        """Several roles or profiles can lead to one account. The first that may read it serves them all."""
        errors = []
        for access in ways:
            try:
                with translated(access):
                    return read_region(self.clients.client(access, "ec2"), wants)
            except AwsError as error:
                errors.append(AwsError(f"{error} (reading {access.region})", subject=error.subject))
        return errors[0]


def _wrong_account(route: Route, accounts: Mapping[Access, str | AwsError]) -> AwsError | None:
    for place, (access, _) in route.items():
        account = accounts[access]
        if isinstance(account, AwsError):
            return account
        if place.account not in ("", account):
            return AwsError(
                f"the state is for account {place.account}, and {access.label} can read only account {account}",
                subject=f"{access.label} for account {place.account}",
            )
    return None
