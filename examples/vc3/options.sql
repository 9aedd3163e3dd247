-- An asset at 100, with a rate of 5% and a volatility of 20%, a year from expiry.
SELECT strike, avg(simulate_call(100, strike, 0.05, 0.2, 1, id, 10000)) AS price
FROM VALUES 80, 100, 120 AS options(strike) CROSS JOIN range(100)
GROUP BY strike
ORDER BY strike
