"""What a user should know about a fit, and what to do about it. Healthy data gets no warning.

The report and the form show these messages too. So a message names a request field only in
backticks, names no field of the response, and leaves row numbers to `rows`.
"""

from app.schemas.base import Notice
from app.service.fitting.analysis import Analysis
from app.service.fitting.warnings import estimates, outliers, sample

_CHECKS = (
    estimates.separation,
    estimates.estimate_against_data,
    estimates.multiple_maxima,
    estimates.disconnected_interval,
    estimates.inference_not_converged,
    outliers.high_leverage,
    sample.few_events,
    sample.probabilities_biased,
    sample.overdispersion,
    sample.few_clusters,
    sample.weights_not_counts,
    sample.constant_feature,
)


def find_warnings(analysis: Analysis) -> list[Notice]:
    found = [warning for check in _CHECKS if (warning := check(analysis))]
    return found + analysis.training.warnings
