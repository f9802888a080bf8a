// Money that comes back to its sender: each transfer is later, and keeps at least 90% of the last.
MATCH ring = (first:person)-[transfers:paid*3..6]->(first)
WHERE all(i IN range(1, size(transfers) - 1)
          WHERE transfers[i].day > transfers[i - 1].day
            AND 0.9 * transfers[i - 1].amount <= transfers[i].amount <= transfers[i - 1].amount)
RETURN [member IN tail(nodes(ring)) | member.id] AS members, transfers[0].amount AS amount
ORDER BY amount DESC
