"""Multiplies two square matrices in pure Python. Usage: matrix.py ORDER SIZE"""

import sys
import time

Matrix = list[list[float]]


def multiply_ijk(a: Matrix, b: Matrix, c: Matrix) -> None:
    """The textbook order. The inner loop walks down a column of b, so it looks up another row at each step."""
    indices = range(len(a))
    for i in indices:
        for j in indices:
            for k in indices:
                c[i][j] += a[i][k] * b[k][j]


def multiply_jik(a: Matrix, b: Matrix, c: Matrix) -> None:
    """With j outermost, each column of b is gathered once, and the inner loop needs no index."""
    for j, column in enumerate(zip(*b, strict=True)):
        for i, row in enumerate(a):
            total = 0.0
            for left, right in zip(row, column, strict=True):
                total += left * right
            c[i][j] += total


def make_matrix(size: int, step: int) -> Matrix:
    return [[float((row + step * column) % 7) for column in range(size)] for row in range(size)]


def main(order: str, size: int) -> None:
    multiply = {"ijk": multiply_ijk, "jik": multiply_jik}[order]
    a, b = make_matrix(size, 2), make_matrix(size, 3)
    c = [[0.0] * size for _ in range(size)]
    start = time.perf_counter()
    multiply(a, b, c)
    seconds = time.perf_counter() - start
    print(f"checksum: {sum(map(sum, c)):.0f}")
    print(f"mflops: {2 * size**3 / seconds / 1e6:.1f}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
