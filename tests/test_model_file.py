from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mixfit as mf

# Written out, so that a change to the format cannot pass unnoticed.
VERSION_1 = """{
 "format": "mixfit",
 "version": 1,
 "family": {"name": "gaussian", "covariance": "diag", "columns": ["a", "b"]},
 "parameters": {"weights": [0.25, 0.75], "names": ["low", "high"], \
"means": [[0.0, 1.0], [2.0, 3.0]], "covariances": [[1.0, 4.0], [9.0, 16.0]]}
}
"""
MODEL = mf.Mixture(
    mf.Gaussian("diag", columns=["a", "b"]),
    [0.25, 0.75],
    names=["low", "high"],
    means=[[0, 1], [2, 3]],
    sds=[[1, 2], [3, 4]],
)


def test_version_1(tmp_path):
    MODEL.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").read_text() == VERSION_1
    assert mf.load(tmp_path / "model.json") == MODEL


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERSION_1[:60], "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "not a mixfit model"),
        (VERSION_1.replace('"version": 1', '"version": 2'), "format version 2"),
        (VERSION_1.replace("gaussian", "os.system"), "'os.system' is not one of"),
        (VERSION_1.replace("16.0", "-16.0"), "not positive definite"),
        (VERSION_1.replace("0.25", "NaN"), "weights must be finite"),
        (VERSION_1.replace('"weights": [0.25, 0.75], ', ""), "lacks 'weights'"),
        (VERSION_1.replace('"columns"', '"colour"'), "is damaged: .*colour"),
    ],
    ids=range(9),
)
def test_damaged_files(text, message, tmp_path):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(mf.DataError, match=message):
        mf.load(tmp_path / "model.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    path = tmp_path / "model.json"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        MODEL.save(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("name", sorted(path.stem for path in SAVED.glob("*.json")))
def test_a_model_saved_by_version_0_2_gives_its_log_densities(name):
    """Each column named for a model in rows.csv is what that version gave."""
    wanted = pd.read_csv(SAVED / "rows.csv")[name]
    assert_allclose(mf.load(SAVED / f"{name}.json").logpdf(SAVED / "rows.csv"), wanted, rtol=1e-10)
