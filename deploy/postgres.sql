-- Run once, when the database's volume is new. Casekeep needs no superuser, so it gets none.
\getenv password POSTGRES_PASSWORD
-- CREATEDB is for the scratch database in which a backup is checked.
CREATE ROLE casekeep LOGIN CREATEDB PASSWORD :'password';
CREATE DATABASE casekeep OWNER casekeep;
-- From now on the superuser can connect only from inside the container.
ALTER ROLE postgres PASSWORD NULL;
