"""A map of where the ground has looked safe, and of the people on it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.arrays import Floats
from ..core.camera import Camera

CELL_M = 0.5
CELLS = 160
FADING = 0.75  # what is left of a cell's evidence each time that it is seen again
SAFE_ABOVE = 0.6
PERSON_MEMORY_S = 8.0
WALKING_MPS = 1.5


@dataclass
class Person:
    position_m: Floats
    velocity_mps: Floats
    seen_s: float
    confirmed: bool = False
    """Seen more than once."""


class GroundMap:
    def __init__(self, centre_m: Floats) -> None:
        self._corner_m = centre_m[:2] - CELL_M * (CELLS - 1) / 2
        self._safety = np.zeros((CELLS, CELLS), np.float32)
        self._weight = np.zeros((CELLS, CELLS), np.float32)
        self._people: list[Person] = []
        self._ruled_out: list[tuple[Floats, float]] = []

    def points_m(self) -> Floats:
        """North and east of every cell."""
        return self._corner_m + CELL_M * np.indices((CELLS, CELLS)).transpose(1, 2, 0)

    def cell_of(self, point_m: Floats) -> tuple[int, int]:
        row, column = np.rint((point_m[:2] - self._corner_m) / CELL_M).clip(0, CELLS - 1)
        return int(row), int(column)

    def keep_near(self, point_m: Floats) -> None:
        """Scroll the map, if the point has strayed from its middle."""
        shift = np.rint((point_m[:2] - self._corner_m) / CELL_M - (CELLS - 1) / 2)
        if np.abs(shift).max() > CELLS / 5:
            move = np.array([[1, 0, -shift[1]], [0, 1, -shift[0]]], float)
            self._safety = cv2.warpAffine(self._safety, move, (CELLS, CELLS))
            self._weight = cv2.warpAffine(self._weight, move, (CELLS, CELLS))
            self._corner_m = self._corner_m + shift * CELL_M

    def add_view(
        self, probability: Floats, camera: Camera, rotation: Floats, own_m: Floats, height_m: float
    ) -> None:
        offsets = np.empty((CELLS * CELLS, 3))
        offsets[:, :2], offsets[:, 2] = self.points_m().reshape(-1, 2) - own_m[:2], height_m
        near = np.flatnonzero(np.abs(offsets[:, :2]).max(axis=1) < 1.2 * height_m)
        pixels = camera.project_from_body(offsets[near] @ rotation)
        inside = camera.contains(pixels)
        scale = np.array(probability.shape[::-1]) / (camera.width, camera.height)
        columns, rows = ((pixels[inside] + 0.5) * scale).astype(int).T
        cells = np.unravel_index(near[inside], (CELLS, CELLS))
        # From low down, too little is in view to tell a lawn from a roof, or paving from a road.
        weight = min(height_m / 12.0, 1.0) ** 2
        fading = FADING**weight
        self._safety[cells] = (
            fading * self._safety[cells] + weight * probability[rows, columns] / 255
        )
        self._weight[cells] = fading * self._weight[cells] + weight

    def forget_views(self) -> None:
        self._safety[:] = self._weight[:] = 0

    def rule_out(self, centre_m: Floats, radius_m: float) -> None:
        """For good, however safe it looks."""
        self._ruled_out.append((centre_m[:2].copy(), radius_m))

    def add_person(self, position_m: Floats, time_s: float) -> None:
        self._people = [p for p in self._people if time_s - p.seen_s < PERSON_MEMORY_S]

        def gap_m(person: Person) -> float:
            expected = person.position_m + person.velocity_mps * (time_s - person.seen_s)
            return math.dist(expected, position_m)

        earlier = (person for person in self._people if person.seen_s < time_s)
        person = min(earlier, key=gap_m, default=None)
        if person is None or gap_m(person) > 1.5 + 0.7 * (time_s - person.seen_s):
            self._people.append(Person(position_m, np.zeros(2), time_s))
            return
        elapsed_s = time_s - person.seen_s
        velocity = (position_m - person.position_m) / elapsed_s
        person.velocity_mps += elapsed_s / (elapsed_s + 1.2) * (velocity - person.velocity_mps)
        person.velocity_mps /= max(math.hypot(*person.velocity_mps) / WALKING_MPS, 1.0)
        person.position_m, person.seen_s, person.confirmed = position_m, time_s, True

    def clearance_m(self) -> Floats:
        """From each cell to the nearest that is not known to be safe."""
        safe = self._safety > SAFE_ABOVE * np.maximum(self._weight, 0.5)
        for centre_m, radius_m in self._ruled_out:
            row, column = np.rint((centre_m - self._corner_m) / CELL_M).astype(int).tolist()
            cv2.circle(
                safe.view(np.uint8), (column, row), round(radius_m / CELL_M), (0,), cv2.FILLED
            )
        return (
            np.asarray(cv2.distanceTransform(safe.view(np.uint8), cv2.DIST_L2, 5), float) * CELL_M
        )

    def distance_to_people_m(self, points_m: Floats, time_s: float, within_s: float) -> Floats:
        """To where anyone will be around `within_s` from now, if they keep walking."""
        distance = np.full(points_m.shape[:-1], math.inf)
        for person in self._people:
            age_s = time_s - person.seen_s
            if person.confirmed and age_s < PERSON_MEMORY_S:
                start = person.position_m + person.velocity_mps * (age_s + 0.4 * within_s)
                walk = person.velocity_mps * (0.6 * within_s + 1.5)
                along = ((points_m - start) @ walk / (walk @ walk + 1e-6)).clip(0, 1)
                gap = points_m - start - along[..., None] * walk
                distance = np.minimum(distance, np.hypot(gap[..., 0], gap[..., 1]))
        return distance
