"""The model folder. It may come from a stranger, so reading trusts nothing in it."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, StringConstraints, ValidationError, create_model

from oddframe import folders
from oddframe.arrays import Array
from oddframe.detection.budget import BlockMaxima
from oddframe.detection.calibration import Calibration
from oddframe.detection.held_out import HeldOut
from oddframe.detection.teaching import Teaching
from oddframe.detection.view import View
from oddframe.errors import ModelError
from oddframe.footage.frame import Frame, Geometry
from oddframe.model.preset import Preset, first_complaint
from oddframe.model.trained import Predictors, Trained
from oddframe.predictors.base import Fitted, Settings

FORMAT = 1
TEACHING = "teaching.npz"
_STORED_AS = {"references": "looks", "segments": "stretches"}  # where a key is not its field's name
LARGEST_MODEL = 4 * 2**30
_LARGEST_MANIFEST = 100 * 2**20

FileName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]*\.[a-z]+$")]


class _Geometry(Settings):
    width: int = Field(ge=32, le=2048)
    height: int = Field(ge=32, le=2048)
    rate: float = Field(gt=0, le=1000)
    elongation: float = Field(default=1, ge=1, le=64)


class _Calibration(Settings):
    alarm: float = Field(gt=0)
    typical: dict[str, float]
    rare: dict[str, float]
    camera: dict[Literal["detail", "sharpness", "stopped_share"], float] = Field(min_length=3)


class _Moment(Settings):
    clip: str
    start: float
    end: float
    why: str


class _Source(Settings):
    width: int
    height: int
    fps: float = Field(gt=0)


class _Summary(BaseModel):
    """What the commands rely on; there may be more."""

    clips: int
    seconds: float
    learned_seconds: float
    held_back_seconds: float
    budget: float = Field(gt=0)
    false_events_a_day: float
    source: _Source
    dropped: list[_Moment]
    problems: list[str]
    spans: list[tuple[int, int]]
    sampled: bool
    seed: int
    steps: int
    sample_minutes: float | None


class _Index(Settings):
    """model.json"""

    format: int
    written_by: str
    settings: Preset
    geometry: _Geometry
    calibration: _Calibration
    summary: dict[str, Any]
    training: list[dict[str, Any]]
    files: dict[FileName, str]  # with their SHA-256


def write_model(model: Trained, folder: Path) -> None:
    """Into an empty folder, such as the one that `OutputFolder.replace` yields."""
    files = _contents(model)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (folder / "model.json").write_text(json.dumps(_index(model, files), indent=1), encoding="utf-8")


def describe(model: Trained) -> dict[str, Any]:
    predictors, calibration = model.predictors, model.calibration
    geometry = dict(vars(predictors.geometry))
    if geometry["elongation"] == 1:  # Earlier models keep their fingerprints.
        del geometry["elongation"]
    return {
        "format": FORMAT,
        "settings": predictors.preset.model_dump(mode="json", serialize_as_any=True),
        "geometry": geometry,
        "calibration": {
            "alarm": calibration.alarm,
            "typical": dict(zip(calibration.names, calibration.typical.tolist(), strict=True)),
            "rare": dict(zip(calibration.names, calibration.rare.tolist(), strict=True)),
            "camera": calibration.camera,
        },
        "summary": model.summary,
    }


def fingerprint(model: Trained) -> str:
    """Differs between any two models that could score a frame differently."""
    predictors = model.predictors
    # A default of 1 is read back as 1.0, and saving must not make a model another.
    described = json.loads(json.dumps(describe(model)), parse_int=float)
    digest = hashlib.sha256(json.dumps(described).encode())
    for array in [*vars(predictors.view).values(), model.calibration.offsets]:
        digest.update(array.tobytes())
    for fitted in predictors.fitted:
        for content in [
            *fitted.networks.values(),
            *map(np.ndarray.tobytes, fitted.arrays.values()),
        ]:
            digest.update(content)
    for array in model.teaching.to_arrays().values() if model.teaching else ():
        digest.update(array.tobytes())
    digest.update(model.marks.to_bytes() if model.marks else b"")
    return digest.hexdigest()


def _index(model: Trained, files: Mapping[str, bytes]) -> dict[str, Any]:
    return describe(model) | {
        "written_by": f"oddframe {version('oddframe')}",
        "training": [fitted.record for fitted in model.predictors.fitted],
        "files": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }


def _contents(model: Trained) -> dict[str, bytes]:
    predictors = model.predictors
    files = {
        "view.npz": _packed(_as_stored(vars(predictors.view))),
        "calibration.npz": _packed(
            {"forgiven": model.calibration.offsets, "power": model.calibration.power}
        ),
        "held-back.npz": _packed(_as_stored(vars(model.held_out))),
    }
    if model.maxima:
        files["trial.npz"] = _packed(vars(model.maxima))
    if model.teaching:
        files[TEACHING] = _packed(model.teaching.to_arrays())
    for stem, fitted in zip(_stems(predictors.preset), predictors.fitted, strict=True):
        files |= {f"{stem}-{name}.onnx": graph for name, graph in fitted.networks.items()}
        if fitted.arrays:
            files[f"{stem}.npz"] = _packed(fitted.arrays)
        if fitted.weights:
            files[f"{stem}.safetensors"] = fitted.weights
    return files


def _as_stored(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {_STORED_AS.get(name, name): value for name, value in fields.items()}


def _as_fields(content: bytes) -> dict[str, Any]:
    names = {stored: name for name, stored in _STORED_AS.items()}
    return {names.get(stored, stored): array for stored, array in _unpacked(content).items()}


def _stems(preset: Preset) -> list[str]:
    return [f"{number}-{settings.kind}" for number, settings in enumerate(preset.predictors, 1)]


def read_model(folder: Path, preset: type[Preset] = Preset) -> Trained:
    """A caller that has further kinds of predictor gives the type of preset that takes them."""
    try:
        folders.settle(folder)
        index = _read_index(folder, preset)
        _Summary.model_validate(index.summary)
        model = _assemble(index, _read_files(folder, index.files))
        _try_out(model)
    except ModelError:
        raise
    except ValidationError as error:
        raise _damaged(folder, f"in model.json, {first_complaint(error)}") from error
    except Exception as error:  # NumPy, OpenCV and ONNX Runtime each have their own.
        raise _damaged(folder, str(error).strip().split("\n")[0][:120]) from error
    return model


def _damaged(folder: Path, cause: str) -> ModelError:
    return ModelError(f"The model in {folder} is damaged ({cause}); restore it or learn it again.")


def _read_index(folder: Path, preset: type[Preset]) -> _Index:
    path = folder / "model.json"
    if not path.exists():
        cause = "holds no model" if folder.exists() else "does not exist"
        raise ModelError(f"{folder} {cause}; make one with `oddframe learn FOOTAGE --model DIR`.")
    if _size(path) > _LARGEST_MANIFEST:
        raise ValueError("model.json is over 100 MB")
    stored = json.loads(path.read_bytes())
    if stored["format"] > FORMAT:
        raise ModelError(f"The model in {folder} is from a later oddframe; upgrade to use it.")
    return create_model("_Index", __base__=_Index, settings=(preset, ...)).model_validate(stored)


def _size(path: Path) -> int:
    if path.is_symlink() or not path.is_file():
        raise ValueError(f"{path.name} is missing, or is not a plain file")
    return path.stat().st_size


def _read_files(folder: Path, digests: Mapping[str, str]) -> dict[str, bytes]:
    total = sum(_size(folder / name) for name in digests)
    files, by_digest = {}, dict[str, bytes]()
    for name, digest in digests.items():
        if total <= LARGEST_MODEL:
            content = (folder / name).read_bytes()
            if hashlib.sha256(content).hexdigest() != digest:
                raise ValueError(f"{name} is not as it was written")
            files[name] = by_digest.setdefault(digest, content)  # Predictors can share a network.
            if name.endswith(".npz"):
                total += sum(m.file_size for m in zipfile.ZipFile(io.BytesIO(files[name])).filelist)
    if total > LARGEST_MODEL:
        raise ModelError(f"The model in {folder} is over the limit of 4 GB; use a smaller preset.")
    return files


def _assemble(index: _Index, files: Mapping[str, bytes]) -> Trained:
    fitted = tuple(
        Fitted(
            _unpacked(files[f"{stem}.npz"]) if f"{stem}.npz" in files else {},
            {
                name[len(stem) + 1 : -len(".onnx")]: content
                for name, content in files.items()
                if name.startswith(f"{stem}-") and name.endswith(".onnx")
            },
            files.get(f"{stem}.safetensors", b""),
            record,
        )
        for stem, record in zip(_stems(index.settings), index.training, strict=True)
    )
    names = tuple(index.calibration.typical)
    typical = np.array([index.calibration.typical[name] for name in names])
    rare = np.array([index.calibration.rare[name] for name in names])
    if not (rare > typical).all() or not {*names} <= {c.name for c in index.settings.channels}:
        raise ValueError("its calibration does not fit its channels")
    arrays = _unpacked(files["calibration.npz"])
    held_out = _as_fields(files["held-back.npz"])
    maxima = _unpacked(files["trial.npz"]) if "trial.npz" in files else None
    taught = files.get(TEACHING)
    geometry = Geometry(**index.geometry.model_dump())
    camera = {str(name): value for name, value in index.calibration.camera.items()}
    calibration = Calibration(
        names, arrays["forgiven"], typical, rare, arrays["power"], index.calibration.alarm, camera
    )
    return Trained(
        Predictors(index.settings, geometry, View(**_as_fields(files["view.npz"])), fitted),
        calibration,
        HeldOut(tuple(held_out.pop("names").tolist()), **held_out),
        index.summary,
        Teaching.from_arrays(_unpacked(taught), calibration) if taught else None,
        BlockMaxima(tuple(maxima.pop("names").tolist()), **maxima) if maxima else None,
    )


def _try_out(model: Trained) -> None:
    """Arrays and networks that do not fit each other fail here, not an hour into a scan."""
    geometry, detector = model.predictors.geometry, model.detector()
    shape = (6, geometry.height, geometry.width, 3)
    for index, picture in enumerate(np.random.default_rng(0).integers(0, 256, shape, np.uint8)):
        detector.push(Frame(picture, index, float(index)))
    detector.flush()


def _packed(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _unpacked(content: bytes) -> dict[str, Array]:
    with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as stored:
        return dict(stored)
