from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def round_policy(made_once):
    """From `jigwork train docking --rig round_rb2_cart`, kept so that all machines test one policy."""
    import jigwork

    run = Path(__file__).parent / "round_run"
    return made_once("round.onnx", lambda out: jigwork.export_run(run, "onnx", out))


@pytest.fixture(params=["mir100_dolly", "round_rb2_cart"])
def rig(request):
    return request.param


@pytest.fixture
def policy(rig, request):
    """The ONNX file for `rig`."""
    return request.getfixturevalue("mir_policy" if rig == "mir100_dolly" else "round_policy")


@pytest.fixture
def controller(policy):
    from jigwork.runtime import DockingController

    return DockingController(policy)


@pytest.fixture
def faulty_policy(policy):
    """Makes a copy of `policy` whose profile is `scale * profile + offset` above the speed `above`."""
    import numpy as np
    import onnx

    def make(scale=1.0, offset=0.0, above=-np.inf):
        model = onnx.load(policy)
        for node in model.graph.node:
            for names in (node.input, node.output):
                names[:] = ["fault_free" if name == "profile" else name for name in names]
        for name, value in {"scale": scale, "offset": offset, "above": above}.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(value), f"fault_{name}"))
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(0), "fault_index"))
        nodes = [
            ("Mul", ["fault_free", "fault_scale"], ["fault_scaled"]),
            ("Add", ["fault_scaled", "fault_offset"], ["fault_profile"]),
            ("Gather", ["velocity", "fault_index"], ["fault_speed"]),
            ("Greater", ["fault_speed", "fault_above"], ["fault_is_on"]),
            ("Where", ["fault_is_on", "fault_profile", "fault_free"], ["profile"]),
        ]
        model.graph.node.extend(onnx.helper.make_node(*node) for node in nodes)
        return model.SerializeToString()

    return make
