SELECT state, year, 100.0 * SUM(unemployed) / NULLIF(SUM(labor_force), 0) AS unemployment_rate
FROM unemployment
GROUP BY state, year;
