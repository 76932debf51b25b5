"""firth-service: Firth's bias-reduced logistic regression over HTTP."""

__version__ = "0.2.0"
