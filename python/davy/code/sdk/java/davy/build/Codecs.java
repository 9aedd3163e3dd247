package davy.build;

import davy.Aggregate;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;

/**
 * Finds each Java type's SQL type, and writes the methods that read and write it.
 *
 * <p>In their source, {@code c} is a column, {@code r} a row, {@code b} a builder and
 * {@code v} a value.
 */
final class Codecs {
    private record Simple(String sql, int width, String get, String put) {
        Simple(String sql, int width, String name) {
            this(sql, width, "c.get" + name + "(r)", "b.put" + name + "(v);");
        }
    }

    private static final Map<Type, Simple> SIMPLE = Map.ofEntries(
            Map.entry(boolean.class, new Simple("boolean", 1, "Boolean")),
            Map.entry(byte.class, new Simple("tinyint", 1, "Byte")),
            Map.entry(short.class, new Simple("smallint", 2, "Short")),
            Map.entry(int.class, new Simple("int", 4, "Int")),
            Map.entry(long.class, new Simple("bigint", 8, "Long")),
            Map.entry(float.class, new Simple("float", 4, "Float")),
            Map.entry(double.class, new Simple("double", 8, "Double")),
            Map.entry(String.class, new Simple("string", 0, "String")),
            Map.entry(byte[].class, new Simple("binary", 0, "Binary")),
            Map.entry(LocalDate.class, new Simple("date", 4,
                    "java.time.LocalDate.ofEpochDay(c.getInt(r))",
                    "b.putInt(Math.toIntExact(v.toEpochDay()));")),
            Map.entry(Instant.class, new Simple("timestamp", 8,
                    "java.time.Instant.ofEpochSecond(c.getLong(r) / 1000000, "
                            + "c.getLong(r) % 1000000 * 1000)",
                    "b.putLong(Math.addExact(Math.multiplyExact(v.getEpochSecond(), 1000000L), "
                            + "v.getNano() / 1000));")));

    private final Map<Type, Codec> known = new HashMap<>();
    private final Set<Type> started = new HashSet<>();
    private final StringBuilder methods = new StringBuilder();

    Codec of(Type type) {
        if (!known.containsKey(type)) {
            if (!started.add(type)) {
                throw new Refusal(type.getTypeName() + " holds itself, which no SQL type can");
            }
            known.put(type, make(type));
        }
        return known.get(type);
    }

    /** The source for every type that {@link #of} has been given. */
    String methods() {
        return methods.toString();
    }

    static String nameOf(Class<?> type) {
        if (!type.isPrimitive() && !Modifier.isPublic(type.getModifiers())) {
            throw new Refusal(type.getTypeName() + " must be public");
        }
        if (type.getEnclosingClass() != null) {
            nameOf(type.getEnclosingClass());
        }
        return type.getCanonicalName();
    }

    private Codec make(Type type) {
        if (type instanceof ParameterizedType generic) {
            if (generic.getRawType() == List.class) {
                return list(of(generic.getActualTypeArguments()[0]));
            }
            if (generic.getRawType() == Optional.class) {
                return optional(of(generic.getActualTypeArguments()[0]));
            }
        } else if (type instanceof Class<?> plain) {
            Class<?> unboxed = MethodType.methodType(plain).unwrap().returnType();
            if (SIMPLE.containsKey(unboxed)) {
                return simple(plain, SIMPLE.get(unboxed), unboxed != plain);
            }
            if (plain.isArray()) {
                return array(of(plain.getComponentType()));
            }
            if (plain.isRecord()) {
                return record(plain);
            }
            if (plain.isAnnotationPresent(Aggregate.class)) {
                return state(plain);
            }
        }
        throw new Refusal(type.getTypeName() + " has no SQL type; use numbers, strings, arrays, "
                + "lists, records, LocalDate, Instant or Optional");
    }

    private Codec simple(Class<?> type, Simple how, boolean isBoxed) {
        String layout = how.width > 0 ? "Layout.fixed(" + how.width + ")" : "Layout.bytes()";
        var codec = new Codec(known.size(), nameOf(type), how.sql, layout, isBoxed);
        if (type.isPrimitive()) {
            return write(codec, "c.present(r); return " + how.get + ";", how.put);
        }
        return writeNullable(codec, "return " + how.get + ";", how.put);
    }

    private Codec optional(Codec value) {
        String java = "java.util.Optional<" + value.java() + ">";
        return write(new Codec(known.size(), java, value.sql(), value.layout(), true),
                "return java.util.Optional.ofNullable(" + value.get("c", "r") + ");",
                value.put("b", "v == null ? null : v.orElse(null)"));
    }

    private Codec array(Codec element) {
        String java = element.java() + "[]";
        String created = java.replaceFirst("\\[", "[c.start(r + 1) - start");
        return sequence(java, element, "int start = c.start(r); var v = new " + created + "; "
                + "for (int i = 0; i < v.length; i++) v[i] = "
                + element.get("c.children[0]", "start + i") + "; return v;");
    }

    private Codec list(Codec element) {
        return sequence("java.util.List<" + element.java() + ">", element,
                "var v = new java.util.ArrayList<" + element.java() + ">(); "
                        + "for (int i = c.start(r); i < c.start(r + 1); i++) v.add("
                        + element.get("c.children[0]", "i") + "); return v;");
    }

    private Codec sequence(String java, Codec element, String get) {
        var codec = new Codec(known.size(), java, element.arraySql(), element.arrayLayout(), false);
        String put = "for (var e : v) " + element.put("b.children[0]", "e") + " b.endRow();";
        return writeNullable(codec, get, put);
    }

    private Codec record(Class<?> type) {
        var fields = new LinkedHashMap<String, Codec>();
        var values = new StringJoiner(", ", "return new " + nameOf(type) + "(", ");");
        for (RecordComponent part : type.getRecordComponents()) {
            Codec codec = of(part.getGenericType());
            values.add(codec.get("c.children[" + fields.size() + "]", "r"));
            fields.put(part.getName(), codec);
        }
        return struct(type, fields, values.toString(), "()");
    }

    private Codec state(Class<?> type) {
        if (type.getSuperclass() != Object.class) {
            throw new Refusal("an aggregate's class cannot extend another");
        }
        var fields = new LinkedHashMap<String, Codec>();
        var get = new StringJoiner(" ", "var v = new " + nameOf(type) + "(); ", " return v;");
        for (Field field : type.getDeclaredFields()) {
            int modifiers = field.getModifiers();
            if (Modifier.isStatic(modifiers)) {
                continue;
            }
            if (!Modifier.isPublic(modifiers) || Modifier.isFinal(modifiers)) {
                throw new Refusal("the field " + field.getName() + " must be public and not final");
            }
            Codec codec = of(field.getGenericType());
            String value = codec.get("c.children[" + fields.size() + "]", "r");
            get.add("v." + field.getName() + " = " + value + ";");
            fields.put(field.getName(), codec);
        }
        return struct(type, fields, get.toString(), "");
    }

    private Codec struct(Class<?> type, Map<String, Codec> fields, String get, String access) {
        if (fields.isEmpty()) {
            throw new Refusal(type.getTypeName() + " needs a field");
        }
        var sql = new StringJoiner(",", "struct<", ">");
        var layout = new StringJoiner(", ", "Layout.struct(", ")");
        var puts = new ArrayList<String>();
        fields.forEach((name, codec) -> {
            sql.add("`" + name + "`:" + codec.sql());
            layout.add(codec.layout());
            puts.add(codec.put("b.children[" + puts.size() + "]", "v." + name + access));
        });
        var codec = new Codec(known.size(), nameOf(type), sql.toString(), layout.toString(), false);
        return writeNullable(codec, get, String.join(" ", puts) + " b.endRow();");
    }

    private Codec writeNullable(Codec codec, String get, String put) {
        return write(codec, "if (!c.isValid(r)) return null; " + get,
                "if (v == null) { b.putNull(); return; } " + put);
    }

    private Codec write(Codec codec, String get, String put) {
        methods.append("""
                static %2$s get%1$s(Column c, int r) { %3$s }
                static void put%1$s(Builder b, %2$s v) { %4$s }
                """.formatted(codec.number(), codec.java(), get, put));
        return codec;
    }
}
