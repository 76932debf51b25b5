"""A caller's check that the model is the one that was approved."""

from app.errors import ConflictError
from app.model.prepared import PreparedModel
from app.wording import quoted


def check_pinned(model: PreparedModel, model_id: str | None) -> None:
    if model_id is not None and model_id != model.id:
        raise ConflictError(
            "model_mismatch",
            f"The model's id is '{model.id}', but `model_id` asks for {quoted(model_id)}. Restore "
            "the model that was approved, or change `model_id` once this one is.",
        )
