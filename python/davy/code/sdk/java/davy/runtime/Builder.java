package davy.runtime;

import java.nio.charset.StandardCharsets;
import org.teavm.interop.Address;

/** A column of results. */
public final class Builder {
    /** An array's elements, or a struct's fields. */
    public final Builder[] children;

    private final Layout layout;
    /** Ends at the latest NULL. */
    private final Buffer valid = new Buffer();
    private final Buffer offsets = new Buffer();
    private final Buffer data = new Buffer();
    private int rows;

    public Builder(Layout layout) {
        this.layout = layout;
        offsets.addInt(0);
        children = new Builder[layout.children.length];
        for (int i = 0; i < children.length; i++) {
            children[i] = new Builder(layout.children[i]);
        }
    }

    public void putBoolean(boolean value) {
        putByte((byte) (value ? 1 : 0));
    }

    public void putByte(byte value) {
        int place = data.extend(1);
        data.bytes[place] = value;
        endRow();
    }

    public void putShort(short value) {
        int place = data.extend(2);
        Address.ofData(data.bytes).add(place).putShort(value);
        endRow();
    }

    public void putInt(int value) {
        data.addInt(value);
        endRow();
    }

    public void putLong(long value) {
        data.addLong(value);
        endRow();
    }

    public void putFloat(float value) {
        putInt(Float.floatToRawIntBits(value));
    }

    public void putDouble(double value) {
        putLong(Double.doubleToRawLongBits(value));
    }

    public void putBinary(byte[] value) {
        data.add(value, value.length);
        endRow();
    }

    public void putString(String value) {
        int length = value.length();
        for (int i = 0; i < length; i++) {
            if (value.charAt(i) > 127) {
                putBinary(value.getBytes(StandardCharsets.UTF_8));
                return;
            }
        }
        int place = data.extend(length);
        for (int i = 0; i < length; i++) {
            data.bytes[place + i] = (byte) value.charAt(i);
        }
        endRow();
    }

    public void putNull() {
        valid.padWithOnes(rows);
        valid.extend(1);
        data.extend(layout.width);
        if (layout.shape == Layout.Shape.STRUCT) {
            for (Builder field : children) {
                field.putNull();
            }
        }
        endRow();
    }

    /** Makes a row of what the data or the children have had since the last one. */
    public void endRow() {
        if (layout.hasOffsets()) {
            offsets.addInt(layout.hasData() ? data.size : children[0].rows);
        }
        rows++;
    }

    int rows() {
        return rows;
    }

    void write(Buffer out) {
        if (valid.size > 0) {
            valid.padWithOnes(rows);
        }
        valid.frameInto(out);
        if (layout.hasOffsets()) {
            offsets.frameInto(out);
        }
        if (layout.hasData()) {
            data.frameInto(out);
        }
        for (Builder child : children) {
            child.write(out);
        }
    }
}
