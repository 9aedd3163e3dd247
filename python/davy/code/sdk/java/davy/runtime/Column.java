package davy.runtime;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.teavm.interop.Address;

/** A column of the host's batch. It keeps places, since the collector may move the batch. */
public final class Column {
    /** An array's elements, or a struct's fields. */
    public final Column[] children;

    private final int valid;
    private final boolean hasNulls;
    private final int offsets;
    private final int data;

    /** Takes the next column of the batch. */
    Column(Layout layout) {
        valid = Host.takeBuffer();
        hasNulls = at(valid - 8).getInt() > 0;
        offsets = layout.hasOffsets() ? Host.takeBuffer() : 0;
        data = layout.hasData() ? Host.takeBuffer() : 0;
        children = new Column[layout.children.length];
        for (int i = 0; i < children.length; i++) {
            children[i] = new Column(layout.children[i]);
        }
    }

    public boolean isValid(int row) {
        return !hasNulls || Host.input[valid + row] != 0;
    }

    /** This column, whose element or field at {@code row} is about to become a primitive. */
    public Column present(int row) {
        if (!isValid(row)) {
            Host.fail("an array or a struct holds a NULL; use a boxed type, such as Double");
        }
        return this;
    }

    public int start(int row) {
        return at(offsets + 4 * row).getInt();
    }

    public boolean getBoolean(int row) {
        return getByte(row) != 0;
    }

    public byte getByte(int row) {
        return Host.input[data + row];
    }

    public short getShort(int row) {
        return at(data + 2 * row).getShort();
    }

    public int getInt(int row) {
        return at(data + 4 * row).getInt();
    }

    public long getLong(int row) {
        return at(data + 8 * row).getLong();
    }

    public float getFloat(int row) {
        return at(data + 4 * row).getFloat();
    }

    public double getDouble(int row) {
        return at(data + 8 * row).getDouble();
    }

    public byte[] getBinary(int row) {
        return Arrays.copyOfRange(Host.input, data + start(row), data + start(row + 1));
    }

    public String getString(int row) {
        byte[] input = Host.input;
        int start = data + start(row);
        char[] ascii = new char[data + start(row + 1) - start];
        for (int i = 0; i < ascii.length; i++) {
            if (input[start + i] < 0) {
                return new String(input, start, ascii.length, StandardCharsets.UTF_8);
            }
            ascii[i] = (char) input[start + i];
        }
        return new String(ascii);
    }

    private static Address at(int place) {
        return Address.ofData(Host.input).add(place);
    }
}
