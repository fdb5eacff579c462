"""Stores MuJoCo's Jacobians, inverse dynamics and linearisation of `toolbox/robot.xml` at random states.

Run it after changing that model, with `pip install mujoco==4.2.0`.
"""

import json
from pathlib import Path

import mujoco
import numpy as np

FOLDER = Path(__file__).parent / "toolbox"


def case(model: mujoco.MjModel, seed: int) -> dict[str, object]:
    """Spatial vectors have their angular part first, and a Jacobian is a list of columns."""
    data, random, nv = mujoco.MjData(model), np.random.default_rng(seed), model.nv
    change, qacc = random.normal(scale=0.5, size=(2, nv))
    mujoco.mj_integratePos(model, data.qpos, change, 1.0)
    data.qvel, data.act, data.ctrl = (random.normal(size=size) for size in (nv, model.na, model.nu))
    mujoco.mj_forward(model, data)
    mujoco.mj_subtreeVel(model, data)
    tool = model.site("tool")
    jacobian, rate = np.zeros((2, 6, nv))
    mujoco.mj_jacSite(model, data, jacobian[3:], jacobian[:3], tool.id)
    mujoco.mj_jacDot(model, data, rate[3:], rate[:3], data.site_xpos[tool.id], int(tool.bodyid[0]))
    own_velocity, mass = np.zeros(6), np.zeros((nv, nv))
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_SITE, tool.id, own_velocity, 1)
    mujoco.mj_fullM(model, data, mass)
    results = {name: getattr(data, name).copy() for name in ("qpos", "qvel", "act", "ctrl")} | {
        "change": change,
        "qacc": qacc,
        "position": data.site_xpos[tool.id].copy(),
        "jacobian": jacobian.T,
        "drift": rate @ data.qvel,
        "own_velocity": own_velocity,
        "centroid": np.concatenate([data.subtree_com[1], data.subtree_linvel[1], data.subtree_angmom[1]]),
        "inverse_dynamics": mass @ qacc + data.qfrc_bias,
        "solved": np.linalg.solve(mass, qacc),
    }
    nx = 2 * nv + model.na
    results["A"], results["B"] = np.zeros((nx, nx)), np.zeros((nx, model.nu))
    mujoco.mjd_transitionFD(model, data, 1e-6, True, results["A"], results["B"], None, None)
    data.qvel[:] = 0
    mujoco.mj_forward(model, data)
    results["gravity_torque"] = data.qfrc_bias
    return {name: values.ravel().round(12).tolist() for name, values in results.items()}


if __name__ == "__main__":
    robot = mujoco.MjModel.from_xml_path(str(FOLDER / "robot.xml"))
    lines = (json.dumps(case(robot, seed), separators=(",", ":")) + "\n" for seed in range(2))
    (FOLDER / "answers.jsonl").write_text("".join(lines))
