import davy.Aggregate;
import davy.Rows;
import java.math.BigDecimal;
import java.util.List;

/** The advertising revenue from each address, in a log of visits to web pages. */
public class Revenue {
    public record Visit(String address, long cents) {}

    /** A line is {@code address,url,date,revenue}. One that is not gives no visit. */
    @Rows
    public static List<Visit> visits(String line) {
        int first = line.indexOf(',');
        int last = line.lastIndexOf(',');
        if (first == last) {
            return List.of();
        }
        try {
            BigDecimal revenue = new BigDecimal(line.substring(last + 1));
            long cents = revenue.movePointRight(2).longValueExact();
            return List.of(new Visit(line.substring(0, first), cents));
        } catch (NumberFormatException | ArithmeticException notMoney) {
            return List.of();
        }
    }

    @Aggregate("takings")
    public static class Takings {
        public long cents;

        public void update(long more) {
            cents = Math.addExact(cents, more);
        }

        public void merge(Takings other) {
            update(other.cents);
        }

        public long finish() {
            return cents;
        }
    }
}
