"""The names that columns usually go by, and the words that say what a row is."""

import polars as pl

from nextcast.models.batch import APP, CALL_IN, CALL_MISSED, CALL_OUT, ERASE, IDLE
from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.values.distinct import by_value
from nextcast.producers.logs.values.names import keyword

WHEN = {
    "time": "time timestamp datetime ts start_time start_timestamp start_datetime event_time "
    "event_timestamp call_start call_start_time call_start_ts call_time call_datetime "
    "call_timestamp start started started_at time_ms timestamp_ms epoch epoch_ms unix_time "
    "unix_timestamp time_utc timestamp_utc local_time connect_time setup_time answer_time "
    "datetime_utc utc_time utc_timestamp start_time_utc opened_at created_at when "
    "heure uhrzeit zeit hora ora",
    "date": "date call_date start_date event_date date_utc datum fecha day",
}
USER = (
    "user user_id uid user_name subscriber subscriber_id participant participant_id person "
    "person_id device_id device customer customer_id msisdn imsi imei owner ego "
    "utilisateur benutzer usuario"
)
APP_NAME = (
    "app package package_name app_package pkg bundle_id app_name application_name application "
    "app_id"
)
DURATION = {
    "duration": "duration call_duration duration_s duration_sec duration_secs duration_seconds "
    "call_duration_s call_duration_sec call_duration_seconds dur billsec seconds length "
    "duree dauer",
    "duration_ms": "duration_ms call_duration_ms",
    "duration_min": "duration_min duration_mins duration_minutes call_duration_min "
    "call_duration_minutes minutes",
}
STATUS = "status call_status disposition result"
CELL = "cell cell_id antenna antenna_id tower tower_id cell_tower cell_tower_id site_id cgi ci"

# A word means an event's code, the reason that its row holds no event, or CALL.
CALL = -1  # a call whose direction another column gives
Meaning = int | str
_WORDS: dict[Meaning, str] = {
    APP: "app launch launched app_launch app_open open opened foreground move_to_foreground "
    "activity_resumed resumed",
    IDLE: "idle screen_off screen_non_interactive device_shutdown",
    ERASE: "erase",
    CALL: "call voice voice_call phone phone_call",
    CALL_OUT: "out outgoing outbound dialed dialled placed made mo moc o outgoing_call call_out "
    "sortant ausgehend saliente",
    CALL_IN: "in incoming inbound received answered answered_externally mt mtc i incoming_call "
    "call_in entrant eingehend entrante",
    CALL_MISSED: "missed miss unanswered no_answer busy rejected declined voicemail missed_call "
    "manque verpasst perdida",
    "text message": "text sms mms message smsmo smsmt sms_in sms_out",
    "notification": "notification notification_posted notification_interruption",
    "blocked call": "blocked",
    "data session": "data gprs",
    "not a launch": "closed close background move_to_background activity_paused activity_stopped "
    "user_interaction broken screen_on screen_interactive unlock",
}
WORDS = {keyword(word): meaning for meaning, words in _WORDS.items() for word in words.split()}


def classify(
    rows: pl.DataFrame, tally: Tally, column: str, words: dict[str, Meaning] = WORDS
) -> pl.DataFrame:
    """Add the `code` of each row's word, null for an unknown one; skip rows that hold no event."""
    meanings = {text: words.get(keyword(text)) for text in rows[column].drop_nulls().unique()}
    for reason in sorted({m for m in meanings.values() if isinstance(m, str)}):
        texts = [text for text, meaning in meanings.items() if meaning == reason]
        rows = tally.skip(rows, pl.col(column).is_in(texts), reason)
    return rows.with_columns(code=by_value(rows[column], meanings.get, pl.Int32))
