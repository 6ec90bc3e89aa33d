"""A segment model exported from ultralytics to ONNX, run without ultralytics or torch."""
