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


class Ec2Reader:
    def __init__(self, clients: Clients) -> None:
        self.clients = clients

    def read(self, requests: Mapping[str, Request]) -> dict[str, Views | AwsError]:
        results: dict[str, Views | AwsError] = {}
        routes: dict[str, dict[Place, Access]] = {}
        wants: dict[Access, set[Want]] = {}
        for name, (access, wanted) in requests.items():
            route = routes[name] = {}
            try:
                for place, want in wanted:
                    if place not in route:
                        route[place] = self.access_to(place, access)
                    wants.setdefault(route[place], set()).add(want)
            except AwsError as error:
                results[name] = error
        with ThreadPoolExecutor(_PARALLEL_READS) as pool:
            reads = dict(zip(wants, pool.map(self._read, wants, wants.values()), strict=True))
        for name, route in routes.items():
            results.setdefault(name, _views(route, reads))
        return results

    def access_to(self, place: Place, access: Access) -> Access:
        # A guess among siblings that disagree is worth less than what the user configured.
        region = (place.guessed and access.region) or place.region or self.clients.default_region(access)
        if not region:
            raise AwsError("the state names no region; give one with --region, aws.region or AWS_REGION")
        return access.resolve(place.account, region)

    def _read(self, access: Access, wants: set[Want]) -> tuple[str, RegionView] | AwsError:
        try:
            account = self.clients.account(access)
            with translated(access):
                return account, read_region(self.clients.client(access, "ec2"), wants)
        except AwsError as error:
            return AwsError(f"{error} (reading {access.region})", subject=error.subject)


def _views(route: dict[Place, Access], reads: dict[Access, tuple[str, RegionView] | AwsError]) -> Views | AwsError:
    views: Views = {}
    for place, access in route.items():
        read = reads[access]
        if isinstance(read, AwsError):
            return read
        account, views[place] = read
        if place.account not in ("", account):
            return AwsError(
                f"the state is for account {place.account}, not account {account}, which {access.label} can read",
                subject=f"{access.label} for account {place.account}",
            )
    return views
