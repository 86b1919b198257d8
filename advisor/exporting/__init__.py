"""Takes a model out of the package: as ONNX, a page for the bedside, or an MLflow folder."""
