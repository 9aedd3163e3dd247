package davy.runtime;

/** Which buffers a type's column has. */
public final class Layout {
    enum Shape { FIXED, BYTES, ARRAY, STRUCT }

    final Shape shape;
    final int width;
    final Layout[] children;

    private Layout(Shape shape, int width, Layout... children) {
        this.shape = shape;
        this.width = width;
        this.children = children;
    }

    public static Layout fixed(int width) {
        return new Layout(Shape.FIXED, width);
    }

    public static Layout bytes() {
        return new Layout(Shape.BYTES, 0);
    }

    public static Layout array(Layout element) {
        return new Layout(Shape.ARRAY, 0, element);
    }

    public static Layout struct(Layout... fields) {
        return new Layout(Shape.STRUCT, 0, fields);
    }

    boolean hasOffsets() {
        return shape == Shape.BYTES || shape == Shape.ARRAY;
    }

    boolean hasData() {
        return shape == Shape.BYTES || shape == Shape.FIXED;
    }
}
