package davy.build;

/** Something in the user's classes that cannot become a SQL function. */
final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1;

    Refusal(String message) {
        super(message);
    }

    /** Runs {@code step}, and says where a refusal came from. */
    static void within(String place, Runnable step) {
        try {
            step.run();
        } catch (Refusal refusal) {
            throw new Refusal(place + ": " + refusal.getMessage());
        }
    }
}
