"""What a subscriber asks to see of the demand topic."""

from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from nextcast.models.demand.congestion import CongestionWatch
from nextcast.models.demand.records import Congestion, DemandRecord, Forecast, TrafficClass


@dataclass(frozen=True)
class View:
    """An empty filter lets all through. With a `watch`, its warnings replace the worker's."""

    cells: Collection[str] = ()
    scopes: Collection[str] = ()
    horizons: Collection[int] = ()
    classes: Collection[str] = ()
    warnings_only: bool = False
    watch: CongestionWatch | None = None

    def show(self, record: DemandRecord) -> list[DemandRecord]:
        """The records to show for this one. Totals stay those of all classes."""
        shown: list[DemandRecord] = []
        if isinstance(record, Congestion):
            shown += [] if self.watch else [record]
        else:
            shown += [] if self.warnings_only else [self._narrowed(record)]
            shown += self.watch.see(record) if self.watch else []
        return [record for record in shown if self._wanted(record)]

    def _wanted(self, record: DemandRecord) -> bool:
        return not (self.cells or self.scopes) or (
            record.cell in self.cells or record.scope in self.scopes
        )

    def _narrowed(self, forecast: Forecast) -> Forecast:
        horizons = [h for h in forecast.horizons if not self.horizons or h.minutes in self.horizons]
        observed = forecast.observed
        if self.classes:
            observed = replace(observed, classes=self._chosen(observed.classes))
            horizons = [replace(h, classes=self._chosen(h.classes)) for h in horizons]
        return replace(forecast, observed=observed, horizons=horizons)

    def _chosen[Value](self, classes: dict[TrafficClass, Value]) -> dict[TrafficClass, Value]:
        return {name: value for name, value in classes.items() if name in self.classes}
