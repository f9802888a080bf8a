// Whose word reaches the most people within two steps.
MATCH (person:person)<-[:follows*1..2]-(reader)
WHERE reader <> person
RETURN person.id AS person, count(DISTINCT reader) AS reach
ORDER BY reach DESC, person
LIMIT 3
