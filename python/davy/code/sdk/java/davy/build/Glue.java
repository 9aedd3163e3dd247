package davy.build;

import davy.Aggregate;
import davy.Rows;
import davy.Scalar;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Writes the class {@code DavyMain}, which has a loop over a batch for each declared function. */
final class Glue {
    static final String MAIN = "DavyMain";

    private final Codecs codecs = new Codecs();
    private final List<String> declarations = new ArrayList<>();
    private final StringBuilder functions = new StringBuilder();

    /** Adds the functions that {@code type} declares. */
    void add(Class<?> type) {
        Aggregate aggregate = type.getAnnotation(Aggregate.class);
        if (aggregate != null) {
            Refusal.within(type.getName(), () -> aggregate(aggregate.value(), type));
        }
        Method[] methods = type.getDeclaredMethods();
        Arrays.sort(methods, Comparator.comparing(Method::toString));
        for (Method method : methods) {
            Refusal.within(type.getName() + "." + method.getName(), () -> {
                if (method.isAnnotationPresent(Scalar.class)) {
                    scalar(method.getAnnotation(Scalar.class).value(), method);
                }
                if (method.isAnnotationPresent(Rows.class)) {
                    rows(method.getAnnotation(Rows.class).value(), method);
                }
            });
        }
    }

    String javaSource() {
        // TeaVM keeps an exception's name only if Java throws it, and its own checks do not count.
        return """
                import davy.runtime.*;
                public final class %s {
                public static void main(String[] args) { Host.serve(%1$s::run); }
                static Builder run(int number) throws Throwable {
                switch (number) { %s default: throw new ArrayIndexOutOfBoundsException(); }
                }
                %s%s}
                """.formatted(MAIN,
                each(declarations, " ", (unused, i) -> "case " + i + ": return run" + i + "();"),
                functions, codecs.methods());
    }

    /** One line for each export. */
    String cSource() {
        return each(declarations, "", (text, i) -> "DAVY_FUNCTION(" + i + ", \"" + text + "\")\n");
    }

    private void scalar(String name, Method method) {
        List<Codec> arguments = argumentsOf(method);
        Codec result = codecs.of(method.getGenericReturnType());
        String step = "if (%s) %s else out.putNull();"
                .formatted(whole(arguments), result.put("out", call(method, arguments)));
        export("scalar", name.isEmpty() ? method.getName() : name, arguments, false, result, step);
    }

    private void rows(String name, Method method) {
        List<Codec> arguments = argumentsOf(method);
        Codec row = codecs.of(elementOf(method));
        String step = "if (%s) { var v = %s; if (v != null) for (var e : v) %s } out.endRow();"
                .formatted(whole(arguments), call(method, arguments),
                        row.put("out.children[0]", "e"));
        Codec result = new Codec(-1, "", row.arraySql(), row.arrayLayout(), false);
        export("rows", name.isEmpty() ? method.getName() : name, arguments, false, result, step);
    }

    private void aggregate(String name, Class<?> type) {
        if (Arrays.stream(type.getConstructors()).noneMatch(one -> one.getParameterCount() == 0)) {
            throw new Refusal("an aggregate is a public static class, with a public constructor "
                    + "that takes no argument");
        }
        Codec state = codecs.of(type);
        List<Codec> arguments = argumentsOf(methodOf(type, "update"));
        Method finish = methodOf(type, "finish");
        if (arguments.isEmpty() || finish.getParameterCount() > 0
                || !argumentsOf(methodOf(type, "merge")).equals(List.of(state))) {
            throw new Refusal("the methods must be update(ARGUMENT...), merge("
                    + type.getSimpleName() + ") and finish()");
        }
        fold("combine", name, state, "update", arguments);
        fold("merge", name, state, "merge", List.of(state));
        Codec result = codecs.of(finish.getGenericReturnType());
        String step = "if (c0.isValid(r)) %s else out.putNull();"
                .formatted(result.put("out", state.get("c0", "r") + ".finish()"));
        export("finish", name, List.of(state), false, result, step);
    }

    private void fold(String role, String name, Codec state, String method, List<Codec> arguments) {
        export(role, name, arguments, true, state, """
                var state = new %s();
                for (int r = a0.start(group); r < a0.start(group + 1); r++) if (%s) state.%s(%s);
                %s""".formatted(state.java(), whole(arguments), method, values(arguments),
                state.put("out", "state")));
    }

    /** {@code step} handles the row {@code r} of the columns {@code c0...}, or a {@code group}. */
    private void export(String role, String name, List<Codec> arguments, boolean isGrouped,
            Codec result, String step) {
        if (!name.matches("[A-Za-z_][A-Za-z0-9_]*")) {
            throw new Refusal("the name '" + name + "' must be of ASCII letters, digits and _");
        }
        String start = "davy " + role + " " + name + "(";
        if (declarations.stream().anyMatch(other -> other.startsWith(start))) {
            throw new Refusal("there are two functions named " + name + "; rename one");
        }
        String columns = each(arguments, " ", (codec, i) -> isGrouped
                ? "Column a%s = Host.take(%s), c%1$s = a%1$s.children[0];"
                        .formatted(i, codec.arrayLayout())
                : "Column c%s = Host.take(%s);".formatted(i, codec.layout()));
        functions.append("""
                static Builder run%s() throws Throwable {
                %s Builder out = new Builder(%s);
                for (int %s = 0, rows = Host.rows(); %4$s < rows; %4$s++) { %s }
                return out;
                }
                """.formatted(declarations.size(), columns, result.layout(),
                isGrouped ? "group" : "r", step));
        String types = each(arguments, ",", (one, i) -> isGrouped ? one.arraySql() : one.sql());
        declarations.add(start + types + ") " + result.sql());
    }

    private List<Codec> argumentsOf(Method method) {
        return Arrays.stream(method.getGenericParameterTypes()).map(codecs::of).toList();
    }

    private static Type elementOf(Method method) {
        Class<?> type = method.getReturnType();
        if (type.isArray()) {
            return type.getComponentType();
        }
        if (method.getGenericReturnType() instanceof ParameterizedType generic
                && Iterable.class.isAssignableFrom(type)) {
            return generic.getActualTypeArguments()[0];
        }
        throw new Refusal("@Rows must return an array or an Iterable");
    }

    private static Method methodOf(Class<?> type, String name) {
        List<Method> found =
                Arrays.stream(type.getMethods()).filter(one -> one.getName().equals(name)).toList();
        if (found.size() != 1) {
            throw new Refusal("an aggregate needs exactly one public method named " + name);
        }
        return found.get(0);
    }

    private static String call(Method method, List<Codec> arguments) {
        int modifiers = method.getModifiers();
        if (!Modifier.isPublic(modifiers) || !Modifier.isStatic(modifiers)) {
            throw new Refusal("the method must be public and static");
        }
        String owner = Codecs.nameOf(method.getDeclaringClass());
        return owner + "." + method.getName() + "(" + values(arguments) + ")";
    }

    private static String values(List<Codec> arguments) {
        return each(arguments, ", ", (codec, i) -> codec.get("c" + i, "r"));
    }

    /** Whether the row has no NULL that the function cannot take. */
    private static String whole(List<Codec> arguments) {
        return "true" + each(arguments, "",
                (codec, i) -> codec.takesNull() ? "" : " && c" + i + ".isValid(r)");
    }

    private static <T> String each(List<T> items, String gap, BiFunction<T, Integer, String> f) {
        return IntStream.range(0, items.size())
                .mapToObj(i -> f.apply(items.get(i), i))
                .collect(Collectors.joining(gap));
    }
}
