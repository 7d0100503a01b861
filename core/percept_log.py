"""Percepts as lines of JSON, as a trial stores them. Flow and covariances are left out."""

import base64
import json
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from .percepts import SAFE_FROM, Detection, PadPose, Percept, Safety, Zone


def encode_percept(frame: int, percept: Percept) -> str:
    line: dict[str, Any] = {"frame": frame, "time_s": percept.time_s, "band": percept.band}
    line["detections"] = [
        {
            "label": detection.label,
            "score": round(float(detection.score), 3),
            "box": [round(float(edge), 1) for edge in detection.box],
        }
        for detection in percept.detections
    ]
    if pad := percept.pad:
        line["pad"] = {
            "position_m": pad.position_m.round(4).tolist(),
            "rotation": pad.rotation.round(5).tolist(),
            "ambiguous": bool(pad.ambiguous),
        }
    if safety := percept.safety:
        _, mask = cv2.threshold(safety.probability, SAFE_FROM - 1, 255, cv2.THRESH_BINARY)
        png = cv2.imencode(".png", mask, (cv2.IMWRITE_PNG_BILEVEL, 1))[1].tobytes()
        line["safety"] = {
            "band": safety.band,
            "mask_png": base64.b64encode(png).decode(),
            "zones": [asdict(zone) for zone in safety.zones],
        }
    return json.dumps(line, separators=(",", ":"), default=float)


def decode_percept(text: str) -> tuple[int, Percept]:
    """The frame's number and its percept."""
    line = json.loads(text)
    detections = tuple(
        Detection(d["label"], d["score"], tuple(d["box"])) for d in line["detections"]
    )
    pose = safety = None
    if pad := line.get("pad"):
        position, rotation = np.array(pad["position_m"]), np.array(pad["rotation"])
        pose = PadPose(position, rotation, np.full((6, 6), np.nan), pad["ambiguous"])
    if stored := line.get("safety"):
        png = np.frombuffer(base64.b64decode(stored["mask_png"]), np.uint8)
        mask = np.asarray(cv2.imdecode(png, cv2.IMREAD_GRAYSCALE))
        safety = Safety(stored["band"], mask, tuple(Zone(**zone) for zone in stored["zones"]))
    return line["frame"], Percept(line["time_s"], pose, detections, line["band"], None, safety)
