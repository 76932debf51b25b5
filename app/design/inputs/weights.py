"""What a column of weights means: frequencies, or sampling weights."""

import numpy as np
from numpy.typing import NDArray

from app.design.feature import Floats
from app.design.inputs.outcome import Counts
from app.errors import InvalidError
from app.wording import quoted

# Fewer rows than this can show any pattern by chance.
_FEWEST_ROWS = 10
# Undersampling that matters leaves one outcome's weights at least this many times the other's.
_UNEQUAL_RATIO = 1.5
# The gap must also be this many standard errors, as a few events can have light weights by chance.
_BEYOND_CHANCE = 3
# Real counts of identical loans come in pairs, one row for each outcome, and the more so the larger
# they are. From each median weight on, at least this share of the rows should have such a twin.
_PAIRED_SHARE_BY_WEIGHT = {10: 0.02, 100: 0.9}
# Weights that average this much claim several times the evidence that the rows hold.
_HEAVY_MEAN = 4


def scale_sampling_weights(counts: Counts, trials: Floats) -> tuple[Counts, float]:
    """Make the weights average 1 over the rarer outcome, and return the factor too.

    Sampling weights have no scale of their own, but Firth's penalty depends on one. The rarer
    outcome holds the information, so on this scale the penalty is as strong as in a fit to the
    whole population. `trials` is zero in the rows that are left out of the fit.
    """
    assert counts.weights is not None
    used = trials > 0
    events = counts.events[used]
    outcomes = [outcome for outcome in (events, trials[used] - events) if outcome.any()]
    rarer = min(outcomes, key=np.sum)
    scale = float((rarer / counts.weights[used]).sum() / rarer.sum())
    return Counts(counts.events * scale, counts.trials * scale, counts.weights * scale), scale


def refuse_ambiguous_weights(column: str, counts: Counts, x: Floats) -> None:
    """Refuse weights that plainly do not count identical rows, as their limits would be too narrow.

    `x` has a column for each row, and the columns are equal where the rows' features are.
    """
    assert counts.weights is not None
    used = counts.trials > 0
    weights, has_event = counts.weights[used], counts.events[used] > 0
    if len(weights) < _FEWEST_ROWS or weights.min() == weights.max():
        return
    if np.array_equal(counts.trials[used], weights**2):
        finding = "equal the trials, so each group would count twice over"
    elif has_event.all() or not has_event.any():
        return
    elif _follow_outcome(weights[has_event], weights[~has_event]):
        finding = "depend on the outcome, as when only some of the good loans are sampled"
    elif _are_amounts(weights, has_event, x[:, used]):
        finding = "look like amounts, not like counts of identical rows"
    elif weights.mean() >= _HEAVY_MEAN and _are_no_counts(weights):
        finding = "look like the weights of a sample, not like counts of identical rows"
    else:
        return
    raise InvalidError(
        "ambiguous_weights",
        f"The weights in {quoted(column)} {finding}. Taken as frequencies, they would make "
        'limits far too narrow. Set `weights_are` to "sampling" if they say how much each row '
        'matters, or to "frequencies" if each row really occurred that many times. Or leave '
        "`weights` out.",
        columns=[column],
    )


def _follow_outcome(of_events: Floats, of_others: Floats) -> bool:
    """Whether one outcome has the heavier weights, and those cannot be counts."""
    light, heavy = sorted((of_events, of_others), key=np.mean)
    if len(heavy) < _FEWEST_ROWS or heavy.mean() < _UNEQUAL_RATIO * light.mean():
        return False
    std_error = np.concatenate([light, heavy]).std() * np.sqrt(1 / len(light) + 1 / len(heavy))
    is_beyond_chance = heavy.mean() - light.mean() >= _BEYOND_CHANCE * std_error
    return bool(is_beyond_chance) and _are_no_counts(heavy)


def _are_no_counts(weights: Floats) -> bool:
    """Whether most of the weight is in values that counting would not give.

    Counts are whole, and they scatter: a count that many rows share has a neighbour in others.
    """
    values, rows = np.unique(weights, return_counts=True)
    has_neighbour = np.isin(values - 1, values) | np.isin(values + 1, values)
    is_no_count = (values != np.floor(values)) | ((rows >= _FEWEST_ROWS) & ~has_neighbour)
    return bool((values * rows)[is_no_count].sum() > weights.sum() / 2)


def _are_amounts(weights: Floats, has_event: NDArray[np.bool_], x: Floats) -> bool:
    """Whether both outcomes have large weights, in rows that do not pair up as counts would."""
    median = min(np.median(weights[has_event]), np.median(weights[~has_event]))
    shares = [share for weight, share in _PAIRED_SHARE_BY_WEIGHT.items() if median >= weight]
    if not shares:
        return False
    # One number stands for each row. The cosines are unrelated irrational multipliers, so in
    # practice only equal rows get the same sum.
    fingerprints = np.add.reduce(x * np.cos(np.arange(len(x)))[:, None])
    codes = np.unique(fingerprints, return_inverse=True)[1]
    pairs = np.minimum(np.bincount(codes, has_event), np.bincount(codes, ~has_event)).sum()
    return bool(2 * pairs < max(shares) * len(weights))
