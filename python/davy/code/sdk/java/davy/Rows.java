package davy;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** A static method that gives an array or an {@code Iterable} of rows, which may be records. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface Rows {
    /** The name in SQL, if it is not the method's. */
    String value() default "";
}
