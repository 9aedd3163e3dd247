package davy.runtime;

/** Java's rules, where TeaVM's C has another or none. {@code Corrections} puts them in place. */
public final class Exact {
    private Exact() {}

    public static int divide(int a, int b) {
        return b == -1 ? -a : a / (int) divisor(b);
    }

    public static long divide(long a, long b) {
        return b == -1 ? -a : a / divisor(b);
    }

    public static int modulo(int a, int b) {
        return b == -1 ? 0 : a % (int) divisor(b);
    }

    public static long modulo(long a, long b) {
        return b == -1 ? 0 : a % divisor(b);
    }

    public static long round(double value) {
        double floor = Math.floor(value);
        return (long) (value - floor >= 0.5 ? floor + 1 : floor);
    }

    public static int round(float value) {
        return (int) (double) round((double) value);
    }

    /** The length of a new array, whose elements take {@code width} bytes each. */
    public static int length(int length, int width) {
        if (length < 0) {
            throw new NegativeArraySizeException();
        }
        if ((long) length * width > Integer.MAX_VALUE - 64) {
            throw new OutOfMemoryError();
        }
        return length;
    }

    private static long divisor(long value) {
        if (value == 0) {
            throw new ArithmeticException("/ by zero");
        }
        return value;
    }
}
