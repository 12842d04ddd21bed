"""From a lender's loan tape to a default-probability model that holds on new loans."""

from importlib import import_module

# The public names, by module. Each is imported on first use, so that scoring never loads what
# training needs. ``make docs`` lists them in ``__init__.pyi`` for editors.
_EXPORTS = {
    "api.audit": "audit",
    "api.catalogue": "list_models",
    "api.demo": "demo",
    "api.export": "export",
    "api.monitoring": "monitor",
    "api.provision": "provision",
    "api.scoring": "load score",
    "api.serving": "serve",
    "api.simulation": "simulate",
    "api.study": "study",
    "api.training": "train",
    "api.validation": "validate",
    "base.errors": "InputError",
    "base.version": "__version__",
    "features.binning.woe": "WoeBinner",
    "features.images": "ImageEncoder",
    "features.ngrams": "NGrams",
    "features.preparing": "Preparer",
    "features.ranking": "CompositeRanking",
    "features.resampling": "Resampler",
    "models.additive.blend": "BlendClassifier",
    "models.additive.boosting": "LightGBMClassifier",
    "models.additive.logistic": "LogisticClassifier",
    "models.additive.scorecard.classifier": "ScorecardClassifier",
    "models.additive.scorecard.points_table": "points_table",
    "models.bayes_point": "BayesPointMachine",
    "models.discriminant": "LinearDiscriminant",
    "models.neural.features": "NetworkFeatures",
    "models.neural.networks": "DenseNetwork GridNetwork ImageNetwork LstmNetwork SequenceNetwork",
    "models.pipeline": "RiskPipeline",
    "models.svm": "SupportVectorMachine",
    "models.tree": "SmoothedTree",
    "scoring.export.onnx": "to_onnx",
    "scoring.model": "Model",
    "simulation.book": "simulate_book",
    "simulation.products": "simulate_product",
    "studies.experiment": "Experiment",
    "studies.paper": "Claim",
    "studies.study": "find_study",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'obligor' has no attribute {name!r}")
    return getattr(import_module(f"obligor.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
