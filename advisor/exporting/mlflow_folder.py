"""An MLflow model folder around the ONNX file, so that it too holds no training row."""

import shutil
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

from mlflow import pyfunc
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from advisor.exporting.traced import Traced
from advisor.plugin import Json

_LOADER, _TYPES = "advisor_onnx_loader", {"f": "double", "i": "long", "b": "boolean", "O": "string"}


def write_mlflow(folder: Path, content: bytes, traced: Traced, about: Json) -> None:
    """Fill the empty `folder`."""
    # MLflow would refuse whole numbers for a double, and a column of gaps for text.
    inputs = Schema([ColSpec(AnyType(), each.name) for each in traced.inputs])
    outputs = Schema([ColSpec(_TYPES[each.dtype.kind], name) for name, each in traced.outputs.items()])
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")  # one would have to be somebody's row
        (model := Path(scratch, "model.onnx")).write_bytes(content)
        loader = shutil.copy(Path(__file__).with_name("mlflow_loader.py"), Path(scratch, f"{_LOADER}.py"))
        pyfunc.save_model(
            folder,
            loader_module=_LOADER,
            data_path=str(model),
            code_paths=[str(loader)],
            signature=ModelSignature(inputs, outputs),
            pip_requirements=[f"onnxruntime=={version('onnxruntime')}", "pandas"],
            metadata=about,
        )
