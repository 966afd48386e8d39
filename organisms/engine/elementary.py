"""NumPy's functions for `Value`s. The common ones are polynomials, which run on all lanes at once.

Every rule keeps NaN, as NumPy does.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from organisms.engine.fallback import Uncompilable
from organisms.engine.values import Value, fma, where

_PI_TAIL = 1.2246467991473532e-16  # what math.pi lacks of pi
_LN2_TAIL = 2.3190468138462996e-17

# A minimax fit of tanh(x) / x as a ratio of polynomials in x * x. In float32 it ends at exactly 1.
_TANH_ABOVE = 1, 0.129303575, 0.0029558111, 1.14751501e-05
_TANH_BELOW = 1, 0.462636113, 0.0238357987, 0.000239315399, 2.47324408e-07
_TANH_END = 7.863276

_SINE, _COSINE = ([(-1) ** n / math.factorial(2 * n + odd) for n in range(11)] for odd in (1, 0))


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """Horner's rule, lowest power first. A long one runs as two strands that overlap in time."""
    if len(coefficients) > 7:
        odd, even = (_polynomial(x * x, coefficients[n::2]) for n in (1, 2))
        return fma(fma(even, x, odd), x, coefficients[0])
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def _integers(x: Value) -> Any:
    return np.dtype(f"i{x.dtype.itemsize}")


def _round(x: Any) -> tuple[Any, Any]:
    """The nearest whole number, and an integer whose low bits hold it."""
    shift = 1.5 * 2.0 ** np.finfo(x.dtype).nmant  # adding it pushes the fraction out
    shifted = x + shift
    return shifted - shift, shifted.view(_integers(x))


def _exp_parts(x: Any) -> tuple[Any, Any]:
    """exp(x) = 2**k * (1 + p): the bits of k, and p."""
    k, bits = _round(x * (1 / math.log(2)))
    head = float(x.dtype.type(math.log(2)))
    rest = k.call("fma", -head, x)
    rest = fma(k, head - math.log(2) - _LN2_TAIL, rest)
    terms = 7 if x.dtype == np.float32 else 13
    return bits, rest * _polynomial(rest, [1 / math.factorial(n + 1) for n in range(terms)])


def _two_to(bits: Any, dtype: Any) -> Any:
    info = np.finfo(dtype)
    return ((bits + (info.maxexp - 1)) << info.nmant).view(dtype)


def _exp(x: Any) -> Any:
    """Results within a factor of 4 of the smallest normal float become 0."""
    info = np.finfo(x.dtype)
    low, high = (info.minexp + 2) * math.log(2), (info.maxexp + 0.4) * math.log(2)
    bits, p = _exp_parts(_clip(x, low, high))
    return where(x < low, 0, fma(p, 2, 2) * _two_to(bits - 1, x.dtype))


def _tanh(x: Any) -> Any:
    if x.dtype == np.float32:
        x = _clip(x, -_TANH_END, _TANH_END)
        return x * _polynomial(x * x, _TANH_ABOVE) / _polynomial(x * x, _TANH_BELOW)
    bits, p = _exp_parts(_clip(x + x, -40, 40))
    scale = _two_to(bits, x.dtype)
    grown = fma(scale, p, scale - 1)  # exp(2x) - 1, with no cancellation near 0
    return grown / (grown + 2)


def _log(x: Any) -> Any:
    info = np.finfo(x.dtype)
    tiny = x < info.tiny
    bits = where(tiny, x * 2.0**64, x).view(_integers(x))
    power = (bits - int(x.dtype.type(math.sqrt(0.5)).view(bits.dtype))) >> info.nmant
    mantissa = (bits - (power << info.nmant)).view(x.dtype)  # within sqrt(2) of 1
    s = (mantissa - 1) / (mantissa + 1)
    terms = 5 if x.dtype == np.float32 else 11
    series = s * _polynomial(s * s, [2 / (2 * n + 1) for n in range(terms)])
    power = power.astype(x.dtype)
    y = fma(where(tiny, power - 64, power), math.log(2), series)
    return where((x > 0) & (x < np.inf), y, where(x == 0, -np.inf, where(x < 0, np.nan, x)))


def _log1p(x: Any) -> Any:
    y = x + 1
    return _log(y) + where((y > 0) & (y < 2), (x - (y - 1)) / y, 0)  # what rounding took from y


def _sine(x: Any, cosine: bool = False) -> Any:
    """Take out the half turns, then sum the series. Within a rounding of 1 for |x| below 1e15."""
    wide = x.astype(np.float64)
    turns, bits = _round(wide * (1 / math.pi))
    rest = fma(turns, -_PI_TAIL, turns.call("fma", -math.pi, wide))
    rest = _clip(rest, -2, 2)
    y = _polynomial(rest * rest, _COSINE) if cosine else rest * _polynomial(rest * rest, _SINE)
    return (y.view(np.int64) ^ (bits << 63)).view(np.float64).astype(x.dtype)


def _power(x: Any, exponent: Any) -> Any:
    if exponent not in (2, 3, 4):
        return np.sqrt(x) if exponent == 0.5 else _own("pow")(x * 1.0, exponent)
    return math.prod([x] * (int(exponent) - 1), start=x).astype(np.result_type(x.dtype, exponent))


def _remainder(x: Any, modulus: Any) -> Any:
    if x.dtype.kind != "f":
        rest = x.instruction("srem", _divisor(modulus))
    else:
        quotient = x / modulus
        result = x.code.variable(np.floor(quotient).call("fma", -modulus, x))
        exact = (abs(quotient) < 2.0 ** np.finfo(x.dtype).nmant) & (abs(modulus) < np.inf)
        with x.code.when((~exact).reduce("or")):  # rarely: the C library's, one lane at a time
            result.value = where(exact, result.value, x.instruction("frem", modulus))
        rest = result.value
    return where(_opposed(rest, modulus), rest + modulus, rest)


def _floor_divide(x: Any, modulus: Any) -> Any:
    if x.dtype.kind != "f":
        quotient, rest = (x.instruction(name, _divisor(modulus)) for name in ("sdiv", "srem"))
        return where(
            (modulus >= -1) & (modulus <= 1), x * modulus, quotient - _opposed(rest, modulus)
        )
    return where(modulus == 0, x / modulus, np.rint((x - x % modulus) / modulus))


def _divisor(modulus: Any) -> Any:
    return where((modulus == 0) | (modulus == -1), 1, modulus)  # those two can trap


def _opposed(rest: Any, modulus: Any) -> Any:
    return (rest != 0) & ((rest < 0) != (modulus < 0))


def _round_to(x: Any, decimals: int = 0) -> Any:
    if x.dtype.kind != "f":
        raise Uncompilable("np.round has no compiled form for integers")
    scale = 10.0 ** abs(decimals)
    return np.rint(x * scale) / scale if decimals >= 0 else np.rint(x / scale) * scale


def _bound(beyond: Any, x: Any, limit: Any) -> Any:
    x, limit = (limit, x) if x.is_constant else (x, limit)
    passed = beyond(x, limit)
    return where(passed if limit.is_constant else passed | (limit != limit), limit, x)


def _clip(x: Any, low: Any, high: Any) -> Any:
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _absolute(x: Any) -> Any:
    return x.call("fabs") if x.dtype.kind == "f" else np.maximum(x, -x)


def _own(name: str) -> Callable[..., Any]:
    """LLVM's own function: one instruction, or else the C library's, one lane at a time."""
    return lambda x, *others: x.astype(np.result_type(x.dtype, 1.0)).call(name, *others)


Value.rules.update(
    {
        np.exp: _exp,
        np.log: _log,
        np.log1p: _log1p,
        np.tanh: _tanh,
        np.sin: _sine,
        np.cos: partial(_sine, cosine=True),
        np.tan: lambda x: _sine(x) / _sine(x, cosine=True),
        np.arcsin: _own("asin"),
        np.arccos: _own("acos"),
        np.arctan: _own("atan"),
        np.arctan2: _own("atan2"),
        np.sqrt: _own("sqrt"),
        np.floor: _own("floor"),
        np.ceil: _own("ceil"),
        np.trunc: _own("trunc"),
        np.rint: _own("rint"),
        np.round: _round_to,
        np.power: _own("pow"),
        pow: _power,  # with a constant exponent
        np.square: lambda x: x * x,
        np.hypot: lambda x, y: np.sqrt(x * x + y * y),
        np.remainder: _remainder,
        np.floor_divide: _floor_divide,
        np.negative: lambda x: x * -1,
        np.positive: Value.copy,
        np.absolute: _absolute,
        np.sign: lambda x: where(x > 0, 1, where(x < 0, -1, x)),
        np.maximum: partial(_bound, np.less),
        np.minimum: partial(_bound, np.greater),
        np.fmax: lambda x, y: where((x > y) | (y != y), x, y),
        np.clip: _clip,
        np.where: where,
        np.isnan: lambda x: x != x,
        np.isfinite: lambda x: _absolute(x) < np.inf,
        np.invert: lambda x: x ^ x.like(-1),
        np.logical_not: lambda x: ~x.astype(bool),
        np.logical_and: lambda x, y: x.astype(bool) & y.astype(bool),
        np.logical_or: lambda x, y: x.astype(bool) | y.astype(bool),
        np.zeros_like: lambda x: x.like(0),
        np.ones_like: lambda x: x.like(1),
        np.full_like: Value.like,
    }
)
