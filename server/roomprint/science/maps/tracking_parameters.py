"""The tracker's constants."""

from typing import Final

# The tracker's windows

WINDOW_S: Final = 5.0  # physical: several of an agent's reports, and time for one retry
LONGEST_WINDOW_S: Final = 120.0  # budget: for a device that each monitor catches seldom
WINDOW_GAPS: Final = 3.0  # physical: so many mean gaps hold 95% of a Poisson process's next catches
LEVEL_MEMORY: Final = 0.16  # tuned: the time constant of a window's mean level, as a share of the window
GAP_LEARNING_RATE: Final = 0.15  # tuned: per catch

# The zone model

STATES_PER_ROOT_ROW: Final = 0.3  # tuned: a zone with n rows has this times the root of n states
MAX_STATES_PER_ZONE: Final = 40  # budget: in each set
MAX_STATES: Final = 400  # budget: a site with more zones is tracked by the cell filter alone
MAX_STATE_LINKS: Final = 100_000  # budget: states times monitors, at 400 bytes each
CLUSTERING_WINDOWS_S: Final = (32.0, 6.0)  # tuned: each gives a set of states, from levels averaged so long
STEP_GAP_S: Final = 15.0  # physical: after a longer gap, the next zone need not adjoin the last
STATE_NOISE_DB: Final = 3.7  # tuned: added to every state's spread, for other days and other pockets
SURVEYED_VARIANCE: Final = 0.6  # tuned: the share of a state's surveyed variance that is added to that
TAIL_DEGREES: Final = 4.0  # tuned: of Student's t, so that one shadowed monitor cannot decide
LEAST_DETECTION: Final = 0.02  # tuned: neither a catch nor a miss is less likely than this

# The zone filter

STATE_WEIGHT: Final = 0.6  # tuned: the exponent on the states' likelihood after a long survey
CELL_WEIGHT: Final = 0.35  # tuned: the same for the estimator's, with no survey; a long one takes it to 0
POSITION_WEIGHT: Final = 0.7  # tuned: takes its place where the cell filter has positions to go by
HALF_TRUST_ROWS: Final = 20.0  # tuned: with so many rows a zone, the weights are halfway
PAUSE_WEIGHT: Final = 2.0  # tuned: both weights are multiplied by this after a pause of two windows
EVIDENCE_PER_S: Final = 5.0  # tuned: the most log-odds that a second gives, so one alone moves nothing
DEVICE_GAIN_MEMORY: Final = 300  # tuned: fingerprints
PRIOR_MOVES: Final = 0.3  # tuned: the pseudo-count of moves out of each zone
PRIOR_STAY_S: Final = 300.0  # tuned: the mean stay before any is known
UNDRAWN_DOORWAY: Final = 0.03  # tuned: the prior on a move between zones drawn apart, against 1 for a doorway
MOVE_RATE_FACTOR: Final = 3.0  # tuned: makes up for the tempered likelihood, which would show moves late
PRIOR_CROSSINGS: Final = 0.1  # tuned: the pseudo-count of moves between two zones from any state to any
WANDER_PER_S: Final = 0.02  # tuned: the rate of unsurveyed moves between the states of one zone
ANYWHERE_AFTER_S: Final = 60.0  # physical: unheard for this long, a device may have walked anywhere
USE_WEIGHT: Final = 0.25  # tuned: of a move that was tracked, against one that was surveyed
LEARNED_STAYS_S: Final = (10.0, 600.0)  # tuned: a shorter stay teaches nothing, and a longer one no more
REMEMBERED_MOVES: Final = 200.0  # budget: per zone; older ones fade, so that new habits show
CONFIDENCE_EXPONENTS: Final = (0.3, 0.65)  # tuned: temper the stated chances, after no survey and a long one
ENTER_ABOVE: Final = 0.8  # tuned: the probability at which another zone is shown
LEAVE_BELOW: Final = 0.05  # tuned: a zone that stays less probable than this for LEAVE_AFTER_S is left
LEAVE_AFTER_S: Final = 20.0  # tuned

# The cell filter

STEP_M: Final = 1.5  # physical: a second's brisk walk
DOORWAY_WEIGHT: Final = 0.3  # tuned: of a step through a doorway, against 1 for staying in the cell
PAST_POWER: Final = 0.7  # tuned: the exponent on the prediction, as successive errors are correlated
JUMP: Final = 0.002  # tuned: the chance of a move that the layout does not explain; less is not propagated
TRACKED_RADIUS: Final = 0.75  # tuned: scales a track's radius, to which a step is then added for its lag
CELL_GAIN_MEMORY: Final = 30  # tuned: fingerprints
KNOWN_GAIN_SPREAD_DB: Final = 3.0  # physical: pockets and bodies go on changing a device's gain

# Leaving, pauses and outages

NOVELTY_MEMORY_S: Final = (8.0, 60.0)  # tuned: of the recent novelty, and of a device's usual one
ORDINARY_NOVELTY: Final = 0.6  # tuned: below this a device is plainly inside; above 1 it is outside
FADING_NOVELTY: Final = 0.3  # tuned: a device this far above its usual novelty is fading
STALE_AFTER_S: Final = 60.0  # physical: an idle phone sends a burst every 30 s, and one may be missed
AWAY_AFTER_S: Final = 180.0  # physical: several such bursts
LONGEST_PAUSE_S: Final = 1200.0  # physical: sleeping phones pause for up to a quarter of an hour
AWAY_AFTER_PAUSES: Final = 2.2  # physical: one burst may be missed, and the next be late
RHYTHM_KEPT_S: Final = 7 * 86_400.0  # physical: habits are weekly
REJOIN_S: Final = 30.0  # physical: after a router restarts, the next monitor is back within this time
ENOUGH_COVERAGE: Final = 0.8  # tuned: the share of a zone's signal amplitude at monitors that are back
LOUDER_THAN_SURVEYED_DB: Final = 8.0  # physical: twice the fading; louder still, a device is elsewhere
