"""One user's state on one stream: a fixed-size record, stored as it lies in memory.

Any change to this layout, or to what a field means, needs a new FORMAT and a migration.
"""

from typing import Any

import numpy as np

from nextcast.models.predictions import HORIZONS, LIST_LENGTH

FORMAT = 1

State = Any  # one record of dtype STATE, as compiled code sees it

SLOTS = 32  # apps or contacts held
NO_SLOT = 63
WINDOW = 48  # events kept for spotting duplicates and for the frequency-recency scorer
UNITS = 16  # of the LSTM
INPUTS = 16  # bytes in one LSTM input
KEPT_INPUTS = 8  # a new model rebuilds its hidden state from these

# `pool` holds the history, one byte a switch or call, and then the names. Calls are fewer
# than switches and contacts' hashes are longer than apps' names, so the streams split it unlike.
POOL = 1360
APP_HISTORY, CALL_HISTORY = 512, 128
# A history byte is a slot, with two bits above it: the pace of a switch, from quick (0) to the
# start of a session (3), or whether a call went unanswered and whether it was outgoing.
SLOT_BITS, SLOT_WIDTH = 63, 6
UNANSWERED, OUTGOING = 1, 2

# Decayed counts per item. Half-lives are in seconds, but for the last, which is in steps.
HALF_HOUR, SIX_HOURS, THREE_DAYS, MONTH, OPENERS, LAST_FIVE = range(6)
HALF_LIVES = np.array([1800, 21600, 259200, 2592000, 864000, 3.5], np.float32)
COUNTS = len(HALF_LIVES)  # openers: session starts, or outgoing calls
COUNT_STEPS, COUNT_FLOOR = 2048, -16  # a count is stored as (log2(count) - floor) * steps

# Simple predictors, each a distribution over the slots, that are blended by weights per user.
(
    FOLLOWS,
    FOLLOWS_LATELY,
    FOLLOWS_PAIR,
    FOLLOWS_ALIKE,
    FREQUENT,
    RECENT,
    USUAL_RANK,
) = range(7)
EXPERTS = USUAL_RANK + 1

SCREEN_UNKNOWN, SCREEN_OFF, SCREEN_ON = range(3)  # unknown until the phone sends an idle event
SESSION_GAP = 300  # seconds of silence that end a session, as the screen going off does
LONGEST_DWELL = 3600  # the same on a phone that says when its screen goes off

# What an event was: for calls, outgoing, incoming or missed.
SITUATIONS = 3
MISSED = 2
MID_SESSION, SESSION_START, REPEAT = range(3)  # only the window and `waits` tell repeats apart
ALL_WAITS, LATEST_WAITS = SITUATIONS, SITUATIONS + 1
RANKS = 8  # recency ranks told apart; the last stands for all the rest
DAYPARTS = 8
WORKDAY, WEEKEND = DAYPARTS, DAYPARTS + 1

STATE = np.dtype(
    [
        ("format", "<u2"),
        ("calls", "u1"),  # 1 on the call stream
        ("screen", "u1"),
        ("checksum", "<u4"),
        # Times, in milliseconds
        ("arrival", "<i8"),  # of the latest event
        ("latest", "<i8"),  # the latest believable event time
        ("previous", "<i8"),  # the previous event's time, believable or not
        ("clock", "<i8"),  # the sum of all gaps: the user's own time, which never runs back
        # The sliding window, a ring indexed by `windowed`
        ("window_id", "<u4", (WINDOW,)),  # with the next, 48 bits of each event's id
        ("window_id_high", "<u2", (WINDOW,)),
        ("window_clock", "<u4", (WINDOW,)),  # seconds
        ("windowed", "<u4"),
        ("events", "<u4"),  # apps opened or calls
        ("steps", "<u4"),  # of the LSTM: `events` less repeats of the current app
        ("targets", "<u4"),
        ("last_clock", "<u4"),  # seconds, of the last of `events`
        ("last_step_clock", "<u4"),
        # The model
        ("model", "<u4"),  # tag of the model that `hidden` and `cell` belong to
        ("hidden", "<f4", (UNITS,)),
        ("cell", "<f4", (UNITS,)),
        ("predicted_by", "<u4"),
        ("predicted", "<u4", (LIST_LENGTH,)),  # keys in the last prediction
        # Habits
        ("totals", "<f4", (COUNTS,)),
        ("trust", "<f4", (EXPERTS,)),
        ("waits", "<f4", (SITUATIONS + 2, len(HORIZONS))),  # share of waits within each horizon
        ("novelty", "<f4"),  # share of targets that were not held
        ("returns", "<f4"),  # how often the current item leads back to the one before it
        ("key", "<u4", (SLOTS,)),  # 0 marks a free slot
        ("used", "<u4", (SLOTS,)),  # seconds
        ("count", "<u2", (COUNTS, SLOTS)),  # as of the item's last use
        ("since", "<u2", (SLOTS,)),  # steps since the item's last use
        ("name_start", "<u2", (SLOTS,)),
        ("utc_offset", "<i2"),  # minutes, of the last event
        ("rank_counts", "u1", (SITUATIONS, RANKS)),
        ("activity", "u1", (DAYPARTS,)),
        ("matches", "u1", (2,)),  # earlier sightings of the last item, and of the last two
        ("current", "u1"),  # slot of the last item
        ("situation", "u1"),
        ("session_length", "u1"),
        ("waiting", "u1"),  # window entries since the last target, itself included
        ("name_length", "u1", (SLOTS,)),
        ("rank", "u1", (SLOTS,)),  # 0 for the most recent
        ("uses", "u1", (SLOTS,)),
        ("dwell", "u1", (SLOTS,)),  # usual wait after it; this and the next two are log seconds
        ("interval", "u1", (SLOTS,)),  # usual time between its uses
        ("last_duration", "u1", (SLOTS,)),
        ("last_situation", "u1", (SLOTS,)),
        ("stride", "u1", (SLOTS,)),  # usual steps between its uses, on the same scale
        ("brief", "u1", (SLOTS,)),  # share of its waits within the first horizon, of 255
        ("when", "u1", (DAYPARTS + 2, SLOTS)),
        ("expert", "u1", (EXPERTS, SLOTS)),  # 255 * sqrt(probability)
        ("window_slot", "u1", (WINDOW,)),
        ("inputs", "u1", (KEPT_INPUTS, INPUTS)),  # a ring indexed by `steps`
        ("pool", "u1", (POOL,)),
    ],
    align=True,
)
