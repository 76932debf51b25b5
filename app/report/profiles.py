"""The profile likelihoods of the coefficients that diverge one way."""

from typing import NamedTuple

import numpy as np

from app import firth
from app.design.feature import Floats

# They all make the same point, and each costs some fits.
MAX_PROFILES = 3


class Profile(NamedTuple):
    """Each curve is measured from its own highest point among `values`."""

    position: int
    values: Floats
    penalized: Floats
    ordinary: Floats


def find_profiles(fit: firth.Fit, separation: firth.Separation) -> list[Profile]:
    one_way = [index for index, way in sorted(separation.diverging.items()) if way != "either"]
    profiles = []
    for position in one_way[:MAX_PROFILES]:
        curves = firth.profile_curves(fit, position)
        # The true curve never falls on the way to its bound, so a dip is a fit that stopped early.
        onward = slice(None, None, 1 if separation.diverging[position] == "+inf" else -1)
        ordinary = np.fmax.accumulate(curves.ordinary[onward])[onward]
        known = np.isfinite(curves.penalized + ordinary)
        known[1:] &= np.diff(curves.values) > 0
        if np.count_nonzero(known) > 2:
            drops = (curve[known] - curve[known].max() for curve in (curves.penalized, ordinary))
            profiles.append(Profile(position, curves.values[known], *drops))
    return profiles
