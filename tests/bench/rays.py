"""Times `kinray cast` beside Embree, one thread each, on meshes that it generates, and then its builds.

`tests/bench/run rays` runs it. Embree comes from conda-forge, through micromamba, on the first run.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
KINRAY = os.environ.get("KINRAY", str(HERE.parents[1] / "target/release/kinray"))
EMBREE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "kinray", "embree")
SIDE = 512
RUNS = 5
TIMES = ("build_seconds", "seconds")

Surface = Callable[[np.ndarray, np.ndarray], list[np.ndarray]]


def terrain(u: np.ndarray, v: np.ndarray) -> list[np.ndarray]:
    octaves = [0.6 / 2**k * np.sin(2**k * u + k) * np.cos(2**k * v + 2 * k) for k in range(6)]
    return [u, v, np.sum(octaves, axis=0)]


def rock(u: np.ndarray, v: np.ndarray) -> list[np.ndarray]:
    ring = np.sin(v / 2) * (1 + 0.15 * np.sin(5 * u + 3 * v) + 0.03 * np.sin(23 * u) * np.sin(17 * v))
    return [ring * np.cos(u), ring * np.sin(u), np.cos(v / 2)]


def knot(u: np.ndarray, v: np.ndarray) -> list[np.ndarray]:
    radius = 2 + np.cos(3 * u) + 0.45 * np.cos(v)
    return [radius * np.cos(2 * u), radius * np.sin(2 * u), np.sin(3 * u) + 0.45 * np.sin(v)]


def tessellate(surface: Surface, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and triangles of a surface over two parameters from 0 to 2 pi."""
    u, v = 2 * np.pi * np.mgrid[0 : 1 : (rows + 1) * 1j, 0 : 1 : (columns + 1) * 1j]
    corner = np.arange(u.size).reshape(u.shape)[:-1, :-1].reshape(-1, 1)
    triangles = corner + [0, columns + 1, columns + 2, 0, columns + 2, 1]
    return np.stack(surface(u, v), axis=-1).reshape(-1, 3).astype("f4"), triangles.reshape(-1, 3).astype("u4")


def ray_sets(vertices: np.ndarray) -> dict[str, np.ndarray]:
    """A camera's scan lines over the mesh, and rays from all around it toward points inside its box."""
    centre, half = (vertices.max(axis=0) + vertices.min(axis=0)) / 2, np.ptp(vertices, axis=0) / 2
    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].reshape(2, -1)
    pixels = np.column_stack([x, y, 0 * x]) * half
    eye = np.broadcast_to(np.array([0.5, -0.8, 2.0]) * np.linalg.norm(half), pixels.shape)
    starts, ends = np.random.default_rng(1).uniform(-half, half, (2, SIDE**2, 3))

    def rays(origins: np.ndarray, targets: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(targets - origins, axis=1, keepdims=True)
        return np.hstack([origins + centre, (targets - origins) / lengths]).astype("f4")

    return {"camera": rays(eye, pixels), "random": rays(2 * starts, ends)}


def build_peer(program: Path) -> None:
    if not (EMBREE / "include/embree4").exists():
        if not shutil.which("micromamba"):
            sys.exit("Embree is installed with micromamba, which is not on the PATH")
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", str(EMBREE), "-c", "conda-forge", "embree=4.4"], check=True
        )
    link = [f"-I{EMBREE}/include", f"-L{EMBREE}/lib", f"-Wl,-rpath,{EMBREE}/lib", "-lembree4"]
    subprocess.run(["cc", "-O2", str(HERE / "embree.c"), "-o", str(program), *link], check=True)


def embree_cast(program: Path, *arrays: np.ndarray) -> tuple[np.ndarray, float]:
    """The distances and the seconds, for vertices, triangles and rays."""
    counts = np.array([len(array) for array in arrays], "u4")
    job = b"".join(array.tobytes() for array in (counts, *arrays))
    answer = np.frombuffer(subprocess.check_output([program], input=job), "f4")
    return answer[1:], float(answer[0])


def write_stl(path: Path, corners: np.ndarray) -> None:
    records = np.zeros(len(corners), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    records["corners"] = corners
    path.write_bytes(bytes(80) + len(records).to_bytes(4, "little") + records.tobytes())


def kinray_cast(folder: Path, threads: int = 1) -> tuple[np.ndarray, dict[str, float]]:
    files = ["mesh.stl", "--rays", "rays.npy", "--out", "hits.npy", "--stats", "stats.json"]
    subprocess.run([KINRAY, "cast", *files, "--threads", str(threads)], cwd=folder, check=True)
    return np.load(folder / "hits.npy"), json.loads((folder / "stats.json").read_text())


def compare_casts(folder: Path) -> None:
    embree, ratios = folder / "embree", []
    build_peer(embree)
    print("| Mesh | Triangles | Bytes a triangle | Rays | Embree, Mrays/s | kinray, Mrays/s | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for surface, rows, columns in [(rock, 140, 70), (knot, 1000, 50), (terrain, 400, 400)]:
        vertices, triangles = tessellate(surface, rows, columns)
        write_stl(folder / "mesh.stl", vertices[triangles])
        for kind, rays in ray_sets(vertices).items():
            np.save(folder / "rays.npy", rays)
            theirs = ours = 0.0
            for _ in range(RUNS):
                want, seconds = embree_cast(embree, vertices, triangles, rays)
                got, stats = kinray_cast(folder)
                theirs, ours = max(theirs, len(rays) / seconds), max(ours, len(rays) / stats["seconds"])
            if np.isclose(got, want, rtol=1e-4, atol=1e-4).mean() < 0.999:
                sys.exit(f"{surface.__name__}, {kind}: the hits are not Embree's")
            ratios.append(ours / theirs)
            print(
                f"| {surface.__name__} | {len(triangles):,} | {stats['bytes'] / len(triangles):.1f} | {kind} "
                f"| {theirs / 1e6:.1f} | {ours / 1e6:.1f} | {ratios[-1]:.2f} |"
            )
    print(f"\nGeometric mean: {np.exp(np.log(ratios).mean()):.2f} times Embree's speed")


def time_builds(folder: Path) -> None:
    """Fails if the time of a build grows faster than n log n, with a quarter to spare for noise."""
    print(
        "\n| Triangles | Build, s | Over n log₂ n, ns | On two threads, s | Random rays, two threads over one |"
    )
    print("|---|---|---|---|---|")
    rates = []
    for side in (224, 400, 707):
        vertices, triangles = tessellate(terrain, side, side)
        write_stl(folder / "mesh.stl", vertices[triangles])
        np.save(folder / "rays.npy", ray_sets(vertices)["random"])
        runs = [[kinray_cast(folder, threads)[1] for threads in (1, 2)] for _ in range(RUNS)]
        build, cast = np.min([[[run[key] for run in pair] for key in TIMES] for pair in runs], axis=0)
        rates.append(build[0] / (len(triangles) * np.log2(len(triangles))))
        print(
            f"| {len(triangles):,} | {build[0]:.2f} | {rates[-1] * 1e9:.0f} | {build[1]:.2f} "
            f"| {cast[0] / cast[1]:.2f} |"
        )
    if rates[-1] > 1.25 * rates[0]:
        sys.exit("the build grows faster than n log n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        compare_casts(Path(name))
        time_builds(Path(name))
