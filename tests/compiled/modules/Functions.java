import davy.Aggregate;
import davy.Rows;
import davy.Scalar;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.Random;

/** What each SDK must do, and then what only this one does. */
public class Functions {
    @Scalar
    public static long plus(long a, long b) {
        return a + b;
    }

    @Scalar
    public static int answer() {
        return 42;
    }

    @Scalar
    public static String shout(String text) {
        synchronized (Functions.class) {
            System.out.println(text);
        }
        return text + "!";
    }

    @Scalar
    public static Integer half(int n) {
        return n % 2 == 0 ? n / 2 : null;
    }

    @Scalar
    public static double total(double[] values) {
        return Arrays.stream(values).sum();
    }

    @Scalar("or_none")
    public static String orNone(Optional<String> text) {
        return text.orElse("none");
    }

    @Scalar
    public static List<String> backwards(List<String> words) {
        Collections.reverse(words);
        return words;
    }

    public record Word(int position, String word) {}

    @Rows
    public static List<Word> words(String line) {
        var words = new ArrayList<Word>();
        for (String word : line.split(" ")) {
            if (!word.isEmpty()) {
                words.add(new Word(words.size(), word));
            }
        }
        return words;
    }

    public record Every(boolean a, byte b, short c, int d, long e, float f, double g, LocalDate h,
            Instant i, String j, byte[] k) {}

    @Rows
    public static Every[] echo(boolean a, byte b, short c, int d, long e, float f, double g,
            LocalDate h, Instant i, String j, byte[] k) {
        return new Every[] {new Every(a, b, c, d, e, f, g, h, i, j, k)};
    }

    @Aggregate("weighted")
    public static class Mean {
        public double sum;
        public double weight;

        public void update(double value, double by) {
            sum += value * by;
            weight += by;
        }

        public void merge(Mean other) {
            sum += other.sum;
            weight += other.weight;
        }

        public Double finish() {
            return weight == 0 ? null : sum / weight;
        }
    }

    @Aggregate("lowest")
    public static class Lowest {
        public long low = 1000;

        public void update(Long value) {
            low = Math.min(low, value == null ? -1 : value);
        }

        public void merge(Lowest other) {
            update(other.low);
        }

        public long finish() {
            return low;
        }
    }

    @Aggregate("sorted")
    public static class Sorted {
        public List<String> all = new ArrayList<>();

        public void update(String word) {
            all.add(word);
        }

        public void merge(Sorted other) {
            all.addAll(other.all);
        }

        public List<String> finish() {
            Collections.sort(all);
            return all;
        }
    }

    public record Pair(int col1, String[] col2) {}

    @Scalar
    public static Pair[] nested(Pair[] rows) {
        return rows;
    }

    @Scalar
    public static int third(int[] values) {
        return values[2];
    }

    @Scalar
    public static int parsed(String text) {
        return Integer.parseInt(text);
    }

    @Scalar
    public static double unseeded() {
        return Math.random();
    }

    @Scalar
    public static long hoard(long size) {
        return new byte[(int) size].length;
    }

    /** Keeps {@code count} objects alive, so that the heap must grow. */
    @Scalar
    public static long crowd(int count) {
        var all = new HashMap<Integer, String>();
        for (int i = 0; i < count; i++) {
            all.put(i, Integer.toString(i));
        }
        return all.values().stream().mapToLong(Long::parseLong).sum();
    }

    /** Where C differs from Java. */
    @Scalar
    public static String corners(long a, long b, double x) {
        int i = (int) a;
        int j = (int) b;
        var text = new StringBuilder();
        try {
            text.append(List.of(i / j, i % j, a / b, a % b));
        } catch (ArithmeticException error) {
            text.append(error.getMessage());
        } finally {
            text.append(List.of(i << j, i >> j, i >>> j, a << b, a >> b, a >>> b));
            text.append(List.of(i * j, a + 1 > a));
        }
        try {
            text.append(new int[] {7}[j]);
        } catch (IndexOutOfBoundsException error) {
            text.append("outside");
        }
        text.append(List.of((int) x, (long) x, Math.round(x), Math.round((float) x), x));
        var chance = new Random(a + b);
        text.append(List.of(chance.nextInt(1000), chance.nextInt(64), chance.nextInt(1500000000)));
        text.append(List.of(chance.nextBoolean(), chance.nextLong(), chance.nextDouble() < 0.5));
        return text.toString();
    }

    /** Prints {@code corners} of each three arguments, as the JVM has them. */
    public static void main(String[] args) {
        for (int i = 0; i < args.length; i += 3) {
            long a = Long.parseLong(args[i]);
            long b = Long.parseLong(args[i + 1]);
            System.out.println(corners(a, b, Double.parseDouble(args[i + 2])));
        }
    }
}
