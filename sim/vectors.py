"""Three-vectors as tuples, which kernels keep in registers."""

import math
from typing import Any

from ..core.jit import shader

Vector = tuple[float, float, float]


@shader
def row(matrix: Any, index: int) -> Vector:
    return 1.0 * matrix[index, 0], 1.0 * matrix[index, 1], 1.0 * matrix[index, 2]


@shader
def put(matrix: Any, index: int, vector: Vector) -> None:
    matrix[index, 0], matrix[index, 1], matrix[index, 2] = vector


@shader
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@shader
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@shader
def length(a: Vector) -> float:
    return math.sqrt(a[0] * a[0] + a[1] * a[1] + a[2] * a[2])


@shader
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@shader
def moved(a: Vector, direction: Vector, amount: float) -> Vector:
    return a[0] + direction[0] * amount, a[1] + direction[1] * amount, a[2] + direction[2] * amount


@shader
def turned(matrix: Any, a: Vector) -> Vector:
    """The product of the matrix's first three rows with a vector."""
    return dot(row(matrix, 0), a), dot(row(matrix, 1), a), dot(row(matrix, 2), a)


@shader
def combined(basis: tuple[Vector, Vector, Vector], weights: Vector) -> Vector:
    return moved(moved(scaled(basis[0], weights[0]), basis[1], weights[1]), basis[2], weights[2])


@shader
def turned_back(matrix: Any, a: Vector) -> Vector:
    return combined((row(matrix, 0), row(matrix, 1), row(matrix, 2)), a)
