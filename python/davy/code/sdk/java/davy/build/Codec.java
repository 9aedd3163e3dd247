package davy.build;

/**
 * A Java type's SQL type. The glue has the methods {@code get} and {@code put}, with {@code number}
 * after their names, that read and write it.
 *
 * @param layout Java source for the type's {@code Layout}
 * @param takesNull whether a function with this parameter is called for a NULL
 */
record Codec(int number, String java, String sql, String layout, boolean takesNull) {
    String get(String column, String row) {
        return "get" + number + "(" + column + ", " + row + ")";
    }

    String put(String builder, String value) {
        return "put" + number + "(" + builder + ", " + value + ");";
    }

    String arraySql() {
        return "array<" + sql + ">";
    }

    String arrayLayout() {
        return "Layout.array(" + layout + ")";
    }
}
