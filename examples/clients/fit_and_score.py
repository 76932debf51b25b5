"""Fit five repaid loans and score an applicant, with the generated Python client."""

import os

from firth_service_client import AuthenticatedClient
from firth_service_client.api.firth import fit, score
from firth_service_client.models import FitRequest, Outcome, Problem, ScoreRequest

client = AuthenticatedClient(os.environ["FIRTH_URL"], token=os.environ["FIRTH_KEY"])

loans = FitRequest(data={"repaid": [1, 1, 1, 1, 1]}, outcome=Outcome(column="repaid"), features=[])
fitted = fit.sync(client=client, body=loans)
if isinstance(fitted, Problem):
    raise SystemExit(f"{fitted.code}: {fitted.detail}")

scored = score.sync(client=client, body=ScoreRequest(model=fitted.model, data=[{"id": 1}]))
print(f"{scored.probabilities[0]:.6f}")
