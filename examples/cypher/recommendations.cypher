// Products that Ada has not rated, by the ratings of people like her: the cosine of their stars.
MATCH (person:person)-[rating:rated]->()
WITH person, sqrt(sum(rating.stars ^ 2)) AS norm
WITH collect({person: person, norm: norm}) AS everyone
UNWIND [each IN everyone WHERE each.person.id = 'ada'] AS me
UNWIND [each IN everyone WHERE each.person.id <> 'ada'] AS other
WITH me.person AS me, other.person AS other, me.norm * other.norm AS norms
MATCH (me)-[mine:rated]->()<-[theirs:rated]-(other)
WITH me, other, norms, sum(mine.stars * theirs.stars) AS product
MATCH (other)-[rating:rated]->(item)
WHERE NOT (me)-[:rated]->(item)
RETURN item.id AS item, sum(product / norms * rating.stars) / sum(product / norms) AS stars
ORDER BY stars DESC
