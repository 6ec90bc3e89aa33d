"""ONNX Runtime with its telemetry off. Import it only from here, and before any of its submodules."""

import os

_SWITCH = "ORT_DISABLE_TELEMETRY"

# The runtime reads this once, as it starts. Without it, it stores a device id and uploads events.
_callers_value = os.environ.get(_SWITCH)
os.environ[_SWITCH] = "1"
try:
    import onnxruntime

    # This starts the runtime, and also reaches one that the caller had already started.
    onnxruntime.disable_telemetry_events()
finally:
    if _callers_value is None:
        del os.environ[_SWITCH]
    else:
        os.environ[_SWITCH] = _callers_value

__all__ = ["onnxruntime", "open_session"]

_ONLY_FATAL_MESSAGES = 4


def open_session(graph: bytes | str, threads: int = 1) -> onnxruntime.InferenceSession:
    """A CPU session for a serialised graph or a file's path. With one thread, a run uses only the calling thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, _ONLY_FATAL_MESSAGES
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
