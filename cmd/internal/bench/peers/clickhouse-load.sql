-- Untimed: loads the same events as DuckDB has.
CREATE TABLE events (t UInt32, path String, viewer UInt64, agent LowCardinality(String), referrer LowCardinality(String), status UInt16, bytes UInt64)
ENGINE = MergeTree ORDER BY t;
INSERT INTO events SELECT * FROM file('events.parquet');
OPTIMIZE TABLE events FINAL
