CREATE SCHEMA raw;
CREATE TABLE raw.members (id INT, name TEXT, plan TEXT);
INSERT INTO raw.members VALUES (1, 'Ann', 'basic'), (2, '', 'gold'), (3, NULL, 'gold'), (4, 'Di', NULL), (5, NULL, 'staff');
CREATE TABLE raw.loans (id INT, member_id INT, days INT);
INSERT INTO raw.loans VALUES (1, 1, 7), (2, 1, 40), (3, 2, 0), (3, 2, 0), (3, 9, -1), (4, NULL, NULL), (4, 9, 3);
CREATE TABLE raw.fines (id INT, loan_id INT, amount INT);
INSERT INTO raw.fines VALUES (1, 2, 5), (2, 2, 8);
CREATE TABLE raw.visits (member_id INT, day DATE);
