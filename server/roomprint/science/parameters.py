"""Every constant of the positioning model. docs/reference/model.md gives the equations that use them.

Each is marked as one of:

- physical: a property of radios, buildings or people, which could be measured without this model;
- tuned: chosen for the least error on real recordings; `tests.bench.constants` chooses them again with one
  building left out at a time;
- budget: a bound on time or memory, beyond which the error hardly falls;
- promise: part of what an estimate means to its reader.

Levels are in dB above the site's sensitivity.
"""

from typing import Final

# Cells

CELL_M: Final = 0.5  # physical: a standing person's width; positions closer than this are one cell
WALK_CELLS_M: Final = (CELL_M, 1.0, 1.5, 2.0)  # budget: a continuous walk takes the first of these sizes
WALK_CELL_ROWS: Final = 4  # budget: that gives its cells so many rows on average
MAX_PARTS: Final = 8  # tuned: clusters in a zone that was surveyed without positions
ROWS_PER_PART: Final = 30  # tuned: fewer rows make a cluster of noise
SPOT_ROWS: Final = 5  # physical: a visit that fills a tracker's window has measured a spot of its own
BRIEF_ROWS: Final = 120  # physical: up to two minutes in a zone are a few spots, which must not be averaged
LONE_SPACING_M: Final = 2.0  # physical: a usual survey's spacing, where no floor has two positions
WALKABLE_SPACINGS: Final = 3.2  # tuned: ground this many spacings from surveyed points is taken as walkable
VIRTUAL_NEIGHBOURS: Final = 6  # budget: a virtual cell lies midway to each of so many neighbours
VIRTUAL_GAP: Final = 0.35  # budget: the least distance from a virtual cell to another cell, in spacings
VIRTUAL_SHARE: Final = 0.2  # tuned: the virtual cells' share of the prior
WALKED_ROWS: Final = 10  # physical: more than a self-survey has in a zone, at one row per monitor

# The field

SENSITIVITY_PERCENTILE: Final = 2  # physical: a few frames are decoded below a receiver's sensitivity
DYNAMIC_RANGE_DB: Final = 30.0  # physical: the least between a site's loud levels and its sensitivity
SILENCE_DB: Final = -3.0  # physical: hardly a frame is decoded below this level
EDGE_DB: Final = 5.0  # tuned: the level at the edge of range, where half the frames are detected
AUDIBLE_HITS: Final = 2.0  # tuned: so many detections among many rows give an audibility of one half
LEAST_AUDIBILITY: Final = 0.02  # budget: below it a monitor is out of range, and leaves a tile's tables
DEVICE_GAIN_PRIOR_READINGS: Final = 50  # tuned: a surveying device with fewer shared readings is shrunk
SMOOTHING: Final = 0.6  # tuned: the share of a measured cell's statistics that is kriged
UNPLACED_CONTRAST: Final = 0.75  # tuned: a cell with no position to krige by shrinks towards its mean level
EXEMPLARS: Final = 8  # budget: fingerprints kept per cell

# The Gaussian process

KERNEL_LENGTH_M: Final = 30.0  # tuned: the exponential kernel's length scale
NUGGET: Final = 0.1  # tuned: a point's own variance, as a share of the field's
FLOOR_CORRELATIONS: Final = (0.0, 0.4, 0.7)  # budget: the values that each site chooses among
KRIGING_TRIALS: Final = 200  # budget: points left out in turn for that choice
KRIGING_NEIGHBOURS: Final = 16  # budget: on the target's floor
KRIGING_OFF_FLOOR: Final = 10  # budget: on other floors

# The measurement model

NOISE_DB: Final = 5.5  # physical: the standard deviation of a level about its cell's mean
INAUDIBLE_NOISE_DB: Final = 11.0  # tuned: the added deviation of a level that the survey never heard there
STRAY_DETECTION: Final = 0.005  # physical: the probability of being heard from out of range
DETECTION_CEILING: Final = 0.95  # physical: collisions and channel hopping lose loud frames too
DETECTION_WIDTH_DB: Final = 4.0  # physical: the scale of the logistic curve between the two
REACH_DB: Final = 10.0  # tuned: a loud device or a long window reaches as if by this much more, or less
# physical: a monitor scores this much in a cell where it was not surveyed, as one that fits ordinarily well
# does. Less would draw devices to where the map knows least, and more would push them out.
UNSURVEYED_DEVIANCE: Final = 1.2
# physical: a device held against a monitor reads louder than any survey, so levels are capped this far above
LOUDER_DB: Final = 12.0

# The device's gain

GAIN_SPREAD_DB: Final = 10.0  # physical: the spread of transmit power and body loss between devices
GAIN_ERROR_DB: Final = 4.0  # tuned: an estimated gain much smaller than this is not taken off

# Monitors' gains, learned from a walk

MONITOR_GAIN_SPREAD_DB: Final = 6.0  # physical: the standard deviation of gain between receivers
PLACE_NOISE_DB: Final = 4.0  # physical: how far one place's mean levels are from the map's by chance
GAIN_READINGS: Final = 3  # promise: a monitor that heard the walk fewer times is given no gain
GAIN_ROUNDS: Final = 6  # budget: of expectation-maximisation

# Pooling the scorers

LEVELS_WEIGHT: Final = 1.1  # tuned
DETECTION_WEIGHT: Final = 0.55  # tuned
SIMILARITY_WEIGHT: Final = 1.8  # tuned
ORDER_WEIGHT: Final = 0.5  # tuned
REDUNDANCY: Final = 0.1  # tuned: the correlation between two monitors' errors, in Kish's design effect
MEAN_SHARE: Final = 0.5  # tuned: of the similarity, for the cell's mean fingerprint against its exemplars
DICE_FLOOR: Final = 0.02  # tuned: added to each Dice distance, so that one chance match cannot decide
RANK_SCALE: Final = 2.5  # tuned: a monitor's weight in the order falls by a factor of e over so many ranks

# The search for likely cells

TILE_CELLS: Final = 64  # budget
TILES_SCORED: Final = 5  # budget: per fingerprint, whatever the size of the site
TILES_TRACKED: Final = 2  # budget: for a device that was placed a moment ago; one is the tile that it was in
SKETCH_CELLS: Final = 8  # budget: a tile is chosen by the mean levels of each so many of its cells
LOUD_MONITORS_DB: Final = 10.0  # budget: cells share tiles by their monitors within this of the loudest
POSTERIOR_CELLS: Final = 64  # budget: the likeliest cells that a posterior keeps

# Estimates

LEAST_LABELLED: Final = 0.05  # promise: with less of the posterior on labelled cells, there is no label
MEDIAN_SOFTENING_M: Final = 0.5  # physical: a cell's size, which keeps the median off the cells' centres
CELL_SPREAD: Final = 0.2  # tuned: a device's deviation from its cell's position, in spacings
COVERAGE: Final = 0.9  # promise: the share of errors within the radius
NEAR_M: Final = 5.0  # promise: on a map without zones, confidence is the probability of being this close
ERROR_SHAPE: Final = 1.48  # tuned: the Weibull shape of position errors, for that confidence
SPREAD_RADIUS: Final = 1.63  # tuned: that distribution's radius, over the posterior's spread
SPACING_RADIUS: Final = 1.3  # tuned: the radius, in spacings, of the error that a coarse survey adds
OUTSIDE_CONFIDENCE: Final = 0.25  # promise: the most confidence that a device outside the survey has

# Calibration

INVERSE_TEMPERATURE: Final = 1.1  # tuned: the exponent on the zones' probabilities, before calibration
RADIUS_PER_SPREAD: Final = 1.7  # tuned: the radius over the posterior's spread, before calibration
CALIBRATION_PRIOR_GROUPS: Final = 100  # tuned: those two count for as much as so many held-out visits
TEMPERATURE_BOUNDS: Final = (0.3, 3.0)  # budget: the range of exponents that is searched
LABEL_NOISE: Final = 0.005  # physical: the share of a survey's labels that are wrong
HELD_OUT_ROWS: Final = 1500  # budget: rows that are placed in a cross-validation
CALIBRATION_POOL_ROWS: Final = 3000  # budget: calibration draws them from as few folds as hold so many

# Novelty

FAINT_ROWS_PERCENTILE: Final = 10  # physical: the survey's faint rows, by their loudest level
FAINTEST_INSIDE_DB: Final = 16.0  # physical: devices differ by this much; a fainter one is beyond the walls
MISFIT_INSIDE_DB: Final = 15.0  # physical: well above the residuals that monitors with gains 8 dB off give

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
POSITION_WEIGHT: Final = 1.0  # tuned: takes its place on a map with positions, where the estimator is sharper
HALF_TRUST_ROWS: Final = 20.0  # tuned: with so many rows a zone, the weights are halfway
PAUSE_WEIGHT: Final = 2.0  # tuned: both weights are multiplied by this after a pause of two windows
EVIDENCE_PER_S: Final = 5.0  # tuned: the most log-odds that a second gives, so one alone moves nothing
DEVICE_GAIN_MEMORY: Final = 300  # tuned: fingerprints
DEVICE_GAIN_PRIOR_FINGERPRINTS: Final = 3  # tuned: a gain starts from 0 dB, with the weight of this many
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
ENTER_ABOVE_BRIEF: Final = 0.86  # tuned: the same after a brief survey or none, whose odds are overstated
LEAVE_BELOW: Final = 0.05  # tuned: a zone that stays less probable than this for LEAVE_AFTER_S is left
LEAVE_AFTER_S: Final = 20.0  # tuned

# Learning from use

STRETCH_S: Final = 30.0  # physical: long enough to average the fading out, and shorter than most stays
MOVED_DB: Final = 7.0  # physical: a change between stretches, at two monitors, of twice the fading
AROUND_MOVE_S: Final = (120, 900)  # budget: kept from before a move and after it; the rest only repeats
LEAST_CATCH_RATE: Final = 0.6  # physical: below this at every monitor, most rows lack the loudest
FEWEST_SAMPLE_ROWS: Final = 200  # budget: a few minutes; fewer are not worth a fit
SAMPLE_ROWS: Final = 12_000  # budget: about a second's work on one desktop core
SAMPLE_LEVELS: Final = 1_000_000  # budget: rows times monitors
MAX_USE_STATES: Final = 120  # budget: each adds to the cost of a tick
USE_OVER_SURVEY: Final = 2.0  # tuned: a sample adds states once it has this many times the rows of the survey
LEARNING_ROUNDS: Final = 3  # tuned: of labelling the sample and clustering it
ALIKE_DB: Final = 6.0  # tuned: the scale within which two states sound alike
LEAST_SUPPORT: Final = 0.5  # tuned: the share of the rows like a new state that must be of its own zone
SURVEYED_ROW_VOTES: Final = 5.0  # tuned: in that share, against 1 for a row of the sample
VISIT_ROWS: Final = 15  # tuned: so many rows in a zone count as having been there
UNHEARD_S: Final = 120.0  # budget: for so long, a device that only new monitors hear keeps its label
UNKNOWN_SPREAD_DB: Final = 20.0  # tuned: of a new monitor's levels, until it has heard from some zone
# tuned: how far a new monitor's mean levels differ between states that sound unlike, zones, and any states
NEW_SPREADS_DB: Final = (12.0, 8.0, 5.0)
NEW_LENGTH_DB: Final = 12.0  # tuned: the scale of the first, in the known monitors' levels
NEW_PRIOR_ROWS: Final = 5.0  # tuned: what is predicted for a state counts for so many of its own rows
POSITION_MEAN_S: Final = 4  # tuned: a row's position is the mean over so long before it and after it
USE_SQUARE_M: Final = 3.0  # physical: such a position's error; a square of this side counts as one place
MONITOR_PLACES: Final = 100  # budget: cells that are tried as a new monitor's place
SHADOWING_LENGTH_M: Final = 5.0  # physical: a room; over it, what path loss leaves unexplained stays alike
SHADOWING_NUGGET: Final = 1.0  # tuned: a square's own variance, as a share of that shadowing's
NEW_CELL_WEIGHT: Final = 1.0  # tuned: of a new monitor's log likelihood, beside the estimator's scores
STAY_NOISE_DB: Final = 3.0  # tuned: how far a stay's mean level is from its state's by chance
STAY_ROWS: Final = 8  # tuned: a stay of so many rows has half a vote on a gain
GAIN_DETECTION: Final = 0.3  # tuned: a level tells of a gain only where the survey heard more than this
ROUGH_ROWS: Final = 60  # tuned: with so few rows a zone, a half takes its place, and all levels weigh alike
SAME_ZONE_CORRELATION: Final = 0.15  # tuned: between the errors of two stays in one zone
USE_GAIN_ROUNDS: Final = 4  # tuned: of placing the sample and fitting its gains
GAIN_PERIOD_ROWS: Final = 1500  # tuned: each run of so many rows has its own gains
GAIN_VOTES: Final = 2.5  # tuned: the fewest stays from which a period overrules the gain before it
CLEAR_GAIN_DB: Final = 3.5  # tuned: a smaller gain is taken for 0
GAIN_STANDARD_ERRORS: Final = 2.2  # tuned: and so is one within so many standard errors
LEARN_EVERY_S: Final = 300.0  # budget: how often new readings are sampled
REFIT_GROWTH: Final = 0.15  # budget: a fit is made again once this share of the sample is new
REFIT_AFTER_S: Final = 1800.0  # budget: or after this long, if any of it is

# The cell filter

STEP_M: Final = 1.5  # physical: a second's brisk walk
DOORWAY_WEIGHT: Final = 0.3  # tuned: of a step through a doorway, against 1 for staying in the cell
PAST_POWER: Final = 0.7  # tuned: the exponent on the prediction, as successive errors are correlated
JUMP: Final = 0.002  # tuned: the chance of a move that the layout does not explain; less is not propagated
TRACKED_RADIUS: Final = 0.9  # tuned: scales a followed device's radius; a step is added for its lag
CELL_GAIN_MEMORY: Final = 30  # tuned: fingerprints
KNOWN_GAIN_SPREAD_DB: Final = 3.0  # physical: pockets and bodies go on changing a device's gain

# Leaving, pauses and outages

NOVELTY_MEMORY_S: Final = (8.0, 60.0)  # tuned: of the recent novelty, and of a device's usual one
ORDINARY_NOVELTY: Final = 0.6  # tuned: below this a device is plainly inside; above 1 it is outside
PLAIN_NOVELTY: Final = 0.3  # tuned: one fingerprint below this brings a device inside at once
FADED_NOVELTY: Final = 0.8  # tuned: a fading device that falls silent above this has gone outside
HIGHEST_NOVELTY: Final = 2.0  # tuned: so that one absurd fingerprint is soon forgotten
NOVELTY_STEP_S: Final = 4.0  # tuned: the most time that one fingerprint counts for in those means
STEADY_S: Final = WINDOW_S  # physical: a device that sends for longer than this is not sending a burst
FADING_NOVELTY: Final = 0.3  # tuned: a device this far above its usual novelty is fading
STALE_AFTER_S: Final = 60.0  # physical: an idle phone sends a burst every 30 s, and one may be missed
AWAY_AFTER_S: Final = 180.0  # physical: several such bursts
LONGEST_PAUSE_S: Final = 1200.0  # physical: sleeping phones pause for up to a quarter of an hour
AWAY_AFTER_PAUSES: Final = 2.2  # physical: one burst may be missed, and the next be late
RHYTHM_KEPT_S: Final = 7 * 86_400.0  # physical: habits are weekly
REJOIN_S: Final = 30.0  # physical: after a router restarts, the next monitor is back within this time
ENOUGH_COVERAGE: Final = 0.8  # tuned: the share of a zone's signal amplitude at monitors that are back
LOUDER_THAN_SURVEYED_DB: Final = 8.0  # physical: twice the fading; louder still, a device is elsewhere
