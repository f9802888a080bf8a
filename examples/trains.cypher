// Loads trains.csv as stations and the lines between them.
CREATE CONSTRAINT station_name IF NOT EXISTS FOR (s:Station) REQUIRE s.name IS UNIQUE;

LOAD CSV WITH HEADERS FROM 'file:///trains.csv' AS row
MERGE (a:Station {name: row.from})
MERGE (b:Station {name: row.to})
MERGE (a)-[:LINE {minutes: toInteger(row.minutes)}]->(b);

MATCH (s:Station) RETURN count(s) AS stations;
