// The quickest route to the shop from each site that has no supplier.
MATCH route = (origin:site)-[legs:supplies*]->(:site {id: 'shop'})
WHERE NOT ()-[:supplies]->(origin)
WITH origin, route, reduce(total = 0, leg IN legs | total + leg.days) AS days
ORDER BY days
RETURN origin.id AS origin, head(collect([site IN nodes(route) | site.id])) AS route, min(days) AS days
