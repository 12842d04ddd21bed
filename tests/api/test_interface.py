import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import obligor
from obligor.base.settings import TrainingSettings

CALLS = """\
import obligor
obligor.train("a.csv", target="y", bad=[2, 3], keep="age", effort="quick", horizon=12)
obligor.train("a.csv", test_from="2020-01-01", prepare={"scale": "standard"}, out="run")
obligor.train("a.csv", targt="y")
obligor.train("a.csv", effort="fastest")
obligor.train("a.csv", horizon="twelve")
obligor.trian("a.csv")
"""


def test_mypy_accepts_right_options_and_rejects_wrong_ones(tmp_path):
    (tmp_path / "calls.py").write_text(CALLS)
    # Only the modules that give train its type, since following every import takes a minute.
    names = [
        "__init__.pyi",
        "api/training.py",
        "base/settings/keywords.py",
        "base/settings/option.py",
    ]
    files = [Path(obligor.__file__).parent / name for name in names]
    mypy = [sys.executable, "-m", "mypy", "--follow-imports=skip", "--ignore-missing-imports"]
    done = subprocess.run([*mypy, "calls.py", *files], cwd=tmp_path, capture_output=True, text=True)
    assert re.findall(r"^calls.py:(\d+): error.*\[(.*)\]$", done.stdout, re.MULTILINE) == [
        ("4", "call-arg"),
        ("5", "arg-type"),
        ("6", "arg-type"),
        ("7", "attr-defined"),
    ]


def test_help_shows_every_setting():
    assert (
        inspect.signature(obligor.train).parameters.keys() >= TrainingSettings.model_fields.keys()
    )


def test_every_public_name_can_be_imported_and_each_command_has_an_example():
    public = {name: getattr(obligor, name) for name in obligor.__all__}
    commands = [each for each in public.values() if ".api." in getattr(each, "__module__", "")]
    assert obligor.train in commands
    assert [each.__name__ for each in commands if ">>>" not in each.__doc__] == []


RELEASED_PATHS = """
features.binning.woe:WoeBinner features.preparing:Preparer features.ranking:CompositeRanking
features.resampling:Resampler models.additive.blend:BlendClassifier models.pipeline:RiskPipeline
models.additive.scorecard.classifier:ScorecardClassifier models.svm:SupportVectorMachine
models.additive.scorecard.points_table:points_table models.neural.features:NetworkFeatures
models.neural.networks:SequenceNetwork models.discriminant:LinearDiscriminant
models.tree:SmoothedTree models.bayes_point:BayesPointMachine scoring.export.onnx:to_onnx
simulation.book:simulate_book simulation.products:simulate_product
"""


def test_the_long_import_paths_of_the_first_release_still_work():
    for path in RELEASED_PATHS.split():
        assert pkgutil.resolve_name(f"obligor.{path}") is getattr(obligor, path.split(":")[1])


def test_probabilities_follow_a_pandas_frames_own_order(blend_run, applications):
    model = blend_run[0].model
    shuffled = applications.to_pandas().sample(50, random_state=0)
    expected = model.predict(applications)["default_probability"].to_numpy()[shuffled.index]
    assert_allclose(model.predict_proba(shuffled), np.column_stack([1 - expected, expected]))


def test_a_model_in_a_notebook(blend_run):
    model = blend_run[0].model
    assert {"predict", "predict_proba", "columns", "outcome"} <= set(dir(model))
    assert not [name for name in dir(model) if name.startswith("model_") or name == "json"]
    view = model.model_copy(update={"name": "<b>"})._repr_html_()
    assert "&lt;b&gt;" in view and f"{model.test['auc']:.3f}" in view
