"""The limits of a score are close to the profile's, although the model holds no training rows."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, log_expit, logit
from scipy.stats import chi2, t

from app.model.score_limits import profile_shapes
from tests.calls import fit, loans, score, take

GROUPS = {"events": "e", "trials": "n"}
PLAIN = {"method": "none"}


def exact_limits(events, trials, cut_off=chi2.ppf(0.95, 1)):  # noqa: B008
    """Of the log-odds of one proportion, whose penalty adds a half to each outcome."""

    def objective(log_odds):
        return (events + 0.5) * log_expit(log_odds) + (trials - events + 0.5) * log_expit(-log_odds)

    best = logit((events + 0.5) / (trials + 1))

    def excess(log_odds):
        return 2 * (objective(best) - objective(log_odds)) - cut_off

    return best, brentq(excess, best - 200, best), brentq(excess, best, best + 200)


def distances(scores):
    log_odds = np.array(scores["log_odds"])
    return log_odds - logit(scores["ci_lower"]), logit(scores["ci_upper"]) - log_odds


def test_no_defaults_in_30_loans_have_an_upper_limit_of_10_percent():
    data = {"g": ["thin"] * 30 + ["rest"] * 500, "y": [0] * 30 + [1] * 40 + [0] * 460}
    model = fit(data, ["g"], calibration=PLAIN)["model"]
    scores = score(model, {"g": ["thin"]}, confidence_level=0.95)
    assert scores["ci_upper"] == [pytest.approx(0.104, abs=0.002)]
    assert scores["ci_lower"] == [pytest.approx(0.0001, abs=0.00005)]


@pytest.mark.parametrize("level", [0.8, 0.95, 0.99])
@pytest.mark.parametrize(("events", "trials"), [(0, 30), (1, 60), (3, 200), (50, 50), (150, 300)])
@pytest.mark.parametrize("features", [[], ["g"]])
def test_a_proportion_has_the_limits_of_its_profile(features, events, trials, level):
    data = {"g": ["a", "b"], "e": [events, 25], "n": [trials, 400]}
    data = data if features else take(data, [0])
    model = fit(data, features, outcome=GROUPS, calibration=PLAIN)["model"]
    best, lower, upper = exact_limits(events, trials, chi2.ppf(level, 1))
    found = distances(score(model, {"g": ["a"]}, confidence_level=level))
    assert np.ravel(found) == pytest.approx([best - lower, upper - best], rel=0.015)


@pytest.mark.parametrize("seed", range(5))
def test_among_other_features_they_are_near_the_profile_limits_of_the_same_sum(seed):
    data = loans(seed=seed)
    repaid = np.flatnonzero(np.array(data["y"]) == 0)[:25]
    data["grade"] = ["thin" if row in repaid else cell for row, cell in enumerate(data["grade"])]
    applicant = {"age": 45, "income": 36000, "grade": "thin"}
    row = {"(Intercept)": 1, "age": 45, "income": 36000, "grade[thin]": 1}
    contrasts = [{"name": "applicant", "coefficients": row}]
    result = fit(data, list(applicant), contrasts=contrasts, calibration=PLAIN)
    profile = result["contrasts"][0]
    expected = profile["estimate"] - profile["ci_lower"], profile["ci_upper"] - profile["estimate"]
    found = distances(score(result["model"], [applicant], confidence_level=0.95))
    assert np.ravel(found) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("calibration", [{"method": "flic"}, {"method": "flac"}])
def test_a_calibrated_model_has_nearly_the_same_upper_limit(calibration):
    data = {"g": ["a", "b"], "e": [0, 40], "n": [30, 500]}
    model = fit(data, ["g"], outcome=GROUPS, calibration=calibration)["model"]
    scores = score(model, {"g": ["a"]}, confidence_level=0.95)
    assert scores["ci_upper"] == [pytest.approx(expit(exact_limits(0, 30)[2]), rel=0.05)]


def test_a_level_that_features_share_counts_once():
    data = loans()
    holes = np.flatnonzero(np.array(data["y"]) == 0)[:30]
    for name in ("age", "income", "exposure"):
        data[name] = [None if row in holes else cell for row, cell in enumerate(data[name])]
    features = ["age", "income", "exposure"]
    encoding = {name: {"missing": "level"} for name in features}
    model = fit(data, features, encoding=encoding, calibration=PLAIN)["model"]
    best, lower, upper = exact_limits(0, 30)
    found = distances(score(model, [dict.fromkeys(features)], confidence_level=0.95))
    assert np.ravel(found) == pytest.approx([best - lower, upper - best], rel=0.015)


def test_clusters_raise_the_cut_off_and_keep_the_shape():
    events = [0, 0, 9, 0, 1, 0, 7, 0]
    data = {"year": list(range(8)), "e": events, "n": [200] * 8}
    result = fit(data, [], outcome=GROUPS, cluster="year", calibration=PLAIN)
    independent = fit(data, [], outcome=GROUPS, calibration=PLAIN)
    effect = result["model"]["covariance"][0][0] / independent["covariance"][0][0]
    assert effect > 3
    best, lower, upper = exact_limits(17, 1600, effect * t.ppf(0.975, 7) ** 2)
    found = distances(score(result["model"], {"year": [9]}, confidence_level=0.95))
    assert np.ravel(found) == pytest.approx([best - lower, upper - best], rel=0.015)


@pytest.mark.parametrize("seed", range(20))
def test_limits_enclose_the_score_and_widen_with_the_level_on_any_small_table(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(14, 40)
    data = {name: random.choice(list("abc"), rows, p=[0.7, 0.2, 0.1]) for name in "uv"}
    data |= {"x": random.lognormal(0, 2, rows), "y": random.random(rows) < expit(-2)}
    model = fit(data, ["u", "v", "x"], inference="wald")["model"]
    applicants = {**data, "x": data["x"] * random.choice([0, 1, 1e6, 1e300], rows)}
    narrow, wide = (score(model, applicants, confidence_level=level) for level in (0.5, 0.999))
    ordered = [wide["ci_lower"], narrow["ci_lower"], narrow["probabilities"]]
    ordered += [narrow["ci_upper"], wide["ci_upper"]]
    assert (np.diff(ordered, axis=0) >= 0).all()


def test_thin_levels_that_overlap_do_not_shorten_the_upper_limit():
    thin = [True] * 30 + [False] * 500
    data = {"y": [0] * 30 + [1, 0, 0, 0, 0] * 100}
    for name, extra in zip("abcd", range(31, 35), strict=True):
        data[name] = ["thin" if thin[row] or row == extra else "rest" for row in range(530)]
    row = {"(Intercept)": 1} | {f"{name}[thin]": 1 for name in "abcd"}
    contrasts = [{"name": "applicant", "coefficients": row}]
    result = fit(data, list("abcd"), contrasts=contrasts, calibration=PLAIN)
    profile = result["contrasts"][0]
    scores = score(result["model"], [dict.fromkeys("abcd", "thin")], confidence_level=0.95)
    expected = profile["ci_upper"] - profile["estimate"]
    assert distances(scores)[1] == pytest.approx([expected], rel=0.15)


def test_a_level_whose_probabilities_are_all_exactly_zero_has_no_shape():
    ones, levels = np.ones(4), [(np.array([0, 0, 1, 1]), 2)]
    excess_variances, skews = profile_shapes(ones, np.array([0, 0, 0.5, 0.5]), ones / 2, levels)
    assert excess_variances == pytest.approx([2 / 3, 0, 2 / 3])
    assert skews == [0, 0, 0]
