/*!40101 SET NAMES utf8 */;
CREATE TABLE `pet` (`id` int(11) unsigned NOT NULL AUTO_INCREMENT COMMENT 'key', `kind` enum('cat','dog'), `owner` int,
  PRIMARY KEY (`id`), UNIQUE KEY `one` (`owner`, `kind`), FOREIGN KEY (`owner`) REFERENCES `Person` (`id`)) ENGINE=InnoDB;
DELIMITER ;;
CREATE TRIGGER t BEFORE INSERT ON pet FOR EACH ROW BEGIN SET @a = E'\''; END;;
DELIMITER ;
ALTER TABLE pet RENAME COLUMN kind TO species;
ALTER TABLE pet ALTER COLUMN species SET NOT NULL, DROP COLUMN owner;
ALTER TABLE pet RENAME TO animal;
COMMENT ON TABLE animal IS 'A pet';
