"""The penalised log-likelihood and its derivatives, at one point and at many."""
