SELECT * FROM s ORDER BY id

SELECT "s"."id", "S".name AS "Full Name", s.id, 1, 'x', NULL, true, 1.50, 1e3, 12345678901234567890, -9223372036854775808
FROM s JOIN s AS "S" ON s.id = "S".id ORDER BY 1 LIMIT 2 OFFSET 1

SELECT 7 / 2, n / 2, -n / 2, n % 3, 7 / nullif(n, 0), n * 2 + 1, id - 7, 2000000000::bigint * 2,
    sum(id::int + 1) OVER () / 7, abs(n), mod(n, 2), n & 3 FROM s ORDER BY id

SELECT price * 1.1, price + rate, price - 1, price * n, rate * rate, -price, price % 3, price / 2, price / 0.08, n / 2.0, 0.1 + 0.2,
    round(price / 2, 2), round(rate / 7, 4), (price / 2)::int, abs(price), sign(price), sign(n)
FROM s ORDER BY id

-- about
SELECT price / 3, 1 / 3.0, rate / 7, price / 3 / 7, 100.0 * n / 3, (price / 3) * (price / 7), price / (id / 3.0), f / 3,
    f * price, n / 3::float
FROM s ORDER BY id

SELECT 1 / n FROM s

SELECT 1 / price FROM s

SELECT 1 / (f - f) FROM s

SELECT id % n FROM s

SELECT 1 / 0

SELECT sum(n) / count(n), sum(price) / count(price), avg(n), avg(price), sum(f), min(f), max(f), max(name), count(*) FROM s WHERE id > 100

SELECT sum(n) / count(n), sum(id) / 2, sum(n::int) / 4, sum(1) / 2, count(*) / 2, avg(n), avg(price), avg(DISTINCT id / 2),
    sum(price) / sum(id * 0 + 1),
    count(DISTINCT ok), min(day), max(at), max(name), bool_and(ok), bool_or(ok), sum(n) + sum(price), sum(CASE WHEN ok THEN 1 ELSE 0 END),
    count(*) FILTER (WHERE n > 0), sum(price) FILTER (WHERE n > 100), avg(n) FILTER (WHERE ok), round(avg(n)), round(avg(price), 1)
FROM s

-- about
SELECT avg(f), stddev(n), var_pop(price), variance(f), stddev_pop(f), corr(n, f), covar_samp(n, f),
    percentile_cont(0.5) WITHIN GROUP (ORDER BY price),
    stddev(n) FILTER (WHERE id = 1), corr(id, id * 0)
FROM s

-- duckdb
SELECT string_agg(name, ', ' ORDER BY id DESC), array_agg(n ORDER BY id), array_agg(name ORDER BY id),
    percentile_disc(0.5) WITHIN GROUP (ORDER BY price)
FROM s

SELECT n * 9223372036854775807 FROM s

SELECT (n * 1000000000)::int FROM s

SELECT rate::numeric(10, 2) FROM s

SELECT name::int FROM s

SELECT price::text::int FROM s

SELECT 'x'::int

SELECT '2026-02-30x'::date

SELECT round(f), f::int, f::bigint, round(f::numeric, 2), f::numeric, rate::numeric(20, 2), price::int, round(rate, 2),
    round(rate), round(rate, -2),
    trunc(rate, 1), trunc(price), floor(price), ceil(price), floor(f), ceiling(f), round(n), round(n, 1), n::numeric / 2,
    rate::float8, f::real,
    2.5::int, 2.5::float8::int, round(price, 4), ok::int, n::int::bool
FROM s ORDER BY id

SELECT n::text, price::text, rate::varchar, f::text, day::text, at::text, at::timestamp::text, ok::text, name::varchar(3), n::text::int,
    rate::text::numeric, f::text::float, day::text::date, at::timestamp::text::timestamp, ok::text::bool, 'a' || n, name || '!'
FROM s ORDER BY id

-- about
SELECT sqrt(id), ln(id), log(id * 10), exp(f), power(n, 2), 2 ^ id, sqrt(abs(price)), pi(), sin(f), power(price, 2) FROM s ORDER BY id

SELECT price > rate, price = 10, price < 5.351, n = 7.0, n > 1.5, f >= 1.5, price > f, n IN (7, 0), n NOT IN (7, 0),
    n IN (7, NULL), n NOT IN (1, NULL),
    price IN (10, 5.354), n IN (id, 7), n BETWEEN 0 AND 2, day NOT BETWEEN '2025-01-01' AND '2026-06-01', n IS DISTINCT FROM 7,
    ok IS TRUE, ok IS NOT FALSE, NOT ok, ok AND n > 0, ok OR n IS NULL, name < 'a', at > day, n = ANY ('{7,2}'), n <> ALL (ARRAY[7, 2]),
    n > ALL (ARRAY[0, 1]), n = '7'
FROM s ORDER BY id

SELECT f, f > 1, f <= 1, f = 'NaN', f <> f FROM odd ORDER BY f DESC

SELECT f FROM odd ORDER BY f NULLS FIRST

SELECT min(f), max(f), count(*) FILTER (WHERE f > 0), sum(f * f - f), avg(2 / f * f) FILTER (WHERE f = 1) FROM odd

SELECT coalesce(price, rate, 0), coalesce(n, 0.5), coalesce(name, '-'), greatest(n, price), least(n, 1), nullif(n, 7), nullif(price, 0),
    CASE WHEN n > 0 THEN price WHEN n < 0 THEN rate ELSE 1 END, CASE n WHEN 7 THEN 'a' WHEN 0 THEN 'b' END,
    CASE WHEN n <> 0 THEN 10 / n END,
    CASE WHEN price <> 0 THEN round(1 / price, 4) ELSE 0 END, CASE WHEN ok THEN f ELSE price END, coalesce(day, at)
FROM s ORDER BY id

SELECT length(name), octet_length(name), upper(name), lower(name), substring(name FROM 2 FOR 2), substr(name, 0, 3),
    substr(name, -1), left(name, -1),
    right(name, 2), position('n' IN name), trim('  ' || name || ' '), ltrim(name), replace(name, 'n', 'N'),
    split_part(name, '_', 2), lpad(name, 5, '*'),
    rpad(name, 4), concat(name, n, ok), concat_ws('-', name, price, day), md5(name), starts_with(name, 'a'), repeat(name, 2),
    regexp_replace(name, '[an]', '<\&>'), regexp_replace(name, '(\w)\w', '\1', 'g')
FROM s ORDER BY id

SELECT name LIKE 'a%', name ILIKE 'A%', name NOT LIKE '%\_%', name LIKE '%100\%', name LIKE '%!%' ESCAPE '!',
    name LIKE '%\\%', name LIKE '_ofie%',
    name LIKE '\A%', name ~ 'n+', name ~* '^an', name !~ '^\w+$', name ILIKE 'ž%'
FROM s ORDER BY id

SELECT date_trunc('month', day), date_trunc('year', at), date_trunc('quarter', at), date_trunc('week', at),
    date_trunc('DAY', at), date_trunc('hour', at),
    date_trunc('minute', at), date_trunc('second', at), date_trunc('week', day::timestamp), at::date, date(at), day::timestamptz
FROM s ORDER BY id

SELECT extract(year FROM day), extract(month FROM at) / 5, extract(dow FROM day), extract(isodow FROM day),
    extract(week FROM day), extract(doy FROM day),
    extract(quarter FROM at), extract(hour FROM at), extract(second FROM at), extract(epoch FROM at),
    extract(epoch FROM day), date_part('day', at),
    extract(isoyear FROM day), to_char(at, 'YYYY-MM-DD HH24:MI:SS.US'), to_char(day, 'Dy, Mon FMMonth IYYY/IW')
FROM s ORDER BY id

SELECT day + 1, day - id::int, day - DATE '2026-01-01', day + INTERVAL '1 year', at - INTERVAL '1 month 2 days 03:00:00',
    at + id * INTERVAL '1 hour',
    day + INTERVAL '3' DAY, at + '-1.5 hours', at - TIMESTAMPTZ '2026-01-01', extract(epoch FROM at - day), extract(day FROM at - day),
    at - day > INTERVAL '1 hour', at AT TIME ZONE 'Europe/Paris', at::timestamp AT TIME ZONE 'America/New_York',
    make_date(2026, id::int, 28),
    to_timestamp(n), at >= to_timestamp('2026-03-29 00:30:00.000000', 'YYYY-MM-DD HH24:MI:SS.US'),
    day < to_date('2026-01-01', 'YYYY-MM-DD'),
    at < now() + INTERVAL '200 years', day < current_date + 80000
FROM s ORDER BY id

SET TIME ZONE 'Europe/Paris'

SELECT at, at::date, at::timestamp, date_trunc('day', at), date_trunc('hour', at), date_trunc('month', day),
    extract(hour FROM at), extract(epoch FROM at),
    at + INTERVAL '1 day', at + INTERVAL '24 hours', at > '2026-03-29 01:00', at >= day, to_char(at, 'HH24'), at::timestamp::timestamptz,
    TIMESTAMPTZ '2026-03-29 02:30', TIMESTAMPTZ '2026-10-25 02:30', (at::timestamp + INTERVAL '1 hour')::timestamptz
FROM s ORDER BY id

SET TIME ZONE 'UTC'

SELECT n FROM s ORDER BY n DESC

SELECT name, -n AS n FROM s ORDER BY n NULLS FIRST, 1 LIMIT ALL OFFSET 1

SELECT id FROM s ORDER BY price * -1 DESC NULLS LAST FETCH FIRST 2 ROWS ONLY

SELECT n + 100 AS n FROM s WHERE n > 1 ORDER BY s.n

SELECT id / 2 AS id, count(*) FROM s GROUP BY id ORDER BY 1

SELECT id / 2 AS half, 'x', 5, count(*), sum(price) FROM s GROUP BY half, 2, 3 HAVING count(*) > 1 ORDER BY sum(price) DESC

SELECT date_trunc('year', at) AS at, CASE WHEN n > 0 THEN 'up' ELSE 'down' END, sum(price) AS "SUM(price)" FROM s
GROUP BY date_trunc('year', at), 2 ORDER BY "SUM(price)" DESC, 1

SELECT tag, id, count(*), sum(n), grouping(tag, id) FROM k GROUP BY ROLLUP (tag, id) ORDER BY 5, 1, 2

SELECT tag, id / 2, n, count(*) FROM k GROUP BY n, CUBE (tag, id / 2) ORDER BY 1, 2, 3, 4

SELECT tag, id, count(*), max(id), sum(id) FROM k GROUP BY GROUPING SETS ((tag, id), id, ()) ORDER BY 1, 2, 3, 4

SELECT DISTINCT tag FROM k ORDER BY tag DESC

SELECT DISTINCT ON (id) id, tag FROM k ORDER BY id, n DESC

SELECT * FROM s JOIN k USING (id) ORDER BY id, tag

SELECT id, s.id, k.id, k.n, tag FROM s FULL JOIN k USING (id) ORDER BY 1, 5

SELECT n, id, tag FROM s NATURAL RIGHT JOIN k ORDER BY 1, 2

SELECT a.id, b.*, c.tag FROM s a LEFT JOIN k b ON a.id = b.id AND b.n > 3 LEFT JOIN k c ON c.n = a.n ORDER BY 1

SELECT count(*), sum(a.n * b.n) FROM s a, k b CROSS JOIN k c WHERE a.id < b.id

SELECT s.id, count(k.id) FROM s LEFT JOIN k ON k.id = s.id AND k.n > s.price - 5 GROUP BY 1 ORDER BY 1

SELECT id, n IN (SELECT n FROM k), n NOT IN (SELECT n FROM k), n NOT IN (SELECT n FROM k WHERE n > 0),
    n IN (SELECT n FROM k WHERE id > 100),
    (SELECT max(n) FROM k), (SELECT n FROM k WHERE id > 100), EXISTS (SELECT 1 FROM k WHERE id = 9), price / (SELECT count(*) FROM k)
FROM s ORDER BY id

SELECT count(*) FROM s WHERE n NOT IN (SELECT n FROM k)

SELECT (SELECT id FROM k) FROM s

-- duckdb
SELECT id, (SELECT count(*) FROM k WHERE k.id = s.id), NOT EXISTS (SELECT FROM k WHERE k.n = s.n), n > ALL (SELECT id FROM k), l.twice
FROM s, LATERAL (SELECT s.n * 2 AS twice) l ORDER BY id

WITH s AS (SELECT id, price / 4 AS part FROM s), top (which) AS (SELECT max(id) FROM s)
SELECT x.a, b * 2 FROM (SELECT * FROM s) AS x (a, b), top WHERE a < which ORDER BY 1

WITH RECURSIVE up (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM up WHERE i < 300) SELECT sum(i), max(i) / 7 FROM up

SELECT price FROM s UNION SELECT rate FROM s UNION ALL SELECT count(*) FROM k UNION ALL SELECT '1.23456' ORDER BY 1 DESC LIMIT 9

(SELECT id FROM s ORDER BY id DESC LIMIT 2) UNION ALL (SELECT n FROM k INTERSECT SELECT n FROM s) EXCEPT SELECT 5 ORDER BY id

-- duckdb
SELECT id FROM k EXCEPT ALL SELECT id FROM s ORDER BY 1

SELECT *, column1 / 2 FROM (VALUES (1, 'a', NULL), (-300, NULL, 1.5)) v ORDER BY 1

SELECT i, i / 2 FROM generate_series(-3, 4, 3) AS i ORDER BY 1

-- duckdb
SELECT d::date, count(s.id) FROM generate_series(DATE '2026-03-28', DATE '2026-03-30', INTERVAL '1 day') d LEFT JOIN s ON day = d GROUP BY 1 ORDER BY 1

SELECT id, row_number() OVER w, rank() OVER (ORDER BY ok DESC), dense_rank() OVER (ORDER BY ok), sum(price) OVER w,
    count(*) OVER (), lag(n) OVER w,
    lead(id, 2) OVER w, lag(price, 1, 0) OVER w, avg(n) OVER (w ROWS BETWEEN 1 PRECEDING AND CURRENT ROW),
    first_value(n) OVER (ORDER BY n DESC),
    last_value(n) OVER w, sum(id) OVER (PARTITION BY ok ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING), ntile(2) OVER w,
    nth_value(id, 2) OVER w, percent_rank() OVER w, row_number() OVER w - 3, sum(id) OVER (ORDER BY ok),
    max(id + 1) OVER (w ROWS BETWEEN 1 FOLLOWING AND 1 FOLLOWING)
FROM s WINDOW w AS (ORDER BY id) ORDER BY id

SELECT tag, sum(n), round(100 * sum(n) / sum(sum(n)) OVER (), 2) FROM k GROUP BY tag ORDER BY tag

SELECT sum(n) * NULL, count(*) = ANY ('{}'), sum(price) / NULL, max(name) ~ NULL, format('%I is %s%%', 'A b', count(*)) FROM s

SELECT id FROM s WHERE n <> 0 AND 7 / n > 0 AND price <> 0 AND 1 / price > 0 ORDER BY 1

SELECT tag, count(*), sum(n) FROM k WHERE id > 100 GROUP BY ROLLUP (tag)

SELECT 'x', count(*) FROM k WHERE id > 100 GROUP BY 1

SELECT floor(extract(epoch FROM at) / 3600) * 3600 AS time, avg(price), count(*) FROM s
WHERE at BETWEEN '1960-01-01T00:00:00Z' AND '2026-10-25T01:29:59.999+00:00' GROUP BY 1 ORDER BY 1

SELECT CAST(date_trunc('week', CAST(day AS timestamp) + INTERVAL '1 day') + INTERVAL '-1 day' AS date) AS day,
    CAST(sum(n) AS float) / nullif(count(*), 0)
FROM s GROUP BY 1 ORDER BY 1

SELECT id, day < '9999-12-31', day >= '0001-01-01', at < '9999-12-31', day = '2300-01-01', at > '1800-01-01' FROM s ORDER BY id

SELECT k.id, s.id IS NULL, coalesce(s.c, -1), s.one,
    s.id IN (1, 2) FROM k LEFT JOIN (SELECT id, count(*) AS c, 1 AS one FROM s GROUP BY id) s USING (id) ORDER BY 1

SELECT n, n::numeric / 3 * 3 > 0, (n * 1e18)::numeric / 4, 9007199254740993 = 9007199254740992 + id,
    (9007199254740992 + id) / 1, n::float / 2, n / 2 * 2.0,
    left(name, n::int), substr(name, n::int, 9),
    'é' || E'\n\\' || $$'$$, '\x00ff'::bytea, length('\x00ff'::bytea), '?' || '{p1:String}' || '$1'
FROM s ORDER BY id

SELECT count(DISTINCT n), count(DISTINCT n) FILTER (WHERE ok), sum(1), bool_or(ok), avg(DISTINCT n), max(id + 1), min('a'), stddev(f),
    percentile_cont(0.5) WITHIN GROUP (ORDER BY n), count(NULL), (SELECT count(*) FROM k HAVING false)
FROM s WHERE id > 100

SELECT n / 1e18, rate / 1e9, 1 / -4e12, count(DISTINCT n), sum(n) FILTER (WHERE false), count(n) FILTER (WHERE NULL),
    cume_dist() OVER (ORDER BY n),
    extract(day FROM TIMESTAMP '2026-03-03' - TIMESTAMP '2026-01-01 12:00'), extract(epoch FROM avg(at - day)),
    greatest(NULL, n), least(n, NULL, 3.5),
    split_part(max(name), 'n', -1), position('' IN max(name)), lpad(max(name), -1), 1.0 * count(*) / 4
FROM s GROUP BY id, n, rate ORDER BY id

SELECT DISTINCT ON (tag) tag, id FROM k ORDER BY tag, id DESC LIMIT 2 OFFSET 1

SELECT missing FROM s

SELECT id FROM s, k

SELECT x.id FROM s

SELECT * FROM missing

SELECT nothing(1)

SELECT name + 1, name = n FROM s

SELECT n, count(*) FROM s

SELECT id FROM s WHERE n

SELEKT 1

SELECT 'a' AS k, id FROM s ORDER BY k, id

SELECT sum(14 / n) FILTER (WHERE n <> 0) AS total FROM s

-- about
SELECT stddev(id + 170000000000000000) AS a, var_pop(1000000000000 + id * 0.01) AS b, stddev_pop(n) AS c FROM s

-- duckdb
SELECT count(k) AS labelled FROM (SELECT 'a'::text AS k, count(*) FROM s GROUP BY ROLLUP (1)) AS r

SELECT split_part(name, '', 1), split_part(name, '', 2), lpad(name, 7, ''), rpad(name, 7, '.') FROM s ORDER BY id

SELECT s.id, k.id FROM s LEFT JOIN k ON s.id < k.id ORDER BY 1, 2

SELECT round(100 * (avg(price) - avg(n)) / avg(n), 2), floor(0.3 / avg(0.1)), 0.3 / avg(0.1) = 3, round(2.5 / avg(1)), (2.5 / avg(1))::int,
    (avg(n) / avg(id) / avg(rate) * 1e12)::numeric(12, 4), round(sqrt(sum(id))::numeric, 6), 1e-18::float8::numeric(30, 20)
FROM s

SELECT round(price / (n / 3.0) / (id / 7.0), 1) + 1, count(*) FROM s
WHERE CASE WHEN n <> 0 THEN (price / 7 + rate / 3) / n * f * f * f < 1e308 END
GROUP BY ROLLUP (round(price / (n / 3.0) / (id / 7.0), 1)) ORDER BY 1, 2

SELECT (f * 1e15)::text, (f / 1e5)::text, (f / 3e20)::text, (-f * 0)::text, f::text::float, f::real * 0.1::real, -f::real, f::real * 3,
    16777217::real = 16777217, sum(f::real / 4::real) OVER (), 1e308::float8
FROM (SELECT f FROM odd UNION ALL SELECT 0.1) AS o ORDER BY f

SELECT f * 1e308 FROM s

SELECT exp(f * 1000) FROM s

SELECT (f * 1e300)::real FROM s

SELECT sum(abs(f) * 5e307) FROM s

SELECT avg(f * 1e308 - f * 1e308) FROM s

SELECT sqrt(n) FROM s

SELECT ln(n) FROM s

SELECT n ^ 0.5 FROM s

SELECT substring(name, 2, n::int) FROM s

SELECT make_date(2026, 2, 26 + id::int) FROM s

SELECT '2026-02-30'::date

SELECT (day || ' 2' || id || ':30')::timestamp FROM s

SELECT name::date FROM s

SELECT name ~ '(' FROM s

SELECT 1 LIMIT -1

SELECT 'missing'::regclass

SELECT upper(name || 'ßẞﬁᾳ'), lower(name || 'İΑΣ'), substring(name FROM '[a-z]+'), substring(name FROM 'n(.)'),
    to_char(at, 'Month FMMONTH mon Day DY FMDD D ID DDD YY"Q"Q HH:MI FMHH12 am FMSS.MS %'), at::time, at::time::text, at::time > '00:30',
    extract(minute FROM at::time), at::timestamp(0), (at + INTERVAL '0.25 s')::timestamptz(0), date_trunc('milliseconds', at),
    extract(milliseconds FROM at), date_trunc('day', at, 'Asia/Kolkata'), at AT TIME ZONE 'CET', at AT TIME ZONE '+05',
    at AT TIME ZONE INTERVAL '5 hours', date_trunc('hour', at) + INTERVAL '7 minutes' * floor(extract(minute FROM at) / 7),
    TIMESTAMP 'epoch' + f * INTERVAL '1 second', day - date_part('dow', day) * INTERVAL '1 day'
FROM s ORDER BY id

SELECT to_date(day::text, 'YYYY-MM-DD'), to_date(id || ' Feb 2024', 'DD Mon YYYY'), to_date('3 MARCH 2024', 'DD Month YYYY'),
    to_timestamp('2024020' || id || '235901.5', 'YYYYMMDDHH24MISS.MS')
FROM s ORDER BY id

SELECT until, until > '2026-06-01', until IN ('9999-12-31', '2024-02-29'), at < until, count(*) FROM (
    SELECT CASE WHEN id = 1 THEN '0001-01-01' ELSE coalesce(day, '9999-12-31') END AS until, coalesce(at, '9999-12-31') AS at FROM s) AS o
GROUP BY until, at ORDER BY until

SELECT round((avg(a) / avg(b) - 1) * 100), avg(c) / avg(b) - 1 >= 0.001,
    round(max(p * (1 - d / 100.0) * (1 + t / 100.0) - p), 2), max(a / 1e9 / 1e9 * 1e18), round(max(a / 3e9 / 3e9 * 9e18), 10),
    round(12345678901234.56 / avg(d), 4), round(-1e15 / avg(7e14), 14), round(avg(-a * 1e6) * avg(c * 1e6 / 8), 4),
    round(max(p / (d * 3e8) / (t * 7e8) * 1e18), 10), sqrt(max(p) * 1.002001) - 1 >= 0.001
FROM (VALUES (101.50, 100.00, 100.10, 1.00, 10, 5)) v (a, b, c, p, d, t)

SELECT (g / 100.0) / (g / 1000.0), count(*), count(*) FILTER (WHERE (g / 100.0) * (10 / 100.0) - g / 1000.0 > 0),
    count(DISTINCT (g / 8.0) / (g / 16.0)), count(DISTINCT sqrt(g * g * 0.01) / g),
    count(*) FILTER (WHERE (g / 8.0) * (g / -25.0) * 200 + g * g <> 0)
FROM generate_series(1, 1000) g GROUP BY 1

SELECT abs(round(f / 10)), round(f / 10) + 1, count(*), count(DISTINCT trunc(f / 10)), count(*) FILTER (WHERE trunc(f / 10) IN (0, 1)),
    count(*) FILTER (WHERE trunc(f / 10) IN (SELECT 0::float)), max(peers),
    (SELECT count(*) FROM s JOIN (SELECT 0::float AS zero) z ON round(f / 10) = zero),
    (SELECT count(*) FROM (SELECT DISTINCT round(f / 10) FROM s) d), (SELECT count(*) FROM (SELECT f * 0 FROM s UNION SELECT 0) u)
FROM (SELECT f, count(*) OVER (PARTITION BY f * 0) AS peers FROM s) s GROUP BY round(f / 10) ORDER BY 1

SELECT f, greatest(f, 2, NULL), least(f, 2), least(f, 'NaN'), nullif(f, 'NaN'), count(*) FROM odd GROUP BY f ORDER BY f

SELECT count(*) FILTER (WHERE a = b), count(*) FILTER (WHERE c NOT IN (1, 5)), count(*) > 0, avg(random()) < 1, max(d) <= 3 FROM (
    SELECT random() AS a, random() AS b, coalesce(nullif(floor(random() * 2), 0), 5) AS c, (random() * 3)::int AS d
    FROM generate_series(1, 1000) WHERE random() < 0.3 AND random() > 0.6) r
WHERE (SELECT max(x) FROM (SELECT random() AS x FROM generate_series(1, 1000) ORDER BY random() LIMIT 5) lowest) < 0.1

-- duckdb
WITH r AS (SELECT id, random() < 0.5 AS heads FROM s, generate_series(1, 100))
SELECT count(*) FROM (SELECT id FROM r WHERE heads UNION ALL SELECT id FROM r WHERE NOT heads) u

SELECT id / n, rank() OVER (ORDER BY sum(price) / count(*) DESC), sum(count(*)) OVER (PARTITION BY 7 / count(*) ORDER BY id / n),
    row_number() OVER (ORDER BY ln(max(id)), sum(f) / 10)
FROM s WHERE n <> 0 GROUP BY id / n ORDER BY 1

SELECT rank() OVER (ORDER BY id / n) FROM s

SELECT coalesce(price, 100 / n), coalesce(n, id / n, 1 / (id - 1)), lag(n, -1) OVER (ORDER BY id), lead(n, -2, 0) OVER (ORDER BY id),
    day + INTERVAL '1 month - 1 day', n > ANY (SELECT n FROM k), n >= ALL (SELECT n FROM k WHERE n < 7), n < ALL (SELECT n FROM k WHERE false),
    (id, id + 1) NOT IN (SELECT id, n FROM k WHERE n > 0), (n IN (SELECT n FROM k)) IS NULL
FROM s ORDER BY id

SELECT s.*, upper(name), count(k.id), sum(s.n) FROM s LEFT JOIN k ON k.id = s.id GROUP BY s.id HAVING s.n <> 0 OR s.ok IS NULL ORDER BY s.day

SELECT id, tag FROM k GROUP BY id

-- duckdb
SELECT (id, n) NOT IN (SELECT id, n FROM k), (n, id) IN (SELECT n, id + 2 FROM k), trim(BOTH 'a' FROM name),
    sum(id) OVER (ORDER BY day RANGE BETWEEN INTERVAL '280 days' PRECEDING AND CURRENT ROW),
    count(*) OVER (ORDER BY at DESC RANGE BETWEEN '1 hour' PRECEDING AND '7 months' FOLLOWING)
FROM s ORDER BY id

SET TIME ZONE 'america/st_johns'

SELECT at::text, (day || ' 10:00:00.5+05')::timestamptz, (day || 'T1:30')::timestamptz FROM s ORDER BY id

SET TIME ZONE 'CET'

SELECT at, at::timestamp FROM s ORDER BY id

SET TIME ZONE -5

SELECT at, at::date, day::timestamptz, current_setting('timezone') FROM s ORDER BY id

SET TIME ZONE INTERVAL '+05:30' HOUR TO MINUTE

SELECT TIMESTAMPTZ '2026-01-01 00:00Z', set_config('timezone', 'GMT+03:30', true)

SET search_path = nope

SELECT current_schema

SELECT id FROM s

RESET search_path
