"""All kinds of things that users build beside belowline's views."""

OWN_OBJECTS = """
    CREATE EXTENSION pg_trgm;
    CREATE TYPE mood AS ENUM ('good', 'bad');
    CREATE FUNCTION total() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM comments';
    CREATE FUNCTION shout(c comments) RETURNS text LANGUAGE sql RETURN upper(c.text);
    CREATE MATERIALIZED VIEW by_outlet AS SELECT outlet, count(*) FROM comments GROUP BY 1;
    CREATE UNIQUE INDEX ON by_outlet (outlet);
    CREATE VIEW shares AS SELECT outlet, count * 100 / total() AS percent FROM by_outlet;
    CREATE TABLE "My Notes" (
        id serial PRIMARY KEY, mood mood, note text,
        size int GENERATED ALWAYS AS (length(note)) STORED);
    CREATE INDEX ON "My Notes" USING gin (note gin_trgm_ops);
    COMMENT ON TABLE "My Notes" IS 'What I saw';
    INSERT INTO "My Notes" (mood, note) VALUES ('good', E'a\\tb\\n\\\\.\\n100%');
    CREATE FUNCTION trimmed() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN NEW.note = btrim(NEW.note); RETURN NEW; END $$;
    CREATE TRIGGER trimming BEFORE INSERT ON "My Notes" FOR EACH ROW EXECUTE FUNCTION trimmed();
    CREATE INDEX by_length ON internal.comments (length(text));
    CREATE SCHEMA study;
    CREATE TABLE study.waves (year int PRIMARY KEY) PARTITION BY RANGE (year);
    CREATE TABLE study.early PARTITION OF study.waves FOR VALUES FROM (0) TO (2000);
    CREATE TABLE study.late PARTITION OF study.waves DEFAULT;
    INSERT INTO study.waves VALUES (1999), (2024);
    CREATE TABLE people (name text);
    CREATE TABLE coders (hours int) INHERITS (people);
    INSERT INTO people VALUES ('lead');
    INSERT INTO coders VALUES ('first', 3)"""
