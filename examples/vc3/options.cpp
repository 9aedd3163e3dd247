// Prices a European call option by simulating its asset's price at expiry.
#include <cmath>
#include <davy.hpp>
#include <random>

// The mean discounted payoff of `paths` simulated prices. Each seed gives other paths.
double simulate_call(double spot, double strike, double rate, double volatility, double years,
                     int64_t seed, int paths) {
    if (paths <= 0) davy_fail("paths must be positive, unlike %d", paths);
    std::mt19937_64 bits(seed);
    double drift = (rate - volatility * volatility / 2) * years;
    std::normal_distribution<double> shock;
    double payoffs = 0;
    for (int path = 0; path < paths; path++) {
        double price = spot * std::exp(drift + volatility * std::sqrt(years) * shock(bits));
        payoffs += std::max(price - strike, 0.0);
    }
    return std::exp(-rate * years) * payoffs / paths;
}
DAVY_SCALAR(simulate_call);
