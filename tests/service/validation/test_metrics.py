import numpy as np

from app.service.validation.metrics import Ranking


def test_log_odds_that_differ_only_by_rounding_tie():
    log_odds, events = np.array([0.3, 0.1 + 0.2, 5.0]), np.array([0.0, 1, 0])
    ranking = Ranking.of_fitted(log_odds, events, np.array([1.0, 1, 0]))
    assert ranking.auc_and_ks() == (0.5, 0)
