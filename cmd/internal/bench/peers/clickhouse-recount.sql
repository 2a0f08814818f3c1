-- The plan of duckdb-recount.sql.
DROP TABLE IF EXISTS runs;
DROP TABLE IF EXISTS hourly;
DROP TABLE IF EXISTS totals;
CREATE TABLE runs ENGINE = Memory AS
SELECT video, lo, requests, size, lagInFrame(hi, 1, toUInt32(0)) OVER (PARTITION BY viewer, video ORDER BY lo) AS before
FROM (
  SELECT multiIf(endsWith(path, '.ts'), $HLS_VIDEO, endsWith(path, '.m4s'), concat('/dash/', splitByChar('/', path)[3]),
                 endsWith(path, '.mp4'), substring(path, 1, length(path) - 4), '') AS video,
         viewer, min(t) AS lo, max(t) AS hi, count() AS requests, sum(bytes) AS size
  FROM events WHERE status IN (200, 206) AND position(agent, 'bot') = 0 GROUP BY video, viewer, intDiv(t, 1800))
WHERE video != '';
CREATE TABLE hourly ENGINE = Memory AS
SELECT video, intDiv(lo, 3600) AS hour, countIf(lo - before > 1800) AS views, sum(requests) AS n, sum(size) AS bytes FROM runs GROUP BY video, hour;
CREATE TABLE totals ENGINE = Memory AS
SELECT video, countIf(lo - before > 1800) AS views, countIf(before = 0) AS viewers, sum(requests) AS n, sum(size) AS bytes FROM runs GROUP BY video
