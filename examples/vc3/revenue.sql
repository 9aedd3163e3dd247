SELECT address, takings(cents) AS cents
FROM (SELECT visits(line) FROM lines)
GROUP BY address
ORDER BY address
