"""Every constant of the positioning model. docs/reference/model.md gives the equations that use them.

Each is marked as one of:

- physical: a property of radios, buildings or people, which could be measured without this model;
- tuned: chosen for the least error on real recordings, with one building left out at a time;
- budget: a bound on time or memory, beyond which the error hardly falls.
"""

from typing import Final

# The device's gain

GAIN_SPREAD_DB: Final = 10.0  # physical: the standard deviation of transmit power between devices
