package davy.runtime;

import java.nio.charset.StandardCharsets;
import org.teavm.interop.Address;
import org.teavm.interop.Import;
import org.teavm.interop.c.Include;

/** Answers the requests that {@code teavm.c} makes, each of which is one run of {@code main}. */
@Include(value = "teavm.h", isSystem = false)
public final class Host {
    static byte[] input = new byte[0];

    private static int start;
    private static int cursor;
    private static Buffer output;

    private Host() {}

    /** Runs the function of a number over the batch, and gives its result. */
    public interface Functions {
        Builder run(int number) throws Throwable;
    }

    public static void serve(Functions functions) {
        try {
            int request = request();
            if (request < 0) {
                makeRoom(-request);
            } else {
                cursor = start + 8;
                give(functions.run(request));
            }
        } catch (Throwable thrown) {
            fail(describe(thrown));
        }
    }

    public static int rows() {
        return Address.ofData(input).add(start).getInt();
    }

    /** Takes the next column of the batch. */
    public static Column take(Layout layout) {
        return new Column(layout);
    }

    static int takeBuffer() {
        int place = cursor + 8;
        cursor = place + (Address.ofData(input).add(cursor).getInt() + 7 & ~7);
        return place;
    }

    static void fail(String message) {
        byte[] bytes = message.getBytes(StandardCharsets.UTF_8);
        fail(Address.ofData(bytes), bytes.length);
    }

    private static void makeRoom(int size) {
        output = null;
        if (input.length < size + 8) {
            input = new byte[size + 8];
        }
        start = -Address.ofData(input).toInt() & 7;
        answer(Address.ofData(input).add(start));
    }

    private static void give(Builder result) {
        output = new Buffer();
        output.addLong(0);
        output.addLong(result.rows());
        result.write(output);
        Address.ofData(output.bytes).putLong(output.size - 8);
        answer(Address.ofData(output.bytes));
    }

    /** The exception, and the innermost line of the user's own code. */
    private static String describe(Throwable thrown) {
        String message = thrown.getMessage();
        String text = thrown.getClass().getName() + (message == null ? "" : ": " + message);
        for (StackTraceElement frame : thrown.getStackTrace()) {
            String name = frame.getClassName();
            if (!name.startsWith("java.") && !name.startsWith("org.teavm.")
                    && !name.startsWith("davy.")) {
                return text + " at " + frame;
            }
        }
        return text;
    }

    /** A function's number, or else minus the size of the batch to make room for. */
    @Import(name = "davy_request")
    private static native int request();

    @Import(name = "davy_answer")
    private static native void answer(Address memory);

    @Import(name = "davy_host_fail")
    private static native void fail(Address message, int size);
}
