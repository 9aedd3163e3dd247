package davy.runtime;

import java.util.Arrays;
import org.teavm.interop.Address;

/** Bytes that grow. An {@code Address} is good only until the next allocation. */
final class Buffer {
    byte[] bytes = new byte[64];
    int size;

    /** Adds {@code count} zeros, and gives the place of the first. */
    int extend(int count) {
        if (count > bytes.length - size) {
            byte[] larger = new byte[Math.max(Math.addExact(size, count), 2 * bytes.length)];
            System.arraycopy(bytes, 0, larger, 0, size);
            bytes = larger;
        }
        size += count;
        return size - count;
    }

    void addInt(int value) {
        int place = extend(4);
        Address.ofData(bytes).add(place).putInt(value);
    }

    void addLong(long value) {
        int place = extend(8);
        Address.ofData(bytes).add(place).putLong(value);
    }

    void add(byte[] more, int count) {
        int place = extend(count);
        System.arraycopy(more, 0, bytes, place, count);
    }

    /** Adds ones until there are {@code wanted} bytes. */
    void padWithOnes(int wanted) {
        int place = extend(wanted - size);
        Arrays.fill(bytes, place, size, (byte) 1);
    }

    void frameInto(Buffer out) {
        out.addLong(size);
        out.add(bytes, size);
        out.extend(-size & 7);
    }
}
