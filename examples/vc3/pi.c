// Estimates pi from the share of a square's points that fall in its circle.
#include <davy.h>

typedef struct {
    int64_t inside, all;
} darts;

// The digits of `index`, mirrored about the point. Two bases give the Halton sequence of points.
static double mirrored(uint64_t index, unsigned base) {
    double value = 0;
    for (double unit = 1.0 / base; index > 0; index /= base, unit /= base) {
        value += (double)(index % base) * unit;
    }
    return value;
}

static void estimate_pi_init(darts *state) { *state = (darts){0, 0}; }

// Throws `count` darts, from the one numbered `first`.
static void estimate_pi_update(darts *state, int64_t first, int64_t count) {
    for (int64_t index = first; index < first + count; index++) {
        double x = mirrored(index, 2), y = mirrored(index, 3);
        state->inside += x * x + y * y <= 1;
        state->all++;
    }
}

static void estimate_pi_merge(darts *state, const darts *other) {
    state->inside += other->inside;
    state->all += other->all;
}

static davy_optional_double estimate_pi_finish(const darts *state) {
    return (davy_optional_double){state->all > 0, 4.0 * state->inside / state->all};
}

DAVY_AGGREGATE(estimate_pi, (bigint, bigint), optional(double), darts);
