\restrict key
CREATE TYPE public.mood AS ENUM ('sad', 'it''s ok');
CREATE DOMAIN year AS integer CHECK (VALUE > 1900);
CREATE FUNCTION touch() RETURNS trigger AS $body$ BEGIN RETURN NEW; END; $body$ LANGUAGE plpgsql;
CREATE TABLE IF NOT EXISTS public."Person" (id serial, mood mood DEFAULT 'sad'::mood, born year, tags text[], pay numeric(10,2));
ALTER TABLE ONLY public."Person" ADD CONSTRAINT pk PRIMARY KEY (id), ADD COLUMN boss int REFERENCES "Person" (id) ON DELETE CASCADE;
COPY public."Person" (id) FROM stdin;
1
\.
CREATE UNIQUE INDEX by_note ON "Person" (born) WHERE born IS NOT NULL;
ALTER TABLE "Person" RENAME COLUMN pay TO wage;
