\dt
\d kinds
\d+ shops
\d towns
\d kinds_pkey
\dt+ k*
\dn
\df
\o /dev/null
\l
\du
\dp
\o
SELECT datname FROM pg_database ORDER BY 1;
SELECT * FROM public.kinds ORDER BY id;
\copy (SELECT id, words, blob FROM kinds ORDER BY id) TO STDOUT CSV HEADER
\set FETCH_COUNT 2
SELECT id FROM kinds ORDER BY id;
\set QUIET on
\c default.shop.v1.0
\d
