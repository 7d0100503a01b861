"""ONNX Runtime as every network here uses it."""

from pathlib import Path

import onnxruntime

_FATAL_ONLY = 4  # errors are raised too, and the caller words them


def open_session(path: Path) -> onnxruntime.InferenceSession:
    """On one CPU thread, since each core flies a trial of its own."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
