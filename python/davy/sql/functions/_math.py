"""Arithmetic, rounding and bits."""

from davy.sql.column import Column, ColumnOrName
from davy.sql.functions._calls import call, columns, drawn, given


def abs(col: ColumnOrName) -> Column:
    """Return the absolute value."""
    return call("abs", col)


def negative(col: ColumnOrName) -> Column:
    """Return the value with its sign flipped."""
    return call("negative", col)


negate = negative


def positive(col: ColumnOrName) -> Column:
    """Return the value itself."""
    return call("positive", col)


def sign(col: ColumnOrName) -> Column:
    """Return -1.0, 0.0 or 1.0, as the value is negative, zero or positive."""
    return call("sign", col)


def signum(col: ColumnOrName) -> Column:
    """Return -1.0, 0.0 or 1.0, as the value is negative, zero or positive."""
    return call("signum", col)


def greatest(*cols: ColumnOrName) -> Column:
    """Return the largest of two values or more, leaving out NULL."""
    return call("greatest", *columns(cols))


def least(*cols: ColumnOrName) -> Column:
    """Return the smallest of two values or more, leaving out NULL."""
    return call("least", *columns(cols))


def pmod(dividend: ColumnOrName | float, divisor: ColumnOrName | float) -> Column:
    """Return the remainder, which is not negative for a positive divisor."""
    return call("pmod", dividend, divisor)


def try_add(left: ColumnOrName, right: ColumnOrName) -> Column:
    """Return the sum, or NULL on overflow."""
    return call("try_add", left, right)


def try_subtract(left: ColumnOrName, right: ColumnOrName) -> Column:
    """Return the difference, or NULL on overflow."""
    return call("try_subtract", left, right)


def try_multiply(left: ColumnOrName, right: ColumnOrName) -> Column:
    """Return the product, or NULL on overflow."""
    return call("try_multiply", left, right)


def try_divide(left: ColumnOrName, right: ColumnOrName) -> Column:
    """Return the quotient, or NULL for a divisor of 0."""
    return call("try_divide", left, right)


def try_mod(left: ColumnOrName, right: ColumnOrName) -> Column:
    """Return the remainder, or NULL for a divisor of 0."""
    return call("try_mod", left, right)


def round(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """Round to `scale` places, halves away from zero."""
    return call("round", col, *given(scale))


def bround(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """Round to `scale` places, halves to even."""
    return call("bround", col, *given(scale))


def ceil(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """Round up, to `scale` places."""
    return call("ceil", col, *given(scale))


def ceiling(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """Round up, to `scale` places."""
    return call("ceiling", col, *given(scale))


def floor(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """Round down, to `scale` places."""
    return call("floor", col, *given(scale))


def rint(col: ColumnOrName) -> Column:
    """Return the nearest whole number as a double, halves to even."""
    return call("rint", col)


def width_bucket(
    v: ColumnOrName, min: ColumnOrName, max: ColumnOrName, numBucket: ColumnOrName | int
) -> Column:
    """Return which of `numBucket` equal steps from `min` to `max` holds `v`, from 1."""
    return call("width_bucket", v, min, max, numBucket)


def sqrt(col: ColumnOrName) -> Column:
    """Return the square root."""
    return call("sqrt", col)


def cbrt(col: ColumnOrName) -> Column:
    """Return the cube root."""
    return call("cbrt", col)


def pow(col1: ColumnOrName | float, col2: ColumnOrName | float) -> Column:
    """Return `col1` to the power `col2`."""
    return call("power", col1, col2)


power = pow


def hypot(col1: ColumnOrName | float, col2: ColumnOrName | float) -> Column:
    """Return the length of the vector (`col1`, `col2`)."""
    return call("hypot", col1, col2)


def factorial(col: ColumnOrName) -> Column:
    """Return the factorial of 0 to 20, or else NULL."""
    return call("factorial", col)


def e() -> Column:
    """Return Euler's number."""
    return call("e")


def pi() -> Column:
    """Return the number pi."""
    return call("pi")


def exp(col: ColumnOrName) -> Column:
    """Return e to this power."""
    return call("exp", col)


def expm1(col: ColumnOrName) -> Column:
    """Return `exp` less 1, precise near 0."""
    return call("expm1", col)


def ln(col: ColumnOrName) -> Column:
    """Return the natural logarithm."""
    return call("ln", col)


def log(arg1: ColumnOrName | float, arg2: ColumnOrName | None = None) -> Column:
    """Return the natural logarithm of one argument, or that of `arg2` to the base `arg1`."""
    return call("ln", arg1) if arg2 is None else call("log", arg1, arg2)


def log10(col: ColumnOrName) -> Column:
    """Return the logarithm to the base 10."""
    return call("log10", col)


def log2(col: ColumnOrName) -> Column:
    """Return the logarithm to the base 2."""
    return call("log2", col)


def log1p(col: ColumnOrName) -> Column:
    """Return the natural logarithm of 1 plus the value, precise near 0."""
    return call("log1p", col)


def sin(col: ColumnOrName) -> Column:
    """Return the sine of radians."""
    return call("sin", col)


def cos(col: ColumnOrName) -> Column:
    """Return the cosine of radians."""
    return call("cos", col)


def tan(col: ColumnOrName) -> Column:
    """Return the tangent of radians."""
    return call("tan", col)


def cot(col: ColumnOrName) -> Column:
    """Return the cotangent of radians."""
    return call("cot", col)


def sec(col: ColumnOrName) -> Column:
    """Return the secant of radians."""
    return call("sec", col)


def csc(col: ColumnOrName) -> Column:
    """Return the cosecant of radians."""
    return call("csc", col)


def asin(col: ColumnOrName) -> Column:
    """Return the inverse sine, in radians."""
    return call("asin", col)


def acos(col: ColumnOrName) -> Column:
    """Return the inverse cosine, in radians."""
    return call("acos", col)


def atan(col: ColumnOrName) -> Column:
    """Return the inverse tangent, in radians."""
    return call("atan", col)


def atan2(col1: ColumnOrName | float, col2: ColumnOrName | float) -> Column:
    """Return the angle of the point whose y is `col1` and whose x is `col2`, in radians."""
    return call("atan2", col1, col2)


def sinh(col: ColumnOrName) -> Column:
    """Return the hyperbolic sine."""
    return call("sinh", col)


def cosh(col: ColumnOrName) -> Column:
    """Return the hyperbolic cosine."""
    return call("cosh", col)


def tanh(col: ColumnOrName) -> Column:
    """Return the hyperbolic tangent."""
    return call("tanh", col)


def asinh(col: ColumnOrName) -> Column:
    """Return the inverse hyperbolic sine."""
    return call("asinh", col)


def acosh(col: ColumnOrName) -> Column:
    """Return the inverse hyperbolic cosine."""
    return call("acosh", col)


def atanh(col: ColumnOrName) -> Column:
    """Return the inverse hyperbolic tangent."""
    return call("atanh", col)


def degrees(col: ColumnOrName) -> Column:
    """Convert radians to degrees."""
    return call("degrees", col)


toDegrees = degrees


def radians(col: ColumnOrName) -> Column:
    """Convert degrees to radians."""
    return call("radians", col)


toRadians = radians


def rand(seed: int | None = None) -> Column:
    """Return a random double from 0 up to 1."""
    return drawn("rand", seed)


random = rand


def randn(seed: int | None = None) -> Column:
    """Return a random double from the standard normal distribution."""
    return drawn("randn", seed)


def bin(col: ColumnOrName) -> Column:
    """Return an integer's binary digits."""
    return call("bin", col)


def hex(col: ColumnOrName) -> Column:
    """Return an integer or bytes in hexadecimal."""
    return call("hex", col)


def unhex(col: ColumnOrName) -> Column:
    """Return the bytes that hexadecimal digits spell."""
    return call("unhex", col)


def conv(col: ColumnOrName, fromBase: int, toBase: int) -> Column:
    """Return a number's digits in another base."""
    return call("conv", col, fromBase, toBase)


def bitwise_not(col: ColumnOrName) -> Column:
    """Return the integer with every bit flipped."""
    return call("~", col)


bitwiseNOT = bitwise_not


def bit_count(col: ColumnOrName) -> Column:
    """Return how many bits are set."""
    return call("bit_count", col)


def bit_get(col: ColumnOrName, pos: ColumnOrName) -> Column:
    """Return the bit at `pos`, counted from the lowest as 0."""
    return call("bit_get", col, pos)


def getbit(col: ColumnOrName, pos: ColumnOrName) -> Column:
    """Return the bit at `pos`, counted from the lowest as 0."""
    return call("getbit", col, pos)


def shiftleft(col: ColumnOrName, numBits: int) -> Column:
    """Return the bits moved up."""
    return call("shiftleft", col, numBits)


shiftLeft = shiftleft


def shiftright(col: ColumnOrName, numBits: int) -> Column:
    """Return the bits moved down, keeping the sign."""
    return call("shiftright", col, numBits)


shiftRight = shiftright


def shiftrightunsigned(col: ColumnOrName, numBits: int) -> Column:
    """Return the bits moved down, with zeros coming in."""
    return call("shiftrightunsigned", col, numBits)


shiftRightUnsigned = shiftrightunsigned
