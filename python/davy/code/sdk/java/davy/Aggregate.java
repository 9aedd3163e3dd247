package davy;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * A class whose public fields are an aggregate's state, and whose constructor gives the first one.
 *
 * <p>It has the public methods {@code update(ARGUMENT...)}, {@code merge(STATE)} and {@code
 * finish()}.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface Aggregate {
    /** The name in SQL. */
    String value();
}
