"""How long failures in a row, of a PIN or of the face after a card, shut a person out."""

import math

FREE_TRIES = 5
FIRST_WAIT_S, LONGEST_WAIT_S = 300, 24 * 3600


def minutes_to_wait(failures: int, since_last_s: float) -> int:
    """The wait doubles with each further failure, up to a day."""
    if failures < FREE_TRIES:
        return 0
    wait_s = min(FIRST_WAIT_S * 2.0 ** min(failures - FREE_TRIES, 20), LONGEST_WAIT_S)
    return max(0, math.ceil((wait_s - since_last_s) / 60))
