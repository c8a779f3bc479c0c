"""Prints irrational_table.txt: correctly rounded values of the irrational operators, by mpmath.

Usage: python make_irrational_table.py > irrational_table.txt

A line is an operator, a count, that many inputs, and then each result as a float32 and a float64.
"""

import math
import random
import struct
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import mpmath

mpmath.mp.prec = 3000
Real: TypeAlias = Any  # An mpmath.mpf, whose operators have no annotations.
Function = Callable[[Sequence[Real]], list[Real]]


def float32(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def rounded(value: Real, precision: int, max_exponent: int) -> float:
    """The nearest value of an IEEE format, ties to even."""
    exponent = max(int(mpmath.frexp(value)[1]) - 1, 1 - max_exponent)
    unit = exponent - (precision - 1)
    result = int(mpmath.nint(mpmath.ldexp(value, -unit))) * Fraction(2) ** unit
    return (
        math.copysign(math.inf, value) if abs(result) >= 2 ** (max_exponent + 1) else float(result)
    )


def gelu_tanh(x: Real) -> Real:
    inner = mpmath.sqrt(2 / mpmath.pi) * (x + mpmath.mpf("0.044715") * x**3)
    return x / 2 * (1 + mpmath.tanh(inner))


def softmax(row: Sequence[Real]) -> list[Real]:
    total = sum(mpmath.exp(x) for x in row)
    return [mpmath.exp(x) / total for x in row]


def normalize(row: Sequence[Real]) -> list[Real]:
    mean = sum(row) / len(row)
    variance = sum((x - mean) ** 2 for x in row) / len(row)
    return [(x - mean) / mpmath.sqrt(variance + mpmath.mpf(float32(1e-5))) for x in row]


def each(function: Callable[[Real], Real]) -> Function:
    return lambda row: [function(x) for x in row]


def short_hex(value: float) -> str:
    digits, separator, exponent = value.hex().partition("p")
    return digits.rstrip("0").rstrip(".") + separator + exponent


def print_case(name: str, function: Function, inputs: Sequence[float]) -> None:
    numbers = [float32(x) for x in inputs]
    for result in function([mpmath.mpf(x) for x in numbers]):
        numbers += [rounded(result, 24, 127), rounded(result, 53, 1023)]
    print(name, len(inputs), *map(short_hex, numbers))


def main() -> None:
    generator = random.Random(1)

    def draw(count: int, low: float, high: float) -> list[float]:
        return [generator.uniform(low, high) for _ in range(count)]

    edges = [1e-40, 1e-9, 1, 9.1, 14, 20.5, 38, 88.7, 103, 700]
    signed = {
        "Exp": mpmath.exp,
        "Sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
        "Tanh": mpmath.tanh,
        "Erf": mpmath.erf,
        "Gelu": lambda x: x / 2 * (1 + mpmath.erf(x / mpmath.sqrt(2))),
        "GeluTanh": gelu_tanh,
    }
    for name, function in signed.items():
        for inputs in (draw(10, -5, 5), edges, [-x for x in edges]):
            print_case(name, each(function), inputs)
    for name, function in {"Sqrt": mpmath.sqrt, "Log": mpmath.log}.items():
        for inputs in (draw(10, 0, 3), [*edges, 3e38]):
            print_case(name, each(function), inputs)
    pairs = [
        *zip(draw(6, 0, 9), draw(6, -9, 9), strict=True),
        (1.0000001, 5e8),
        (-1.1, 301),
        (2.25, -1.5),
    ]
    for pair in pairs:
        print_case("Pow", lambda row: [row[0] ** row[1]], pair)
    for spread in (1e-3, 3, 60):
        row = draw(6, -spread, spread)
        print_case("Softmax", softmax, row)
        print_case("LogSoftmax", lambda row: [mpmath.log(p) for p in softmax(row)], row)
        print_case("Normalize", normalize, [x + 100 for x in row])


if __name__ == "__main__":
    main()
