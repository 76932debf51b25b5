"""How well a model does: the metrics, and their cross-validation."""
