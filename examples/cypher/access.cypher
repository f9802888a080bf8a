// Who may read what: a grant to any of their groups, at any depth, and a denial to none.
MATCH (person:person)-[:member*]->(:group)-[:may]->(document)
WHERE NOT (person)-[:member*]->(:group)-[:may_not]->(document)
WITH DISTINCT person.id AS person, document.id AS document
ORDER BY person, document
RETURN person, collect(document) AS documents
