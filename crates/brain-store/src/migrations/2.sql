-- A card that ended in a no while no request was waiting on it left only a held row.
UPDATE journal
SET outcome = 'refused',
    detail = (SELECT iif(status = 'denied', 'The owner said no.', 'Nobody answered in time.')
              FROM cards WHERE cards.id = journal.card)
WHERE id IN (SELECT max(id) FROM journal
             WHERE card IN (SELECT id FROM cards WHERE status IN ('denied', 'expired'))
             GROUP BY card HAVING sum(outcome != 'held') = 0);
