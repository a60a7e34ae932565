import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[3]


def test_the_example_keeps_the_run_on_the_head_and_reports_to_nobody():
    found = {d["kind"]: d for d in yaml.safe_load_all((ROOT / "examples/kuberay/cluster.yaml").read_text())}
    spec = found["RayCluster"]["spec"]
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert extras["ray"] == [f"ray=={spec['rayVersion']}"]
    head, gpu, spot = (
        group["template"]["spec"] for group in [spec["headGroupSpec"], *spec["workerGroupSpecs"]]
    )
    claim = head["volumes"][0]["persistentVolumeClaim"]["claimName"]
    assert claim == found["PersistentVolumeClaim"]["metadata"]["name"]
    assert gpu["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert "spot" in spot["nodeSelector"].values()
    for pod in (head, gpu, spot):
        (container,) = pod["containers"]
        assert "/" not in container["image"]
        assert {"name": "RAY_USAGE_STATS_ENABLED", "value": "0"} in container["env"]
        assert [mount["name"] for mount in container["volumeMounts"]] == [v["name"] for v in pod["volumes"]]
        assert container["volumeMounts"][-1]["subPath"] in found["ConfigMap"]["data"]
