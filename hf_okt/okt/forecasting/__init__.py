"""`--model_type forecaster`: the classroom's forecaster as a model folder. Nothing here imports torch."""

MODEL_TYPE = "forecaster"
