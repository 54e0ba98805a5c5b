"""What TS 29.520 asks of the parts that we fill. Any field that is not named here is refused."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec
import pytest
from msgspec import Meta

from nextcast.models.demand.nwdaf import notification
from nextcast.models.demand.settings import DemandSettings
from tests.models.demand.scenes import replayed, watching

Time = Annotated[datetime, Meta(tz=True)]
Volume = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Percent = Annotated[int, Meta(ge=0, le=100)]
NOT_EMPTY = Meta(min_length=1)


class Part(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    pass


class Traffic(Part):
    app_id: str
    ul_vol: Volume
    dl_vol: Volume
    ul_vol_variance: float
    dl_vol_variance: float


class Communication(Part):
    comm_dur: int
    ts: Time
    traf_char: Traffic
    confidence: Percent


class Window(Part):
    start_time: Time
    stop_time: Time


class Level(Part):
    cong_level: int


class Congestion(Part):
    cong_type: Literal["USER_PLANE"]
    time_intev: Window
    nsi: Level
    confidence: Percent


class CongestedArea(Part):
    network_area: Part  # required, though none of its own fields is
    congestion_info: Congestion


class Event(Part):
    event: Literal["UE_COMMUNICATION", "USER_DATA_CONGESTION"]
    start: Time
    expiry: Time
    time_stamp_gen: Time
    ue_comms: Annotated[list[Communication], NOT_EMPTY] = []
    user_data_cong_infos: Annotated[list[CongestedArea], NOT_EMPTY] = []


class Notification(Part):
    subscription_id: str
    notif_corr_id: str
    event_notifications: Annotated[list[Event], NOT_EMPTY]


@pytest.mark.parametrize(
    ("app", "filled"),
    [("YouTube", {(True, False), (False, True)}), ("Calculator", {(False, False)})],
    ids=["forecasts and warnings", "no traffic"],
)
def test_notifications_have_the_standards_fields_and_types(app, filled):
    records = replayed(watching(10, 3, app=app), DemandSettings(capacities={"A": (1000, None)}))
    texts = [msgspec.json.encode(notification(record)) for record in records]
    decoded = [msgspec.json.decode(text, type=Notification) for text in texts]
    events = [event for message in decoded for event in message.event_notifications]
    assert {(bool(event.ue_comms), bool(event.user_data_cong_infos)) for event in events} == filled
