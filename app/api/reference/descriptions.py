"""The description of each operation, in Markdown, by its operation id."""

from app.api.reference.requests import MODEL_NAME

_UPLOAD = (
    "\n\nTo send a CSV, Excel, Parquet or Arrow file, choose `multipart/form-data`: the file is "
    "the part `data`, and the other fields are the part `request`. The example works with the "
    "project's `examples/loans.csv`."
)
_MODEL = "\n\nThe example's `model` is the one that the example of `/v1/fit` returns."
_NAMED = (
    "\n\nThe model is the file `NAME.json` in the folder `FIRTH_MODELS_DIR`. To try the example, "
    f"first save the `model` that the example of `/v1/fit` returns there, as `{MODEL_NAME}.json`."
)

DESCRIPTIONS = {
    "describeColumns": (
        "Gives each column's type, missing cells and values, as a fit would read them. A column "
        "that cannot be used has a `problem`, which says why. Use it to check a new file, and to "
        "choose the outcome and the features." + _UPLOAD
    ),
    "fit": (
        "Fits Firth's logistic regression to loans or to grouped counts. The estimates are finite "
        "even where a level has no defaults, and `separation` says where that is so.\n\n"
        "`coefficients` and `fitted_probabilities` describe the plain Firth fit. `model` is the "
        "document that scores, and is calibrated by FLIC unless `calibration` says otherwise. Keep "
        'it, since the service does not. Add `"validation": {}` for cross-validated figures.'
        + _UPLOAD
    ),
    "fitSegments": (
        "Splits the table by the values of `segment_by`, and fits the same model to each part. A "
        "segment that cannot be fitted has a `problem` in place of its `result`, and spoils no "
        "other." + _UPLOAD
    ),
    "report": (
        "Takes a fit request, and gives one page of HTML for a reviewer, with the model document "
        "in it. The page opens offline and prints. It leads with cross-validated figures where "
        "they are quick to get, and `points` adds a scorecard. Only the start of the example's "
        "reply is shown." + _UPLOAD
    ),
    "score": (
        "Gives each applicant's probability of the model's event, in the order of the rows. It can "
        "add `points`, `reasons` and limits, and `keep` returns columns such as a loan id. For a "
        "table in place of JSON, accept CSV or Parquet." + _MODEL + _UPLOAD
    ),
    "scoreNamed": (
        "Like `/v1/score`, without sending the model. Give `model_id` to refuse any other model "
        "than the one that was approved." + _NAMED + _UPLOAD
    ),
    "evaluate": (
        "Measures how well a model ranks and predicts loans whose outcomes are known: AUC, Gini, "
        "KS, the calibration slope, and observed against expected events by grade. Send loans that "
        "the fit has not seen; the example reuses its own only to be short." + _MODEL + _UPLOAD
    ),
    "evaluateNamed": "Like `/v1/evaluate`, without sending the model." + _NAMED + _UPLOAD,
    "stability": (
        "Compares new applicants with the loans that the model was fitted to, by the population "
        "stability index of the score and of each feature. It needs no outcomes." + _MODEL + _UPLOAD
    ),
    "stabilityNamed": "Like `/v1/stability`, without sending the model." + _NAMED + _UPLOAD,
    "exportScorecard": (
        "Gives the points of each level and bin, as JSON or CSV. An applicant's score is "
        "`base_points` plus the points of one attribute of each feature. The model must have been "
        "fitted with `outcome.event_is`, since more points always mean a safer applicant." + _MODEL
    ),
    "exportSql": (
        "Writes a query that scores a table inside a database, and gives the probabilities that "
        "`/v1/score` would." + _MODEL
    ),
    "listModels": (
        "Lists the model documents in the folder `FIRTH_MODELS_DIR`. A file that is added or "
        "changed there is used from the next request on."
    ),
    "checkHealth": "Answers as long as the process runs. Use it for a liveness probe.",
    "checkReady": "Answers 503 while the service cannot do its work. Use it for a readiness probe.",
    "getMetrics": (
        "Counts and times of requests, in the Prometheus text format. Only the start of the "
        "example's reply is shown."
    ),
}
