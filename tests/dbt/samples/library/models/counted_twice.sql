select l.member_id, sum(l.days) as days, sum(f.amount) as fined
from {{ ref('loans') }} l join {{ source('raw', 'fines') }} f on f.loan_id = l.loan_id group by 1
