/* Takes SQLite through its parser, planner, B-trees, sorter and built-in functions. */
#include "sqlite3.h"

#include <stdio.h>

static const char script[] =
    "CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, x REAL, s TEXT, b BLOB);"
    "WITH RECURSIVE c(i, r) AS (SELECT 1, 1 UNION ALL"
    "  SELECT i + 1, r * 48271 % 2147483647 FROM c WHERE i < 60000)"
    "INSERT INTO t SELECT i, r % 1000, r / 7.0, printf('%x-%d', r, i), zeroblob(r % 300) FROM c;"
    "CREATE INDEX by_key ON t(k, s); CREATE INDEX by_text ON t(s COLLATE NOCASE); ANALYZE;"
    "SELECT k % 17, count(*), sum(x), min(s), max(length(b)) FROM t GROUP BY 1 ORDER BY 3;"
    "SELECT count(*), total(a.x - b.x) FROM t a JOIN t b ON a.k = b.id JOIN t c ON c.id = b.k;"
    "SELECT id, rank() OVER w, avg(x) OVER (w ROWS 5 PRECEDING) FROM t"
    "  WINDOW w AS (PARTITION BY k ORDER BY s) ORDER BY x DESC LIMIT 40;"
    "SELECT upper(s), hex(s), replace(s, 'a', 'zz'), instr(s, '-') FROM t WHERE s LIKE '%abc%';"
    "SELECT json_group_array(json_object('s', s, 'x', x)) ->> '$[3].s' FROM t WHERE k = 7;"
    "SELECT date(2451545 + k), strftime('%j %W', 2451545 + id) FROM t WHERE id % 5000 = 0;"
    "BEGIN; DELETE FROM t WHERE k % 3 = 0; ROLLBACK;"
    "UPDATE t SET s = s || s, k = k + 1 WHERE id % 4 = 0; DELETE FROM t WHERE id % 5 = 1; VACUUM;"
    "SELECT count(DISTINCT k), sum(length(s)) FROM t;"
    "SELECT k FROM t WHERE id < 200 EXCEPT SELECT k FROM t WHERE id BETWEEN 200 AND 2000;"
    "PRAGMA integrity_check;";

static int print_row(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++)
    printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
  return 0;
}

int main(void) {
  sqlite3 *database;
  if (sqlite3_open(":memory:", &database) || sqlite3_exec(database, script, print_row, 0, 0)) {
    fprintf(stderr, "%s\n", sqlite3_errmsg(database));
    return 1;
  }
  return sqlite3_close(database);
}
