select l.loan_id, f.amount from {{ ref('loans') }} l join {{ source('raw', 'fines') }} f on f.loan_id = l.loan_id
