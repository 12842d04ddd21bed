"""The form in which another library's classifier is saved."""

from typing import Any

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from xgboost import XGBClassifier

from obligor.models.converters.boosting import boosting_as_sum, is_plain_boosting
from obligor.predictors.chain import Classifier
from obligor.predictors.margin import Margin, packed
from obligor.predictors.xgboost_trees import XGBoostTrees


def as_predictor(model: Any, width: int) -> Classifier:
    """Return a classifier of ``width`` columns in an exact form if it has one, or else as ONNX."""
    if isinstance(model, XGBClassifier):
        booster = model.get_booster()
        if (best := booster.attr("best_iteration")) is not None:
            booster = booster[: int(best) + 1]
        return XGBoostTrees(model_json=bytes(booster.save_raw("json")))
    if is_plain_boosting(model):
        return boosting_as_sum(model)
    if isinstance(model, LinearDiscriminantAnalysis):  # skl2onnx doubles its log-odds
        return Margin(weights=packed(model.coef_[0]), intercept=model.intercept_[0])
    from obligor.models.converters.onnx import as_onnx

    return as_onnx(model, width, classifies=True)
