import contextlib
import hashlib
import io
import json
import random
import zipfile
from pathlib import Path

import polars as pl
import pytest

import obligor
from obligor import InputError
from obligor.base.settings import TrainingSettings
from obligor.base.settings.file import resolve
from obligor.scoring import model_file

RELEASED = Path(__file__).parent / "released"


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(members, path, *, rehash=False):
    if rehash:
        manifest = json.loads(members["manifest.json"])
        manifest["sha256"] = {n: hashlib.sha256(members[n]).hexdigest() for n in manifest["sha256"]}
        members = members | {"manifest.json": json.dumps(manifest)}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def saved(blend_run):
    return blend_run[1] / "model.obligor"


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/*.obligor")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_model_saved_by_a_release_gives_the_scores_it_gave_then(path):
    own = path.with_name(f"simulated-{path.stem}.csv")
    loans = own if own.exists() else path.with_name("simulated-loans.csv")
    tables = {
        table.stem.removeprefix(f"{path.stem}-"): table
        for table in path.parent.glob(f"{path.stem}-*.csv")
    }
    scores = obligor.load(path).predict(loans, reasons=True, related=tables)
    expected = pl.read_csv(path.parent / "expected.csv").filter(model=path.stem)
    assert scores["default_probability"].to_list() == pytest.approx(
        expected["default_probability"].to_list(), abs=1e-6
    )
    assert (
        scores.select("points", "grade", "decision").rows()
        == expected.select("points", "grade", "decision").rows()
    )
    if "expected_loss" in expected and expected["expected_loss"].count():
        losses = scores["expected_loss"].to_list()
        assert losses == pytest.approx(expected["expected_loss"].to_list(), rel=1e-4, abs=0.02)


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/obligor.toml")), ids=lambda path: path.parent.name
)
def test_a_settings_file_saved_by_a_release_still_opens(path):
    assert resolve(TrainingSettings, {}, path).bins


def test_the_file_is_strict_json_and_text_with_no_pickle(saved):
    members = members_of(saved)
    for name in ("manifest.json", "model.json"):
        assert json.loads(members.pop(name), parse_constant=pytest.fail)
    assert all(content.startswith(b"tree\n") for content in members.values())


def test_the_file_holds_its_trees_once():
    model = model_file.load_model(RELEASED / "1" / "blend.obligor")
    names = members_of(io.BytesIO(model_file.model_bytes(model)))
    assert [name for name in names if name.startswith("members/")] == ["members/0"]


def test_a_changed_byte_anywhere_is_an_error(saved, tmp_path):
    content, path = saved.read_bytes(), tmp_path / "changed.obligor"
    # Headers and directory are at the ends; the middle is compressed data.
    middle = random.Random(0).sample(range(len(content)), 100)
    for position in (*range(120), *middle, *range(len(content) - 280, len(content))):
        changed = bytearray(content)
        changed[position] ^= 0x40
        path.write_bytes(changed)
        with pytest.raises(InputError, match="changed"):
            obligor.load(path)


def test_windows_line_ends_in_a_booster_are_caught_before_lightgbm_sees_them(tmp_path):
    members = members_of(RELEASED / "1" / "lightgbm.obligor")
    members["members/0"] = members["members/0"].replace(b"\n", b"\r\n")
    with pytest.raises(InputError, match="members/0 does not match its hash"):
        obligor.load(repack(members, tmp_path / "model.obligor"))


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path):
    members = members_of(saved) | {"manifest.json": json.dumps({"format_version": 99})}
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        obligor.load(repack(members, tmp_path / "model.obligor"))


def test_a_zip_that_unpacks_past_the_limit_is_refused(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_BYTES", 2**21)
    with pytest.raises(InputError, match="limits of 2 MB"):
        obligor.load(
            repack(members_of(saved) | {"zeros": bytes(2**22)}, tmp_path / "model.obligor")
        )


@pytest.mark.parametrize("content", [b"", b"PK", b"id,amount\n1,2\n"])
def test_another_kind_of_file_is_not_a_model(tmp_path, content):
    (tmp_path / "model.obligor").write_bytes(content)
    with pytest.raises(InputError, match="not an obligor model"):
        obligor.load(tmp_path / "model.obligor")


@pytest.mark.parametrize("kind", ["scorecard", "blend", "svm-rbf"])
def test_a_description_edited_at_random_is_refused_clearly_or_still_scores(kind, tmp_path):
    members, draw = members_of(RELEASED / "1" / f"{kind}.obligor"), random.Random(0)
    loans = pl.read_csv(RELEASED / "1" / "simulated-loans.csv", infer_schema=False).head(3)
    for _ in range(150):
        parent = root = json.loads(members["model.json"])
        while True:
            key = draw.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (isinstance(parent[key], dict | list) and parent[key] and draw.random() < 0.85):
                break
            parent = parent[key]
        parent[key] = draw.choice([None, -1, 0, 7, "x", [], {}, True])
        path = repack(
            members | {"model.json": json.dumps(root).encode()}, tmp_path / "m.obligor", rehash=True
        )
        with contextlib.suppress(InputError):
            assert obligor.load(path).predict(loans, reasons=True).height == 3
