SELECT word, count(*) AS n
FROM (SELECT words(line) AS word FROM lines)
GROUP BY word
ORDER BY n DESC, word
