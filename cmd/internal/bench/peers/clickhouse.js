// Runs the recount in ClickHouse, and prints the seconds of each round and then the total views.
const { Session } = require("chdb");

const [load, recount, rounds] = process.argv.slice(1);
const session = new Session("clickhouse");
const run = (script) => script.split(";\n").forEach((statement) => session.query(statement));

run(load);
for (let round = 0; round < Number(rounds); round++) {
  const started = performance.now();
  run(recount);
  console.log((performance.now() - started) / 1000);
}
console.log(String(session.query("SELECT sum(views) FROM totals", "CSV")).trim());
session.cleanup();
