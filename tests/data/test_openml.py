"""scikit-learn's downloader, fed from its own cache folder."""

import gzip
import hashlib
import json
from pathlib import Path

import pandas as pd
import pytest

import leakbench
from leakbench.data.sources import OpenML

ROWS = [(117_000 + i % 20, i % 15, i % 2, i % 3) for i in range(60)]
KINDS = {
    "RESOURCE": sorted({str(row[0]) for row in ROWS}),
    "user_id": None,
    "target": ["0", "1"],
    "other": ["0", "1", "2"],
}


@pytest.fixture
def publish(monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", "home")

    def store(path, content):
        file = Path("home/openml/openml.org", f"{path}.gz")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(content.encode()))

    def publish(*targets):
        lines = ["@relation made_up"]
        lines += [
            f"@attribute {n} {'{' + ','.join(v) + '}' if v else 'numeric'}"
            for n, v in KINDS.items()
        ]
        arff = "\n".join([*lines, "@data", *(",".join(map(str, row)) for row in ROWS), ""])
        about = {
            "id": "4135",
            "name": "made_up",
            "version": "1",
            "status": "active",
            "description": "",
        }
        about |= {"format": "ARFF", "url": "https://openml.org/data/1", "file_id": "1"}
        about["md5_checksum"] = hashlib.md5(arff.encode()).hexdigest()
        features = [
            {"index": str(i), "name": name, "data_type": "nominal" if values else "numeric"}
            | {"is_target": str(name in targets).lower(), "is_ignore": "false"}
            | {"is_row_identifier": "false", "number_of_missing_values": "0"}
            for i, (name, values) in enumerate(KINDS.items())
        ]
        store("data/1", arff)
        store("api/v1/json/data/4135", json.dumps({"data_set_description": about}))
        store(
            "api/v1/json/data/features/4135", json.dumps({"data_features": {"feature": features}})
        )
        store("api/v1/json/data/qualities/4135", json.dumps({"data_qualities": {"quality": []}}))

    return publish


def test_a_table_is_read_as_declared_and_other_targets_are_no_features(publish):
    publish("target", "other")
    with pytest.raises(leakbench.UsageError, match="2 targets"):
        OpenML(id=4135).dataset()
    data = OpenML(id=4135, target="target").dataset()
    assert (list(data.categorical), list(data.numeric)) == (["RESOURCE"], ["user_id"])


@pytest.mark.parametrize("target", ["target", "ACTION"])
def test_a_copy_of_amazon_needs_no_word_on_its_columns(target):
    frame = pd.DataFrame(ROWS, columns=["RESOURCE", "MGR", target, "ROLE"])
    frame.to_csv("amazon.csv", index=False)
    rows = leakbench.inspect("data=amazon data.path=amazon.csv encoder=kfold")
    assert sum(name.startswith("encoded") for name in rows) == 3
