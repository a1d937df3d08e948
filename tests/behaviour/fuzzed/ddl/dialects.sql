\restrict key
CREATE TYPE public.mood AS ENUM ('sad', 'it''s ok');
CREATE DOMAIN year AS integer CHECK (VALUE > 1900);
CREATE FUNCTION touch() RETURNS trigger AS $body$ BEGIN RETURN NEW; END; $body$ LANGUAGE plpgsql;
CREATE TABLE IF NOT EXISTS public."Person" (id serial, mood mood DEFAULT 'sad'::mood, born year, tags text[], pay numeric(10,2));
ALTER TABLE ONLY public."Person" ADD CONSTRAINT pk PRIMARY KEY (id), ADD COLUMN boss int REFERENCES "Person" (id) ON DELETE CASCADE;
COPY public."Person" (id) FROM stdin;
1
\.
/*!40101 SET NAMES utf8 */;
CREATE TABLE `pet` (`id` int(11) unsigned NOT NULL AUTO_INCREMENT COMMENT 'key', `kind` enum('cat','dog'), `owner` int,
  PRIMARY KEY (`id`), UNIQUE KEY `one` (`owner`, `kind`), FOREIGN KEY (`owner`) REFERENCES `Person` (`id`)) ENGINE=InnoDB;
DELIMITER ;;
CREATE TRIGGER t BEFORE INSERT ON pet FOR EACH ROW BEGIN SET @a = E'\''; END;;
DELIMITER ;
CREATE TABLE [dbo].[Visit] ([Pet] INT NOT NULL, [At] DATETIME2(3) NOT NULL, [Note] NVARCHAR(MAX), CONSTRAINT [k] PRIMARY KEY CLUSTERED ([Pet], [At] DESC))
GO
CREATE UNIQUE INDEX by_note ON Visit (Note) WHERE Note IS NOT NULL;
ALTER TABLE pet RENAME COLUMN kind TO species;
ALTER TABLE pet ALTER COLUMN species SET NOT NULL, DROP COLUMN owner;
ALTER TABLE pet RENAME TO animal;
COMMENT ON TABLE animal IS 'A pet';
DROP TABLE IF EXISTS Visit;
