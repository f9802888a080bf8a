// Checks of the server through the official driver: node driver.js CHECK PORT

const assert = require("node:assert/strict");
const neo4j = require("neo4j-driver");

const [name, port] = process.argv.slice(2);
const connect = (password) =>
  neo4j.driver(`neo4j://127.0.0.1:${port}`, neo4j.auth.basic("any", password), { useBigInt: true });
const driver = connect("secret");
const first = async (runner, query, parameters) =>
  [...(await runner.run(query, parameters)).records[0].values()];
const COUNT = "MATCH (n) RETURN count(n)";

async function sumOfRows(session, most) {
  let total = 0;
  const query = "MATCH (a), (b) WHERE a.id < $most RETURN b.text";
  await new Promise((onCompleted, onError) => {
    const onNext = (record) => (total += Number(record.get(0)) + 1);
    session.run(query, { most }).subscribe({ onNext, onCompleted, onError });
  });
  assert.equal(total, most * 500500);
}

const checks = {
  async values(session) {
    const { Date, Time, LocalTime, LocalDateTime, DateTime, Duration } = neo4j.types;
    const temporal = {
      "0001-02-03": new Date(1n, 2n, 3n),
      "01:02:03.000000004": new LocalTime(1n, 2n, 3n, 4n),
      "01:02:03.000000004-01:30": new Time(1n, 2n, 3n, 4n, -5400n),
      "1969-12-31T23:59:59.000000009": new LocalDateTime(1969n, 12n, 31n, 23n, 59n, 59n, 9n),
      "2020-01-02T03:04:05+05:30": new DateTime(2020n, 1n, 2n, 3n, 4n, 5n, 0n, 19800n),
      "2021-10-31T02:30:00+01:00[Europe/Oslo]": new DateTime(
        2021n, 10n, 31n, 2n, 30n, 0n, 0n, 3600n, "Europe/Oslo",
      ),
      "P-1Y-2M3DT5.000000006S": new Duration(-14n, 3n, 5n, 6n),
    };
    for (const [text, x] of Object.entries(temporal)) {
      const query = "CREATE (n {x: $x}) RETURN n.x, toString(n.x)";
      assert.deepEqual((await first(session, query, { x })).map(String), [String(x), text]);
    }
    const plain = [null, true, -17n, 2n ** 63n - 1n, 1.5, NaN, "é🙂", "x".repeat(70000)];
    for (const x of [...plain, plain, { a: { b: plain } }, [], {}, Int8Array.of(0, -1)]) {
      assert.deepEqual(await first(session, "RETURN $x", { x }), [x]);
    }
    const query = "CREATE p = (a:A {k: 1})-[r:R {w: 0.5}]->(:B)<-[:S]-(:C) RETURN a, r, p";
    const [a, r, path] = await first(session, query);
    assert.deepEqual([a.labels, a.properties, r.properties], [["A"], { k: 1n }, { w: 0.5 }]);
    assert.equal(r.startNodeElementId, a.elementId);
    const hops = path.segments.map(({ start, relationship, end }) => [
      relationship.type,
      relationship.startNodeElementId === start.elementId,
      ...end.labels,
    ]);
    assert.deepEqual(hops, [["R", true, "B"], ["S", false, "C"]]);
  },

  async transactions(session) {
    for (const [end, expected] of [["rollback", 0n], ["commit", 1n]]) {
      const transaction = session.beginTransaction();
      const { summary } = await transaction.run("CREATE ()");
      assert.equal(summary.counters.updates().nodesCreated, 1);
      assert.deepEqual(await first(transaction, COUNT), [1n]);
      await transaction[end]();
      assert.deepEqual(await first(session, COUNT), [expected]);
    }
    await assert.rejects(session.run("RETURN ("), { code: "Neo.ClientError.Statement.SyntaxError" });
    const stranger = connect("wrong");
    await assert.rejects(stranger.getServerInfo(), { code: "Neo.ClientError.Security.Unauthorized" });
    await stranger.close();
    assert.deepEqual(await first(session, COUNT), [1n]);
  },

  async sixteenClients(session) {
    const write = async () => {
      for (let round = 0; round < 20; round++) {
        await session.executeWrite((tx) => Promise.all([tx.run("CREATE ()"), tx.run("CREATE ()")]));
      }
    };
    const read = async () => {
      for (let round = 0; round < 10; round++) {
        const { records } = await driver.executeQuery(COUNT);
        assert.equal(records[0].get(0) % 2n, 0n);
      }
    };
    await Promise.all([write(), ...Array.from({ length: 16 }, read)]);
    assert.deepEqual(await first(session, COUNT), [40n]);
  },

  fewRows: (session) => sumOfRows(session, 10),
  millionRows: (session) => sumOfRows(session, 1000),
};

(async () => {
  const session = driver.session();
  try {
    await checks[name](session);
    console.log("passed");
  } finally {
    await session.close();
    await driver.close();
  }
})();
