"""The steps of a fit that a response, a report and a cross-validation share."""
