"""The options for making demand forecasts, and for reading them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.option import option

if TYPE_CHECKING:
    from nextcast.models.demand.settings import DemandSettings

CapacityFile = Annotated[
    Path | None,
    option(
        "capacities",
        "CSV of cell,downlink,uplink in bit/s, for congestion warnings.",
        metavar="FILE",
    ),
]
CounterFile = Annotated[
    Path | None,
    option(
        "cell-counters", "JSON Lines of cells' byte counters, to calibrate demand.", metavar="FILE"
    ),
]


@dataclass(frozen=True)
class DemandOptions:
    rates: Annotated[
        Path | None,
        option("rates", "CSV of app,class,downlink,uplink in bit/s, for demand.", metavar="FILE"),
    ] = None
    capacities: CapacityFile = None
    min_cell_users: Annotated[
        int, option("min-cell-users", "Cells with fewer users are pooled.", min=1)
    ] = 10
    lateness: Annotated[
        int, option("lateness", "Seconds that a worker's demand waits for events.", min=0, max=3600)
    ] = 60

    def settings(self) -> DemandSettings:
        from nextcast.models.demand.rates import RateTable
        from nextcast.models.demand.settings import DemandSettings
        from nextcast.stream_app.demand.operator_files import read_capacities, read_rates

        rates = RateTable(read_rates(self.rates) if self.rates else None)
        capacities = read_capacities(self.capacities) if self.capacities else {}
        return DemandSettings(rates, capacities, self.min_cell_users, self.lateness)


@dataclass(frozen=True)
class DemandView:
    cell: Annotated[
        list[str] | None, option("cell", "Demand of this cell; repeatable.", metavar="NAME")
    ] = None
    scope: Annotated[
        list[str] | None, option("scope", "Demand of this scope.", metavar="network|pool|cell")
    ] = None
    horizon: Annotated[
        list[int] | None, option("horizon", "Only this horizon, in minutes.", metavar="5|15|60")
    ] = None
    traffic_class: Annotated[
        list[str] | None, option("class", "Only this traffic class, such as video.", metavar="NAME")
    ] = None
    capacities: CapacityFile = None
    warnings: Annotated[bool, option("warnings", "Only congestion warnings.")] = False
    nwdaf: Annotated[bool, option("nwdaf", "Demand as 3GPP TS 29.520 notifications.")] = False


def shape(records: Iterator[list[bytes]], options: DemandView) -> Iterator[list[bytes]]:
    """Filter and reshape lists of JSON demand records."""
    if options == DemandView():
        return records
    import msgspec

    from nextcast.models.demand.congestion import CongestionWatch
    from nextcast.models.demand.nwdaf import notification
    from nextcast.models.demand.records import CLASSES, HORIZON_MINUTES, Scope, decode_demand
    from nextcast.stream_app.demand.operator_files import read_capacities
    from nextcast.stream_app.demand.view import View

    view = View(
        cells=set(options.cell or ()),
        scopes=_among("--scope", map(str.casefold, options.scope or ()), get_args(Scope)),
        horizons=_among("--horizon", options.horizon or (), HORIZON_MINUTES),
        classes=_among("--class", map(str.casefold, options.traffic_class or ()), CLASSES),
        warnings_only=options.warnings,
        watch=CongestionWatch(read_capacities(options.capacities)) if options.capacities else None,
    )

    def shown(record: bytes) -> list[bytes]:
        try:
            kept = view.show(decode_demand(record))
        except msgspec.DecodeError as error:
            raise NextcastError(
                f"a record on the demand topic is not one of ours: {error}"
            ) from None
        return [msgspec.json.encode(notification(r) if options.nwdaf else r) for r in kept]

    return ([line for record in fetch for line in shown(record)] for fetch in records)


def _among[Value](flag: str, values: Iterable[Value], allowed: tuple[Value, ...]) -> set[Value]:
    chosen = set(values)
    if wrong := chosen - set(allowed):
        raise NextcastError(f"{flag} {wrong.pop()}: choose from {', '.join(map(str, allowed))}")
    return chosen
