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
SILENCE_NUGGET: Final = 0.55  # tuned: `densify` averages silences in, and adds this times their share
FLOOR_CORRELATIONS: Final = (0.0, 0.4, 0.7)  # budget: the values that each site chooses among
KRIGING_TRIALS: Final = 200  # budget: points left out in turn for that choice
KRIGING_NEIGHBOURS: Final = 16  # budget: on the target's floor
KRIGING_OFF_FLOOR: Final = 10  # budget: on other floors

# The measurement model

NOISE_DB: Final = 4.7  # physical: the standard deviation of a weak level about its cell's mean
NOISE_SLOPE: Final = 0.055  # physical: its growth per dB of level, as deeper fades are still heard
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
SKETCH_CELLS: Final = 8  # budget: a tile is chosen by the mean levels of each so many of its cells
LOUD_MONITORS_DB: Final = 10.0  # budget: cells share tiles by their monitors within this of the loudest
POSTERIOR_CELLS: Final = 64  # budget: the likeliest cells that a posterior keeps

# Estimates

LEAST_LABELLED: Final = 0.05  # promise: with less of the posterior on labelled cells, there is no label
MEDIAN_ROUNDS: Final = 3  # budget: of Weiszfeld's algorithm for the geometric median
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
